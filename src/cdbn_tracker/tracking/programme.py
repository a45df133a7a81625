"""The integer programme that picks spots and events. Only what is contested goes into it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from cdbn_tracker.tracking.events import Events, least
from cdbn_tracker.tracking.problem import NONE, Problem, piece_keys
from cdbn_tracker.tracking.solver import greedy, optimum


class Rules(NamedTuple):
    """The entries of a sparse matrix, none of whose rows may sum to more than `limit`."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    limit: int


def choose(
    problem: Problem, events: Events, spot_cost: np.ndarray, event_cost: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which spots and which events to pick."""
    owner, claim = _shared_claims(problem.spots)
    rivalled = np.bincount(owner, minlength=len(spot_cost)) > 0
    # Spots without a rival, tied by obvious moves, stand or fall as one chain.
    tied = events.obvious & ~rivalled[events.source] & ~rivalled[events.targets[:, 0]]
    chain = _chains(events.where(tied), len(spot_cost))
    members = np.append(chain, chain[events.source[tied]])
    chain_cost = np.bincount(members, np.append(spot_cost, event_cost[tied]))
    contested, chains = events.where(~tied), len(chain_cost)
    column = chains + np.arange(len(contested.source))
    arriving, slot = np.nonzero(contested.targets != NONE)
    ones = np.ones(len(problem.clicked), int)
    rules = [
        _one_event_each(contested.source, column, chain),
        _one_event_each(contested.targets[arriving, slot], column[arriving], chain),
        Rules(claim, chain[owner], np.ones(len(owner)), 1),  # no piece is in two nuclei
        Rules(0 * ones, chain[problem.clicked], -ones, -1),  # one of the clicked spots is chosen
    ]
    needed = np.bincount(chain, problem.has_past | problem.has_future, chains) > 0
    picked = _solve(np.append(chain_cost, event_cost[~tied]), rules, needed)
    happened = tied & picked[chain[events.source]]
    happened[~tied] = picked[chains:]
    return picked[chain], happened


def _one_event_each(spots: np.ndarray, columns: np.ndarray, chain: np.ndarray) -> Rules:
    """At most one of these events happens at each spot, and only if the spot is chosen."""
    ends, rows = np.unique(spots, return_inverse=True)
    values = np.repeat([1, -1], [len(rows), len(ends)])
    return Rules(np.append(rows, np.arange(len(ends))), np.append(columns, chain[ends]), values, 0)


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


def _solve(cost: np.ndarray, rules: list[Rules], needed: np.ndarray) -> np.ndarray:
    """`cost` has the chains first, and `needed` says which of them must be picked."""
    if not len(cost):
        return np.zeros(0, bool)
    heights = [part.rows.max(initial=-1) + 1 for part in rules]
    _, columns, values, limits = zip(*rules, strict=True)
    rows = [part.rows + sum(heights[:n]) for n, part in enumerate(rules)]
    entries = np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))
    matrix = sparse.csc_array(entries, (sum(heights), len(cost)))
    ceilings, needed = (
        np.repeat(limits, heights),
        np.pad(needed, (0, len(cost) - (chains := len(needed)))),
    )
    # The relaxed problem nearly always has a whole-numbered answer, and is much quicker.
    relaxed = picked = optimum(cost, matrix, ceilings, needed, np.ones(len(cost)), whole=False)
    if relaxed is not None and np.any(abs(relaxed - relaxed.round()) > 1e-4):
        # Search only among what it left in doubt.
        possible = (np.arange(len(cost)) < chains) | (relaxed > 1e-4)
        picked = optimum(cost, matrix, ceilings, relaxed > 1 - 1e-4, possible, whole=True)
    if picked is None:
        return greedy(
            matrix, ceilings, _preference(cost, matrix, ceilings, needed, chains, relaxed)
        )
    return picked > 0.5


def _preference(
    cost: np.ndarray,
    matrix: sparse.csc_array,
    ceilings: np.ndarray,
    needed: np.ndarray,
    chains: int,
    relaxed: np.ndarray | None,
) -> np.ndarray:
    """The columns that are worth picking, in order: chains, and then the events between them.

    A chain is judged by the `relaxed` answer, or else as if it had its best events.
    """
    entries = matrix.tocoo()
    is_event = entries.col >= chains
    shared = cost[entries.col] / np.diff(matrix.indptr)[entries.col]  # among an event's spots
    best = least(entries.row[is_event], shared[is_event], matrix.shape[0]).clip(None, 0)
    promise = cost + np.bincount(entries.col, ~is_event * best[entries.row], len(cost))
    wish = (promise < 0).astype(float) if relaxed is None else relaxed.copy()
    wish[chains:] += 0.5  # any event gains, if its spots are free
    if len(clicked := entries.col[ceilings[entries.row] < 0]):
        wish[clicked[promise[clicked].argmin()]] = 2
    wish[needed] = 3
    order = np.lexsort((promise, -wish, np.arange(len(cost)) >= chains))
    return order[wish[order] >= 0.5]
