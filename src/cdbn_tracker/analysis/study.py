"""Both tables of a lineage, with the states and phases called."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdbn_tracker.analysis.cells import cells_table
from cdbn_tracker.analysis.clock import Clock
from cdbn_tracker.analysis.phases import call_phases
from cdbn_tracker.analysis.sequences import UNKNOWN, Spans
from cdbn_tracker.analysis.states import call_states
from cdbn_tracker.analysis.tables import tracks_table
from cdbn_tracker.lineage import Lineage, State
from cdbn_tracker.movie import Movie


class Tables(NamedTuple):
    tracks: pd.DataFrame
    cells: pd.DataFrame


def study(lineage: Lineage, movie: Movie, diameter: float, levels: dict[int, float]) -> Tables:
    """`levels` has the bright level of each channel of the sensor, if there is one."""
    table, settings = tracks_table(lineage, movie), movie.settings
    tracks, states = Spans.of(table["track_id"].to_numpy()), np.full(len(table), UNKNOWN, np.int8)
    if len(table) and settings.has_marker and not settings.has_boxes:
        steps = Clock.of(movie).lasted(table["frame"], table["frame"])
        states = call_states(lineage, tracks, table["gap"].to_numpy(), steps)
        table["state"] = _named(states, State)
    if len(table) and (sensor := settings.reporters):
        marker = settings.tracked_channel if settings.has_marker else None
        phases = call_phases(table, tracks, sensor, levels, marker)
        phases[states == list(State).index(State.DEAD)] = UNKNOWN
        table["phase"] = _named(phases, (phase.name for phase in sensor.phases))
    return Tables(table, cells_table(lineage, table, movie, diameter, settings.arrest_hours))


def _named(numbers: np.ndarray, names: Iterable[str]) -> pd.api.extensions.ExtensionArray:
    return pd.array(list(map(str, names)), "string").take(numbers, allow_fill=True)
