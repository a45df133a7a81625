"""Choose the spots, moves, gaps and divisions that explain a run of frames best."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.spatial import KDTree

from cdbn_tracker.tracking import costs
from cdbn_tracker.tracking.confidence import confidence
from cdbn_tracker.tracking.events import Events, plausible_events
from cdbn_tracker.tracking.problem import NONE, Problem, Solution, piece_keys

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
    chosen, happened = _choose(problem, events, costs.spot_cost(spots) + start + stop, net)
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
    frames = problem.spots["frame"] / AFFECTED_FRAMES
    points = np.column_stack([problem.positions / AFFECTED_REACH, frames])
    inside = KDTree(points[old:]).query(points, p=np.inf, distance_upper_bound=1)[0] <= 1
    # Spots that want the same piece must be decided together.
    keys = piece_keys(problem.spots)
    held = np.isin(keys, keys[solution.chosen & ~inside]) & (keys > 0)
    inside &= ~held.any(1)
    within = inside & np.append(inside, True)[solution.after].all(1)
    stays = ~within & (solution.after[:, 0] != NONE)  # its event reaches outside
    numbers = np.flatnonzero(inside)
    has_past = (problem.has_past | np.append(stays, False)[solution.before])[numbers]
    has_future = (problem.has_future | stays)[numbers]
    clicked = (
        problem.clicked
        if not np.any(solution.chosen[problem.clicked] & ~inside[problem.clicked])
        else problem.clicked[:0]
    )
    part = link(
        problem._replace(
            spots=problem.spots.take(numbers),
            positions=problem.positions[numbers],
            margins=problem.margins[numbers],
            has_past=has_past,
            has_future=has_future,
            clicked=np.flatnonzero(np.isin(numbers, clicked)),
        )
    )
    whole = np.append(numbers, NONE)
    solution.chosen[numbers] = part.chosen
    solution.before[numbers[~has_past]] = whole[part.before[~has_past]]
    solution.after[numbers[~has_future]] = whole[part.after[~has_future]]
    free = ~(has_past | has_future)
    solution.confidence[numbers[free]] = part.confidence[free]
    return solution


def _choose(
    problem: Problem, events: Events, spot_cost: np.ndarray, event_cost: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which spots and events to pick. Only what is contested goes to the solver."""
    owner, claim = _shared_claims(problem.spots)
    rivalled = np.bincount(owner, minlength=len(spot_cost)) > 0
    tied = events.obvious & ~rivalled[events.source] & ~rivalled[events.targets[:, 0]]
    chain = _chains(events.where(tied), len(spot_cost))
    chain_cost = np.bincount(
        np.append(chain, chain[events.source[tied]]), np.append(spot_cost, event_cost[tied])
    )
    contested, chains = events.where(~tied), len(chain_cost)
    column, blocks = chains + np.arange(len(contested.source)), []
    arriving, slot = np.nonzero(contested.targets != NONE)
    # At most one event leaves a spot, and only if the spot is chosen. Likewise for arrivals.
    for spot, columns in (
        (contested.source, column),
        (contested.targets[arriving, slot], column[arriving]),
    ):
        ends, row = np.unique(spot, return_inverse=True)
        blocks.append(
            (
                np.append(row, np.arange(len(ends))),
                np.append(columns, chain[ends]),
                np.repeat([1, -1], [len(row), len(ends)]),
                0,
            )
        )
    blocks.append((claim, chain[owner], np.ones(len(owner)), 1))  # no piece is in two nuclei
    ones = np.ones(len(problem.clicked), int)
    blocks.append((0 * ones, chain[problem.clicked], -ones, -1))
    needed = np.bincount(chain, problem.has_past | problem.has_future, chains) > 0
    cost = np.append(chain_cost, event_cost[~tied])
    picked = _solve(cost, blocks, needed)
    chosen = picked[chain]
    happened = tied & chosen[events.source]
    happened[~tied] = picked[chains:]
    return chosen, happened


def _chains(moves: Events, count: int) -> np.ndarray:
    """A number for each spot, which it shares with those that these moves tie it to."""
    first = np.arange(count)
    first[moves.targets[:, 0]] = moves.source
    while np.any(first[first] != first):
        first = first[first]
    return np.unique(first, return_inverse=True)[1]


def _shared_claims(spots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a spot and a side of a piece that another wants too. A whole takes both sides."""
    owner, slot = np.nonzero(spots["pieces"])
    piece, half = piece_keys(spots)[owner, slot], spots["half"][owner]
    first, second = half <= 0, (half >= 0) & np.isin(piece, piece[half != 0])
    sides = np.append(2 * piece[first], 2 * piece[second] + 1)
    _, side, counts = np.unique(sides, return_inverse=True, return_counts=True)
    shared = counts[side] > 1
    return np.append(owner[first], owner[second])[shared], ((counts > 1).cumsum() - 1)[side[shared]]


def _solve(cost: np.ndarray, blocks: list[tuple], needed: np.ndarray) -> np.ndarray:
    """Each block of rules has rows, columns, coefficients and the most that a row may sum to."""
    if not len(cost):
        return np.zeros(0, bool)
    rows, columns, values, limits = zip(*blocks, strict=True)
    heights = [row.max(initial=-1) + 1 for row in rows]
    rows = np.concatenate(
        [row + top for row, top in zip(rows, np.cumsum([0, *heights[:-1]]), strict=True)]
    )
    matrix = sparse.csc_array(
        (np.concatenate(values), (rows, np.concatenate(columns))), (sum(heights), len(cost))
    )
    rules, spots = (
        LinearConstraint(matrix, ub=np.repeat(limits, heights)),
        np.arange(len(cost)) < len(needed),
    )
    bounds = Bounds(np.pad(needed, (0, len(cost) - len(needed))), 1)
    # The relaxed problem nearly always has a whole-numbered answer, and is much quicker.
    picked = milp(cost, constraints=rules, bounds=bounds, options={"presolve": False}).x
    if np.any(abs(picked - picked.round()) > 1e-4):
        # Search only among what it left in doubt.
        doubts = Bounds(picked > 1 - 1e-4, spots | (picked > 1e-4))
        picked = milp(cost, constraints=rules, bounds=doubts, integrality=1).x
    return picked > 0.5
