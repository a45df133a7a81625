"""Find the size of the nuclei and the level of the noise from a few frames."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from torch import Tensor

from cdbn_tracker.movie import Mix, Movie
from cdbn_tracker.network.cdbn import CDBN, WORKING_DIAMETER
from cdbn_tracker.settings import DIAMETER_RANGE
from cdbn_tracker.tracking.detect import Detection, detect
from cdbn_tracker.tracking.likeness import likeliest
from cdbn_tracker.tracking.prepare import noise_level
from cdbn_tracker.tracking.region import Region
from cdbn_tracker.tracking.spots import TYPICAL_AREA
from cdbn_tracker.tracking.view import FAINT, TINTS, View

TRIAL_DIAMETERS = (26, 17, 40, 11, 60, 90)  # the first stands if no nucleus is found
LEEWAY = 1.3  # the factor by which the size may differ from the trial that fits best
TRIAL_SPAN, SURVEY_SPAN = 7, 14  # the sides of the boxes that are looked at, in diameters
SMALLEST_BOX = 128  # pixels, or a heap of debris could pass for a field of small nuclei
NOISE_BAND = 3  # noise levels, below which a pixel outside the spots is not light to be explained


class Survey(NamedTuple):
    diameter: float  # raw pixels
    noise: float  # counts, at working resolution
    faint: float  # noise levels, below which a spot is in doubt
    tints: dict[int, float]  # other channels, and the level of their bright parts
    busy: list[tuple[int, np.ndarray]]  # frames, the busiest first, and a point among their nuclei


def survey(movie: Movie, mix: Mix, network: CDBN, diameter: float | None = None) -> Survey:
    """Try the network at several scales, then settle on the size of the nuclei that it finds."""
    busy = _busiest_places(movie, mix)

    def signal(guess: float, span: float) -> tuple[Region, Tensor, float]:
        """Each place comes with its next frame, to show which spots last."""
        frames = [min(frame, movie.frames - 2) + n for frame, _ in busy for n in (0, 1)]
        centres = np.repeat([centre for _, centre in busy], 2, 0)
        region = Region.around(frames, centres, max(span * guess, SMALLEST_BOX), movie)
        light = region.signal(movie, mix, guess)
        return region, light, _usual_noise(light)

    def look(guess: float, span: float) -> Detection:
        region, light, noise = signal(guess, span)
        return detect(View(region, light / noise), network, {})

    if diameter is None:
        diameter = best = max(TRIAL_DIAMETERS, key=lambda guess: _fit(look(guess, TRIAL_SPAN)))
        low = best / LEEWAY if best > min(TRIAL_DIAMETERS) else DIAMETER_RANGE[0]
        high = best * LEEWAY if best < max(TRIAL_DIAMETERS) else DIAMETER_RANGE[1]
        diameter = _adjusted(diameter, look(diameter, TRIAL_SPAN), low, high)
        seen = look(diameter, SURVEY_SPAN)
        diameter = _adjusted(diameter, seen, low, high)
        if diameter == DIAMETER_RANGE[0]:  # nothing but specks, as in a dusty, empty well
            return survey(movie, mix, network, TRIAL_DIAMETERS[0])
    else:
        seen = look(diameter, SURVEY_SPAN)
    region, _, noise = signal(diameter, SURVEY_SPAN)
    others = [other for other in range(movie.channels) if [other] != list(mix)][:TINTS]
    lights = {other: region.signal(movie, {other: 1}, diameter) for other in others}
    lit = {other: light for other, light in lights.items() if light.isfinite().any()}
    tints = {other: _bright_level(light) for other, light in lit.items()}
    return Survey(diameter, noise, _faint_level(seen), tints, busy)


def channel_level(movie: Movie, channel: int) -> float:
    """The counts above background of a channel's bright nuclei, where it has most."""
    frames, centres = zip(*_busiest_places(movie, {channel: 1}), strict=True)
    region = Region.around(frames, np.array(centres), SURVEY_SPAN * TRIAL_DIAMETERS[0], movie)
    return _bright_level(region.signal(movie, {channel: 1}, TRIAL_DIAMETERS[0]), least=100)


