"""Offer two nuclei where the network sees one, if the frames next to it show two."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from cdbn_tracker.network.cdbn import CONDENSED
from cdbn_tracker.tracking.problem import NONE, Problem, Solution

NEAR = 1.2  # diameters
SMALLER_SHARE = 0.2  # of the joint signal; a fainter nucleus is simply hidden
SIGNAL_TOLERANCE = 0.35  # as a log ratio


def overlapping_halves(
    halve: Callable[[np.void, np.ndarray, float], np.ndarray], problem: Problem, solution: Solution
) -> list[np.ndarray]:
    """Where a track stops or starts beside a spot that holds its signal too, halve that spot.

    The halving goes on from frame to frame for as long as the spot keeps the signal of two.
    """
    spots, halves = problem.spots, dict[int, np.ndarray]()
    for one, step in _loose_ends(problem, solution):
        frame = spots["frame"][one]
        others = solution.chosen & (spots["frame"] == frame)
        others[one] = False
        other = _nearest(problem, problem.positions[one], others)
        if other is None:
            continue
        signals, places = spots["signal"][[one, other]], problem.positions[[one, other]]
        total, way = signals.sum(), places[1] - places[0]
        share, middle = signals[0] / total, signals @ places / total
        tolerance = min(SIGNAL_TOLERANCE, -np.log(max(share, 1 - share)) / 2 + 0.05)
        while min(share, 1 - share) > SMALLER_SHARE:
            frame += step
            alike = abs(np.log(spots["signal"] / total)) < tolerance
            whole = _nearest(problem, middle, alike & (spots["frame"] == frame))
            if whole is None or whole in halves or not spots["pieces"][whole, 0]:
                break
            pair = halve(spots[whole], way, share)
            if not spots["pieces"][whole, 1]:  # two pieces are on offer as two already
                halves[whole] = pair
            way = pair["position"][1] - pair["position"][0]
            total, middle = spots["signal"][whole], problem.positions[whole]
    return list(halves.values())


def _loose_ends(problem: Problem, solution: Solution) -> Iterator[tuple[int, int]]:
    """Nuclei that lack an ordinary link to the next or the previous frame, and that direction."""
    spots, frame = problem.spots, problem.spots["frame"]
    after, before = solution.after[:, 0], solution.before
    goes_on = (after != NONE) & (frame[after] == frame + 1) | problem.has_future
    odd_birth = (solution.after[before, 1] != NONE) & (spots["states"][before, CONDENSED] < 0.2)
    came = (before != NONE) & (frame[before] == frame - 1) & ~odd_birth | problem.has_past
    inside = solution.chosen & (problem.margins > 0.5)
    for step, linked, last in ((1, goes_on, problem.frames[-1]), (-1, came, problem.frames[0])):
        for number in np.flatnonzero(inside & ~linked & (frame != last)).tolist():
            yield number, step


def _nearest(problem: Problem, point: np.ndarray, allowed: np.ndarray) -> int | None:
    numbers = np.flatnonzero(allowed)
    distance = np.hypot(*(problem.positions[numbers] - point).T)
    return int(numbers[distance.argmin()]) if np.any(distance < NEAR) else None
