"""From the time stamps that a file has, sound or not, to the time of each frame."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import ArrayLike

from cdbn_tracker.io.calibration import Calibration, interval
from cdbn_tracker.movie import Reading, Stack

FEWEST_FORWARD = 2 / 3  # of the steps. Stamps that are only noise go forward in half of theirs
UNEVEN = 0.1  # of the usual step, beyond which `info` gives the range of the steps
SUMMER_TIME_MONTHS = (3, 4, 9, 10, 11)  # in which clocks are changed, early on a Sunday


def calibrated(stack: Stack, read: Calibration) -> Stack:
    """Give a stack all that was read about it."""
    facts = {name: getattr(read, name) for name in ("pixel_size", "interval", "channel_names")}
    return stamped(replace(stack, **facts), read.times, read.maker)


def stamped(stack: Stack, times: ArrayLike, source: str) -> Stack:
    """Give a stack the times of its frames, and their median step as its interval.

    Parameters
    ----------
    stack
        Its interval, if it has one, is the planned one, which holds if the stamps are of no use.
    times : (frames,) array of float
        Minutes on any clock, or NaN. A local clock is counted as `clock_minutes` does.
    source
        Whose stamps they are.
    """
    times = earliest(np.array(times, float), 0)
    if len(known := np.flatnonzero(np.isfinite(times))) < 2:
        return stack
    rates = np.diff(times[known]) / np.diff(known)
    if np.mean(rates > 0) < FEWEST_FORWARD:
        value, stated = stack.interval
        return replace(stack, interval=Reading(value, f"{stated}; the time stamps do not advance"))
    usual = float(np.median(rates[rates > 0]))
    stamps, guessed = _mended(_without_summer_time(times, usual), usual)
    steps, source = np.diff(stamps), f"{source} time stamps"
    step = float(np.median(steps))
    if np.ptp(steps) > UNEVEN * step:
        source = f"the median of the {source}, {steps.min():.3g} to {steps.max():.3g} min apart"
    if guessed:
        source += f"; filled in where they are missing or go back: {guessed} of {len(times)}"
    return replace(
        stack, stamps=tuple(stamps.round(6).tolist()), interval=interval(step, "min", source)
    )


def earliest(times: np.ndarray, axis: int) -> np.ndarray:
    """Along an axis of the times of images, those of the frames: each is that of its first image.

    After the first frame, 0 is what writers leave for an image that they have no time for.
    """
    if not times.size:
        return np.zeros(0)
    rows = np.moveaxis(times, axis, 0).reshape(times.shape[axis], -1)
    absent = ~np.isfinite(rows) | ((rows == 0) & (np.arange(len(rows)) > 0)[:, None])
    return np.fmin.reduce(np.where(absent, np.nan, rows), 1)


def clock_minutes(time: datetime) -> float:
    """A date and time as a clock shows them, in minutes since the year 1."""
    return (time.replace(tzinfo=None) - datetime.min) / timedelta(minutes=1)


def _without_summer_time(times: np.ndarray, usual: float) -> np.ndarray:
    """Take out a step that is an hour too long or short, in a night in which clocks are changed."""
    known, times = np.flatnonzero(np.isfinite(times)), times.copy()
    excess = np.diff(times[known]) - usual * np.diff(known)
    for n in np.flatnonzero(abs(abs(excess) - 60) < min(usual / 4, 5)):
        start, end = np.sort(times[known[n : n + 2]])
        if clock_minutes(datetime(1980, 1, 1)) < end < clock_minutes(datetime.max):
            day = datetime.fromordinal(int(end // 1440) + 1)
            hours = (np.array([start, end]) - clock_minutes(day)) / 60
            if day.weekday() == 6 and day.month in SUMMER_TIME_MONTHS:
                times[known[n + 1] :] -= np.sign(excess[n]) * 60 * (hours[0] < 4 and hours[1] >= 1)
    return times


def _mended(times: np.ndarray, usual: float) -> tuple[np.ndarray, int]:
    """Minutes after the first frame, which always advance, and how many are guesses.

    A stamp that is out of line with its two neighbours is put between them. Any other step back
    is a clock that was set or started again, and is taken to have been a usual step.
    """
    known = np.flatnonzero(np.isfinite(times))
    own = times[known]
    bridged = (own[2:] - own[:-2]) / (known[2:] - known[:-2])
    astray = ((own[1:-1] <= own[:-2]) | (own[1:-1] >= own[2:])) & (bridged > 0.75 * usual)
    known = np.delete(known, np.flatnonzero(astray) + 1)
    steps = np.diff(times[known])
    elapsed = np.r_[0, np.where(steps > 0, steps, usual * np.diff(known)).cumsum()]
    frames = np.arange(len(times))
    filled = np.interp(frames, known, elapsed) + usual * (frames - frames.clip(*known[[0, -1]]))
    return filled - filled[0], len(times) - len(known) + int(np.sum(steps <= 0))
