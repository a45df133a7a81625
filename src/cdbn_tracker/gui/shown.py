"""What the dock has on show. The jobs make it, and the viewer's thread only reads it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from cdbn_tracker.analysis.doubts import doubts
from cdbn_tracker.analysis.study import Tables, study
from cdbn_tracker.lineage import Lineage
from cdbn_tracker.movie import Mix, Movie
from cdbn_tracker.settings import Click
from cdbn_tracker.work import CLICK_SLACK, ConfidenceMap

if TYPE_CHECKING:
    from cdbn_tracker.project import Project


class Shown(NamedTuple):
    lineage: Lineage
    tables: Tables
    doubts: pd.DataFrame
    run: dict[str, Any]
    mix: Mix
    diameter: float = 1
    undoes: bool = False
    redoes: bool = False
    maps: tuple[ConfidenceMap, ...] = ()

    @classmethod
    def empty(cls, movie: Movie) -> Shown:
        tables = study(Lineage(), movie, 1, {})
        return cls(Lineage(), tables, doubts(tables), {}, {})

    @classmethod
    def of(cls, project: Project, run: dict[str, Any]) -> Shown:
        tables, scale = project.tables, (project.mix, project.diameter)
        history = bool(project.past), bool(project.future)
        return cls(
            project.lineage, tables, doubts(tables), run, *scale, *history, project.work.maps
        )

    @property
    def has_work(self) -> bool:
        return bool(self.lineage.tracks) or self.undoes or self.redoes

    def cell_at(self, click: Click) -> int | None:
        return self.lineage.track_at(*click, CLICK_SLACK * self.diameter)

    def rows(self, track_id: int) -> slice:
        return slice(
            *self.tables.tracks["track_id"].to_numpy().searchsorted([track_id, track_id + 1])
        )

    def row(self, track_id: int, frame: int) -> int:
        """The cell's row in the intensity table that is nearest to a frame."""
        rows = self.rows(track_id)
        first = self.tables.tracks["frame"].iat[rows.start]
        return int(np.clip(rows.start + frame - first, rows.start, rows.stop - 1))

    def ancestor(self, track_id: int, frame: int) -> int:
        """The cell, or the ancestor that it was in an earlier frame."""
        tracks = self.lineage.tracks
        while (mother := tracks[track_id].parent_id) and frame <= tracks[mother].last_frame:
            track_id = mother
        return track_id
