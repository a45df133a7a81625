"""The metadata of MetaMorph and MetaXpress: STK's tags, and the XML of their TIFF files."""

from __future__ import annotations

import re
from datetime import datetime
from html import unescape

import numpy as np
import tifffile

from cdbn_tracker.io.calibration import Calibration, pixel_size
from cdbn_tracker.io.stamps import clock_minutes

SLOWEST_PLANE_MIN = 1.0  # planes that were taken further apart are time points
JULIAN_YEAR_1 = 1_721_425  # the first day of the year 1, as MetaMorph numbers days
PROPERTY = re.compile(r'prop id="([^"]*)"[^>]*? value="([^"]*)"')


def is_metaseries(tiff: tifffile.TiffFile) -> bool:
    return tiff.pages.first.description.startswith("<MetaData>")


def read_metaseries(tiff: tifffile.TiffFile) -> Calibration:
    planes = _planes(tiff)
    state, unit, width, height = (
        planes[0].get(f"spatial-calibration-{n}") for n in ("state", "units", "x", "y")
    )
    size = pixel_size(state == "on" and width, unit, "MetaMorph metadata", height)
    name = planes[0].get("_IllumSetting_") or planes[0].get("image-name", "")
    return Calibration(size, channel_names=(name,), times=_times(planes), maker="MetaMorph")


def read_stk(tiff: tifffile.TiffFile) -> Calibration:
    facts = tiff.stk_metadata or {}
    width = facts.get("SpatialCalibration") and facts.get("XCalibration")
    unit, height = facts.get("CalibrationUnits"), facts.get("YCalibration")
    lit = re.search(r"^Illumination: *([^\r\n\0]+)", tiff.pages.first.description, re.MULTILINE)
    return Calibration(
        pixel_size(width, unit, "MetaMorph metadata", height),
        channel_names=(lit[1] if lit else facts.get("Name", ""),),
        times=stk_times(tiff),
        maker="MetaMorph",
    )


def is_metaseries_z_stack(tiff: tifffile.TiffFile) -> bool:
    planes = _planes(tiff)
    focus = np.array([plane.get("z-position", 0) for plane in planes], float)
    return _moves_one_way(focus) and not _are_far_apart(_times(planes))


def stk_times(tiff: tifffile.TiffFile) -> np.ndarray:
    """When each plane was taken: (planes,) minutes on the computer's clock, or NaN."""
    if not (planes := tiff.pages.first.tags.valueof("UIC2tag")):
        return np.array([np.nan])
    days, milliseconds = planes["DateCreated"].astype(float), planes["TimeCreated"]
    return np.where(
        days > JULIAN_YEAR_1, (days - JULIAN_YEAR_1) * 1440 + milliseconds / 60_000, np.nan
    )


def stk_axis(tiff: tifffile.TiffFile) -> str:
    """Whether the planes of an STK file are time points, T, or depths, Z.

    The z distance alone does not tell: it can be set in a time series, and 0 in a z series.
    """
    facts, times = tiff.stk_metadata or {}, stk_times(tiff)
    if _are_far_apart(times):
        return "T"
    is_deep = _moves_one_way(facts.get("AbsoluteZ", 0)) or np.any(facts["ZDistance"][1:])
    return "T" if (np.diff(times) > 0).all() and not is_deep else "Z"


def _are_far_apart(times: np.ndarray) -> bool:
    return bool(np.median(np.diff(times)) >= SLOWEST_PLANE_MIN)


def _moves_one_way(focus: np.ndarray) -> bool:
    steps = np.diff(np.atleast_1d(focus))
    return steps.size > 0 and abs(np.sign(steps).sum()) == steps.size


def _planes(tiff: tifffile.TiffFile) -> list[dict[str, str]]:
    """Each page's properties. A user's notes can make the XML ill-formed, so it is searched."""
    found = (PROPERTY.findall(page.aspage().description) for page in tiff.pages)
    return [{name: unescape(value) for name, value in pairs} for pairs in found]


def _times(planes: list[dict[str, str]]) -> np.ndarray:
    return np.array([_minutes(plane.get("acquisition-time-local", "")) for plane in planes])


def _minutes(stamp: str) -> float:
    """Of one like 20240816 09:49:42.978."""
    whole, _, fraction = stamp.partition(".")
    try:
        start = clock_minutes(datetime.strptime(whole, "%Y%m%d %H:%M:%S"))
        return start + float(f"0.{fraction}") / 60
    except ValueError:
        return np.nan
