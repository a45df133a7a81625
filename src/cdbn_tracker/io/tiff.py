"""Open one TIFF file without reading its pixels."""

from __future__ import annotations

import math
import struct
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from cdbn_tracker.axes import UNKNOWN
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.calibration import read_calibration
from cdbn_tracker.lazy import LazyArray
from cdbn_tracker.movie import CACHE_BYTES, Stack

SUFFIXES = (".tif", ".tiff")
LETTERS = {**{letter: letter for letter in "TCZYXS"}, "R": "P"}


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn the many ways in which decoding fails into one message that names the file."""
    try:
        yield
    except (TrackerError, MemoryError):
        raise
    except Exception as error:
        raise TrackerError(f"{path} cannot be read as a TIFF image ({error}).") from error


def open_tiff(path: Path) -> Stack:
    with blaming(path):
        tiff = tifffile.TiffFile(path)
        try:
            pixels, labels = _lazy_pixels(tiff, path)
            stack = Stack(pixels, labels, str(path), str(path.resolve()), *read_calibration(tiff))
        except BaseException:
            tiff.close()
            raise
    weakref.finalize(pixels, tiff.close)
    return stack


def whole_series(tiff: tifffile.TiffFile, path: Path) -> list[tifffile.TiffPageSeries]:
    """The file's series, after checks that it is whole and that they are alike."""
    handle, last = tiff.filehandle, tiff.pages[-1]
    handle.seek(tiff.pages.next_page_offset or 0)
    (next_page,) = struct.unpack(tiff.tiff.offsetformat, handle.read(tiff.tiff.offsetsize))
    end = max(map(sum, zip(last.dataoffsets, last.databytecounts, strict=True)))
    series = [one for one in tiff.series if not one.keyframe.is_reduced] or tiff.series
    promised = (tiff.imagej_metadata or {}).get("images", 1) * math.prod(
        tiff.pages.first.shape[-2:]
    )
    if next_page or end > handle.size or sum(one.size for one in series) < promised:
        raise TrackerError(f"{path} is cut off: it ends before its last image does.")
    if odd := [one.shape for one in series if one.shape != series[0].shape]:
        raise TrackerError(f"{path} holds images of different sizes: {series[0].shape}, {odd[0]}.")
    return series


def labels_of(series: tifffile.TiffPageSeries) -> str:
    labels = "".join(LETTERS.get(letter, UNKNOWN) for letter in series.axes)
    # Writers store a stack of three or four grey images as the planes of one colour image.
    is_colour = series.axes.endswith("S") and series.shape[-1] in (3, 4)
    return labels if is_colour else labels.replace("S", UNKNOWN if "T" in labels else "S")


def _lazy_pixels(tiff: tifffile.TiffFile, path: Path) -> tuple[Any, str]:
    series = whole_series(tiff, path)
    first, labels = series[0], labels_of(series[0])
    if len(series) == 1 and first.dataoffset is not None:
        dtype = np.dtype(tiff.byteorder + first.dtype.char)
        return _uncompressed(path, dtype, first.dataoffset, first.shape, labels), labels
    depth = next(n for n in range(first.ndim) if math.prod(first.shape[n:]) == first.keyframe.size)
    lock = threading.Lock()

    def read(which: int, *index: int) -> np.ndarray:
        page = int(np.ravel_multi_index(index, first.shape[:depth])) if depth else 0
        with lock, blaming(path):
            return tiff.asarray(page, series=series[which]).reshape(first.shape[depth:])

    # Pages appended one at a time make a series each; in OME files, each position does.
    outer = "P" if tiff.is_ome or "T" in labels else UNKNOWN
    if len(series) == 1:
        return LazyArray(first.shape, first.dtype, depth, lambda *index: read(0, *index)), labels
    return LazyArray((len(series), *first.shape), first.dtype, depth + 1, read), outer + labels


def _uncompressed(path: Path, dtype: np.dtype, start: int, shape: tuple, labels: str) -> Any:
    """Mapped, so that a click reads only its box. But mapped pages stay in the process's memory,
    so a long movie is read an image at a time, unless its images are huge.
    """
    depth = len(shape) - 2 - labels.endswith("S")
    outer, image = shape[:depth], shape[depth:]
    size = math.prod(image) * dtype.itemsize
    if math.prod(outer) * size <= CACHE_BYTES or size > CACHE_BYTES // 16:
        return np.memmap(path, dtype, "r", start, shape)

    def read(*index: int) -> np.ndarray:
        offset = start + size * int(np.ravel_multi_index(index, outer))
        with blaming(path):
            return np.fromfile(path, dtype, math.prod(image), offset=offset).reshape(image)

    return LazyArray(shape, dtype, depth, read)
