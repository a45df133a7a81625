"""review.npz: what reopening needs beside the tables, the outlines and the model."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cdbn_tracker.lineage import Fate, State
from cdbn_tracker.outlines import Outlines
from cdbn_tracker.work import Snapshot

PATCH_SHAPE = (2, 32, 32)


class Notes(NamedTuple):
    chances: np.ndarray  # for each outline
    deleted_boxes: np.ndarray
    deleted_bits: np.ndarray
    samples: np.ndarray
    fates: np.ndarray = np.zeros(0, np.uint8)  # of each cell, to tell one that a user has typed

    @classmethod
    def of(cls, snapshot: Snapshot, fates: Iterable[str]) -> Notes:
        deleted = snapshot.deleted.outlines()
        numbers = np.array([list(Fate).index(Fate(fate)) for fate in fates], np.uint8)
        chances = snapshot.lineage.column("chances")
        return cls(chances, deleted.boxes, deleted.bits, snapshot.samples, numbers)

    @classmethod
    def blank(cls, outlines: int) -> Notes:
        chances, samples = np.zeros((outlines, len(State)), np.uint8), np.zeros((0, *PATCH_SHAPE))
        return cls(chances, np.zeros((0, 6), np.int32), np.zeros(0, np.uint8), samples)

    def deleted(self) -> Outlines:
        return Outlines(self.deleted_boxes.reshape(-1, 6), self.deleted_bits)

    def checked(self, outlines: int) -> Notes:
        """Raises ValueError unless they fit a result with so many outlines."""
        if self.chances.shape != (outlines, len(State)) or self.samples.shape[1:] != PATCH_SHAPE:
            raise ValueError("its arrays do not fit the outlines")
        if self.fates.ndim != 1 or not np.isin(self.fates, range(len(Fate))).all():
            raise ValueError("its fates cannot be")
        self.deleted()
        return self
