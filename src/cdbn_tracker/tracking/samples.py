"""Patches around tracked nuclei, for fine-tuning."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
import torch

from cdbn_tracker.analysis.measure import near_edge
from cdbn_tracker.network.fine_tuning import PATCH, FineTuner, Sample
from cdbn_tracker.tracking.detect import Detection
from cdbn_tracker.tracking.prepare import compress
from cdbn_tracker.tracking.problem import NONE
from cdbn_tracker.tracking.window import Window

FEW = 24
HOLDING_LINKS = 2  # that a nucleus must have on each side, without a gap, to be trusted


def sample(detection: Detection, spot: np.void) -> Sample:
    index, view, pixels = detection.index(spot["frame"]), detection.view, detection.pixels(spot)
    centre = view.to_working(index, spot["position"])
    limit = np.maximum(np.subtract(view.signal.shape[1:], PATCH), 0)
    top, left = corner = (centre.astype(int) - PATCH // 2).clip(0, limit)
    image, own = np.zeros((PATCH, PATCH), np.float32), np.zeros((PATCH, PATCH), bool)
    seen = view.signal[index, top : top + PATCH, left : left + PATCH]
    image[: seen.shape[0], : seen.shape[1]] = compress(torch.from_numpy(seen)).numpy()
    belief = detection.pieces.weight[pixels]
    points = detection.pieces.pixels[1:, pixels[belief >= belief.max() / 2]]
    own[*(points - corner[:, None]).clip(0, PATCH - 1)] = True
    return Sample(image, own, float(spot["confidence"]))


def by_frame(window: Window, spots: np.ndarray) -> list[list[Sample]]:
    """Samples of the spots that the image's edge does not cut, frame by frame."""
    footage, frames = window.footage, defaultdict(list)
    fields = footage.movie.fields(spots["frame"])
    for spot in spots[~near_edge(spots["position"], fields, footage.survey.diameter)]:
        frames[spot["frame"]].append(sample(window.detection(spot["frame"]), spot))
    return [frames[frame] for frame in sorted(frames)]


def learn_from(window: Window, spots: np.ndarray, tuner: FineTuner) -> None:
    """Offer the tuner a few of these spots, of which there may be thousands."""
    drawn = spots[np.unique(tuner.draw(spots["confidence"], FEW))]
    tuner.learn(by_frame(window, drawn))


def holding(window: Window) -> np.ndarray:
    """The new spots that hold over time: in the middle of an unbroken stretch of one track."""
    solution, spots, frame = window.solution, window.spots, window.spots["frame"]
    holds = solution.chosen & (spots["pieces"][:, 0] > 0) & (spots["faintness"] < 0.5)
    # Where nuclei may overlap, the linker's choice is too often wrong to be taught.
    holds &= (spots["pressed"] < 0.3) & (spots["doubleness"] < 0.85)
    for step, links in ((-1, solution.before), (1, solution.after[:, 0])):
        at = np.arange(len(frame))
        for _ in range(HOLDING_LINKS):
            holds &= (links[at] != NONE) & (frame[links[at]] == frame[at] + step)
            at = links[at]
    return spots[holds]
