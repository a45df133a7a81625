"""The phase of the cell cycle, from reporters."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import pandas as pd

from cdbn_tracker.analysis.reporters import lacks_reporter
from cdbn_tracker.analysis.sequences import UNKNOWN, Spans, cheapest_paths
from cdbn_tracker.lineage import State
from cdbn_tracker.sensors import Sensor

# The least that counts as fully on, as a share of the movie's bright level: in a family whose
# reporter comes and goes, and in one where it is steady and may be only a leak.
DIMMEST, STEADY = 0.07, 0.4
OFF, ON = 0.12, 0.28  # of a family's range
NEXT_PHASE, OUT_OF_TURN = 1.1, 4.0  # costs, in frames that show the wrong colour
RAMP = 0.3  # of a family's range: how far a rise is taken to be straight


def call_phases(
    table: pd.DataFrame, tracks: Spans, sensor: Sensor, levels: dict[int, float], marker: int | None
) -> np.ndarray:
    """For each row, the number of its phase. `levels` has each channel's bright level."""
    phases, count = sensor.phases, len(sensor.phases)
    signals = {
        reporter: _scaled(table, channel, levels[channel])
        for reporter, channel in sensor.channels.items()
    }
    costs = np.zeros((len(table), count), np.float32)
    for number, phase in enumerate(phases):
        for reporter, lit in phase.lit.items():
            wrong = np.interp(signals[reporter], (OFF, ON), (lit, not lit))
            costs[:, number] += np.nan_to_num(wrong)
    born = table["parent_id"].to_numpy()[tracks.first] > 0
    costs[tracks.first[born], 1:] = np.inf
    changes = np.where(np.eye(count), 0, np.where(np.eye(count, k=1), NEXT_PHASE, OUT_OF_TURN))
    called = cheapest_paths(costs, changes, tracks)
    # A reporter has begun to change well before it is clearly on or off.
    for first, last in zip(tracks.first.tolist(), tracks.last.tolist(), strict=True):
        rows = slice(first, last + 1)
        own = {name: signal[rows] for name, signal in signals.items()}
        if any(np.isnan(signal).all() for signal in own.values()):
            called[rows] = UNKNOWN
        else:
            _sharpen(called[rows], own, sensor)
    called[lacks_reporter(table, sensor, levels, marker)] = UNKNOWN
    return called


def _sharpen(called: np.ndarray, signals: dict[str, np.ndarray], sensor: Sensor) -> None:
    """Move each boundary of one track to where its reporter turns, and add one that is due."""
    start, stops = 0, [*(np.flatnonzero(np.diff(called)) + 1).tolist(), len(called)]
    for coarse, stop in pairwise([*stops, len(called)]):
        earlier = int(called[start])
        if earlier + 1 < len(sensor.phases) and np.all(called[coarse:stop] == earlier + 1):
            phase = sensor.phases[earlier + 1]
            reporter = str(phase.starts_with)
            signal, rises = signals[reporter][start:stop], phase.lit[reporter]
            if coarse < stop or _has_turned(signal, rises):
                find, guess = _onset if rises else _fall, min(coarse, stop - 1) - start
                coarse = start + find(signal, guess)
                called[start:coarse], called[coarse:stop] = earlier, earlier + 1
        start = coarse


def _scaled(table: pd.DataFrame, channel: int, level: float) -> np.ndarray:
    """From 0 for off to 1 for fully on. Families differ in how much reporter they make."""
    light = table[f"ch{channel}_mean_corrected"]
    # Light is crowded together in mitosis, or spread through the cell.
    families = light.mask(table["state"].isin([State.MITOTIC])).groupby(table["lineage_id"])
    top, low = (families.transform("quantile", share) for share in (0.92, 0.05))
    changes = low < 0.4 * top
    top, low = np.fmax(top, level * np.where(changes, DIMMEST, STEADY)), low.where(changes, 0)
    return ((light - low) / (top - low)).to_numpy()


def _has_turned(signal: np.ndarray, rises: bool) -> bool:
    """Whether a reporter has left its level in the last two rows of a track."""
    before, ending = np.split(signal[np.isfinite(signal)], [-2])
    if not len(before):
        return False
    if not rises:
        return bool(ending.min() < before.max() / 2 > OFF and ending[1] < ending[0])
    floor = np.median(before)
    noise = np.median(abs(before - floor))
    return bool(ending.min() > floor + max(OFF / 3, 6 * noise) and ending[1] > floor + OFF / 2)


def _onset(signal: np.ndarray, coarse: int) -> int:
    """The first row after the kink of a line that lies flat, and then rises through `coarse`."""
    rows = np.flatnonzero(np.isfinite(signal))
    before, high = rows[rows < coarse], rows[(rows > coarse) & (signal[rows] > RAMP)]
    if not len(before):
        return coarse
    floor = np.quantile(signal[before], 0.35)
    dark = before[signal[before] <= floor][0]  # what fell at the last boundary is gone by now
    rows = rows[(rows >= dark) & (rows <= high.min(initial=len(signal)))]
    kinks = np.arange(max(dark, 1), coarse + 1)
    ramps, light = (rows - kinks[:, None] + 0.5).clip(0), (signal[rows] - floor).clip(0)
    weighted = ramps / (light + OFF) ** 2  # noise grows with the light
    return int(kinks[np.argmax(weighted @ light / np.sqrt((weighted * ramps).sum(1) + 1e-9))])


def _fall(signal: np.ndarray, coarse: int) -> int:
    """The row after the last one, up to `coarse`, that has half of the peak."""
    before = np.nan_to_num(signal[:coarse])
    peak = np.median(np.sort(before)[-3:]) if coarse > 3 else before.max(initial=0)
    return int(np.flatnonzero(before >= peak / 2).max(initial=0)) + 1
