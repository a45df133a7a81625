"""Follow one box through a movie, and measure inside it."""

from __future__ import annotations

from collections.abc import Generator

import numpy as np
import torch

from cdbn_tracker.analysis.background import clear_around
from cdbn_tracker.analysis.measure import measure
from cdbn_tracker.errors import NoNucleusError, TrackerError
from cdbn_tracker.lineage import INTENSITY, Lineage, Track
from cdbn_tracker.movie import Movie
from cdbn_tracker.settings import Box, Click
from cdbn_tracker.tracking.boxes.particle import ParticleTracker
from cdbn_tracker.tracking.boxes.sizing import MARGIN, blob_at
from cdbn_tracker.tracking.boxes.sparse import SparseTracker
from cdbn_tracker.tracking.family import Progress
from cdbn_tracker.tracking.workers import workers
from cdbn_tracker.work import ConfidenceMap

TRACKERS = {"particle": ParticleTracker, "sparse": SparseTracker}
READ_AHEAD = 4  # frames
AFTER_GAP = 0.5  # of the confidence, so that a review asks whether it is the same object

Followed = tuple[np.ndarray, tuple[ConfidenceMap, ...]]


class BoxEngine:
    def __init__(self, movie: Movie, device: torch.device) -> None:
        self.movie, self._device = movie, device

    def box_at(self, click: Click) -> Box:
        """A square for the diameter of the settings, or else around the blob under the click."""
        if diameter := self.movie.settings.diameter:
            return Box(*click, MARGIN * diameter, MARGIN * diameter)
        if (blob := blob_at(self._image(click.frame), click.y, click.x)) is None:
            raise NoNucleusError(f"There is nothing to see at {click}.")
        return Box(click.frame, *blob.round(1).tolist())

    def follow(
        self, start: Box, base: Lineage, *, both_ways: bool
    ) -> Generator[Progress, None, Followed]:
        """Return a row for each frame in which the object is seen, and the confidence maps."""
        movie, settings = self.movie, self.movie.settings
        rows, maps = {start.frame: self.measured(start)}, dict[int, ConfidenceMap]()
        if (
            not rows[start.frame]["intensity"][0, settings.tracked_channel, INTENSITY.index("std")]
            > 0
        ):
            raise NoNucleusError(f"There is nothing to see in the box at {start}.")
        ways = range(start.frame + 1, movie.frames), range(start.frame * both_ways)[::-1]

        def tracks() -> list[Track]:
            return [Track(base.next_id, 0, np.concatenate([rows[t] for t in sorted(rows)]))]

        done, image, box = 0, self._image(start.frame), np.array(start[1:])
        with workers() as pool:
            first = TRACKERS[settings.method](image, box, settings, self._device, pool)
            for way in filter(None, ways):
                tracker = first.twin()
                for n, frame in enumerate(way):
                    movie.read_ahead(way[n : n + READ_AHEAD])
                    sighting = tracker.step(self._image(frame))
                    if sighting.seen:
                        trust = 1 if frame - way.step in rows else AFTER_GAP
                        found = Box(frame, *sighting.box)
                        rows[frame] = self.measured(found, trust * sighting.confidence)
                    if sighting.map:
                        maps[frame] = ConfidenceMap(frame, *sighting.map)
                    yield Progress((done := done + 1) / sum(map(len, ways)), base, tracks)
        return tracks()[0].nuclei, tuple(maps.values())

    def measured(self, box: Box, confidence: float = 1) -> np.ndarray:
        """One row, for the pixels of the box that lie in the image."""
        centre, size, shape = np.array(box[1:3]), np.rint(box[3:]), self.movie.shape
        if (size > shape).any():
            raise TrackerError(
                f"The box at {box} is larger than the movie's {shape[0]} by {shape[1]} pixels."
            )
        corner = np.floor(centre - size / 2 + 1)
        low, high = (edge.clip(0, shape).astype(int) for edge in (corner, corner + size))
        clear = clear_around(self._image(box.frame), low, high)
        row = measure(self.movie, box.frame, np.ones(high - low, np.uint8), low, clear)
        row["confidence"] = confidence
        return row

    def _image(self, frame: int) -> np.ndarray:
        return self.movie.frame(frame)[self.movie.settings.tracked_channel]
