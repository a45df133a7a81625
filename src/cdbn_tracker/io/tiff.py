"""Open one TIFF file without reading its pixels."""

from __future__ import annotations

import math
import re
import struct
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from cdbn_tracker.axes import UNKNOWN
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.calibration import read_calibration
from cdbn_tracker.io.metamorph import stk_axis
from cdbn_tracker.lazy import LazyArray
from cdbn_tracker.limits import MAX_IMAGES, check_count, check_sizes
from cdbn_tracker.movie import CACHE_BYTES, Stack
from cdbn_tracker.positions import Position, choose, distinct

SUFFIXES = (".tif", ".tiff", ".stk")
LETTERS = {**{letter: letter for letter in "TCZYXS"}, "R": "P"}


@contextmanager
def blaming(path: Path, kind: str = "a TIFF image") -> Iterator[None]:
    """Turn the many ways in which decoding fails into one message that names the file."""
    try:
        yield
    except (TrackerError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())
        raise TrackerError(f"{path} cannot be read as {kind} ({cause}).") from error


@contextmanager
def reading(path: Path) -> Iterator[tifffile.TiffFile]:
    with blaming(path), tifffile.TiffFile(path) as tiff:
        _check_header(tiff, path)
        yield tiff


def open_tiff(path: Path, position: Position = None) -> Stack:
    with blaming(path):
        tiff = tifffile.TiffFile(path)
        try:
            _check_header(tiff, path)
            stack = _stack(tiff, path, position)
        except BaseException:
            tiff.close()
            raise
    weakref.finalize(stack.pixels, tiff.close)
    return stack


def first_axes(path: Path) -> dict[str, int]:
    """The lengths of a file's axes, but for those of the image plane and of its colours."""
    with reading(path) as tiff:
        first, *others = whole_series(tiff, path)
        if spans_files(tiff):  # it is only a part, whatever its series has
            return {"C": 1}
        sizes = dict(zip(labels_of(first), first.shape, strict=True))
        sizes |= {"T": len(others) + 1} if others else {}
        colour = "S" * labels_of(first).endswith("S")
        return {
            axis: side for axis, side in sizes.items() if side > 1 and axis not in "YX" + colour
        }


def check_plane(page: tifffile.TiffPage, path: Path) -> None:
    check_sizes(path, (page.imagelength, page.imagewidth))


def spans_files(tiff: tifffile.TiffFile) -> bool:
    """Whether it is one of the files over which an OME-TIFF movie is spread."""
    if not tiff.is_ome:
        return False
    return any(len({page.parent for page in one if page is not None}) > 1 for one in tiff.series)


def whole_series(tiff: tifffile.TiffFile, path: Path) -> list[tifffile.TiffPageSeries]:
    """The series that lie in this file, after a check that it is whole."""
    handle, last = tiff.filehandle, tiff.pages[-1]
    handle.seek(tiff.pages.next_page_offset or 0)
    (next_page,) = struct.unpack(tiff.tiff.offsetformat, handle.read(tiff.tiff.offsetsize))
    end = max(map(sum, zip(last.dataoffsets, last.databytecounts, strict=True)))
    series = [one for one in tiff.series if not one.keyframe.is_reduced] or tiff.series
    promised = (tiff.imagej_metadata or {}).get("images", 1) * math.prod(
        tiff.pages.first.shape[-2:]
    )
    if series[0].is_truncated:  # one page entry stands for all the images, which follow it
        if series[0].dataoffset is None:
            raise TrackerError(f"{path} is a compressed stack. Save it without compression.")
        end = series[0].dataoffset + series[0].nbytes
    if next_page or end > handle.size or sum(one.size for one in series) < promised:
        raise TrackerError(f"{path} is cut off: it ends before its last image does.")
    if tiff.is_ome and len(series) > 1:
        return [
            one for one in series if any(page is not None and page.parent is tiff for page in one)
        ]
    return series


def labels_of(series: tifffile.TiffPageSeries | tifffile.TiffPage) -> str:
    labels = "".join(LETTERS.get(letter, UNKNOWN) for letter in series.axes)
    if isinstance(series, tifffile.TiffPageSeries) and series.kind == "stk" and _depth(series):
        labels = stk_axis(series.keyframe.parent) + labels[1:]
    # Writers store a stack of three or four grey images as the planes of one colour image.
    is_colour = series.axes.endswith("S") and series.shape[-1] in (3, 4)
    return labels if is_colour else labels.replace("S", UNKNOWN if "T" in labels else "S")


