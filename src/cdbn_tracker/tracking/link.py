"""Choose the spots, moves, gaps and divisions that explain a run of frames best."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from cdbn_tracker.tracking import costs
from cdbn_tracker.tracking.confidence import confidence
from cdbn_tracker.tracking.events import plausible_events
from cdbn_tracker.tracking.problem import NONE, Problem, Solution, piece_keys
from cdbn_tracker.tracking.programme import choose

AFFECTED_REACH, AFFECTED_FRAMES = 3.0, 4  # around a new spot, in diameters and frames


def link(problem: Problem) -> Solution:
    """Solve for all spots at once, so that neighbours explain each other away."""
    spots, count = problem.spots, len(problem.spots)
    loose, frame = costs.end_cost(problem.margins, problem.habits), spots["frame"]
    # Near either end of the run, a track may be in a gap that reaches beyond it.
    first, last = problem.frames[0], problem.frames[-1]
    early = (costs.ABSENT if first == 0 else costs.UNSEEN) * (frame - first)
    late = (costs.ABSENT if last == problem.last_frame else costs.UNSEEN) * (last - frame)
    start = np.minimum(loose, early) * ~problem.has_past
    stop = np.minimum(loose, late) * ~problem.has_future
    events = plausible_events(problem)
    # Each spot pays for both loose ends, and each event refunds those that it ties up.
    net = events.cost - stop[events.source] - np.append(start, 0)[events.targets].sum(1)
    events, net = events.where(net < 0), net[net < 0]
    chosen, happened = choose(problem, events, costs.spot_cost(spots) + start + stop, net)
    before, after = np.full(count + 1, NONE), np.full((count, 2), NONE)
    source, targets = events.source[happened], events.targets[happened]
    after[source], before[targets] = targets, source[:, None]
    sureness = confidence(problem, events, chosen, happened, np.array([start, stop]))
    return Solution(chosen, before[:-1], after, sureness)


def relink(problem: Problem, known: Solution) -> Solution:
    """Solve again around the last spots, which `known` does not cover, and keep the rest."""
    old, count = len(known.chosen), len(problem.spots)
    blank = zip(known, (False, NONE, NONE, 0), strict=True)
    solution = Solution(*(np.insert(part, [old] * (count - old), no, 0) for part, no in blank))
    inside = _affected(problem, solution, old)
    within = inside & np.append(inside, True)[solution.after].all(1)
    stays = ~within & (solution.after[:, 0] != NONE)  # its event reaches outside
    numbers = np.flatnonzero(inside)
    has_past = (problem.has_past | np.append(stays, False)[solution.before])[numbers]
    has_future = (problem.has_future | stays)[numbers]
    clicked = problem.clicked[inside[problem.clicked]]
    settled = np.any(solution.chosen[problem.clicked] & ~inside[problem.clicked])
    part = link(
        problem._replace(
            spots=problem.spots.take(numbers),
            positions=problem.positions[numbers],
            margins=problem.margins[numbers],
            has_past=has_past,
            has_future=has_future,
            clicked=numbers.searchsorted(clicked[:0] if settled else clicked),
        )
    )
    whole = np.append(numbers, NONE)
    solution.chosen[numbers] = part.chosen
    solution.before[numbers[~has_past]] = whole[part.before[~has_past]]
    solution.after[numbers[~has_future]] = whole[part.after[~has_future]]
    free = ~(has_past | has_future)
    solution.confidence[numbers[free]] = part.confidence[free]
    return solution


def _affected(problem: Problem, solution: Solution, first_new: int) -> np.ndarray:
    """The spots near the new ones, but for those whose pieces a nucleus further away holds."""
    frames = problem.spots["frame"] / AFFECTED_FRAMES
    points = np.column_stack([problem.positions / AFFECTED_REACH, frames])
    near = KDTree(points[first_new:]).query(points, p=np.inf, distance_upper_bound=1)[0] <= 1
    keys = piece_keys(problem.spots)
    return near & ~(np.isin(keys, keys[solution.chosen & ~near]) & (keys > 0)).any(1)
