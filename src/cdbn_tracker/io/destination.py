"""The files of a result, and the places where they may be written."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from cdbn_tracker.errors import ResultExistsError, TrackerError
from cdbn_tracker.io.staging import hidden_in, is_set_aside, settle, writing

PRODUCT = "napari-cdbn-tracker"
RECORD = "batch.json"  # what a batch wrote in a folder, and from what
MODEL = "fine-tuned.safetensors"
# run.json comes last, and completes a result.
FILES = ("tracks.csv", "cells.csv", "outlines.npz", "review.npz", MODEL, "run.json")
TABLES = FILES[:2]
BROWSERS_FILES = (".DS_Store", "Thumbs.db")
EXPORTS = {  # what each format writes in a result folder
    "ctc": "ctc",
    "geff": "tracks.geff",
    "trackmate": "trackmate.xml",
    "png": "figures-png",
    "svg": "figures-svg",
}


def result_folder(path: str | PathLike) -> Path | None:
    """The result that a path names: its folder, or its run.json."""
    path = Path(path).expanduser()
    folder = path.parent if path.name == "run.json" else path
    settle(folder)
    return folder if all((folder / n).is_file() for n in ("run.json", "outlines.npz")) else None


def is_batch_folder(folder: Path) -> bool:
    """Whether a batch has written there, even one that was stopped before the plate's tables."""
    if result_folder(folder):
        return False
    records = (file for file in folder.glob(f"*/{RECORD}") if not is_set_aside(file.parent))
    return "failed" in read_record(folder) or any(result_folder(file.parent) for file in records)


def read_record(folder: Path) -> dict[str, Any]:
    """The content of a folder's batch.json. It is empty if that is missing or damaged."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / RECORD).read_bytes()))
    return {}


def check_destination(
    folder: str | Path, *, overwrite: bool, names: tuple[str, ...] = FILES
) -> Path:
    """Refuse a place where saving would replace something unasked, or cannot work."""
    folder = Path(folder).expanduser()
    settle(folder)
    with writing(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise TrackerError(f"{nearest} is a file, and saving there needs a folder.")
        (trial := hidden_in(nearest)).mkdir()  # permissions say little on a share, or on Windows
        trial.rmdir()
    check_free(folder, names, overwrite=overwrite)
    return folder


def check_free(folder: Path, names: tuple[str, ...], *, overwrite: bool) -> None:
    """Refuse names that are taken, unless they are files that may be replaced."""
    for file in (folder / name for name in names):
        if file.is_dir():
            raise TrackerError(f"{file} is a folder, and saving needs that name for a file.")
        if file.exists() and not overwrite:
            raise ResultExistsError(
                f"{folder} already holds {file.name}. Choose another place, or use --overwrite."
            )


def export_kinds(export: Iterable[str] | str) -> set[str]:
    words = re.split(r"[\s,;]+", export if isinstance(export, str) else " ".join(export))
    if unknown := (asked := {word.lower() for word in words if word}) - EXPORTS.keys():
        raise TrackerError(f"The exports are {', '.join(EXPORTS)}; not {min(unknown)!r}.")
    return asked


def check_result(
    folder: str | Path, *, overwrite: bool, export: Iterable[str] | str = ()
) -> tuple[Path, list[str]]:
    """Return the folder, and the exports to write: these, and those of the result it replaces.

    An export that another program has changed since is the user's own, and is never replaced.
    """
    asked = export_kinds(export)
    if is_batch_folder(folder := Path(folder).expanduser()):
        raise TrackerError(
            f"{folder} holds the results of a plate, and not of one movie. Choose another place."
        )
    folder = check_destination(folder, overwrite=overwrite)
    earlier = {kind for kind, name in EXPORTS.items() if is_untouched(folder, name)}
    for kind in asked - earlier:
        if (folder / EXPORTS[kind]).exists():
            raise TrackerError(
                f"{folder / EXPORTS[kind]} is in the way: another program wrote or changed it. "
                "Move it, or choose another place."
            )
    return folder, [kind for kind in EXPORTS if kind in asked | earlier]


def digest(path: Path) -> str:
    """The SHA-256 of a file, or of the files in a folder in the order of their names."""
    found = hashlib.sha256()
    for file in sorted(path.rglob("*"), key=Path.as_posix) if path.is_dir() else [path]:
        if file.is_file() and file.name not in BROWSERS_FILES:
            with file.open("rb") as stream:
                hashlib.file_digest(stream, lambda: found)
    return found.hexdigest()


def digests(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Of those that the folder holds."""
    return {name: digest(folder / name) for name in names if (folder / name).exists()}


def is_untouched(folder: Path, name: str) -> bool:
    """Whether a table or an export of a result is as a save, or else a batch, wrote it."""
    for file in (folder / "run.json", folder / RECORD):
        with suppress(OSError, ValueError, KeyError, TypeError):
            if json.loads(file.read_bytes())["sha256"][name] == digest(folder / name):
                return True
    return False


def check_model_file(file: str | Path, *, overwrite: bool) -> Path:
    """Its suffix keeps a model from replacing a movie or a table."""
    file = Path(file).expanduser()
    if file.suffix.lower() != ".safetensors":
        raise TrackerError(f"The name of a model file ends in .safetensors, unlike {file}.")
    return check_destination(file.parent, overwrite=overwrite, names=(file.name,)) / file.name
