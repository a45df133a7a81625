"""Fine-tune on a small part of the movie, before tracking all of it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from cdbn_tracker.network.fine_tuning import FineTuner
from cdbn_tracker.tracking import samples
from cdbn_tracker.tracking.footage import Footage
from cdbn_tracker.tracking.region import Region
from cdbn_tracker.tracking.window import Clip, Window

SPAN, FRAMES = 14, 10  # diameters a side, and frames
FAMILIAR = 0.2  # the most doubt that the network may have on average about trusted nuclei
ROUNDS, STEPS, SAMPLES = 3, 40, 300


def rehearse(footage: Footage, tuner: FineTuner) -> Iterator[None]:
    """Track a busy box, learn from the nuclei that hold over time, and repeat while in doubt."""
    movie, survey = footage.movie, footage.survey
    for turn in range(ROUNDS):
        frame, centre = survey.busy[turn % len(survey.busy)]
        first = max(min(frame - FRAMES // 2, movie.frames - FRAMES), 0)
        frames = range(first, min(first + FRAMES, movie.frames))
        region = Region.around(frames, centre, SPAN * survey.diameter, movie)
        detection = footage.see(region, tuner.network, lambda frame: [])
        drift = footage.jumps(detection.landmarks, frames).cumsum(0)
        window = Window(footage, region, drift, [Clip(detection)])
        window.link(longest_gap=2)
        trusted = samples.holding(window)
        if not len(trusted) or np.mean(1 - trusted["confidence"]) < FAMILIAR:
            samples.learn_from(window, trusted, tuner)
            return
        tuner.remember(samples.by_frame(window, trusted[:: len(trusted) // SAMPLES + 1]))
        yield
        tuner.update(STEPS)
