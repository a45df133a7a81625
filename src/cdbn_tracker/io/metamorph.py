"""The metadata of MetaMorph's STK files."""

from __future__ import annotations

import numpy as np
import tifffile

SLOWEST_PLANE_MIN = 1.0  # planes that were taken further apart are time points


def stk_times(tiff: tifffile.TiffFile) -> np.ndarray:
    """When each plane was taken: (planes,) minutes on the computer's clock, or NaN."""
    if not (planes := tiff.pages.first.tags.valueof("UIC2tag")):
        return np.array([np.nan])
    days, milliseconds = planes["DateCreated"].astype(float), planes["TimeCreated"]
    return np.where(days > 0, days * 1440 + milliseconds / 60_000, np.nan)


def stk_axis(tiff: tifffile.TiffFile) -> str:
    """Whether the planes of an STK file are time points, T, or depths, Z.

    The z distance alone does not tell: it can be set in a time series, and 0 in a z series.
    """
    facts, steps = tiff.stk_metadata or {}, np.diff(stk_times(tiff))
    if np.median(steps) >= SLOWEST_PLANE_MIN:
        return "T"
    focus = np.diff(np.atleast_1d(facts.get("AbsoluteZ", 0)))
    focus_moves = focus.size > 0 and abs(np.sign(focus).sum()) == focus.size
    is_timed = (steps > 0).all() and not (focus_moves or np.any(facts["ZDistance"][1:]))
    return "T" if is_timed else "Z"
