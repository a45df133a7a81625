"""The columns that a user added to a result's tables, which stay with their nuclei and cells."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

ROW = ["track_id", "frame", "y", "x"]  # what tells which nucleus a row is about
REACH = 0.3  # diameters. Tracking anew moves a centre less, and a neighbour's is further away
WITH_BLANKS = {"i": "Int64", "b": "boolean"}  # by the kind of a dtype
FRAME_STEP = 1e6  # pixels: so far apart that rows of two frames never match


@dataclass(frozen=True, eq=False)
class AddedColumns:
    """Values are tied to places, since corrections renumber cells and give old ids to others."""

    tracks: pd.DataFrame  # `ROW` and the user's columns, sorted by track and frame
    cells: pd.DataFrame  # track_id and the user's columns

    @cached_property
    def packed(self) -> str:
        """As JSON, for a backup."""
        tables = [
            {name: (str(own.dtype), _plain(own)) for name, own in table.items()}
            for table in (self.tracks, self.cells)
        ]
        return json.dumps(tables, default=str)

    @classmethod
    def unpack(cls, packed: str) -> AddedColumns:
        """The opposite of `packed`."""
        tracks, cells = (
            pd.DataFrame({name: pd.Series(own, dtype=kind) for name, (kind, own) in table.items()})
            for table in json.loads(packed)
        )
        return cls(tracks, cells)

    def joined(
        self, tracks: pd.DataFrame, cells: pd.DataFrame, diameter: float
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the tables with the user's columns behind their own.

        A cell's values go to the cell that now has the earliest of its nuclei. Of cells that were
        joined, the earlier one's value counts.
        """
        pairs = self._pairs(tracks, REACH * diameter)
        by_row = self.tracks.drop(columns=ROW).iloc[pairs["old"]].set_axis(pairs["new"])
        heirs = self.tracks.iloc[pairs["old"]][["track_id", "frame"]].assign(
            heir=tracks["track_id"].to_numpy()[pairs["new"]]
        )
        heirs = heirs.sort_values("frame", kind="stable").drop_duplicates("track_id")
        values = self.cells.set_index("track_id").reindex(heirs["track_id"])
        by_cell = values.groupby(heirs["heir"].to_numpy()).first()
        return _beside(tracks, by_row, tracks.index), _beside(cells, by_cell, cells["track_id"])

    def _pairs(self, tracks: pd.DataFrame, reach: float) -> pd.DataFrame:
        """The numbers of the old and the new row of each nucleus that is still there."""
        old, new = (
            table[ROW[1:]].to_numpy(float) * (FRAME_STEP, 1, 1) for table in (self.tracks, tracks)
        )
        away, nearest = KDTree(new).query(np.nan_to_num(old), distance_upper_bound=reach)
        # Boxes may lie on each other, so a row that still has its id and place keeps to itself.
        same = pd.MultiIndex.from_frame(tracks[ROW]).get_indexer(
            pd.MultiIndex.from_frame(self.tracks[ROW])
        )
        away, nearest = np.where(same >= 0, -1, away), np.where(same >= 0, same, nearest)
        pairs = pd.DataFrame({"old": np.arange(len(old)), "new": nearest, "away": away})
        pairs = pairs[pairs["away"] <= reach].sort_values("away", kind="stable")
        return pairs.drop_duplicates("new")


def _beside(table: pd.DataFrame, values: pd.DataFrame, keys: pd.Index | pd.Series) -> pd.DataFrame:
    """Whole numbers and flags stay such where some rows have no value."""
    if not keys.isin(values.index).all():
        kinds = {name: WITH_BLANKS.get(own.dtype.kind, own.dtype) for name, own in values.items()}
        values = values.astype(kinds)
    return pd.concat([table, values.reindex(keys).set_axis(table.index)], axis=1)


def _plain(column: pd.Series) -> list:
    return column.astype(object).where(column.notna(), None).tolist()
