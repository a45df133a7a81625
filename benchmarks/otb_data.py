"""The Object Tracking Benchmark's folders, protocols and scores (Wu, Lim and Yang 2013).

Boxes are rows of y, x (the centre, counted from 0), height and width.
"""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdbn_tracker.io.pictures import open_pictures
from cdbn_tracker.settings import SMALLEST_BOX
from cdbn_tracker.tracking.boxes.geometry import of_outlines, overlap

DISTANCES, OVERLAPS = np.arange(51), np.linspace(0, 1, 21)  # the thresholds of the two plots
SEGMENTS, SHORTEST = 20, 20  # of the temporal protocol, and the frames of its last one
SHIFT, SCALES = 0.1, (0.8, 0.9, 1.1, 1.2)  # of the spatial protocol


class Target(NamedTuple):
    name: str
    folder: Path
    first: int  # the place, among the folder's pictures, of the first that has a box
    truth: np.ndarray  # NaN in a frame that has none
    attributes: tuple[str, ...]

    @property
    def frames(self) -> np.ndarray:
        return _pictures(self.folder)[self.first : self.first + len(self.truth)]


class Trial(NamedTuple):
    """A run from one box to the end."""

    target: Target
    start: int
    box: np.ndarray


class Curves(NamedTuple):
    """The share of frames within each of DISTANCES, and above each of OVERLAPS."""

    precision: np.ndarray
    success: np.ndarray

    @property
    def scores(self) -> dict[str, float]:
        return {"precision": self.precision[20], "AUC": self.success.mean()}


def targets_in(root: Path) -> list[Target]:
    """Each sequence has img/ and groundtruth_rect.txt, or one numbered such file for each target.

    attributes.csv, if present, gives each target's first frame and a 0 or 1 for each attribute.
    """
    listing = root / "attributes.csv"
    facts = pd.read_csv(listing, index_col="sequence").to_dict("index") if listing.exists() else {}
    targets = []
    for file in sorted(root.glob("*/groundtruth_rect*.txt")):
        if not (text := file.read_text().strip()):
            continue
        rows = np.array([re.split(r"[,\s]+", line.strip()) for line in text.splitlines()], float)
        truth = of_outlines(rows[:, [1, 0, 3, 2]] - (1, 1, 0, 0))
        truth[~(rows[:, 2:] > 0).all(1)] = np.nan
        name = file.parent.name + file.stem.removeprefix("groundtruth_rect").replace(".", "-")
        own = facts.get(name, {})
        attributes = tuple(key for key, value in own.items() if key.isupper() and value)
        first = own.get("start_frame", 1) - 1
        targets.append(Target(name, file.parent / "img", first, truth, attributes))
    if not targets:
        raise SystemExit(f"No folder in {root} holds a groundtruth_rect.txt.")
    return targets


def one_pass(target: Target) -> list[Trial]:
    return temporal(target)[:1]


def temporal(target: Target) -> list[Trial]:
    usable = np.flatnonzero((target.truth[:, 2:] >= SMALLEST_BOX).all(1))
    usable = usable[usable <= max(len(target.truth) - SHORTEST, usable[0])]
    starts = np.unique(usable[np.linspace(0, len(usable) - 1, SEGMENTS).astype(int)])
    return [Trial(target, start, target.truth[start]) for start in starts.tolist()]


def spatial(target: Target) -> list[Trial]:
    """The first box shifted in eight directions, and at four other sizes."""
    ((_, start, box),) = one_pass(target)
    ways = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x]
    shifted = [np.r_[box[:2] + SHIFT * box[2:] * way, box[2:]] for way in ways]
    scaled = [box * (1, 1, scale, scale) for scale in SCALES]
    return [Trial(target, start, one) for one in shifted + scaled]


PROTOCOLS = {"OPE": one_pass, "TRE": temporal, "SRE": spatial}


def curves(trials: list[Trial], found: list[np.ndarray]) -> Curves:
    """Those of one target, over all the frames of its trials that have a true box."""
    truth = np.vstack([trial.target.truth[trial.start :] for trial in trials])
    known = ~np.isnan(truth[:, 0])
    truth, boxes = truth[known], np.vstack(found)[known]
    distances, overlaps = np.hypot(*(boxes - truth)[:, :2].T), overlap(boxes, truth)
    return Curves((distances[:, None] <= DISTANCES).mean(0), (overlaps[:, None] > OVERLAPS).mean(0))


def mean(several: list[Curves]) -> Curves:
    return Curves(*(np.mean(part, 0) for part in zip(*several, strict=True)))


@lru_cache(1)
def _pictures(folder: Path) -> np.ndarray:
    if not (stack := open_pictures(folder)):
        raise SystemExit(f"{folder} holds no numbered JPEG or PNG files.")
    return np.asarray(stack.pixels[:])
