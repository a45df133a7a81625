"""Open one TIFF file without reading its pixels."""

from __future__ import annotations

import math
import re
import struct
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

from cdbn_tracker.axes import MOST_CHANNELS, UNKNOWN
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io import metamorph, ome
from cdbn_tracker.io.faults import Watch, blaming
from cdbn_tracker.io.stamps import calibrated
from cdbn_tracker.io.tiff_metadata import read_calibration
from cdbn_tracker.lazy import LazyArray
from cdbn_tracker.limits import MAX_IMAGES, check_count, check_sizes
from cdbn_tracker.movie import Stack
from cdbn_tracker.positions import Position, choose, distinct

SUFFIXES = (".tif", ".tiff", ".stk")
LETTERS = {**{letter: letter for letter in "TCZYXS"}, "R": "P"}


@contextmanager
def reading(path: Path) -> Iterator[tifffile.TiffFile]:
    with blaming(path), tifffile.TiffFile(path) as tiff:
        _check_header(tiff, path)
        yield tiff


def open_tiff(path: Path, position: Position = None) -> Stack:
    with blaming(path):
        tiff = _with_its_set(path)
        try:
            _check_header(tiff, path)
            stack = _stack(tiff, path, position)
        except BaseException:
            tiff.close()
            raise
    weakref.finalize(stack.pixels, tiff.close)
    return stack


def files_of_set(path: Path) -> set[str]:
    """The names of the files over which its OME-TIFF movie is spread, or none if it is not."""
    with blaming(path), _with_its_set(path) as tiff:
        _check_header(tiff, path)
        series = tiff.series if _spans_files(tiff) else []
        return {page.parent.filename for one in series for page in one if page and page.parent}


def first_axes(path: Path) -> dict[str, int]:
    """The lengths of a file's axes, but for those of the image plane and of its colours."""
    with reading(path) as tiff:
        first, *others = whole_series(tiff, path)
        is_prairies = tiff.is_ome and ome.PRAIRIE_FILE.fullmatch(path.name)
        if is_prairies or _spans_files(tiff):  # it is only a part, whatever its series has
            return {"C": 1}
        sizes = dict(zip(labels_of(first), first.shape, strict=True))
        sizes |= {"T": len(others) + 1} if others else {}
        colour = "S" * labels_of(first).endswith("S")
        return {
            axis: side for axis, side in sizes.items() if side > 1 and axis not in "YX" + colour
        }


def check_plane(page: tifffile.TiffPage, path: Path) -> None:
    check_sizes(path, (page.imagelength, page.imagewidth))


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
    if tiff.is_ome and len(series) > 1 and not ome.are_cycles(series):
        return [
            one for one in series if any(page is not None and page.parent is tiff for page in one)
        ]
    return series


def labels_of(series: tifffile.TiffPageSeries | tifffile.TiffPage) -> str:
    labels = "".join(LETTERS.get(letter, UNKNOWN) for letter in series.axes)
    if isinstance(series, tifffile.TiffPageSeries) and _depth(series):
        tiff = series.keyframe.parent
        if series.kind == "stk":
            labels = metamorph.stk_axis(tiff) + labels[1:]
        elif metamorph.is_metaseries(tiff) and metamorph.is_metaseries_z_stack(tiff):
            labels = "Z" + labels[1:]
    # Writers store a stack of three or four grey images as the planes of one colour image.
    is_colour = series.axes.endswith("S") and series.shape[-1] in (3, 4)
    return labels if is_colour else labels.replace("S", UNKNOWN if "T" in labels else "S")


def _with_its_set(path: Path) -> tifffile.TiffFile:
    with tifffile.TiffFile(path) as tiff:
        xml = ome.shared_xml(tiff)
    return tifffile.TiffFile(path, omexml=xml)


def _spans_files(tiff: tifffile.TiffFile) -> bool:
    if not tiff.is_ome:
        return False
    files = ({page.parent for page in one if page is not None} for one in tiff.series)
    return ome.are_cycles(tiff.series) or any(len(own) > 1 for own in files)


def _check_header(tiff: tifffile.TiffFile, path: Path) -> None:
    """tifffile makes a list of all the images that the metadata claims, before it counts them."""
    page, imagej = tiff.pages.first, tiff.imagej_metadata or {}
    counts = (imagej.get(name, 1) for name in ("frames", "slices", "channels"))
    check_sizes(path, (), counts)
    check_sizes(path, (page.tilelength, page.tilewidth))
    xml, images = tiff.ome_metadata or "", 0
    for tag in re.findall(r"<(?:\w+:)?Pixels\s[^>]*", xml):
        sizes = [int(size) for size in re.findall(r"""\sSize[TZC]\s*=\s*["'](\d+)""", tag)]
        check_sizes(path, (), sizes)
        images += math.prod(sizes)
    runs = map(int, re.findall(r"""(?:PlaneCount|NumPlanes)=["'](\d+)""", xml))
    check_count(path, max([images, *runs]), MAX_IMAGES, "images")


