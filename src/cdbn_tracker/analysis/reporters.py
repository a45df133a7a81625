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
FEW = 3  # fewer rows may have a neighbour's light, and fewer families show no common leak
MOST_LEAK, LEAK_SPREAD = 0.2, 1.3  # of the marker's counts, and a factor between families
ALL_DARK_MINUTES = 360  # the longest that a cell with two reporters shows neither


def lacks_reporter(
    table: pd.DataFrame, sensor: Sensor, levels: dict[int, float], marker: int | None
) -> np.ndarray:
    """For each row, whether its family cannot be taken to carry all of the sensor's reporters.

    That holds if it never shows any. It also holds if it never shows one that was due: before a
    division, or while the other stayed dark for too long. `marker` is a constant marker's channel.
    """
    family = table["lineage_id"]
    lit = pd.DataFrame(
        {
            name: _lit(table, _own_light(table, n, marker), levels[n])
            for name, n in sensor.channels.items()
        }
    )
    families = lit.groupby(family)
    measured = families.transform("count")
    cadence = measured.div(families.transform("size"), axis=0)
    enough = np.minimum(measured / 2, FEW * cadence).round().clip(1)
    shown = families.transform("sum") >= enough
    before_division = [name for name, on in sensor.phases[-1].lit.items() if on]
    divides = (table["parent_id"] > 0).groupby(family).transform("any")
    minutes = table["time_min"].fillna(table["frame"] * USUAL_INTERVAL)
    dark_since = minutes.where(lit.sum(axis=1).gt(0) | table["track_id"].diff().ne(0)).ffill()
    too_long = (minutes - dark_since > ALL_DARK_MINUTES) & lit.notna().all(axis=1)
    long_dark = too_long.groupby(family).transform("any")
    overdue = (divides & ~shown[before_division].all(axis=1)) | (long_dark & ~shown.all(axis=1))
    return (overdue | ~shown.any(axis=1)).to_numpy()


def _own_light(table: pd.DataFrame, channel: int, marker: int | None) -> pd.Series:
    """A reporter's counts, without what the marker leaks into its channel.

    A leak shows as one small ratio of the two channels, which the families share at their darkest.
    """
    light = table[f"ch{channel}_mean_corrected"].mask(table["state"].isin([State.DEAD]))
    if marker is None:
        return light
    stain = table[f"ch{marker}_mean_corrected"]
    ratios = (light / stain.where(stain > 0)).groupby(table["lineage_id"]).quantile(0.15).dropna()
    low, leak = ratios.quantile([0.1, 0.25])
    is_leak = len(ratios) >= FEW and 0 < leak < min(MOST_LEAK, LEAK_SPREAD * low)
    return light - LEAK_SPREAD * leak * stain if is_leak else light


def _lit(table: pd.DataFrame, light: pd.Series, level: float) -> pd.Series:
    """1 for the rows that show a reporter and 0 for the others, or NaN if it was not measured."""
    lowest = light.groupby(table["lineage_id"]).transform("quantile", 0.05)
    cases = table["state"].isin([State.MITOTIC]), light > 2.5 * lowest
    least = level * np.select(cases, (CONDENSED, RISEN), STEADY)
    return (light >= least).astype(float).where(light.notna())
