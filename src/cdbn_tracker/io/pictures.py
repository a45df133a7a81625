"""A folder of JPEG or PNG files, as the frames of a video."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from PIL import Image

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.faults import blaming
from cdbn_tracker.io.folder import frames_of
from cdbn_tracker.io.listing import picture_files
from cdbn_tracker.io.series import Part, Series, assemble, check_alike
from cdbn_tracker.movie import Stack


def open_pictures(folder: Path) -> Stack | None:
    """None, unless it holds such files that are numbered alike."""
    movies = [movie for movie in frames_of(picture_files(folder)) if len(movie.parts) > 1]
    if not movies:
        return None
    if doubt := movies[0].doubt:
        file = movies[0].parts[0].file
        raise TrackerError(
            f"In names like {file}, it is not clear {doubt}. Name them like t001{file.suffix}."
        )
    if len(movies) > 1:
        one, other = (movie.parts[0].file.name for movie in movies[:2])
        raise TrackerError(f"{folder} holds two movies, with {one} and {other}. Move one away.")
    first_file = movies[0].parts[0].file
    first = _read(first_file)

    def decode(part: Part) -> np.ndarray:
        pixels = _read(part.file)
        check_alike(part.file, (pixels.shape, pixels.dtype), first_file, (first.shape, first.dtype))
        return pixels

    series, where = Series(movies[0].parts), (str(folder), str(folder.resolve()))
    image = Stack(first, "YXS"[: first.ndim], *where, channel_names=series.channel_names)
    return assemble(series, image, decode)


def _read(file: Path) -> np.ndarray:
    with blaming(file, "a picture"), Image.open(file) as picture:
        is_grey = picture.mode != "P" and len(picture.getbands()) == 1
        return np.asarray(picture if is_grey else picture.convert("RGB"))
