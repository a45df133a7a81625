"""Tell the cells that lack a sensor's reporter from those that are in a dark phase."""

from __future__ import annotations

import numpy as np
import pandas as pd

from cdbn_tracker.analysis.states import USUAL_INTERVAL
from cdbn_tracker.lineage import State
from cdbn_tracker.sensors import Sensor

# The least light that shows a reporter, as a share of the channel's bright level: where it rises
# well above the family's lowest, where it may be autofluorescence or a leak from the marker, and in
# mitosis, which crowds such a leak together.
RISEN, STEADY, CONDENSED = 0.04, 0.12, 0.4
FEW_ROWS = 3  # fewer may be a neighbour's light
ALL_DARK_MINUTES = 360  # the longest that a cell with two reporters shows neither


def lacks_reporter(table: pd.DataFrame, sensor: Sensor, levels: dict[int, float]) -> np.ndarray:
    """For each row, whether its family cannot be taken to carry all of the sensor's reporters.

    That holds if it never shows any. It also holds if it never shows one that was due: before a
    division, or while the other stayed dark for too long.
    """
    family = table["lineage_id"]
    lit = pd.DataFrame(
        {name: _lit(table, channel, levels[channel]) for name, channel in sensor.channels.items()}
    )
    families = lit.groupby(family)
    enough = np.ceil(families.transform("count") / 2).clip(1, FEW_ROWS)
    shown = families.transform("sum") >= enough
    before_division = [name for name, on in sensor.phases[-1].lit.items() if on]
    divides = (table["parent_id"] > 0).groupby(family).transform("any")
    minutes = table["time_min"].fillna(table["frame"] * USUAL_INTERVAL)
    dark_since = minutes.where(lit.sum(axis=1).gt(0) | table["track_id"].diff().ne(0)).ffill()
    too_long = (minutes - dark_since > ALL_DARK_MINUTES) & lit.notna().all(axis=1)
    long_dark = too_long.groupby(family).transform("any")
    overdue = (divides & ~shown[before_division].all(axis=1)) | (long_dark & ~shown.all(axis=1))
    return (overdue | ~shown.any(axis=1)).to_numpy()


def _lit(table: pd.DataFrame, channel: int, level: float) -> pd.Series:
    """1 for the rows that show a reporter and 0 for the others, or NaN if it was not measured."""
    light = table[f"ch{channel}_mean_corrected"].mask(table["state"].isin([State.DEAD]))
    lowest = light.groupby(table["lineage_id"]).transform("quantile", 0.05)
    cases = table["state"].isin([State.MITOTIC]), light > 2.5 * lowest
    least = level * np.select(cases, (CONDENSED, RISEN), STEADY)
    return (light >= least).astype(float).where(light.notna())
