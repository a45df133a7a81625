"""Touching pieces that may be one nucleus: lobed, mottled, dividing or falling apart."""

from __future__ import annotations

from collections import defaultdict
from itertools import permutations

import numpy as np

from cdbn_tracker.tracking.spots import LIGHT, MOST_PIECES, SHAPE_WEIGHT

LARGEST_AREA, WORST_SEAMS = 1.3, 2.0  # for more than two pieces
FAINT_COST, FURTHER_PIECE_COST = 1.5, 1.0


def seam_costs(sums: np.ndarray, pixel_counts: np.ndarray, contact: np.ndarray) -> np.ndarray:
    """The cost of taking a pair as one nucleus, if they barely touch, or one is hazy or dim."""
    neck = contact / np.sqrt(pixel_counts.min(1))
    haze = (0.6 - (sums[..., 0] / pixel_counts).min(1)).clip(0)
    brightness = np.log((sums[..., LIGHT] / sums[..., 0]).clip(0.3))
    return 4 * (0.9 - neck).clip(0) + 6 * haze + 2 * (np.ptp(brightness, axis=1) - 0.7).clip(0)


def grow_groups(
    pairs: np.ndarray, seams: np.ndarray, area: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair and each believable larger group, with the least seam cost that holds it."""
    found = dict(zip(map(frozenset, pairs.tolist()), seams.tolist(), strict=True))
    areas, beside = area.tolist(), defaultdict(list)
    for pair, seam in found.items():
        for piece, other in permutations(pair):
            beside[piece].append((other, seam))
    for size in range(2, MOST_PIECES):
        for group, cost in [item for item in found.items() if len(item[0]) == size]:
            room = LARGEST_AREA - sum(areas[piece] for piece in group)
            for other, seam in (edge for piece in group for edge in beside[piece]):
                if other not in group and areas[other] < room and cost + seam < WORST_SEAMS:
                    larger = group | {other}
                    found[larger] = min(found.get(larger, np.inf), cost + seam)
    rows = [sorted(group) + [0] * (MOST_PIECES - len(group)) for group in found]
    return np.array(rows, int).reshape(-1, MOST_PIECES), np.array(list(found.values()))


def weigh_groups(
    spots: np.ndarray, singles: np.ndarray, seams: np.ndarray, as_one: np.ndarray
) -> None:
    """Fill in how believable spots of several pieces are.

    `singles` has a spot for each piece number, and `as_one` is the confidence at the centre.
    """
    parts = spots["pieces"]
    spots["doubleness"] = as_two = np.sort(singles["confidence"][parts])[:, -2]
    spots["confidence"] = np.maximum(as_one, 1 - as_two)
    spots["worth"] = singles["worth"][parts].clip(0).sum(1) + SHAPE_WEIGHT * (as_one - as_two)
    further = np.count_nonzero(parts[:, 2:], axis=1)
    spots["worth"] -= seams + FAINT_COST * spots["faintness"] + FURTHER_PIECE_COST * further
