"""The state of each nucleus, from the network's chances, in an order that a cell can live."""

from __future__ import annotations

import numpy as np

from cdbn_tracker.analysis.sequences import UNKNOWN, Spans, cheapest_paths
from cdbn_tracker.lineage import ANY_STATE, Fate, Lineage

# The steps of a life: those of `State`, and last the end of the mitosis that a cell is born in.
STATE_OF_STEP = np.array([0, 1, 2, 3, 1], np.int8)
NEVER = np.inf
# All costs are negative log-odds. Columns: interphase, mitotic, dead, multinucleate, newborn.
CHANGES = np.array(
    [
        [0, 2, 8, NEVER, NEVER],
        [8, 0, 5, 7, NEVER],
        [NEVER, NEVER, 0, NEVER, NEVER],
        [NEVER, 2, 7, 0, NEVER],
        [0, 6, 8, 4, 0],
    ]
)
BORN, FOUND = (1.5, NEVER, 8, 5, 0), (0, 2, 6, 5, 3)
DIVIDES = (6.5, 0, NEVER, 6.5, 6.5)
DIES, LIVES = (NEVER, NEVER, 0, NEVER, NEVER), (0, 0, NEVER, 0, 0)
RARITY = (0, 1.2, 0.9, 1.5, 1.2)  # of each step, in a movie
LEAST_CHANCE = 0.02
USUAL_INTERVAL = 30  # minutes. Frames that lie closer repeat each other, and count for less.
CUT_OFF_WEIGHT = 0.1  # the edge of the image makes any nucleus look like a metaphase plate


def call_states(lineage: Lineage, tracks: Spans, gap: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """For each row of the intensity table, the number of its `State`.

    `steps` has the minutes from each row's frame to the next, or NaN.
    """
    chances, cut_off = lineage.column("chances"), lineage.column("touches_border")
    surprise = -np.log(np.arange(256, dtype=np.float32) / 255 + LEAST_CHANCE)
    costs = np.zeros((len(gap), len(RARITY)), np.float32)
    costs[~gap] = surprise[chances[:, STATE_OF_STEP]]
    costs[np.flatnonzero(~gap)[cut_off]] *= CUT_OFF_WEIGHT
    costs += RARITY
    costs *= (np.fmin(steps / USUAL_INTERVAL, 1) ** 0.7).astype(np.float32)[:, None]
    cells = lineage.tracks.values()
    costs[tracks.first] += [BORN if cell.parent_id else FOUND for cell in cells]
    for cell, last in zip(cells, tracks.last.tolist(), strict=True):
        if cell.track_id in lineage.daughters:
            costs[last] += DIVIDES
        elif cell.verdict:
            costs[last] += DIES if cell.verdict is Fate.DIED else LIVES
    states = STATE_OF_STEP[cheapest_paths(costs, CHANGES, tracks)]
    return np.full_like(states, UNKNOWN) if np.all(chances == ANY_STATE) else states
