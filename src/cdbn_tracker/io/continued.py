"""Movies that go on in further files, for which the first file stands."""

from __future__ import annotations

import glob
import re
from contextlib import suppress
from pathlib import Path

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.ome import PRAIRIE_FILE
from cdbn_tracker.io.tiff import reading

# A stack that passes 4 GB goes on in files that add _1, _2 and so on to its name.
LONG_STACK = re.compile(r"(.*_MMStack.*|.*NDTiffStack)_\d+((?:\.ome)?\.tif)")


def first_files(files: list[Path]) -> list[Path]:
    """Of a folder's sorted files, those that do not go on from another."""
    sets: dict[str, Path | None] = {}
    kept = []
    for file in files:
        if match := PRAIRIE_FILE.fullmatch(file.name):
            if match[1] not in sets:
                sets[match[1]] = file if _is_ome(file) else None
            if sets[match[1]] not in (file, None):
                continue
        if not _continued_from(file):
            kept.append(file)
    return kept


def continuations(file: Path) -> list[Path]:
    """The further files of the movie that this one starts."""
    if match := PRAIRIE_FILE.fullmatch(file.name):
        return sorted({*file.parent.glob(f"{glob.escape(match[1])}_Cycle*.tif")} - {file})
    if "_MMStack" not in file.name and "NDTiffStack" not in file.name:
        return []
    start = file.name.removesuffix(".tif").removesuffix(".ome")
    others = file.parent.glob(f"{glob.escape(start)}_*.tif")
    return sorted(other for other in others if _continued_from(other) == file)


def _continued_from(file: Path) -> Path | None:
    match = LONG_STACK.fullmatch(file.name)
    return first if match and (first := file.with_name(match[1] + match[2])).exists() else None


def _is_ome(file: Path) -> bool:
    with suppress(TrackerError), reading(file) as tiff:
        return tiff.is_ome
    return True  # opening it will say what is wrong
