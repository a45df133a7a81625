"""The table of cells: how each began and ended, and how long its stages took."""

from __future__ import annotations

import math
from collections import Counter

import numpy as np
import pandas as pd

from cdbn_tracker.analysis.clock import Clock
from cdbn_tracker.analysis.measure import at_border
from cdbn_tracker.analysis.sequences import Spans
from cdbn_tracker.analysis.tables import IDS
from cdbn_tracker.lineage import Fate, Lineage, Origin, State
from cdbn_tracker.movie import Movie

PHASE_COLUMNS = {  # and the phases that each adds up
    "g1_min": ["G1"],
    "s_min": ["S"],
    "g2m_min": ["G2/M"],
    "sg2m_min": ["G1/S", "S/G2/M", "S", "G2/M"],
}
CELL_TYPES = {
    **IDS,
    **dict.fromkeys(("generation", "first_frame", "last_frame"), "int64"),
    "fate": "string",
    **dict.fromkeys(("cycle_min", "mitosis_min"), "float64"),
    **dict.fromkeys(("birth_seen", "division_seen"), "bool"),
    "origin": "string",
    **dict.fromkeys(("cycle_frames", "mitosis_frames"), "float64"),
    "mitotic_arrest": "boolean",
    **dict.fromkeys(("death_frame", *PHASE_COLUMNS), "float64"),
    "fate_given": "bool",
}


def cells_table(
    lineage: Lineage, table: pd.DataFrame, movie: Movie, diameter: float, arrest_hours: float
) -> pd.DataFrame:
    """A row per cell, from the intensity table. A duration needs both of its ends seen."""
    tracks, clock = Spans.of(table["track_id"].to_numpy()), Clock.of(movie)
    first, last = (table.iloc[rows].set_index("track_id", drop=False) for rows in tracks)
    born, divided = first["parent_id"] > 0, first["track_id"].isin(list(lineage.daughters))
    dead = _is(table["state"], State.DEAD)
    verdicts = pd.Series([cell.verdict for cell in lineage.tracks.values()], first.index, "string")

    entered, left = (
        at_border(rows[["y", "x"]].to_numpy(), rows["touches_border"], fields, diameter)
        for rows in (first, last)
        for fields in [movie.fields(rows["frame"].to_numpy())]
    )
    span = movie.span if len(table) else range(movie.frames)  # an empty table reads no pixels
    origins = {
        Origin.BORN: born,
        Origin.MOVIE_STARTED: first["frame"] <= span[0],
        Origin.ENTERED: entered,
    }
    fates = {
        Fate.DIVIDED: divided,
        Fate.DIED: dead[tracks.last],
        Fate.MOVIE_ENDED: last["frame"] >= span[-1],
        Fate.LEFT: left,
    }
    cells = first[list(IDS)].assign(
        generation=[lineage.ancestry[track_id].generation for track_id in lineage.tracks],
        first_frame=first["frame"],
        last_frame=last["frame"],
        origin=_first_that_holds(origins, Origin.FOUND),
        fate=verdicts.where(verdicts.notna(), _first_that_holds(fates, Fate.LOST)),
        fate_given=verdicts.notna(),
        birth_seen=born,
        division_seen=divided,
        cycle_frames=np.where(born & divided, tracks.lengths, math.nan),
        death_frame=table["frame"][dead].groupby(table["track_id"][dead]).min(),
    )
    mitoses = _mitoses(_stretches(table, "state", cells, clock))
    whole = mitoses["start_seen"] & mitoses["end_seen"]
    longest = mitoses.loc[whole, ["frames", "minutes"]].groupby(level=0).max()
    arrested = mitoses["watched"].groupby(level=0).max().reindex(cells.index) > 60 * arrest_hours
    open_ended = mitoses.index[~whole | (mitoses["minutes"] > 60 * arrest_hours)]
    decided = first["state"].notna() & clock.is_known & (arrested | ~cells.index.isin(open_ended))
    cells = cells.assign(
        cycle_min=np.where(born & divided, clock.lasted(first["frame"], last["frame"]), math.nan),
        mitosis_frames=longest["frames"],
        mitosis_min=longest["minutes"],
        mitotic_arrest=arrested.astype("boolean").where(decided),
        **_phase_minutes(_stretches(table, "phase", cells, clock)),
    )
    return cells[list(CELL_TYPES)].astype(CELL_TYPES).reset_index(drop=True)


def story(cells: pd.DataFrame, track_id: int) -> str:
    """A line on one cell, and on how the tracks of its family ended."""
    names = ("first_frame", "last_frame", "fate", "lineage_id")
    row = cells["track_id"].searchsorted(track_id)
    first, last, fate, root = (cells[name].iat[row] for name in names)
    fates = cells["fate"].to_numpy()[cells["lineage_id"].to_numpy() == root]
    line = f"Cell {track_id}, frames {first} to {last}: {fate}."
    counts = ", ".join(f"{ending} ({count})" for ending, count in Counter(fates).items())
    return f"{line} In its family: {counts}." if len(fates) > 1 else line


def _is(column: pd.Series, value: str) -> np.ndarray:
    return (column == value).to_numpy(bool, na_value=False)


def _first_that_holds(conditions: dict, otherwise: str) -> np.ndarray:
    return np.select(list(conditions.values()), list(map(str, conditions)), str(otherwise))


def _stretches(table: pd.DataFrame, column: str, cells: pd.DataFrame, clock: Clock) -> pd.DataFrame:
    """A row for each stretch in which a cell keeps one value of a column."""
    ids, frame = table["track_id"].to_numpy(), table["frame"].to_numpy()
    runs = Spans.of(ids, table[column].factorize()[0])
    own = cells.loc[ids[runs.first]]
    opens, closes = frame[runs.first] == own["first_frame"], frame[runs.last] == own["last_frame"]
    return own[[]].assign(
        value=table[column].array[runs.first],
        frames=runs.lengths,
        minutes=clock.lasted(frame[runs.first], frame[runs.last]),
        watched=clock.watched(frame[runs.first], frame[runs.last]),
        from_birth=opens & own["birth_seen"],
        start_seen=~opens | own["birth_seen"],
        end_seen=~closes | own["division_seen"],
        to_division=closes & own["division_seen"],
    )


def _mitoses(stretches: pd.DataFrame) -> pd.DataFrame:
    """What a newborn cell shows of its mother's mitosis does not count."""
    return stretches[_is(stretches["value"], State.MITOTIC) & ~stretches["from_birth"]]


def _phase_minutes(stretches: pd.DataFrame) -> pd.DataFrame:
    """A phase counts if the cell went through it once, and on to the next or to a division."""
    columns, value = {}, stretches["value"]
    cut_by_death = value.isna().groupby(level=0).shift(-1, fill_value=False)
    whole = stretches["start_seen"] & stretches["end_seen"] & ~cut_by_death
    whole &= ~(stretches["to_division"] & value.isin(["G1", "G1/S", "S"]))
    for column, phases in PHASE_COLUMNS.items():
        inside = value.isin(phases)
        entries = (inside & ~inside.groupby(level=0).shift(fill_value=False)).groupby(level=0).sum()
        counts = whole[inside].groupby(level=0).all().reindex(entries.index, fill_value=False)
        minutes = stretches["minutes"][inside].groupby(level=0).sum(min_count=1)
        columns[column] = minutes.reindex(entries.index).where(counts & (entries == 1))
    return pd.DataFrame(columns)
