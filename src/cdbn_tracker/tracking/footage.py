"""The channel that is tracked, and what is known about it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from cdbn_tracker.movie import Movie
from cdbn_tracker.network.cdbn import CDBN
from cdbn_tracker.outlines import paint
from cdbn_tracker.tracking.detect import Detection, detect
from cdbn_tracker.tracking.masks import detect_given
from cdbn_tracker.tracking.region import Region
from cdbn_tracker.tracking.stage import stage_jump, suspect_frames
from cdbn_tracker.tracking.survey import Survey
from cdbn_tracker.tracking.view import View

Tracked = Callable[[int], list[np.ndarray]]  # a frame's nuclei that are on a track, in batches


@dataclass(frozen=True)
class Footage:
    movie: Movie
    channel: int
    survey: Survey
    masks: Movie | None = None
    _jumps: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)

    def see(self, region: Region, network: CDBN, tracked: Tracked) -> Detection:
        """The spots of a region that are not on a track yet."""
        movie, survey, taken = self.movie, self.survey, {}
        signal = region.signal(movie, self.channel, survey.diameter)
        tints = [region.signal(movie, c, survey.diameter) / top for c, top in survey.tints.items()]
        view = View(region, signal.div_(survey.noise), tints, survey.faint)
        for index, frame in enumerate(region.frames):
            if batches := [nuclei for nuclei in tracked(frame) if len(nuclei)]:
                canvas = np.zeros(region.size, bool)
                for nuclei in batches:
                    paint(canvas, region.corners[index], nuclei, np.ones(len(nuclei), bool))
                if canvas.any():
                    taken[index] = canvas
        if self.masks:
            return detect_given(view, network, taken, self.masks)
        return detect(view, network, taken)

    def jumps(self, landmarks: np.ndarray, frames: range) -> np.ndarray:
        """For each frame, how far the whole field has jumped since the one before, as (y, x)."""
        jumps = np.zeros((len(frames), 2))
        for earlier, later in suspect_frames(landmarks, self.survey.diameter):
            if later in frames[1:]:
                if (pair := (earlier, later)) not in self._jumps:
                    self._jumps[pair] = stage_jump(self.movie, self.channel, self.survey, pair)
                jumps[frames.index(later)] = self._jumps[pair]
        return jumps
