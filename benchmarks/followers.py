"""Our box methods and OpenCV's CSRT, each as a function from frames and a box to boxes."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from typing import Any

import cv2
import numpy as np
import torch

import cdbn_tracker
from benchmarks.otb_data import Curves, Target, Trial, curves
from cdbn_tracker.tracking.boxes.geometry import of_outlines

CSRT: dict[str, Any] = {"method": "CSRT"}  # in place of our settings
CSRT_BOX = 36  # pixels: a HeLa nucleus with a little background


def follow(trial: Trial, settings: dict[str, Any]) -> np.ndarray:
    """A box for each frame, without hindsight: while nothing is seen, the last one stands."""
    frames = trial.target.frames[trial.start :]
    if settings["method"] == CSRT["method"]:
        return np.array(list(csrt((_bgr(frame) for frame in frames), trial.box)))
    centre = trial.box[:2].clip(0, np.subtract(frames.shape[1:3], 1))
    box = (0, *centre, *np.minimum(trial.box[2:], frames.shape[1:3]))
    result = cdbn_tracker.track(frames, boxes=[box], axes="TYXS"[: frames.ndim], **settings)
    seen = result.tracks.query("not gap").set_index("frame")[["y", "x", "height", "width"]]
    return seen.reindex(range(len(frames))).ffill().to_numpy()


def csrt(frames: Iterable[np.ndarray], box: np.ndarray, hold: bool = True) -> Iterable[np.ndarray]:
    """Frames are 8-bit BGR. At a reported loss it can `hold` the last box, or else stops."""
    tracker, upcoming = cv2.TrackerCSRT.create(), iter(frames)
    corner, size = np.rint([(box[:2] - (box[2:] - 1) / 2).clip(0), box[2:]]).astype(int).tolist()
    tracker.init(next(upcoming), (*corner[::-1], *size[::-1]))
    yield box
    for frame in upcoming:
        found, (left, top, width, height) = tracker.update(frame)
        if found:
            box = of_outlines(np.array([[top, left, height, width]]))[0]
        elif not hold:
            return
        yield box


def for_csrt(first: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A conversion of a microscope's frames, to the range of this one."""
    low, high = np.percentile(first, (1, 99.9))
    gain = 255 / (high - low)
    return lambda frame: _bgr(cv2.convertScaleAbs(frame, alpha=gain, beta=-gain * low))


def side_by_side() -> ProcessPoolExecutor:
    """A process with one thread for each core. That changes no result."""
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(torch.get_num_threads(), context, torch.set_num_threads, (1,))


def scored(trials: list[Trial], settings: dict[str, Any], mapper: Any = map) -> dict[str, Curves]:
    """The curves of each target."""
    found = list(mapper(follow, trials, repeat(settings)))
    targets: dict[str, Target] = {trial.target.name: trial.target for trial in trials}
    own = {name: [n for n, t in enumerate(trials) if t.target.name == name] for name in targets}
    return {
        name: curves([trials[n] for n in picks], [found[n] for n in picks])
        for name, picks in own.items()
    }


def _bgr(frame: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(frame, cv2.COLOR_RGB2BGR if frame.ndim == 3 else cv2.COLOR_GRAY2BGR)
