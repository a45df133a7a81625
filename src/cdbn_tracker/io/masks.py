"""Open the label images that a user brings from another segmenter."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.faults import blaming
from cdbn_tracker.io.folder import frames_of
from cdbn_tracker.io.movies import open_stack
from cdbn_tracker.io.series import Series
from cdbn_tracker.io.tiff import SUFFIXES, check_plane, reading
from cdbn_tracker.lazy import LazyArray
from cdbn_tracker.movie import Movie, Stack
from cdbn_tracker.settings import Settings


def open_masks(source: Any, movie: Movie, name: str = "The array of masks") -> Movie:
    """A TIFF stack, a folder of TIFF or PNG images, or an array, with an image for each frame.

    Its frames are checked as they are read.
    """
    is_path = isinstance(source, str | os.PathLike)
    if is_path and (folder := Path(source).expanduser()).is_dir():
        stack = _open_folder(folder)
    else:
        stack = open_stack(source) if is_path else replace(Stack.of(source), name=name)
    pixels, wanted = stack.pixels, (movie.frames, *movie.shape)
    swapped = movie.axes.index("X") < movie.axes.index("Y")
    stored = (movie.frames, *movie.shape[::-1]) if swapped else wanted
    if tuple(side for side in pixels.shape if side > 1) != stored:
        raise TrackerError(
            f"{stack.name} has the shape {tuple(pixels.shape)}, but the movie needs one label "
            f"image for each frame: {stored}."
        )
    time = list(pixels.shape).index(movie.frames)

    def read(frame: int) -> np.ndarray:
        image = np.asarray(pixels[(0,) * time + (frame,)]).squeeze()
        return _checked(image.T if swapped else image, f"Frame {frame} of {stack.name}")

    labels = LazyArray(wanted, np.promote_types(pixels.dtype, np.uint8), 1, read)
    return Movie(Stack(labels, "TYX", stack.name, stack.path, is_light=False), Settings())


def _open_folder(folder: Path) -> Stack:
    files = [f for f in sorted(folder.glob("[!.]*")) if f.suffix.lower() in (*SUFFIXES, ".png")]
    files = [file for file in files if "mask" in file.stem.lower()] or files  # beside the frames
    if not files:
        raise TrackerError(f"{folder} holds no TIFF or PNG images.")
    (_, _, parts, *_), *others = frames_of(files)
    frames, _ = Series(parts).frames()
    if others or len(grid := {frames[part.time]: part.file for part in parts}) < len(files):
        raise TrackerError(f"{folder} must hold one label image for each frame, and no others.")

    def decode(file: Path) -> np.ndarray:
        with blaming(file, "an image"):
            if file.suffix.lower() == ".png":
                Image.open(file).close()  # which refuses a huge one
            else:
                with reading(file) as tiff:
                    check_plane(tiff.pages.first, file)
            return imagecodecs.imread(file.read_bytes(), codec=["png", "tiff"]).squeeze()

    first = decode(files[0])

    def read(frame: int) -> np.ndarray:
        image = decode(grid[frame]) if frame in grid else np.zeros_like(first)
        if image.shape != first.shape:
            raise TrackerError(f"{grid[frame]} differs in size from {files[0].name}.")
        return image

    pixels = LazyArray((max(grid) + 1, *first.shape), first.dtype, 1, read)
    return Stack(pixels, "", str(folder), str(folder.resolve()))


def _checked(image: np.ndarray, name: str) -> np.ndarray:
    """The labels. A mask with only one value has its islands numbered."""
    marked = image != 0
    marks = image[marked]
    if not len(marks):
        return image.astype(np.uint8)
    changes = np.count_nonzero(marked[:, 1:] & marked[:, :-1] & (image[:, 1:] != image[:, :-1]))
    whole = image.dtype.kind != "f" or np.array_equal(marks, marks.round())
    if not (whole and marks.min() > 0) or changes > len(marks) / 3:
        raise TrackerError(
            f"{name} is not a label image, which has 0 for the background and one whole number "
            "for all the pixels of each nucleus."
        )
    if marks.min() < marks.max():
        return image
    from scipy import ndimage

    return ndimage.label(marked)[0]