def _bright_level(light: Tensor, least: float = 20) -> float:
    """It is at `least` so many times the noise, since a channel may be dark throughout."""
    if not (known := light.isfinite()).any():
        return 1
    return max(float(np.percentile(light[known], 99.7)), least * noise_level(light))


def _usual_noise(light: Tensor) -> float:
    levels = np.array([noise_level(frame) for frame in light.split(1)])
    return float(np.median(levels[known])) if (known := np.isfinite(levels)).any() else 1


def _busiest_places(movie: Movie, mix: Mix) -> list[tuple[int, np.ndarray]]:
    """Sample frames that are not blank, the busiest first, and a point among each one's nuclei."""
    places = []
    for frame in movie.samples_of(next(iter(mix))):
        field = Region.whole([frame], movie)
        stride = field.size.max() // 200 + 1
        image = field.crop(movie, mix, 0)[::stride, ::stride].astype(float)
        known = np.isfinite(image)
        if known.any() and np.ptp(image[known]) > 0:
            image = np.where(known, image - np.median(image[known]), 0)
            detail = ndimage.uniform_filter(image, 3) - ndimage.uniform_filter(image, 31)
            busy = ndimage.gaussian_filter(np.sqrt(abs(detail)), 5, mode="constant")
            place = field.corners[0] + stride * np.array(
                np.unravel_index(busy.argmax(), busy.shape)
            )
            places.append((busy.max(), frame, place))
    return [place[1:] for place in sorted(places, reverse=True)] or [(0, np.zeros(2))]


def _lasting(detection: Detection) -> tuple[np.ndarray, np.ndarray]:
    """The spots of one piece, and how well each keeps its signal, as parts of nuclei do not."""
    spots = detection.spots[detection.spots["pieces"][:, 1] == 0]
    positions = spots["position"] / detection.view.scale / WORKING_DIAMETER
    lasting = np.full(len(spots), 0.1)
    for later in (-1, 1):
        own, other, step = likeliest(spots, positions, later)
        change = np.log(spots["signal"][own] / spots["signal"][other])
        lasting[own] = np.maximum(lasting[own], np.exp(-((change / 0.3) ** 2)) * (step < 1.5))
    return spots, lasting


def _fit(detection: Detection) -> float:
    """The share of the light that whole, confident spots of about the expected size explain."""
    spots, weight = _lasting(detection)
    weight *= spots["confidence"] ** 2 * np.exp(-(np.log(spots["area"]) ** 2))
    weight *= 1 - 0.7 * spots["pressed"]
    light = (detection.view.signal - NOISE_BAND).clip(0).sum()
    light += NOISE_BAND * TYPICAL_AREA * spots["area"].sum()
    return float(weight @ spots["signal"] / (light + 1))


def _adjusted(diameter: float, detection: Detection, low: float, high: float) -> float:
    """The diameter of the nucleus that a typical foreground pixel belongs to."""
    spots, weight = _lasting(detection)
    area = typical(spots["area"], weight * spots["area"] * (spots["confidence"] > 0.6), 1)
    return round(float(np.clip(diameter * np.sqrt(area), low, high)), 1)


def _faint_level(detection: Detection) -> float:
    """In a movie whose nuclei are all near the noise, that alone is no reason for doubt."""
    spots, weight = _lasting(detection)
    brightness = spots["signal"] / spots["area"] / TYPICAL_AREA
    usual = typical(brightness, weight * spots["signal"] * (spots["confidence"] > 0.6), np.inf)
    return float(np.clip(usual / 4, 1, FAINT))


def typical(values: np.ndarray, weights: np.ndarray, otherwise: float) -> float:
    """A little under the weighted median, or `otherwise` if nothing has weight."""
    if not weights.any():
        return otherwise
    return float(np.quantile(values, 0.4, weights=weights, method="inverted_cdf"))
