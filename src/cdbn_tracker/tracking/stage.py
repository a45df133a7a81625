"""Notice when the whole field jumps between two frames."""

from __future__ import annotations

import numpy as np

from cdbn_tracker.movie import Mix, Movie
from cdbn_tracker.tracking.likeness import best_shift, likeliest
from cdbn_tracker.tracking.prepare import compress
from cdbn_tracker.tracking.region import Region
from cdbn_tracker.tracking.survey import Survey

JUMP = 0.4  # diameters; smaller shifts are left to the linker
SPAN = 40  # diameters: the side of the part of the field that is compared


def suspect_frames(spots: np.ndarray, diameter: float) -> list[tuple[int, int]]:
    """Pairs of frames, with only blank ones between, whose nuclei are mostly not in one place."""
    spots = spots.compress(spots["confidence"] > 0.5)
    frames, spots["frame"] = np.unique(spots["frame"], return_inverse=True)
    sure, _, steps = likeliest(spots, spots["position"] / diameter, 1)
    far = np.bincount(spots["frame"][sure], np.where(steps > JUMP, 1, -1), len(frames))
    return [(int(frames[n]), int(frames[n + 1])) for n in np.flatnonzero(far[:-1] > 0)]


def stage_jump(movie: Movie, mix: Mix, survey: Survey, frames: tuple[int, int]) -> np.ndarray:
    """The (y, x) shift of the field between two frames, in pixels; zero if none is clear."""
    middle = np.divide(movie.shape, 2)
    region = Region.around(frames, middle, SPAN * survey.diameter, movie)
    signal = region.signal(movie, mix, 3 * survey.diameter)  # a nucleus is 4 pixels across
    images = compress((signal / survey.noise - 3).nan_to_num(0).relu())[:, 0].numpy()
    nuclei = np.count_nonzero(images[0] > images[0].max() / 3) / 16
    shift, best, in_place = best_shift(images)
    shift = shift * region.size / images.shape[1:]
    # A lone mother matches either daughter fairly well, so few nuclei must match very well.
    clear = best > max(in_place + 0.2, 0.5 if nuclei > 4 else 0.85)
    return shift if clear and np.hypot(*shift) > JUMP * survey.diameter else np.zeros(2)
