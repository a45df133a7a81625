"""Settle on the size of the nuclei and the level of the noise, from a few frames."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from torch import Tensor

from cdbn_tracker.movie import Mix, Movie
from cdbn_tracker.network.cdbn import CDBN, WORKING_DIAMETER
from cdbn_tracker.settings import DIAMETER_RANGE
from cdbn_tracker.tracking.detect import Detection, detect
from cdbn_tracker.tracking.places import Place, busiest_places, pairs_at
from cdbn_tracker.tracking.prepare import noise_level
from cdbn_tracker.tracking.region import Region
from cdbn_tracker.tracking.spots import brightness
from cdbn_tracker.tracking.trials import (
    TRIAL_DIAMETERS,
    TRIAL_SPAN,
    USUAL_DIAMETER,
    Content,
    Trials,
    flicker,
    grain,
    lasting,
    typical,
)
from cdbn_tracker.tracking.view import FAINT, TINTS, View

LEEWAY = 1.3  # the factor by which the size may differ from the trial that fits best
SURVEY_SPAN = 14  # the side of the boxes that are looked at, in diameters
DIRT = 20  # times as bright as the usual nucleus, from which light is not that of nuclei
GRAIN_DENSITY = 0.45  # spots in a square diameter. Dim nuclei and their clutter reach 0.3.
GRAIN_PEAK = 5.5  # standard deviations of the background, which its blotches do not reach


class Survey(NamedTuple):
    content: Content
    diameter: float  # raw pixels
    noise: float  # counts, at working resolution
    faint: float  # noise levels, below which a spot is in doubt
    floor: float  # noise levels, up to which it is the background's grain
    tints: dict[int, float]  # other channels, and the level of their bright parts
    busy: list[Place]  # among the nuclei of some frames, the busiest first


def survey(
    movie: Movie, mix: Mix, network: CDBN, trials: Trials, diameter: float | None = None
) -> Survey:
    """Without a `diameter`, it is that of the nuclei which the best trial finds."""
    best, content, busy = trials

    def signal(guess: float, span: float) -> tuple[Region, Tensor, float]:
        region = pairs_at(busy, span * guess, movie)
        light = region.signal(movie, mix, guess)
        return region, light, _usual_noise(light, DIRT * best.level)

    def look(guess: float, span: float) -> Detection:
        region, light, noise = signal(guess, span)
        seen = detect(View(region, light / noise), network, {})
        seen.view.floor = _floor(seen, content, best.level / noise)
        return seen

    if diameter is None and content is not Content.NOTHING:
        guess = best.diameter
        low = guess / LEEWAY if guess > min(TRIAL_DIAMETERS) else DIAMETER_RANGE[0]
        high = guess * LEEWAY ** (1 if guess < max(TRIAL_DIAMETERS) else 2)
        high = min(high, DIAMETER_RANGE[1])
        diameter = _adjusted(guess, look(guess, TRIAL_SPAN), low, high)
        seen = look(diameter, SURVEY_SPAN)
        diameter = _adjusted(diameter, seen, low, high)
        if diameter == DIAMETER_RANGE[0]:  # nothing but specks, as in a dusty, empty well
            return survey(movie, mix, network, trials, USUAL_DIAMETER)
    else:
        diameter = diameter or USUAL_DIAMETER
        seen = look(diameter, SURVEY_SPAN)
    region, _, noise = signal(diameter, SURVEY_SPAN)
    others = [other for other in range(movie.channels) if [other] != list(mix)][:TINTS]
    lights = {other: region.signal(movie, {other: 1}, diameter) for other in others}
    lit = {other: light for other, light in lights.items() if light.isfinite().any()}
    tints = {other: _bright_level(light) for other, light in lit.items()}
    return Survey(content, diameter, noise, _faint_level(seen), seen.view.floor, tints, busy)


def channel_level(movie: Movie, channel: int) -> float:
    """The counts above background of a channel's bright nuclei, where it has most."""
    frames, centres = zip(*busiest_places(movie, {channel: 1})[0], strict=True)
    region = Region.around(frames, np.array(centres), SURVEY_SPAN * USUAL_DIAMETER, movie)
    return _bright_level(region.signal(movie, {channel: 1}, USUAL_DIAMETER), least=100)


def _bright_level(light: Tensor, least: float = 20) -> float:
    """It is at `least` so many times the noise, since a channel may be dark throughout."""
    if not (known := light.isfinite()).any():
        return 1
    return max(float(np.percentile(light[known], 99.7)), least * noise_level(light))


def _usual_noise(light: Tensor, brightest: float) -> float:
    levels = np.array([noise_level(frame, brightest) for frame in light.split(1)])
    return float(np.median(levels[known])) if (known := np.isfinite(levels)).any() else 1


def _adjusted(diameter: float, detection: Detection, low: float, high: float) -> float:
    """The diameter of the nucleus that a typical foreground pixel belongs to."""
    spots, weight = lasting(detection)
    weight *= brightness(spots) > detection.view.floor
    area = typical(spots["area"], weight * spots["area"] * (spots["confidence"] > 0.6), 1)
    return round(float(np.clip(diameter * np.sqrt(area), low, high)), 1)


def _faint_level(detection: Detection) -> float:
    """In a movie whose nuclei are all near the noise, that alone is no reason for doubt."""
    spots, weight = lasting(detection)
    sure = weight * spots["signal"] * (spots["confidence"] > 0.6)
    return float(np.clip(typical(brightness(spots), sure, np.inf) / 4, 1, FAINT))


def _floor(detection: Detection, content: Content, usual: float) -> float:
    """There is none unless the network takes the background's grain for nuclei.

    Then most spots are no brighter than the grain, are doubtful, and lie all over the field.
    `usual` is the brightness of a nucleus.
    """
    signal, (spots, _) = detection.view.signal, lasting(detection)
    ground, spread = grain(signal)
    if content is Content.NOTHING:  # the dark side says too little if it was clipped
        return ground + GRAIN_PEAK * max(spread, flicker(signal))
    floor = ground + GRAIN_PEAK * spread
    below = spots[brightness(spots) <= floor]
    density = len(below) * WORKING_DIAMETER**2 / signal.size
    is_dense = density > GRAIN_DENSITY and 2 * len(below) > len(spots)
    if content is Content.OTHER or not is_dense or np.median(below["confidence"]) >= 0.7:
        return -np.inf
    # Grain that consists of specks reaches further up than down.
    middle, quartile = np.percentile(signal, (50, 75))
    return max(floor, float(min(middle + GRAIN_PEAK * (quartile - middle) / 0.674, 0.65 * usual)))