def _check_header(tiff: tifffile.TiffFile, path: Path) -> None:
    """tifffile makes a list of all the images that the metadata claims, before it counts them."""
    page, imagej = tiff.pages.first, tiff.imagej_metadata or {}
    counts = (imagej.get(name, 1) for name in ("frames", "slices", "channels"))
    check_sizes(path, (), counts)
    check_sizes(path, (page.tilelength, page.tilewidth))
    ome, images = tiff.ome_metadata or "", 0
    for tag in re.findall(r"<(?:\w+:)?Pixels\s[^>]*", ome):
        sizes = [int(size) for size in re.findall(r"""\sSize[TZC]\s*=\s*["'](\d+)""", tag)]
        check_sizes(path, (), sizes)
        images += math.prod(sizes)
    runs = map(int, re.findall(r"""(?:PlaneCount|NumPlanes)=["'](\d+)""", ome))
    check_count(path, max([images, *runs]), MAX_IMAGES, "images")


def _stack(tiff: tifffile.TiffFile, path: Path, position: Position) -> Stack:
    """Each position is a series. So is each page, if they were appended one at a time."""
    series, names, chosen = whole_series(tiff, path), tuple[str, ...](), 0
    timed = [one for one in series if "T" in one.axes]
    if len(series) > 1 and (timed or (tiff.is_ome and len(series[0]) > 1)):
        series = timed or series
        names = distinct([one.name for one in series])
        series = [series[chosen := choose(names, position, str(path))]]
    if odd := [one.shape for one in series if one.shape != series[0].shape]:
        raise TrackerError(f"{path} holds images of different sizes: {series[0].shape}, {odd[0]}.")
    check_plane(series[0].keyframe, path)
    missing = _missing_frames(series[0], path) if series[0].kind == "ome" else ()
    pixels, labels = _lazy_pixels(tiff, series, path)
    read = read_calibration(tiff, tiff.series.index(series[0]))
    where = str(path), str(path.resolve())
    return Stack(
        pixels, labels, *where, missing=missing, positions=names, position=chosen, **read._asdict()
    )


def _missing_frames(series: tifffile.TiffPageSeries, path: Path) -> tuple[int, ...]:
    """Those that the OME metadata lists and no file holds, as after an aborted run."""
    absent = np.reshape([page is None for page in series], series.shape[: _depth(series)])
    if not absent.any():
        return ()
    frames = np.moveaxis(absent, time := max(series.axes.find("T"), 0), 0)
    frames = frames.reshape(len(frames), -1)
    if series.axes[time] != "T" or (frames.any(1) != frames.all(1)).any():
        raise TrackerError(f"{path} lacks images that its OME metadata lists. Is a file missing?")
    return tuple(np.flatnonzero(frames.all(1)).tolist())


def _depth(series: tifffile.TiffPageSeries) -> int:
    """How many of its axes count pages."""
    return next(
        n for n in range(series.ndim) if math.prod(series.shape[n:]) == series.keyframe.size
    )


def _lazy_pixels(
    tiff: tifffile.TiffFile, series: list[tifffile.TiffPageSeries], path: Path
) -> tuple[Any, str]:
    first, labels = series[0], labels_of(series[0])
    if len(series) == 1 and not spans_files(tiff) and first.dataoffset is not None:
        dtype = np.dtype(tiff.byteorder + first.dtype.char)
        return _uncompressed(path, dtype, first.dataoffset, first.shape, labels), labels
    depth, lock = _depth(first), threading.Lock()

    def read(which: int, *index: int) -> np.ndarray:
        page = int(np.ravel_multi_index(index, first.shape[:depth])) if depth else 0
        with lock, blaming(path):
            if (own := series[which][page]) is None:
                return np.zeros(first.shape[depth:], first.dtype)
            with ExitStack() as opened:
                if (handle := own.parent.filehandle).closed:  # another file of an OME movie
                    handle.open()
                    opened.callback(handle.close)
                return tiff.asarray(page, series=series[which]).reshape(first.shape[depth:])

    if len(series) == 1:
        return LazyArray(first.shape, first.dtype, depth, lambda *index: read(0, *index)), labels
    return LazyArray((len(series), *first.shape), first.dtype, depth + 1, read), UNKNOWN + labels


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
