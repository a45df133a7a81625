"""Give a folder's frames the numbers that they had in an earlier result."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from cdbn_tracker.io.stamps import stamped
from cdbn_tracker.lazy import LazyArray
from cdbn_tracker.movie import Movie


def renumbered(movie: Movie, was: dict[str, Any]) -> Movie:
    """`was` is the movie as `run.json` describes it. Any other movie comes back as it is.

    Before format version 3, time points that were not numbered one by one left no blank frames.
    Up to version 4, a pause left as many as would have fitted into it.
    """
    stack, frames, blank = movie.stack, was["frames"], tuple(was.get("missing_frames", ()))
    now, then = np.setdiff1d(range(movie.frames), stack.missing), np.setdiff1d(range(frames), blank)
    if frames == movie.frames or len(now) != len(then) or not movie.axes.startswith("T"):
        return movie
    source, old = dict(zip(then.tolist(), now.tolist(), strict=True)), stack.pixels

    def read(frame: int) -> np.ndarray:
        return old[source[frame]] if frame in source else np.zeros(old.shape[1:], old.dtype)

    times = np.full(frames, np.nan)
    times[then] = np.take(stack.stamps, now) if len(stack.stamps) == movie.frames else np.nan
    pixels = LazyArray((frames, *old.shape[1:]), old.dtype, 1, read)
    stack = replace(stack, pixels=pixels, notes=(), missing=blank, stamps=())
    return Movie(stamped(stack, times, "frames'"), movie.settings)
