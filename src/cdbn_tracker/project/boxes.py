"""A project of the particle or the sparse method, which learn each object anew from its box."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace
from statistics import median

import numpy as np

from cdbn_tracker.edits.boxes import BoxEditor
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.lineage import Track
from cdbn_tracker.movie import Movie
from cdbn_tracker.network import starting_file
from cdbn_tracker.network.patches import SIDE
from cdbn_tracker.network.weights import starting_network
from cdbn_tracker.project.base import Project
from cdbn_tracker.settings import Box, Start
from cdbn_tracker.tracking.boxes.engine import BoxEngine
from cdbn_tracker.tracking.boxes.geometry import of_outlines, overlap, side
from cdbn_tracker.tracking.family import Progress
from cdbn_tracker.work import Snapshot

SAME = 0.6  # the overlap from which a box is one that is tracked already


class BoxProject(Project[None]):
    tuner = None

    def __init__(
        self, movie: Movie, masks: Movie | None = None, saved: Snapshot | None = None
    ) -> None:
        movie.settings.check_task(every_nucleus=False, masks=masks is not None)
        if movie.settings.channel is None:
            movie = movie.in_channel(0)
        super().__init__(movie, None, saved)
        self.engine = BoxEngine(movie, self.device)
        if not saved and starting_file(movie.settings):
            _, self._weights_hash = starting_network(movie.settings, self.device)

    @property
    def diameter(self) -> float:
        sides = [side(np.array(box[1:])) for box in self.work.clicks]
        return round(median(sides or [SIDE]), 1)

    def account(self) -> str:
        return f"Follows boxes by the {self.movie.settings.method} method, {self._where()}."

    def track_click(self, click: Start) -> Generator[Progress, None, int]:
        """The object is followed to both ends of the movie. A click is given a box."""
        self._check_inside(click)
        box, base = click if isinstance(click, Box) else self.engine.box_at(click), self.lineage
        ids, outlines = base.in_frame(box.frame)
        if (shared := overlap(of_outlines(outlines["box"]), box[1:])).max(initial=0) > SAME:
            return int(ids[shared.argmax()])
        nuclei, maps = yield from self.engine.follow(box, base, both_ways=True)
        work = replace(
            self.work,
            lineage=base.plus([Track(base.next_id, 0, nuclei)]),
            clicks=(*self.work.clicks, box),
            maps=self.work.maps + maps,
        )
        self._commit("click", work, None)
        return base.next_id

    def track_all(self) -> Generator[Progress, None, None]:
        self.movie.settings.check_task(every_nucleus=True, masks=False)
        yield from ()

    def track_again(self) -> Generator[Progress, None, None]:
        raise TrackerError("Only the lineage method learns from corrections, to track again.")

    def _editor(self) -> tuple[BoxEditor, None]:
        return BoxEditor(self.work, self.engine, self.diameter), None
