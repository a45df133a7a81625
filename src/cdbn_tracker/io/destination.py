"""Write files whole or not at all, and never over others unasked."""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cdbn_tracker.errors import ResultExistsError, TrackerError

FILES = ("tracks.csv", "cells.csv", "outlines.npz", "run.json")  # run.json completes a result


def check_destination(
    folder: str | Path, *, overwrite: bool, names: tuple[str, ...] = FILES
) -> Path:
    """Refuse a place where saving would replace something unasked, or cannot work."""
    folder = Path(folder).expanduser()
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise TrackerError(f"{nearest} is a file, and saving there needs a folder.")
    for file in (folder / name for name in names):
        if file.is_dir():
            raise TrackerError(f"{file} is a folder, and saving needs that name for a file.")
        if file.exists() and not overwrite:
            raise ResultExistsError(
                f"{folder} already holds {file.name}. Choose another place, or use --overwrite."
            )
    return folder


def check_model_file(file: str | Path, *, overwrite: bool) -> Path:
    """Its suffix keeps a model from replacing a movie or a table."""
    file = Path(file).expanduser()
    if file.suffix.lower() != ".safetensors":
        raise TrackerError(f"The name of a model file ends in .safetensors, unlike {file}.")
    return check_destination(file.parent, overwrite=overwrite, names=(file.name,)) / file.name


@contextmanager
def staged(folder: Path, names: tuple[str, ...]) -> Iterator[Path]:
    """A hidden folder in which to write these files. They move into `folder` if all goes well."""
    exists = folder.exists()
    staging = (folder if exists else folder.parent) / f".cdbn-{uuid.uuid4().hex}"
    try:
        staging.mkdir(parents=True)
        yield staging
        if exists:
            _move_in(staging, folder, names)
        else:
            staging.rename(folder)
    except OSError as error:
        raise TrackerError(f"Could not write {folder}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _move_in(staging: Path, folder: Path, names: tuple[str, ...]) -> None:
    """Swap the staged files for any old ones, and put those back if that fails."""
    old = staging.with_name(staging.name + "-replaced")
    old.mkdir()
    moves = [(folder / name, old / name) for name in reversed(names) if (folder / name).exists()]
    moves += [(staging / name, folder / name) for name in names]
    done = []
    try:
        for source, target in moves:
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        old.rmdir()
        raise
    shutil.rmtree(old)
