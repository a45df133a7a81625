"""Spots: competing guesses at nuclei, each described by a few numbers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cdbn_tracker.network.cdbn import WORKING_DIAMETER
from cdbn_tracker.tracking.pieces import Pieces
from cdbn_tracker.tracking.view import TINTS, View

MOST_PIECES = 4
SPOT = np.dtype(
    [
        ("frame", int),
        ("position", float, 2),  # raw pixels
        ("area", float),  # in typical nuclei
        ("signal", float),  # total, in units of the noise
        ("stretch", complex),  # 0 is round; the angle is twice that of the long axis
        ("confidence", float),
        ("worth", float),  # the log-odds that it is a nucleus; additive over parts of the image
        ("doubleness", float),  # for several pieces, how sure the network is of the second
        ("pressed", float),  # 0 if it stands free, 1 if a whole side of its outline is a guess
        ("faintness", float),  # from 0 for a spot that stands well above the noise, to 1
        ("states", float, 3),
        ("tint", float, TINTS),  # its mean in other channels, as a share of their bright level
        ("pieces", np.int32, MOST_PIECES),  # those of its frame that it consists of; 0 is none
        ("half", int),  # 0 for all of those pieces, or -1 or 1 for one side of the line `cut`
        ("cut", float, 3),  # that line's normal, and its distance from the view's corner
    ]
)
TYPICAL_AREA = np.pi * WORKING_DIAMETER**2 / 4
SMALLEST_AREA = 0.06
LIGHT = 6  # the column of `piece_sums` that has the signal
GIVEN_WORTH = 100.0  # of a mask's object: more than any loose ends cost, so that it is on a track
PRIOR_WORTH = 2.0
BRIGHT_WORTH = 2.0  # for the area of a typical nucleus
SURE_WORTH = 2.5  # a peak stays below 1 for doubt about its place, not about the nucleus
RARE_CLUTTER = 0.01  # faint and doubtful spots in a square diameter
# One frame says little on whether a shape is one lobed nucleus or two that touch, and says the
# same again in every frame. So it gets a small weight, and the nuclei's history decides.
SHAPE_WEIGHT = 0.8


def join(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Like `numpy.concatenate`, which is slow on records."""
    return np.frombuffer(bytearray().join(part.tobytes() for part in parts), SPOT)


def brightness(spots: np.ndarray) -> np.ndarray:
    """The mean signal of each spot's pixels, in noise levels."""
    return spots["signal"] / spots["area"] / TYPICAL_AREA


def piece_sums(view: View, pieces: Pieces) -> np.ndarray:
    """A row for each piece, of sums over its pixels that add up when pieces are joined."""
    number, (y, x) = pieces.number.astype(int), pieces.pixels[1:].astype(float)
    at, weight = np.ravel_multi_index(tuple(pieces.pixels), view.signal.shape), pieces.weight
    light, *tints = (image.ravel()[at] for image in (view.signal, *view.tints))
    terms = (1, y, x, y * y, x * x, y * x, light, *pieces.states.T, *tints)
    sums = np.array([np.bincount(number, weight * term, len(pieces.height)) for term in terms]).T
    sums[0] = 0
    return sums


def describe(view: View, index: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """A spot for each row of sums, with the fields that its pixels alone decide."""
    area = sums[:, 0]
    _, y, x, yy, xx, yx, light, *rest = (sums / area[:, None]).T
    yy, xx, yx = yy - y * y, xx - x * x, yx - y * x
    spots = np.zeros(len(area), SPOT)
    spots["frame"] = np.asarray(view.region.frames)[index]
    spots["position"] = view.to_raw(index, np.array([y, x]).T)
    spots["area"] = area / TYPICAL_AREA
    spots["signal"] = area * np.maximum(light, 0.3)
    spots["faintness"] = (2 - light / view.faint).clip(0, 1)
    spots["stretch"] = (xx - yy + 2j * yx) / (xx + yy + 1 / 6)
    spots["states"], spots["tint"][:, : len(view.tints)] = np.hsplit(np.transpose(rest), [3])
    return spots


def single_spots(view: View, pieces: Pieces, sums: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    spots = describe(view, pieces.frame_index[numbers], sums[numbers])
    spots["pieces"][:, 0], spots["confidence"] = numbers, pieces.height[numbers]
    spots["worth"] = _worth(spots["confidence"])
    return spots


def weigh_light(view: View, singles: np.ndarray) -> None:
    """Bright spots gain worth, since their light needs explaining. Faint ones lose some.

    Uneven background fools the network in every frame alike, so the more faint and doubtful spots
    a view has, the surer a faint one must be.
    """
    faint = singles["faintness"]
    clutter = faint[singles["confidence"] < 0.4].sum() * WORKING_DIAMETER**2 / view.signal.size
    singles["worth"] += BRIGHT_WORTH * singles["area"] * (1 - faint)
    singles["worth"] -= (0.3 + np.log1p(clutter / RARE_CLUTTER)) * faint


def _worth(height: np.ndarray) -> np.ndarray:
    chance = height.clip(0.02, 0.92)
    return PRIOR_WORTH + np.log(chance / (1 - chance)) + SURE_WORTH * (2 * height - 1).clip(0)
