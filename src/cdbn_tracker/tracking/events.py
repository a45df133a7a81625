"""The moves, gaps and divisions that the linker may choose from."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cdbn_tracker.tracking import costs
from cdbn_tracker.tracking.problem import NONE, Problem
from cdbn_tracker.tracking.spots import GIVEN_WORTH

REACH = 2.6  # diameters that a nucleus may move from one sighting to the next
NEIGHBOURS = 12
BIRTH_SPANS = range(1, 4)  # frames from a mother to a daughter
DAUGHTERS = 7  # candidates for each mother
CHOICES = 4  # events of each kind that a spot keeps
DAUGHTER_SHARE = (0.15, 1.0)  # of the mother's signal
SPECK = 0.15  # of a typical nucleus: a smaller object of the masks takes no part in divisions
OBVIOUS_COST, OBVIOUS_LEAD, NEEDY_COST = 3.5, 3.0, 5.0


class Events(NamedTuple):
    """Moves and divisions. A move has NONE as its second target."""

    source: np.ndarray
    targets: np.ndarray
    cost: np.ndarray
    obvious: np.ndarray  # no other event leaves its source or reaches its target

    def where(self, kept: np.ndarray) -> Events:
        return Events(*(field.compress(kept, 0) for field in self))


def plausible_events(problem: Problem) -> Events:
    """Gaps and divisions are offered only where no move is obvious."""
    spots, count = problem.spots, len(problem.spots)
    direct = _moves(problem, ~problem.has_future, ~problem.has_past, range(1, 2))
    source, target = direct.source, direct.targets[:, 0]
    sure = (spots["confidence"] > 0.7) & (spots["pieces"][:, 1] == 0)
    obvious = (direct.cost < OBVIOUS_COST) & sure[source] & sure[target]
    obvious &= _leads(source, direct.cost, count) & _leads(target, direct.cost, count)
    # A nucleus without a good move of its own may need a neighbour's, so that stays open.
    for own, other in ((source, target), (target, source)):
        needy = sure[own] & (least(own, direct.cost, count)[own] > NEEDY_COST)
        obvious &= np.bincount(other, needy & (direct.cost < costs.LOOSE_END), count)[other] == 0
    open_future, open_past = ~problem.has_future, ~problem.has_past
    open_future[source[obvious]] = open_past[target[obvious]] = False
    contested = (
        direct.where(open_future[source] & open_past[target]),
        _moves(problem, open_future, open_past, range(2, problem.longest_gap + 2)),
        _divisions(problem, open_future, open_past),
    )
    kinds = (direct._replace(obvious=obvious).where(obvious), *map(_best, contested))
    return Events(*map(np.concatenate, zip(*kinds, strict=True)))


def least(group: np.ndarray, cost: np.ndarray, count: int) -> np.ndarray:
    """The least cost in each group."""
    found = np.full(count, np.inf)
    np.minimum.at(found, group, cost)
    return found


def _moves(problem: Problem, sources: np.ndarray, targets: np.ndarray, spans: range) -> Events:
    source, target, distance = _neighbours(problem, sources, targets, spans)
    margin = np.minimum(problem.margins[source], problem.margins[target])
    before, after = problem.spots.take(source), problem.spots.take(target)
    cost = costs.move_cost(before, after, distance, margin, problem.habits)
    none = np.full(len(target), NONE)
    return Events(source, np.array([target, none]).T, cost, none != NONE)


def _divisions(problem: Problem, mothers: np.ndarray, daughters: np.ndarray) -> Events:
    large = (problem.spots["area"] >= SPECK) | (problem.spots["worth"] < GIVEN_WORTH)
    source, target, distance = _neighbours(problem, mothers & large, daughters & large, BIRTH_SPANS)
    signal, frame = problem.spots["signal"], problem.spots["frame"]
    share = signal[target] / signal[source]
    oddness = 2 * abs(np.log(2 * share)) + distance + 0.7 * (frame[target] - frame[source])
    oddness[(share < DAUGHTER_SHARE[0]) | (share > DAUGHTER_SHARE[1])] = np.inf
    fits = (_ranks(source, oddness) < DAUGHTERS) & np.isfinite(oddness)
    source, target = source[fits], target[fits]
    # Pair each candidate with every later one of the same mother.
    later = np.arange(len(source))[:, None] + np.arange(1, DAUGHTERS)
    first, slot = np.nonzero(later < source.searchsorted(source, "right")[:, None])
    mother, pair = source[first], target[np.array([first, later[first, slot]])]
    ways = problem.positions[pair] - problem.positions[mother]
    spots = problem.spots.take(mother), problem.spots.take(pair[0]), problem.spots.take(pair[1])
    cost = costs.division_cost(*spots, ways, problem.margins[pair], problem.habits)
    return Events(mother, pair.T, cost, np.zeros(len(cost), bool))


def _best(events: Events) -> Events:
    """The believable events that are among the cheapest of their source or of a target."""
    events = events.where(events.cost < costs.UNBELIEVABLE)
    kept = np.zeros(len(events.cost), bool)
    for spot in (events.source, *events.targets.T):
        kept |= (_ranks(spot, events.cost) < CHOICES) & (spot != NONE)
    return events.where(kept)


def _ranks(group: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """For each cost, how many of its group are lower."""
    order, ranks = (1000 * group + cost.clip(-400, 400)).argsort(), np.empty(len(group), int)
    ranks[order] = np.arange(len(order)) - group[order].searchsorted(group[order])
    return ranks


def _neighbours(
    problem: Problem, sources: np.ndarray, targets: np.ndarray, spans: range
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of a source and a near target some frames later, and their distances, by source."""
    points = np.column_stack([problem.positions, 2 * REACH * problem.spots["frame"]])
    queries = points[sources][:, None] + np.outer(spans, (0, 0, 2 * REACH))
    tree = KDTree(points[targets], balanced_tree=False)
    distance, found = tree.query(queries, NEIGHBOURS, distance_upper_bound=REACH)
    near = np.nonzero(np.isfinite(distance))
    return np.flatnonzero(sources)[near[0]], np.flatnonzero(targets)[found[near]], distance[near]


def _leads(group: np.ndarray, cost: np.ndarray, count: int) -> np.ndarray:
    """Whether each cost is well below all others of its group."""
    close = cost < least(group, cost, count)[group] + OBVIOUS_LEAD
    return close & (np.bincount(group, close, count)[group] == 1)
