"""Pixel size, times and channel names, from each of the dialects of TIFF."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from cdbn_tracker.io import metamorph
from cdbn_tracker.io.calibration import MINUTES, Calibration, interval, pixel_size
from cdbn_tracker.io.ome import read_ome
from cdbn_tracker.io.stamps import earliest

Record = dict[str, Any]  # what Micro-Manager notes about an image, or about a whole run
RECORD_TAG = "MicroManagerMetadata"


def read_calibration(
    tiff: tifffile.TiffFile, series: Sequence[tifffile.TiffPageSeries]
) -> Calibration:
    """`series` are those that make up the movie. Its times are along its time axis."""
    if tiff.is_micromanager:  # if it is uncalibrated, its other metadata states 1 µm
        records = [page.aspage().tags.valueof(RECORD_TAG, {}) for page in tiff.pages]
        read = from_micro_manager(records[0], (tiff.micromanager_metadata or {}).get("Summary", {}))
        return read._replace(times=_by_frame([*map(elapsed, records)], series[0]))
    if tiff.ome_metadata:
        return read_ome(tiff, series)
    if tiff.is_lsm:
        return _from_lsm(tiff.lsm_metadata or {})
    tagged = _from_tags(tiff)
    if metamorph.is_metaseries(tiff):
        return metamorph.read_metaseries(tiff)
    if tiff.is_stk:
        read = metamorph.read_stk(tiff)
    elif tiff.is_fluoview:
        read = _from_fluoview(tiff, series[0])
    elif tiff.is_scanimage:
        read = _from_scanimage(tiff, series[0])
    elif single := _single_image_records(tiff):
        read = from_micro_manager(*single)
    else:
        return tagged
    return read if read.pixel_size.value else read._replace(pixel_size=tagged.pixel_size)


def from_micro_manager(image: Record, summary: Record) -> Calibration:
    """The key of the pixel size differs from version to version."""
    sizes = (one.get(key) for one in (image, summary) for key in ("PixelSizeUm", "PixelSize_um"))
    size = pixel_size(next(filter(None, sizes), 0), "µm", "Micro-Manager metadata")
    names = tuple(map(str, summary.get("ChNames") or ()))
    times = np.array([elapsed(image)])
    return Calibration(size, channel_names=names, times=times, maker="Micro-Manager")


def elapsed(image: Record) -> float:
    """Minutes since Micro-Manager's run began, or NaN."""
    time = image.get("ElapsedTime-ms")
    return math.nan if time is None else float(time) / 60_000


def resolution(tiff: tifffile.TiffFile) -> tuple[float, float, str]:
    """The width and height of a pixel by the TIFF tags, or 0, and their unit."""
    page, imagej = tiff.pages.first, tiff.imagej_metadata or {}
    ratios = (page.tags.valueof(f"{axis}Resolution", (0, 1)) for axis in "XY")
    width, height = (pixels and per / pixels for pixels, per in ratios)
    return width, height, imagej.get("unit") or getattr(page.resolutionunit, "name", "").lower()


def _from_tags(tiff: tifffile.TiffFile) -> Calibration:
    imagej, (width, height, unit) = tiff.imagej_metadata or {}, resolution(tiff)
    source = "ImageJ metadata" if imagej else "TIFF resolution tag"
    return Calibration(
        pixel_size(width, unit, source, height),
        interval(imagej.get("finterval"), imagej.get("tunit", "s"), source),
    )


def _from_lsm(facts: dict[str, Any]) -> Calibration:
    source = "LSM metadata"
    return Calibration(
        pixel_size(facts["VoxelSizeX"], "m", source, facts["VoxelSizeY"]),
        interval(facts.get("TimeIntervall"), "s", source),
        tuple(facts.get("ChannelColors", {}).get("ColorNames", ())),
        np.array(facts.get("TimeStamps", ()))[: facts["DimensionTime"]] / 60,
        "LSM",
    )


def _from_fluoview(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> Calibration:
    """Each page is stamped with its place along each of the dimensions in the header."""
    dimensions = (tiff.fluoview_metadata or {})["Dimensions"]
    (*_, width, unit), (*_, height, _) = dimensions[:2]
    read = Calibration(pixel_size(width, unit, "FluoView metadata", height), maker="FluoView")
    for n, (name, *_, unit) in enumerate(dimensions[:8]):
        if name.lower() in ("t", "time"):
            places = (page.aspage().tags.valueof("MM_Stamp", [math.nan] * 8) for page in tiff.pages)
            times = [place[n] * MINUTES.get(unit.lower(), math.nan) for place in places]
            return read._replace(times=_by_frame(times, series))
    return read


def _from_scanimage(tiff: tifffile.TiffFile, series: tifffile.TiffPageSeries) -> Calibration:
    pattern = re.compile(r"frameTimestamps_sec *= *([\d.]+)")
    found = (pattern.search(page.aspage().description) for page in tiff.pages)
    times = [float(match[1]) / 60 if match else math.nan for match in found]
    return Calibration(times=_by_frame(times, series), maker="ScanImage")


def _by_frame(times: list[float], series: tifffile.TiffPageSeries) -> np.ndarray:
    """From the time of each page. Without a time axis, the longest is taken for it."""
    shape = series.shape[: series.ndim - series.keyframe.ndim] or (1,)
    if len(times) != math.prod(shape):
        return np.zeros(0)
    axis = series.axes.index("T") if "T" in series.axes else int(np.argmax(shape))
    return earliest(np.reshape(times, shape), axis)


def _single_image_records(tiff: tifffile.TiffFile) -> tuple[Record, Record] | None:
    """Micro-Manager's files of one image have its record as ImageJ's Info, and in metadata.txt."""
    path, image, summary = Path(tiff.filehandle.path), Record(), Record()
    if path.name.startswith("img_") and (file := path.with_name("metadata.txt")).is_file():
        records = _records_in(file, file.stat().st_mtime_ns)
        image, summary = records.get(path.name, {}), records.get("Summary", {})
    if "ElapsedTime-ms" in (info := str((tiff.imagej_metadata or {}).get("Info"))):
        with suppress(ValueError):  # ImageJ lets a user write in it
            image = json.loads(info)
    if not image or len(tiff.pages) > 1:
        return None
    number = re.match(r"img_channel(\d+)", path.name)
    listed = dict(enumerate(summary.get("ChNames") or ()))
    name = listed.get(int(number[1]) if number else -1) or image.get("Channel")
    return image, summary | {"ChNames": [name] if name else []}


@lru_cache(2)
def _records_in(file: Path, changed: int) -> dict[str, Record]:
    """By file name. A run that was aborted leaves the text unfinished, so they are read in turn."""
    text, records, end = file.read_text("utf-8", "replace"), {}, 0
    with suppress(ValueError):
        while key := re.compile(r'"([^"]*)"\s*:\s*(?=\{)').search(text, end):
            record, end = json.JSONDecoder().raw_decode(text, key.end())
            name = key[1] if key[1] == "Summary" else record.get("FileName") or key[1]
            records[re.split(r"[/\\]|^Metadata-", name)[-1]] = record
    return records