def _stack(tiff: tifffile.TiffFile, path: Path, position: Position) -> Stack:
    series, names, chosen = _chosen_series(tiff, path, position)
    check_plane(series[0].keyframe, path)
    missing, start = list[int](), 0
    for one in series if series[0].kind == "ome" else ():
        missing += [start + frame for frame in _missing_frames(one, path)]
        start += _frames(one)
    watch = Watch(path, descriptor=tiff.filehandle.fileno())
    if len(series) == 1 and not _spans_files(tiff) and series[0].dataoffset is not None:
        pixels, labels = _uncompressed(tiff, series[0], watch), labels_of(series[0])
    else:
        pixels, labels = _by_page(tiff, series, watch)
    where = str(path), str(path.resolve())
    stack = Stack(pixels, labels, *where, missing=tuple(missing), positions=names, position=chosen)
    return calibrated(stack, read_calibration(tiff, series))


def _chosen_series(
    tiff: tifffile.TiffFile, path: Path, position: Position
) -> tuple[list[tifffile.TiffPageSeries], tuple[str, ...], int]:
    """Those that make up the movie, the names of the file's positions, and which of them it is.

    Each position is a series. So is each page, if they were appended one at a time, and each of
    Prairie View's cycles.
    """
    series = whole_series(tiff, path)
    timed = [one for one in series if "T" in one.axes]
    if ome.are_cycles(series):
        movies = ome.cycles_by_place(tiff)
        if len(movies) == 1:
            return movies[0], (), 0
    elif len(series) > 1 and (timed or (tiff.is_ome and len(series[0]) > 1)):
        movies = [[one] for one in timed or series]
    elif odd := [one.shape for one in series if one.shape != series[0].shape]:
        raise TrackerError(f"{path} holds images of different sizes: {series[0].shape}, {odd[0]}.")
    else:
        return series, (), 0
    names = distinct([own[0].name for own in movies])
    return movies[chosen := choose(names, position, str(path))], names, chosen


def _frames(series: tifffile.TiffPageSeries) -> int:
    return series.shape[series.axes.index("T")] if "T" in series.axes else 1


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


def _by_page(
    tiff: tifffile.TiffFile, series: list[tifffile.TiffPageSeries], watch: Watch
) -> tuple[LazyArray, str]:
    """The pixels and their labels. Several series follow each other in time."""
    first, labels, lock = series[0], labels_of(series[0]), threading.Lock()
    depth = _depth(first)
    image = first.shape[depth:]

    def read(one: tifffile.TiffPageSeries, *index: int) -> np.ndarray:
        page = int(np.ravel_multi_index(index, one.shape[: len(index)])) if index else 0
        with lock, watch.reading():
            if (own := one[page]) is None:
                return np.zeros(image, first.dtype)
            with ExitStack() as opened:
                if (handle := own.parent.filehandle).closed:  # another file of an OME movie
                    handle.open()
                    opened.callback(handle.close)
                return tiff.asarray(page, series=one).reshape(image)

    if len(series) == 1:
        return LazyArray(first.shape, first.dtype, depth, partial(read, first)), labels
    frames = [(one, t) for one in series for t in range(_frames(one))]
    inner = [side for axis, side in zip(labels, first.shape, strict=True) if axis != "T"]

    def read_in_turn(frame: int, *index: int) -> np.ndarray:
        one, t = frames[frame]
        at = one.axes.find("T")
        return read(one, *index) if at < 0 else read(one, *index[:at], t, *index[at:])

    pixels = LazyArray(
        (len(frames), *inner), first.dtype, 1 + len(inner) - len(image), read_in_turn
    )
    return pixels, ("T" if ome.are_cycles(series) else UNKNOWN) + labels.replace("T", "")


def _uncompressed(
    tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries, watch: Watch
) -> LazyArray:
    """Read an image at a time, and never mapped: a mapped file that shrinks kills the process."""
    shape, handle, lock = series.shape, tiff.filehandle, threading.Lock()
    dtype, start = np.dtype(tiff.byteorder + series.dtype.char), series.dataoffset or 0
    long = [axis for axis, side in enumerate(shape) if side > MOST_CHANNELS]
    depth = long[-2] if len(long) > 1 else 0
    count = math.prod(shape[depth:])

    def read(*index: int) -> np.ndarray:
        image = int(np.ravel_multi_index(index, shape[:depth])) if depth else 0
        with lock, watch.reading():
            handle.seek(start + image * count * dtype.itemsize)
            return handle.read_array(dtype, count).reshape(shape[depth:])

    return LazyArray(shape, series.dtype, depth, read)
