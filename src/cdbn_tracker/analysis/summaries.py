"""The numbers that a cell-cycle study reports."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from cdbn_tracker.analysis.clock import Clock
from cdbn_tracker.lineage import Fate, State


def cycle_curve(cells: pd.DataFrame, clock: Clock | None = None) -> pd.DataFrame:
    """Kaplan-Meier's estimate of the share of cells that have not divided by each age.

    It takes every cell whose birth was seen. One that did not divide is censored when it was last
    seen alive. Ages are in minutes if the clock has them, with the most frames that each spans.
    """
    born = cells[cells["birth_seen"]]
    first, divided = born["first_frame"].to_numpy(int), born["division_seen"].to_numpy(bool)
    last = (born["death_frame"] - 1).fillna(born["last_frame"]).to_numpy(int)
    ages = frames = last + 1 - first
    if clock and clock.is_known:
        ages = np.where(divided, clock.lasted(first, last), clock.watched(first, last))
    curve = kaplan_meier(ages, divided, ~divided).rename(columns={"age": "age_min"})
    curve.insert(0, "age_frames", pd.Series(frames).groupby(ages).max().to_numpy())
    return curve.assign(age_min=math.nan) if ages is frames else curve


def kaplan_meier(ages: np.ndarray, divided: np.ndarray, censored: np.ndarray) -> pd.DataFrame:
    """From how many cells divided, and how many were censored, at each of these ages."""
    age, which = np.unique(ages, return_inverse=True)
    divided, censored = (np.bincount(which, n, len(age)).astype(int) for n in (divided, censored))
    at_risk = (divided + censored)[::-1].cumsum()[::-1]
    counts = {"at_risk": at_risk, "divided": divided, "censored": censored}
    return pd.DataFrame({"age": age, **counts, "undivided": np.cumprod(1 - divided / at_risk)})


def median_age(curve: pd.DataFrame) -> pd.Series:
    """The first row at which half have divided. It is empty of values if they never have."""
    return curve[curve["undivided"] <= 0.5 + 1e-9].min().astype(float)


def mitotic_index(tracks: pd.DataFrame) -> pd.Series:
    """By frame, the share of the living nuclei that are mitotic."""
    living = tracks[tracks["state"].notna() & (tracks["state"] != State.DEAD)]
    index = (living["state"] == State.MITOTIC).astype(float).groupby(living["frame"]).mean()
    return index.rename("mitotic_index")


def statistics(tracks: pd.DataFrame, cells: pd.DataFrame, clock: Clock) -> pd.Series:
    curve, arrests = cycle_curve(cells, clock), cells["mitotic_arrest"].astype(float)
    median, deaths = median_age(curve), (cells["fate"] == Fate.DIED).sum()
    values = {
        "cells": len(cells),
        "divisions": cells["division_seen"].sum(),
        "deaths": deaths if deaths or tracks["state"].notna().any() else math.nan,
        "mitotic_arrests": arrests.sum(min_count=1),
        "complete_cycles": curve["divided"].sum(),
        "censored_cycles": curve["censored"].sum(),
        "median_cycle_frames": median_age(cycle_curve(cells))["age_frames"],
        "median_cycle_min": median["age_min"],
        "median_mitosis_min": cells["mitosis_min"].dropna().median(),
        "mean_mitotic_index": mitotic_index(tracks).mean(),
    }
    return pd.Series(values, dtype=float)


def cycle_line(curve: pd.DataFrame) -> str:
    """The median cycle length in words."""
    median = median_age(curve)
    if median["age_min"] > 0:
        length = f"{median['age_min'] / 60:.1f} h"
    else:
        length = f"{median['age_frames']:.0f} frames" if median.notna().any() else "not reached"
    counts = f"{curve['divided'].sum()} complete, {curve['censored'].sum()} censored"
    return f"Median cycle: {length} ({counts})."


def counts_line(tracks: pd.DataFrame, cells: pd.DataFrame) -> str:
    return f"Cells: {len(cells)}. Divisions: {cells['division_seen'].sum()}. Rows: {len(tracks)}."
