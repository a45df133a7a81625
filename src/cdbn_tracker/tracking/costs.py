"""How unlikely each event is, as a negative log-odds. Distances are in nucleus diameters."""

from __future__ import annotations

import numpy as np

from cdbn_tracker.network.cdbn import CONDENSED, DEAD, NEWBORN
from cdbn_tracker.tracking.problem import Habits

USUAL_MOVE = 0.5  # refunded to each spot, so that an ordinary step neither costs nor gains
LOOSE_END = 13.0  # a track that starts or stops in mid-field
CROSSING = 2.0  # the same at the edge of what is seen
UNBELIEVABLE = 22.0  # an event above this is never chosen, even to tie up loose ends
MISSED_FRAME = 2.5
UNSEEN = 4.0  # for each frame between a loose end and the end of a window
ABSENT = 9.0  # the same at either end of the movie
DIVISION = 1.0
MOST_TINT_COST = 8.0
PRESSED = 0.4  # how much a shared outline blurs size and shape, next to being cut by the edge
PRESSED_COST = 0.4


def surprise(value: np.ndarray, scale: np.ndarray | float, tail: float = 2) -> np.ndarray:
    """Quadratic near 0 and logarithmic far out, since cells now and then do anything."""
    return tail * np.log1p((value / scale) ** 2 / 3)


def spot_cost(spots: np.ndarray) -> np.ndarray:
    return -USUAL_MOVE * (1 + spots["doubleness"]) - spots["worth"]


def end_cost(margin: np.ndarray, usual: Habits) -> np.ndarray:
    """For starting or ending a track `margin` away from the edge, which takes a step to cross."""
    crossing = CROSSING + surprise(2.5 * (margin - 0.15).clip(0), np.hypot(usual.step, 0.1), 2.5)
    return np.maximum(crossing, np.interp(margin, (0.45, 1.2), (0, LOOSE_END))).clip(0, LOOSE_END)


def move_cost(
    before: np.ndarray, after: np.ndarray, distance: np.ndarray, margin: np.ndarray, usual: Habits
) -> np.ndarray:
    """For two spots being one nucleus. `margin` is the smaller of their distances to the edge."""
    frames = after["frame"] - before["frame"]
    was, now = before["states"].T, after["states"].T
    restless = np.max([was[CONDENSED], now[CONDENSED], was[NEWBORN], 0.7 * now[DEAD]], axis=0)
    cut = _cut(margin)
    pressed = np.maximum(before["pressed"], after["pressed"])
    cut = np.maximum(cut, PRESSED * pressed)
    reach = np.hypot(usual.step * np.sqrt(frames), 0.3 * restless)
    # What may be two nuclei pays for two, or joining them would be a way to save on hard moves.
    movers = 1 + (before["doubleness"] + after["doubleness"]) / 2
    return movers * (
        surprise(distance, reach, 2.2)
        + 1.5 * np.log(reach / usual.step)
        + surprise(_log_ratio(after, before, "signal"), usual.signal + 0.12 * restless + 0.4 * cut)
        + surprise(_log_ratio(after, before, "area"), usual.area + 0.4 * restless + 0.4 * cut, 1)
        + surprise(
            abs(after["stretch"] - before["stretch"]), usual.stretch + 0.5 * (restless + cut), 1
        )
        + (1 - restless) * _tint_cost(before["tint"], after["tint"], frames)
        + PRESSED_COST * pressed  # or vague parts would be cheaper to follow than a clear whole
        + 2 * was[CONDENSED] * (1 - now[CONDENSED] - now[DEAD]).clip(0)
        + MISSED_FRAME * (frames - 1)
    )


def division_cost(
    mother: np.ndarray,
    one: np.ndarray,
    other: np.ndarray,
    ways: np.ndarray,
    margins: np.ndarray,
    usual: Habits,
) -> np.ndarray:
    """For a mother and two daughters. `ways` (2, N, 2) leads from her to each of them.

    She has condensed, they are new and alike and lie on both sides of her, and they share her
    signal. Her plate and theirs lie across the spindle.
    """
    down, across = (ways[0] - ways[1]).T
    apart = np.hypot(down, across)
    off_centre = np.hypot(*ways.mean(0).T)
    newborn = (one["states"][:, NEWBORN] + other["states"][:, NEWBORN]) / 2
    dead = mother["states"][:, DEAD] + (one["states"][:, DEAD] + other["states"][:, DEAD]) / 2
    missed = one["frame"] + other["frame"] - 2 * mother["frame"] - 2
    condensed = mother["states"][:, CONDENSED]
    space = apart - (np.sqrt(one["area"]) + np.sqrt(other["area"])) / 2
    lobes = np.interp(space, (0.15, 0.4), (1, 0)) + 2 * mother["doubleness"]
    spindle = (across + 1j * down) / (apart + 1e-9)
    along = [(spot["stretch"] * spindle.conj() ** 2).real for spot in (mother, one, other)]
    cut = 0.4 * _cut(margins.min(0))
    return (
        DIVISION
        + 3 * lobes * (1 - 2 * condensed).clip(0)  # at rest, and merely coming to look like two
        + 3 * mother["states"][:, NEWBORN]
        - np.log(0.02 + condensed)
        - 0.8 * np.log(0.05 + newborn)
        + 2 * condensed * along[0]
        + 1.5 * newborn * (along[1] + along[2])
        + 6 * (dead - 0.25).clip(0)
        + surprise(off_centre, np.hypot(0.3, usual.step), 2.5)
        + surprise((apart - 1.7).clip(0), 0.4, 2.5)
        + surprise(_log_ratio(one, other, "signal"), np.hypot(0.15, usual.signal) + cut)
        + surprise(_log_ratio(one, other, "area"), 0.25 + cut, 1)
        + surprise(
            np.log((one["signal"] + other["signal"]) / mother["signal"]),
            np.hypot(0.2, usual.signal) + cut / 2,
        )
        + 2 * missed
    )


def _cut(margin: np.ndarray) -> np.ndarray:
    """From 0 to 1: how likely the edge is to hide part of a nucleus this far from it."""
    return np.interp(margin, (0.35, 0.65), (1, 0))


def _tint_cost(before: np.ndarray, after: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Reporters mostly change slowly. The cap lets a track go on through a sudden change."""
    if not before.any():
        return np.zeros(len(frames))
    scale = (0.03 + 0.05 * np.maximum(before, after).clip(0)) * frames[:, None]
    return np.minimum(np.nansum(surprise(after - before, scale, 3), 1), MOST_TINT_COST)


def _log_ratio(one: np.ndarray, other: np.ndarray, field: str) -> np.ndarray:
    return np.log(one[field] / other[field])
