"""Open whatever a user names as a movie."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.bioio_files import FORMATS, is_zarr_image, open_with_bioio
from cdbn_tracker.io.folder import stem
from cdbn_tracker.io.micro_manager import open_micro_manager
from cdbn_tracker.io.pictures import open_pictures
from cdbn_tracker.io.plates import WELL_FOLDER, Entry, Plate, folder_name, scan
from cdbn_tracker.io.series import open_series
from cdbn_tracker.io.tiff import SUFFIXES, open_tiff
from cdbn_tracker.movie import Movie, Stack
from cdbn_tracker.positions import Position, choose
from cdbn_tracker.settings import Settings

SAMPLE = Path(__file__).parent.parent / "sample_data" / "simulated-nuclei.ome.tif"


def open_movie(source: Any, settings: Settings) -> Movie:
    """A file, a folder, or a NumPy, Dask or xarray array.

    Of a plate's folder, the movie's settings hold the position that finds it again.
    """
    stack, position = _open(source, settings.position, settings.pattern)
    return Movie(stack, replace(settings, position=position))


def open_stack(source: Any) -> Stack:
    """The pixels of a source that holds one movie, whatever its axes mean."""
    return _open(source, None, None)[0]


def _open(source: Any, position: Position, pattern: str | None) -> tuple[Stack, Position]:
    if not isinstance(source, str | os.PathLike):
        return Stack.of(source), position
    if is_one_file(path := existing(source)):
        return _open_file(path, position), position
    if not (plate := _scanned(path, position, pattern)).entries:
        if not pattern and (pictures := open_pictures(path)):
            return pictures, position
        raise TrackerError(plate.lack(pattern))
    names = tuple(entry.place.movie for entry in plate.entries)
    if len(names) == 1 and plate.entries[0].file and position != names[0]:
        return open_entry(plate.entries[0]._replace(position=position), path), position
    if position is None and (guesses := [one for one in plate.entries if one.is_guess]):
        raise TrackerError(guesses[0].fault)
    entry = plate.entries[chosen := choose(names, position, str(path))]
    if entry.is_guess and position == names[chosen]:  # whoever names it knows it for a movie
        entry = entry._replace(fault="")
    stack = open_entry(entry, path)
    if len(names) > 1:
        return replace(stack, path=str(plate.root), positions=names, position=chosen), names[chosen]
    if entry.file:
        return stack, None
    if odd := [file for file in plate.left_out if file.suffix.lower() in SUFFIXES]:
        note = f"Images that are not named like the frames were left out, such as {odd[0].name}."
        stack = replace(stack, notes=(*stack.notes, note))
    return stack, position


def _scanned(folder: Path, position: Position, pattern: str | None) -> Plate:
    """A movie's own folder may have others inside, such as its masks'. Only wells count then."""
    if not (pattern or isinstance(position, str)):
        own = scan(folder, depth=0)
        if own.entries and not any(WELL_FOLDER.fullmatch(path.name) for path in own.left_out):
            return own
    return scan(folder, pattern)


def open_entry(entry: Entry, root: Path) -> Stack:
    """A movie that was found in the folder `root`."""
    if entry.fault:
        raise TrackerError(entry.fault)
    if entry.file:
        return _open_file(entry.file, entry.position)
    name = entry.place.movie
    stack = open_series(
        entry.series, str(root) if root.resolve().name == name else f"{name} in {root}"
    )
    return replace(stack, path=str(root.resolve()), positions=(name,), position=0)


def title(movie: Movie) -> str:
    """A name for its layers and its result."""
    name = stem(Path(movie.stack.path or ""))
    return (
        f"{name} {folder_name(movie.positions[movie.position])}"
        if len(movie.positions) > 1
        else name
    )


def existing(source: str | os.PathLike) -> Path:
    if not (path := Path(source).expanduser()).exists():
        raise TrackerError(f"{path} does not exist.")
    return path


def is_one_file(path: Path) -> bool:
    """A Zarr image counts as one."""
    return not path.is_dir() or is_zarr_image(path)


def _open_file(path: Path, position: Position) -> Stack:
    if path.is_dir() or path.suffix.lower() in FORMATS:
        return open_with_bioio(path, position)
    return open_micro_manager(path, position) or open_tiff(path, position)
