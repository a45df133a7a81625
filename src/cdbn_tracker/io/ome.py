"""The XML of an OME-TIFF, and the sets of files in which Prairie View saves a movie."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from html import unescape
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, fromstring

import numpy as np
import tifffile

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.calibration import MINUTES, Calibration, interval, pixel_size
from cdbn_tracker.io.stamps import clock_minutes, earliest

Series = Sequence[tifffile.TiffPageSeries]
PRAIRIE_FILE = re.compile(r"(.*)_Cycle\d+_.*Ch\d+_\d+\.ome\.tif", re.IGNORECASE)
PRAIRIE_CYCLE = re.compile(r"Sequence:\d+")
SAME_PLACE = 0.1  # of the field's width: how far the stage may be from where it was a cycle before


def shared_xml(tiff: tifffile.TiffFile) -> str | None:
    """The XML of a file that leaves it to another file of its set, as if it were its own."""
    path, own = Path(tiff.filehandle.path), tiff.ome_metadata or ""
    if not (named := re.search(r"""<(?:\w+:)?BinaryOnly\s[^>]*?MetadataFile=(["'])(.*?)\1""", own)):
        return None
    if not (holder := path.parent / PureWindowsPath(unescape(named[2])).name).is_file():
        if PRAIRIE_FILE.fullmatch(path.name):
            raise TrackerError(f"{path} needs {holder.name}, which has its metadata.")
        return None
    identity = re.compile(r"""\sUUID=(["']).*?\1""")  # the first is that of the file itself
    uuid = identity.search(own[: named.start()])
    return identity.sub(uuid[0] if uuid else "", _xml_in(holder, holder.stat().st_mtime_ns), 1)


def are_cycles(series: Series) -> bool:
    """Prairie View makes an image of each cycle, whether the stage has moved or not."""
    if len(series) < 2 or series[0].kind != "ome":
        return False
    is_named = PRAIRIE_FILE.fullmatch(series[0].keyframe.parent.filename)
    return bool(is_named) or all(PRAIRIE_CYCLE.fullmatch(one.name) for one in series)


def cycles_by_place(tiff: tifffile.TiffFile) -> list[list[tifffile.TiffPageSeries]]:
    """The cycles of each stage position. Those with other channels or planes are kept apart."""
    groups: dict[tuple, list[tifffile.TiffPageSeries]] = defaultdict(list)
    places: list[np.ndarray] = []
    for one, pixels in zip(tiff.series, _pixels(_images(tiff, tiff.series)), strict=True):
        plane = next((plane.attrib for plane in pixels.iterfind("{*}Plane")), {})
        place = np.array([float(plane.get(f"Position{axis}", 0)) for axis in "XY"])
        reach = SAME_PLACE * one.keyframe.imagewidth * float(pixels.get("PhysicalSizeX", 1))
        near = [n for n, other in enumerate(places) if abs(other - place).max() <= reach]
        places += [] if near else [place]
        sizes = tuple(size for size in zip(one.axes, one.shape, strict=True) if size[0] != "T")
        groups[near[0] if near else len(places) - 1, sizes].append(one)
    timed = [own for own in groups.values() if len(own) > 1 or "T" in own[0].axes]
    return timed or list(groups.values())


def read_ome(tiff: tifffile.TiffFile, series: Series) -> Calibration:
    """Of one image, or of the several that follow each other in a movie."""
    source, images = "OME metadata", _images(tiff, series)
    if not images:
        return Calibration()
    pixels = _pixels(images)[0]
    unit = pixels.get("PhysicalSizeXUnit", "µm")
    height = pixels.get("PhysicalSizeY") if pixels.get("PhysicalSizeYUnit", "µm") == unit else None
    planes = [_plane_times(one) for one in _pixels(images)]
    if are_cycles(series):
        times = [earliest(own, 0) for own in planes]
        if not all(later[0] > earlier[-1] for earlier, later in pairwise(times)):
            times = [  # each counts from its own start
                _start(image) + np.r_[np.nan_to_num(own[:1]), own[1:]]
                for image, own in zip(images, times, strict=True)
            ]
    else:  # without a time axis, the longest is taken for it
        axes = [0 if len(own) > 1 or len(planes) > 1 else np.argmax(own.shape) for own in planes]
        times = [earliest(own, int(axis)) for own, axis in zip(planes, axes, strict=True)]
    return Calibration(
        pixel_size(pixels.get("PhysicalSizeX"), unit, source, height),
        interval(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"), source),
        tuple(channel.get("Name", "") for channel in pixels.findall("{*}Channel")),
        np.concatenate(times),
        "OME",
    )


@lru_cache(2)
def _xml_in(file: Path, changed: int) -> str:
    if file.suffix.lower() == ".ome":
        return file.read_text(encoding="utf-8")
    with tifffile.TiffFile(file) as tiff:
        return tiff.ome_metadata or ""


def _images(tiff: tifffile.TiffFile, series: Series) -> list[Element]:
    """An image whose files are all missing has no series, so a name is a surer key than a count."""
    images = fromstring(tiff.ome_metadata or "").findall("{*}Image[{*}Pixels]")
    named = {image.get("Name"): image for image in images}
    if len(named) == len(images) and all(one.name in named for one in series):
        return [named[one.name] for one in series]
    counted = dict(zip(map(id, tiff.series), images, strict=False))
    return [counted[id(one)] for one in series if id(one) in counted]


def _pixels(images: list[Element]) -> list[Element]:
    return [image.findall("{*}Pixels")[0] for image in images]


def _plane_times(pixels: Element) -> np.ndarray:
    """(T, Z, C) minutes, or NaN."""
    times = np.full([int(pixels.get(f"Size{axis}", 1)) for axis in "TZC"], np.nan)
    for plane in pixels.iterfind("{*}Plane[@DeltaT]"):
        at = tuple(int(plane.get(f"The{axis}", 0)) for axis in "TZC")
        if all(n in range(side) for n, side in zip(at, times.shape, strict=True)):
            unit = MINUTES.get(plane.get("DeltaTUnit", "s"), np.nan)
            times[at] = float(plane.get("DeltaT") or "nan") * unit
    return times


def _start(image: Element) -> float:
    date = image.findtext("{*}AcquisitionDate")
    return clock_minutes(datetime.fromisoformat(date)) if date else np.nan
