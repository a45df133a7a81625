"""From frames to times and durations, whether the frames are evenly spaced or not."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cdbn_tracker.movie import Movie

DIGITS = 9  # a duration is rounded, so that equal ones are equal wherever they lie in the movie


class Clock(NamedTuple):
    """A movie's times, in minutes unless it was made otherwise, or NaN if they are unknown."""

    times: np.ndarray  # (frames,)
    step: float  # the usual one

    @classmethod
    def even(cls, frames: int, step: float | None) -> Clock:
        return cls(np.arange(frames) * (step or math.nan), step or math.nan)

    @classmethod
    def of(cls, movie: Movie) -> Clock:
        return cls(movie.times, movie.interval.value or math.nan)

    @classmethod
    def of_run(cls, run: dict[str, Any]) -> Clock:
        """That of the movie which a `run.json` describes."""
        frames, stamps = run["movie"]["frames"], run["movie"].get("stamps_min", ())
        clock = cls.even(frames, run["calibration"]["interval_min"]["value"])
        is_stamped = len(stamps) == frames and run["settings"].get("interval") is None
        return clock._replace(times=np.array(stamps, float)) if is_stamped else clock

    @property
    def is_known(self) -> bool:
        return self.step > 0

    @property
    def is_even(self) -> bool:
        """Whether counting steps gives each frame's time to a tenth of a step."""
        counted = Clock.even(len(self.times), self.step)
        return bool(np.all(abs(self.times - counted.times) <= self.step / 10))

    def at(self, frames: ArrayLike) -> np.ndarray:
        """The times of frames, which may be fractions, and lie up to one beyond either end."""
        times = np.r_[self.times[0] - self.step, self.times, self.times[-1] + self.step]
        return np.interp(np.asarray(frames, float), np.arange(len(times)) - 1, times)

    def lasted(self, first: ArrayLike, last: ArrayLike) -> np.ndarray:
        """How long a stage took that fills these frames: up to the frame that shows the next."""
        return (self.at(np.add(last, 1)) - self.at(first)).round(DIGITS)

    def watched(self, first: ArrayLike, last: ArrayLike) -> np.ndarray:
        """How long it is known to have gone on. A pause after its last frame does not count."""
        seen = self.at(last) - self.at(first) + self.step
        return np.minimum(seen.round(DIGITS), self.lasted(first, last))
