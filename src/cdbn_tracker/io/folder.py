"""Open a folder that holds a TIFF file for each frame, or for each frame, channel and plane."""

from __future__ import annotations

import math
import re
from collections import Counter
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.calibration import read_calibration
from cdbn_tracker.io.tiff import SUFFIXES, blaming, labels_of, whole_series
from cdbn_tracker.lazy import LazyArray
from cdbn_tracker.movie import Stack

# What a number in a file name counts, by the letters before it. Any other number is time.
PREFIXES = {"C": "c|ch|channel|w", "Z": "z|slice", "P": "s|p|xy|pos|position|site"}


def frame_files(folder: Path, suffixes: tuple[str, ...] = SUFFIXES) -> list[Path]:
    files = (file for file in folder.iterdir() if file.suffix.lower() in suffixes)
    visible = (file for file in files if not file.name.startswith("."))
    return sorted(visible, key=lambda file: (len(file.stem), file.stem.lower()))


def open_folder(folder: Path) -> Stack:
    files = frame_files(folder)
    if not files:
        raise TrackerError(f"{folder} holds no TIFF images.")
    axes, grid = arrange(files)
    with blaming(files[0]), tifffile.TiffFile(files[0]) as tiff:
        first, calibration = tiff.series[0], read_calibration(tiff)
        pages = slice(len(first))
    for file in files:
        with blaming(file), tifffile.TiffFile(file) as tiff:
            series = whole_series(tiff, file)
        if len(series) > 1:
            raise TrackerError(f"{file} holds a movie of its own. Open that file, not the folder.")
        if (series[0].shape, series[0].dtype) != (first.shape, first.dtype):
            raise TrackerError(
                f"{file} differs in size or type from {files[0].name}: "
                f"{series[0].shape} {series[0].dtype} against {first.shape} {first.dtype}."
            )

    def read(*index: int) -> np.ndarray:
        if index not in grid:
            return np.zeros(first.shape, first.dtype)
        with blaming(grid[index]):
            # Twice as quick as tifffile on compressed strips, and leaves other threads running.
            return imagecodecs.tiff_decode(grid[index].read_bytes(), pages).reshape(first.shape)

    counts = tuple(max(column) + 1 for column in zip(*grid, strict=True))
    missing = sorted(set(range(counts[0])) - {index[0] for index in grid})
    notes = (f"No file is numbered for frames {missing}, so they are blank.",) if missing else ()
    pixels = LazyArray(counts + first.shape, first.dtype, len(counts), read)
    labels = axes + labels_of(first)
    return Stack(pixels, labels, str(folder), str(folder.resolve()), *calibration, notes)


def arrange(files: list[Path]) -> tuple[str, dict[tuple[int, ...], Path]]:
    """The axes that the file names span, time first, and the file at each index."""
    parts = [re.split(r"(\d+)", file.stem.lower()) for file in files]
    words = Counter(tuple(part[::2]) for part in parts).most_common(1)[0][0]
    if odd := [file for file, part in zip(files, parts, strict=True) if tuple(part[::2]) != words]:
        raise TrackerError(f"{odd[0]} is not named like the other frames. Move it elsewhere.")
    numbers = np.array([[int(digits) for digits in part[1::2]] for part in parts], object)
    varying = [n for n, column in enumerate(numbers.T) if len(set(column)) > 1]
    roles = {n: _role(words[n]) for n in varying}
    if "T" not in roles.values() and len(varying) <= 1:
        roles = dict.fromkeys(varying, "T")
    axes = "T" + "".join(axis for axis in PREFIXES if axis in roles.values())
    fields = {axis: numbers[:, [n for n in varying if roles[n] == axis]] for axis in axes}
    indices = [_ranks(fields[axis]) for axis in axes]
    grid_size = math.prod(max(index) + 1 for index in indices)
    if fields["T"].shape[1] == 1 and _has_holes(times := fields["T"][:, 0]):
        indices[0] = list(times - min(times))
    grid = dict(zip(zip(*indices, strict=True), files, strict=True))
    clock = any(words[n + 1][:1] in ("h", "m") for n in varying)  # such as 01d06h30m
    if not len(files) == len(grid) == grid_size or (_restarts(fields["T"]) and not clock):
        raise TrackerError(
            f"The numbers in the file names of {files[0].parent} do not give one file for each "
            "frame and channel. Keep one movie in a folder, named like t001.tif or t001_c1.tif."
        )
    return axes, grid


def _role(word: str) -> str:
    ends = (axis for axis, p in PREFIXES.items() if re.search(f"(?<![a-z])({p})[_-]?$", word))
    return next(ends, "T")


def _ranks(rows: np.ndarray) -> list[int]:
    rank = {key: n for n, key in enumerate(sorted({tuple(row) for row in rows}))}
    return [rank[tuple(row)] for row in rows]


def _has_holes(times: np.ndarray) -> bool:
    """Whether the numbers count frames one by one, with a few left out."""
    present = len(set(times))
    return present < max(times) - min(times) + 1 <= 1.25 * present + 1


def _restarts(rows: np.ndarray) -> bool:
    """Whether the numbers form a grid, as wells by frames do, and not a single series."""
    counts = [len(set(column)) for column in rows.T]
    return len(counts) > 1 and len({tuple(row) for row in rows}) >= 2 * max(counts)
