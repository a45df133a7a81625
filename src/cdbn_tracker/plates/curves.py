"""Growth, mitosis and cycle length over time, for each condition."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdbn_tracker.plates.pooling import cycle_ages
from cdbn_tracker.plates.summary import Summary

POINTS = 150  # the most on a line
SMOOTHING = 12  # the mitotic index is a running mean over this part of the movie


class Chart(NamedTuple):
    """Points are SVG text, in percent of the two ranges, with y downward."""

    title: str
    x_label: str
    x_ticks: list[str]
    y_ticks: list[str]
    lines: list[str]


def charts(conditions: Sequence[Sequence[Summary]]) -> list[Chart]:
    """Each chart has a line for each condition. Time is in hours if every movie has an interval."""
    in_hours = all(one["interval"] for movies in conditions for one in movies)
    growth, mitosis, cycles = [], [], []
    for movies in conditions:
        clocks = [
            np.divide(one["times_min"], 60) if in_hours else np.arange(one["frames"])
            for one in movies
        ]
        end = max(times[-1] for times in clocks)
        time = np.linspace(0, end, min(max(one["frames"] for one in movies), POINTS))
        nuclei, called, mitotic = (
            _counts(movies, clocks, time, n) for n in ("nuclei", "called", "mitotic")
        )
        starts = nuclei.notna() * [one["nuclei"][one["first_frame"]] for one in movies]
        growth.append((time, _ratio(nuclei, starts, 1)))
        mitosis.append((time, 100 * _ratio(mitotic, called, len(time) // SMOOTHING | 1)))
        curve = cycle_ages(movies, "age_min" if in_hours else "age_frames")
        undivided = 100 * np.r_[1, curve["undivided"]].repeat(2)[:-1]
        cycles.append(
            (np.r_[0, curve["age"].to_numpy().repeat(2)] / (60 if in_hours else 1), undivided)
        )
    unit = "h" if in_hours else "frames"
    return [
        _chart("Living nuclei, against the start", f"Time ({unit})", growth),
        _chart("Mitotic nuclei (%)", f"Time ({unit})", mitosis),
        _chart("Not yet divided (%), Kaplan-Meier", f"Age ({unit})", cycles),
    ]


def _counts(
    movies: Sequence[Summary], clocks: list[np.ndarray], time: np.ndarray, name: str
) -> pd.DataFrame:
    """A column for each movie, unknown outside the frames that it has."""
    columns = []
    for one, times in zip(movies, clocks, strict=True):
        frames = np.arange(one["first_frame"], one["last_frame"] + 1)
        counts = np.array(one[name])[frames]
        columns.append(np.interp(time.round(6), times[frames].round(6), counts, np.nan, np.nan))
    return pd.DataFrame(np.transpose(columns))


def _ratio(part: pd.DataFrame, whole: pd.DataFrame, window: int) -> np.ndarray:
    above, below = (t.sum(axis=1).rolling(window, 1, center=True).sum() for t in (part, whole))
    return (above / below.where(below > 0)).to_numpy()


def _chart(title: str, x_label: str, lines: list[tuple[np.ndarray, np.ndarray]]) -> Chart:
    x_ticks, y_ticks = (_ticks(np.concatenate(values)) for values in zip(*lines, strict=True))
    texts = [
        " ".join(
            f"{100 * x / x_ticks[-1]:.1f},{100 - 100 * y / y_ticks[-1]:.1f}"
            for x, y in zip(*line, strict=True)
            if not math.isnan(y)
        )
        for line in lines
    ]
    return Chart(title, x_label, [f"{x:g}" for x in x_ticks], [f"{y:g}" for y in y_ticks], texts)


def _ticks(values: np.ndarray) -> np.ndarray:
    """Up to five round steps from 0."""
    top = np.nan_to_num(values).max() or 1
    unit = 10 ** math.floor(math.log10(top / 5))
    step = next(unit * size for size in (1, 2, 5, 10) if 5 * unit * size >= top)
    return step * np.arange(math.ceil(round(top / step, 6)) + 1)
