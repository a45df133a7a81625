"""Corrections to tracks of boxes. A clicked place is the centre of a new box."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from cdbn_tracker.edits.editor import Editor
from cdbn_tracker.lineage import Track
from cdbn_tracker.settings import Box, Click
from cdbn_tracker.tracking.boxes.engine import BoxEngine
from cdbn_tracker.tracking.boxes.geometry import of_outlines
from cdbn_tracker.tracking.family import Progress
from cdbn_tracker.work import Work


class BoxEditor(Editor):
    """Boxes may overlap, so no place belongs to a track, and none is taken from one."""

    def __init__(self, work: Work, engine: BoxEngine, diameter: float) -> None:
        super().__init__(work, engine.movie, diameter)
        self._engine = engine

    def _find(self, click: Click, heir: int) -> np.ndarray:
        """The size is the one that the heir had last."""
        if not heir:
            return self._engine.measured(self._engine.box_at(click))
        nuclei = self.work.lineage.tracks[heir].nuclei
        before = max(int(nuclei["frame"].searchsorted(click.frame)) - 1, 0)
        return self._engine.measured(Box(*click, *nuclei["box"][before, 2:].tolist()))

    def _follow(self, nucleus: np.ndarray) -> Generator[Progress, None, list[Track]]:
        box = Box(int(nucleus["frame"][0]), *of_outlines(nucleus["box"])[0].tolist())
        base = self.draft.lineage()
        nuclei, maps = yield from self._engine.follow(box, base, both_ways=False)
        self.work = replace(self.work, maps=self.work.maps + maps)
        return [Track(base.next_id, 0, nuclei)]

    def _holder(self, click: Click) -> None:
        return None

    def _take_up(self, end: int, reach: float) -> bool:
        return False
