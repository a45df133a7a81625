"""Adapt the network to one movie while it is being tracked."""

from __future__ import annotations

import copy
from collections import deque
from typing import NamedTuple

import numpy as np
import torch

from cdbn_tracker.network.cdbn import CDBN, CENTRE, MASK, OFFSET
from cdbn_tracker.network.device import one_thread, quick_precision, repeatable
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


class FineTuner:
    """The network in use, and the three sets of positive samples that it learns from.

    In each patch the nucleus's centre is the positive. Its other pixels are negatives, which
    is what teaches that a lobed or mottled nucleus is one. Everywhere else the network is held
    to the starting weights' opinion, so it neither unlearns the neighbours nor drifts.
    """

    def __init__(self, network: CDBN, seed: int, *, learns: bool = True) -> None:
        self.learns = learns
        self.start, self.network = network, network
        self.ground_truth: list[Sample] = []
        self.long_term: deque[list[Sample]] = deque(maxlen=LONG_TERM_FRAMES)
        self.short_term: list[Sample] = []
        self.updates = 0
        self._frames_since_update = STALE_FRAMES
        self._rng = np.random.default_rng(seed)

    def fork(self) -> FineTuner:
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
        self._frames_since_update += len(frames)
        confidences = [sample.confidence for frame in frames for sample in frame]
        doubtful = bool(confidences) and np.quantile(confidences, 0.25) < LOW_CONFIDENCE
        if force or doubtful or self._frames_since_update >= STALE_FRAMES:
            self.update()

    def update(self, steps: int = STEPS) -> None:
        """A few steps of gradient descent with momentum."""
        sets = (self.ground_truth, [s for frame in self.long_term for s in frame], self.short_term)
        if not any(sets):
            return
        # Gradients that several threads add up depend on how many there are.
        with repeatable(self.network.device), one_thread():
            self.network = copy.deepcopy(self.network)  # others may still be reading the old one
            velocities = [torch.zeros_like(weight) for weight in self.network.parameters()]
            for _ in range(steps):
                batch = [
                    samples[pick]
                    for samples, draws in zip(sets, DRAWS, strict=True)
                    for pick in self.draw(np.array([s.confidence for s in samples]), draws)
                ]
                self._descend(batch, velocities)
        self.updates += 1
        self._frames_since_update = 0

    def draw(self, confidences: np.ndarray, count: int) -> np.ndarray:
        """Mostly the nuclei that the network doubted and the linker kept: they teach the most."""
        if not len(doubt := 1.02 - confidences):
            return np.zeros(0, int)
        return self._rng.choice(len(doubt), count, p=doubt / doubt.sum())

    def _descend(self, batch: list[Sample], velocities: list[torch.Tensor]) -> None:
        weights = list(self.network.parameters())
        with torch.enable_grad():
            gradients = torch.autograd.grad(self._loss(batch), weights, materialize_grads=True)
        with torch.no_grad():
            length = torch.stack([gradient.norm() for gradient in gradients]).norm()
            for weight, velocity, gradient in zip(weights, velocities, gradients, strict=True):
                velocity.mul_(MOMENTUM).add_(gradient / length.clamp(min=1))
                weight.sub_(velocity, alpha=LEARNING_RATE)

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
