"""Adapt the network to one movie while it is being tracked."""

from __future__ import annotations

import copy
from typing import NamedTuple, Self

import numpy as np
import torch

from cdbn_tracker.network.cdbn import CDBN, CENTRE, MASK, OFFSET
from cdbn_tracker.network.device import one_thread, quick_precision, repeatable
from cdbn_tracker.network.learning import Descent, SampleSets
from cdbn_tracker.network.lessons import beliefs, lesson_loss, wanted_maps

PATCH = 32  # working pixels
LONG_TERM_FRAMES = 25
SHORT_TERM_BEST = 10
DRAWS = (3, 6, 3)  # per step, from the ground-truth, long-term and short-term sets
STEPS = 2
LEARNING_RATE, MOMENTUM = 0.03, 0.5
LOW_CONFIDENCE, STALE_FRAMES = 0.6, 50


class Sample(NamedTuple):
    """A patch of the prepared image around one accepted nucleus, and that nucleus's pixels."""

    image: np.ndarray
    own: np.ndarray
    confidence: float


class FineTuner(SampleSets[Sample]):
    """The network in use, and the three sets of positive samples that it learns from.

    In each patch the nucleus's centre is the positive. Its other pixels are negatives, which
    is what teaches that a lobed or mottled nucleus is one. Everywhere else the network is held
    to the starting weights' opinion, so it neither unlearns the neighbours nor drifts.
    """

    def __init__(self, network: CDBN, seed: int, *, learns: bool = True) -> None:
        super().__init__(LONG_TERM_FRAMES, LOW_CONFIDENCE, STALE_FRAMES)
        self.learns = learns
        self.start, self.network = network, network
        self._rng = np.random.default_rng(seed)

    def fork(self) -> Self:
        """A copy to go on with, which leaves this one as it is if the work is cancelled."""
        twin = copy.copy(self)
        twin._rng = copy.deepcopy(self._rng)
        twin.ground_truth, twin.long_term = self.ground_truth.copy(), self.long_term.copy()
        return twin

    def samples(self) -> np.ndarray:
        """The ground-truth set, as (N, 2, PATCH, PATCH): each image, and its nucleus's pixels."""
        pairs = [sample[:2] for sample in self.ground_truth]
        return np.array(pairs, np.float32).reshape(-1, 2, PATCH, PATCH)

    def restore(self, samples: np.ndarray, updates: int) -> None:
        self.ground_truth = [Sample(image, own > 0, 1.0) for image, own in samples]
        self.updates = updates

    def remember(self, frames: list[list[Sample]]) -> None:
        """Take in the accepted nuclei of some frames, the current one last."""
        self.long_term.extend(frames)
        if frames:
            self.short_term = sorted(frames[-1], key=lambda s: -s.confidence)[:SHORT_TERM_BEST]

    def learn(self, frames: list[list[Sample]], *, force: bool = False) -> None:
        """Remember these frames, and update if that is due."""
        self.remember(frames)
        confidences = [sample.confidence for frame in frames for sample in frame]
        if self.is_due(len(frames), float(np.quantile(confidences or [1], 0.25))) or force:
            self.update()

    def update(self, steps: int = STEPS) -> None:
        """A few steps of gradient descent with momentum."""
        if not any(sets := self.sets):
            return
        # Gradients that several threads add up depend on how many there are.
        with repeatable(self.network.device), one_thread(), torch.enable_grad():
            self.network = copy.deepcopy(self.network)  # others may still be reading the old one
            descent = Descent(self.network, LEARNING_RATE, MOMENTUM)
            for _ in range(steps):
                batch = [
                    samples[pick]
                    for samples, draws in zip(sets, DRAWS, strict=True)
                    for pick in self.draw(np.array([s.confidence for s in samples]), draws)
                ]
                descent.step(self._loss(batch))
        self.note_update()

    def draw(self, confidences: np.ndarray, count: int) -> np.ndarray:
        """Mostly the nuclei that the network doubted and the linker kept: they teach the most."""
        if not len(doubt := 1.02 - confidences):
            return np.zeros(0, int)
        return self._rng.choice(len(doubt), count, p=doubt / doubt.sum())

    def _loss(self, batch: list[Sample]) -> torch.Tensor:
        turns = self._rng.integers(4, size=len(batch)).tolist()
        views = [
            np.rot90([s.image, s.own], turn, (1, 2)) for s, turn in zip(batch, turns, strict=True)
        ]
        owns = [own.astype(int) for _, own in views]
        lessons = [wanted_maps(own, np.argwhere(own).mean(0, keepdims=True)) for own in owns]
        device = self.network.device
        images = torch.from_numpy(np.stack(views)[:, :1].astype(np.float32)).to(device)
        lesson = torch.from_numpy(np.stack(lessons)).to(device)
        with torch.no_grad(), quick_precision(device):
            wanted = beliefs(self.start(images).float())
            own = lesson[:, MASK] > 0
            wanted[:, CENTRE] = lesson[:, CENTRE].where(own, wanted[:, CENTRE])
            wanted[:, OFFSET] = lesson[:, OFFSET].where(own[:, None], wanted[:, OFFSET])
            wanted[:, MASK] = wanted[:, MASK].maximum((lesson[:, CENTRE] > 0.3).float())
        with quick_precision(device):
            output = self.network(images)
        return lesson_loss(output.float(), wanted)
