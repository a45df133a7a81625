"""Try the network at several scales, to learn whether some light shows nuclei, and of what size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage

from cdbn_tracker.movie import Mix, Movie
from cdbn_tracker.network.cdbn import CDBN, WORKING_DIAMETER
from cdbn_tracker.tracking.detect import Detection, detect
from cdbn_tracker.tracking.likeness import best_shift, likeliest
from cdbn_tracker.tracking.places import Place, busiest_places, pairs_at
from cdbn_tracker.tracking.prepare import noise_level
from cdbn_tracker.tracking.spots import TYPICAL_AREA, brightness
from cdbn_tracker.tracking.view import View
from cdbn_tracker.tracking.workers import workers

USUAL_DIAMETER = 26  # it stands if no nucleus is found
TRIAL_DIAMETERS = (USUAL_DIAMETER, 40, 17, 11, 60, 90)
GIANT_DIAMETERS = (135, 200, 300)
TRIAL_SPAN = 7  # the side of the boxes that are looked at, in diameters
NOISE_BAND = 3  # noise levels, below which a pixel outside the spots is not light to be explained
BRIGHTEST = 1.5  # times a place's usual nucleus. Brighter light counts no more than this.
GRAIN = (2, 4)  # standard deviations of the background, over which a spot comes to count
SURE = (0.8, 0.9)  # the confidence over which it does so anyway, as among packed nuclei
LONE = 0.003  # of a further nucleus: what speaks for a size that only one object has
PLAIN_SHARE = 0.3  # of the light, that nuclei explain in a channel which leaves no doubt
LEAST_SHARE = 0.02  # the same, in a channel that holds any
LEAST_SKEW = 2.8  # how much further its bright pixels then lie from the median than its dark ones
PACKED_SHARE, FEWEST_PEERS = 0.05, 0.05  # in place of that, for nuclei that are packed or noisy
CROPPED_SHARE = 0.1  # in place of either, for a nucleus that fills its frame
FLEETING_SHARE = 0.08  # the most that spots explain by chance, in noise that does not last


class Content(Enum):
    NUCLEI = auto()
    NOTHING = auto()  # noise, uneven background or dust
    OTHER = auto()  # such as phase contrast, or dark nuclei on a bright ground


class Trial(NamedTuple):
    """What the network makes of some places at one scale."""

    diameter: float  # raw pixels
    share: float  # of the light, that whole, confident, lasting spots of that size explain
    peers: float  # how many such spots the fullest place has, beside its best
    level: float  # counts above background of the usual one, or infinity if there is none
    signal: np.ndarray  # (2 * places, y, x) working images, in noise levels

    @property
    def fit(self) -> float:
        """A size is right when many alike objects of that size persist."""
        return self.share * (self.peers + LONE) ** 0.5

    def rules_out(self, diameter: float) -> bool:
        """Whether it fits so well that only the sizes next to its own could fit better."""
        is_plain = self.share >= PLAIN_SHARE and self.peers >= 2
        return is_plain and not 1 / 1.7 < diameter / self.diameter < 1.7


class Trials(NamedTuple):
    best: Trial
    content: Content
    busy: list[Place]  # one in each sample frame, the busiest first


def try_sizes(movie: Movie, mix: Mix, network: CDBN, known: float | None = None) -> Trials:
    """A `known` diameter is tried first. Further ones are tried until nuclei are found."""
    busy, further = busiest_places(movie, mix)
    giants = [diameter for diameter in GIANT_DIAMETERS if 1.5 * diameter < min(movie.shape)]
    rounds: list[Sequence[float]] = [TRIAL_DIAMETERS, giants]
    attempt, trials = partial(_trial, movie, mix, network, busy + further), list[Trial]()
    with workers() as pool:
        for sizes in [[known], *rounds] if known else rounds:
            for turn in (sizes[:2], sizes[2:]):
                due = [size for size in turn if not any(t.rules_out(size) for t in trials)]
                trials += pool.map(attempt, due)
            best = max(trials, key=lambda trial: trial.fit)
            content = _content(best, min(trials, key=lambda t: abs(t.diameter - USUAL_DIAMETER)))
            if content is Content.NUCLEI and (known or best.diameter < max(TRIAL_DIAMETERS)):
                break
    return Trials(best, content, busy)


def lasting(detection: Detection) -> tuple[np.ndarray, np.ndarray]:
    """The spots of one piece, and how well each keeps its signal, as parts of nuclei do not."""
    spots = detection.spots[detection.spots["pieces"][:, 1] == 0]
    positions = spots["position"] / detection.view.scale / WORKING_DIAMETER
    kept = np.full(len(spots), 0.1)
    for later in (-1, 1):
        own, other, step = likeliest(spots, positions, later)
        change = np.log(spots["signal"][own] / spots["signal"][other])
        kept[own] = np.maximum(kept[own], np.exp(-((change / 0.3) ** 2)) * (step < 1.5))
    return spots, kept


def typical(values: np.ndarray, weights: np.ndarray, otherwise: float) -> float:
    """A little under the weighted median, or `otherwise` if nothing has weight."""
    if not weights.any():
        return otherwise
    return float(np.quantile(values, 0.4, weights=weights, method="inverted_cdf"))


def grain(signal: np.ndarray) -> tuple[float, float]:
    """The level and the standard deviation of the background of (N, y, x) working images.

    They are read from the darkest quarter, smoothed so that pixel noise counts for little.
    """
    darkest, quartile = np.percentile(_smooth(signal), (2.5, 25))
    return float(quartile), max(float(quartile - darkest) / 1.29, 0.3)


def flicker(signal: np.ndarray) -> float:
    """The standard deviation of smoothed images in time. They come in pairs of one place."""
    return float(np.percentile(abs(_smooth(signal[1::2] - signal[::2])), 90)) / 2.33


def _trial(movie: Movie, mix: Mix, network: CDBN, places: list[Place], diameter: float) -> Trial:
    region = pairs_at(places, TRIAL_SPAN * diameter, movie)
    pairs = region.signal(movie, mix, diameter).split(2)
    noises = np.nan_to_num([noise_level(pair) for pair in pairs], nan=1)
    signal = torch.cat([pair / noise for pair, noise in zip(pairs, noises, strict=True)])
    # Places may share a frame, so their images are numbered anew, with a frame between places.
    numbers = [3 * place + n for place in range(len(places)) for n in (0, 1)]
    view = View(replace(region, frames=numbers), signal)
    # The second box of each pair is placed so that a jump of the stage is taken out.
    jumps = [way for pair in np.split(view.signal, len(places)) for way in ((0, 0), _jump(pair))]
    view.region = replace(view.region, corners=region.corners - view.scale * jumps)
    detection = detect(view, network, {})
    (spots, weight), images = lasting(detection), detection.view.signal
    weight *= spots["confidence"] ** 2 * np.exp(-2 * np.log(spots["area"]) ** 2)
    weight *= 1 - 0.7 * spots["pressed"]
    place, shares, peers = spots["frame"] // 3, [], []
    for number, pair in enumerate(np.split(images, len(places))):
        own, (ground, spread) = place == number, grain(pair)
        clear = np.interp((brightness(spots[own]) - ground) / spread, GRAIN, (0, 1))
        weight[own] *= np.maximum(clear, np.interp(spots["confidence"][own], SURE, (0, 1)))
        shares.append(_share(spots[own], weight[own], pair))
        peers.append(np.sum(np.sort(weight[own])[:-2] ** 2) / 2)
    level = typical(brightness(spots) * noises[place], weight, np.inf)
    return Trial(diameter, float(np.mean(shares)), max(peers), level, images)


def _jump(pair: np.ndarray) -> np.ndarray:
    """The clear shift of the whole field between two images, in working pixels, or zero."""
    shift, best, in_place = best_shift(np.sqrt(pair[:, ::2, ::2].clip(0)))
    return 2 * shift * (best > max(in_place + 0.2, 0.4))


def _share(spots: np.ndarray, weight: np.ndarray, signal: np.ndarray) -> float:
    top = max(BRIGHTEST * typical(brightness(spots), weight, 0), 2 * NOISE_BAND)
    areas = TYPICAL_AREA * spots["area"]
    light = (signal.clip(None, top) - NOISE_BAND).clip(0).sum() + NOISE_BAND * areas.sum()
    return float(weight @ (brightness(spots).clip(None, top) * areas) / (light + 1))


def _content(best: Trial, first: Trial) -> Content:
    if best.share < FLEETING_SHARE and not _persists(best.signal):
        return Content.NOTHING
    is_skewed, is_packed = _skew(best.signal) >= LEAST_SKEW, best.peers >= FEWEST_PEERS
    if best.share >= (LEAST_SHARE if is_skewed else PACKED_SHARE if is_packed else CROPPED_SHARE):
        return Content.NUCLEI
    return Content.OTHER if _shows_objects(first.signal) else Content.NOTHING


def _persists(signal: np.ndarray) -> bool:
    """Whether the images of any place correlate, as those of noise do not."""
    images = _smooth(signal).reshape(len(signal), -1)
    images -= images.mean(1, keepdims=True)
    images /= np.linalg.norm(images, axis=1, keepdims=True) + 1e-9
    return bool(np.sum(images[::2] * images[1::2], 1).max() > 0.25)


def _skew(signal: np.ndarray) -> float:
    """It is about 1 for noise and for blotches, and less for dark objects."""
    low, middle, high = np.percentile(_smooth(signal), (0.2, 50, 99.8), axis=(1, 2))
    return float(np.median((high - middle) / (middle - low + 1e-3)))


def _shows_objects(signal: np.ndarray) -> bool:
    """Whether detail is packed into parts of the images, and more so than dust would make it.

    Noise and blotches, however they were filtered, have detail of a normal distribution, in which
    the 90th and the 99th percentile of its size are 4.3 and 6.7 times the 30th. Bright dust and
    hot pixels have no dark parts, as cells in transmitted light do.
    """
    detail = abs(_smooth(signal) - _smooth(signal, 7))[:, 3:-3, 3:-3]
    quiet, wide, rare = np.percentile(detail, (30, 90, 99), axis=(1, 2))
    wide, rare = (np.median(level / (quiet + 1e-3)) for level in (wide, rare))
    if _skew(signal) < LEAST_SKEW:
        return bool(rare > 10)
    darkest, middle = np.percentile(_smooth(signal), (1, 50), axis=(1, 2))
    return bool(wide > 12 and np.median((middle - darkest) / (quiet + 1e-3)) > 15)


def _smooth(signal: np.ndarray, side: int = 3) -> np.ndarray:
    return ndimage.uniform_filter(signal, (1, side, side))
