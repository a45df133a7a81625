"""What a user has typed into a saved result's tables: fates, other values and whole columns."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cdbn_tracker.added import ROW, AddedColumns
from cdbn_tracker.analysis.measure import at_border
from cdbn_tracker.analysis.study import Tables
from cdbn_tracker.draft import Draft
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.destination import is_untouched
from cdbn_tracker.io.results import Result
from cdbn_tracker.io.table_file import users_columns
from cdbn_tracker.lineage import CORRECTED, ENDINGS, Fate, Lineage, State

KEYS = {"tracks": ["track_id", "frame"], "cells": ["track_id"]}
ROUNDING: dict = {"rtol": 1e-5, "atol": 0.002}  # what a spreadsheet's shorter numbers may differ by


def added_columns(result: Result) -> AddedColumns | None:
    """The user's columns, if there are any."""
    tracks, cells = users_columns(Tables(result.tracks, result.cells), result.run)
    if tracks.columns.empty and cells.columns.empty:
        return None
    tracks = pd.concat([result.tracks[ROW], tracks], axis=1)
    cells = pd.concat([result.cells["track_id"], cells], axis=1)
    return AddedColumns(tracks.sort_values(KEYS["tracks"], ignore_index=True), cells)


def with_fates(lineage: Lineage, result: Result) -> tuple[Lineage, list[dict[str, Any]]]:
    """Give the cells the fates that a user gave. One that was typed counts as End here.

    Returns
    -------
    lineage : Lineage
    edits : list of dict
        An entry of the list of corrections for each typed fate.
    """
    cells = result.cells.set_index("track_id").loc[list(lineage.tracks)]
    words = cells["fate"].fillna("")
    draft, edits = Draft(lineage), []
    rows = zip(cells.index, words, _saved_fates(lineage, result), cells["fate_given"], strict=True)
    for track_id, word, saved, is_given in rows:
        divides = track_id in lineage.daughters
        if word not in ("", saved):
            _check_fate(track_id, word, divides)
        if word not in ENDINGS or divides:
            continue
        if is_given or word != saved:
            draft.change(track_id, verdict=Fate(word))
        if word != saved:
            draft.mark(track_id, -1, **CORRECTED)
            frame = draft[track_id].last_frame
            edits.append({"action": "end", "track_id": track_id, "frame": frame, "fate": word})
    return draft.lineage(), edits


def changed_tables(folder: Path, result: Result) -> dict[str, pd.DataFrame]:
    """Those of a loaded result that another program has saved since, by name."""
    known = result.run.get("sha256")
    changed = (name for name in KEYS if known and not is_untouched(folder, f"{name}.csv"))
    return {name: getattr(result, name) for name in changed}


def reverted_note(changed: dict[str, pd.DataFrame], tables: Tables) -> str:
    """Name the columns of changed tables whose values reopening has not taken over, if any."""
    given = tables.cells["track_id"][tables.cells["fate_given"]]  # their rows follow the fate
    places = []
    for name, old in changed.items():
        new = getattr(tables, name).set_index(KEYS[name])
        old = old[~old["track_id"].isin(given)].set_index(KEYS[name])
        old = old[old.index.isin(new.index)]
        new = new.loc[old.index]
        if columns := [n for n in new if n in old and _differs(old[n], new[n])]:
            places.append(f"{', '.join(columns)} in {name}.csv")
    return bool(places) * (
        f"The values of {' and '.join(places)} were worked out anew from the tracks, and differ "
        "from the file's. Only a fate, or a column of your own, can be typed in."
    )


def _differs(old: pd.Series, new: pd.Series) -> bool:
    old, new = old[old.notna()], new[old.notna()]
    if old.dtype.kind == "f":
        return not np.allclose(old, new, **ROUNDING)
    return bool(new.isna().any() or (old != new).any())


def _check_fate(track_id: int, word: str, divides: bool) -> None:
    lead = f"cells.csv gives cell {track_id} the fate {word!r}"
    if word not in list(Fate):
        raise TrackerError(
            f"{lead}. A fate is one of: {', '.join(Fate)}. Put other words in a column of your own."
        )
    if divides != (word == Fate.DIVIDED):
        fact, tool = ("has", "End here") if divides else ("has no", "Divide")
        raise TrackerError(f"{lead}, but it {fact} daughters. Type the old fate, and use {tool}.")


def _saved_fates(lineage: Lineage, result: Result) -> list[str]:
    """The fate that each cell was saved with."""
    if result.notes and len(result.notes.fates) == len(lineage.tracks):
        return np.array(list(Fate))[result.notes.fates].tolist()
    # Formats 1 to 4 keep no copy of them, but called them by these rules.
    movie, ids = result.run["movie"], list(lineage.tracks)
    cells = result.cells.set_index("track_id").loc[ids]
    last = result.tracks.sort_values("frame").drop_duplicates("track_id", keep="last")
    last = last.set_index("track_id").loc[ids]
    field, diameter = (
        np.array([[(0, 0), (movie["height"], movie["width"])]]),
        result.run["diameter_px"],
    )
    rules = {
        Fate.DIVIDED: last.index.isin(list(lineage.daughters)),
        Fate.DIED: last["state"].isin([State.DEAD]),
        Fate.MOVIE_ENDED: last["frame"] == movie["frames"] - 1,
        Fate.LEFT: at_border(last[["y", "x"]].to_numpy(), last["touches_border"], field, diameter),
    }
    called = np.select(list(rules.values()), list(map(str, rules)), str(Fate.LOST))
    return cells["fate"].where(cells["fate_given"] & cells["fate"].isin(ENDINGS), called).tolist()
