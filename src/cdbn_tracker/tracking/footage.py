"""The light that is tracked, and what is known about it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from cdbn_tracker.lineage import ANY_STATE, State
from cdbn_tracker.movie import Mix, Movie
from cdbn_tracker.network.cdbn import CDBN
from cdbn_tracker.network.states import StateCDBN
from cdbn_tracker.outlines import paint
from cdbn_tracker.tracking.detect import Detection, detect
from cdbn_tracker.tracking.masks import detect_given
from cdbn_tracker.tracking.portraits import portraits
from cdbn_tracker.tracking.region import Region
from cdbn_tracker.tracking.stage import stage_jump, suspect_frames
from cdbn_tracker.tracking.survey import Survey
from cdbn_tracker.tracking.trials import Content
from cdbn_tracker.tracking.view import View

Tracked = Callable[[int], list[np.ndarray]]  # a frame's nuclei that are on a track, in batches


@dataclass(frozen=True)
class Footage:
    movie: Movie
    mix: Mix
    survey: Survey
    states: StateCDBN
    masks: Movie | None = None
    _jumps: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)

    @property
    def _is_blind(self) -> bool:
        """Whether masks are linked in light that means nothing to the networks."""
        return self.masks is not None and self.survey.content is Content.OTHER

    def view(self, region: Region) -> View:
        movie, diameter, tops = self.movie, self.survey.diameter, self.survey.tints
        signal = region.signal(movie, self.mix, diameter)
        tints = [region.signal(movie, {channel: 1}, diameter) / tops[channel] for channel in tops]
        return View(
            region, signal.div_(self.survey.noise), tints, self.survey.faint, self.survey.floor
        )

    def see(self, region: Region, network: CDBN, tracked: Tracked) -> Detection:
        """The spots of a region that are not on a track yet."""
        view, taken = self.view(region), {}
        for index, frame in enumerate(region.frames):
            if batches := [nuclei for nuclei in tracked(frame) if len(nuclei)]:
                canvas = np.zeros(region.size, bool)
                for nuclei in batches:
                    paint(canvas, region.corners[index], nuclei, np.ones(len(nuclei), bool))
                if canvas.any():
                    taken[index] = canvas
        if self.masks:
            labels = (region.crop(self.masks, {0: 1}, n) for n in range(len(region.frames)))
            return detect_given(view, None if self._is_blind else network, taken, labels)
        return detect(view, network, taken)

    def chances(self, frames: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """How much the nuclei at these places look like each state. Frames should be in order."""
        if self._is_blind:
            return np.full((len(frames), len(State)), ANY_STATE, np.uint8)
        return self.states.chances(
            portraits(self.movie, self.mix, frames, positions, self.survey.diameter)
        )

    def jumps(self, landmarks: np.ndarray, frames: range) -> np.ndarray:
        """For each frame, how far the whole field has jumped since the one before, as (y, x)."""
        jumps = np.zeros((len(frames), 2))
        for earlier, later in suspect_frames(landmarks, self.survey.diameter):
            if later in frames[1:]:
                if (pair := (earlier, later)) not in self._jumps:
                    self._jumps[pair] = stage_jump(self.movie, self.mix, self.survey, pair)
                jumps[frames.index(later)] = self._jumps[pair]
        return jumps
