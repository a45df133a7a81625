"""The spots of one view, from the network's maps."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from cdbn_tracker.analysis.background import Clear
from cdbn_tracker.network.cdbn import CDBN, CENTRE
from cdbn_tracker.tracking.dirt import dirt
from cdbn_tracker.tracking.enlarge import enlarge
from cdbn_tracker.tracking.groups import grow_groups, seam_costs, weigh_groups
from cdbn_tracker.tracking.pieces import Canvas, Pieces, cut_into_pieces, touching
from cdbn_tracker.tracking.prepare import widest
from cdbn_tracker.tracking.spots import (
    LIGHT,
    SHAPE_WEIGHT,
    SMALLEST_AREA,
    SPOT,
    TYPICAL_AREA,
    describe,
    join,
    piece_sums,
    single_spots,
    weigh_light,
)
from cdbn_tracker.tracking.view import View

CLEAR_BRIGHTNESS = 7  # noise levels
HALF_CONFIDENCE = 0.4
CLEARANCE = 3  # working pixels between any nucleus and the background that is measured

Taken = Mapping[int, np.ndarray]  # by frame index, the raw pixels of nuclei that have a track


class Detection:
    """Spots for the linker to choose from, and the pixels of each."""

    def __init__(
        self, view: View, pieces: Pieces, spots: np.ndarray, landmarks: np.ndarray, taken: Taken
    ) -> None:
        """`landmarks` are spots for all nuclei, the taken ones too."""
        self.view, self.pieces, self.taken = view, pieces, taken
        self.spots, self.landmarks = spots, landmarks

    def index(self, frame: int) -> int:
        return self.view.region.frames.index(frame)

    def pixels(self, spot: np.void) -> np.ndarray:
        """Which entries of `pieces` are the spot's."""
        order, starts = self._by_piece
        own = np.concatenate([order[starts[n] : starts[n + 1]] for n in spot["pieces"] if n])
        if spot["half"]:
            side = spot["cut"][:2] @ self.pieces.pixels[1:, own] - spot["cut"][2]
            return own[np.sign(side) == spot["half"]]
        return own

    def halve(self, spot: np.void, way: np.ndarray, share: float) -> np.ndarray:
        """Two spots that lie about along `way`, the first with `share` of the spot's signal."""
        own, whole = self.pixels(spot), self.pieces
        pixels = whole.pixels[:, own]
        points, light = pixels[1:].T, self.view.signal[*pixels].clip(0.3)
        for _ in range(3):
            way = way + np.array([1e-6, 1.414e-6])  # so that no two pixels tie
            along = points @ way
            order = along.argsort()
            last = min(light[order].cumsum().searchsorted(share * light.sum()), len(order) - 2)
            cut = np.append(way, along[order[last : last + 2]].mean())
            second = along > cut[2]
            way = points[second].mean(0) - points[~second].mean(0)
        index = np.full(3, pixels[0, 0])
        parts = Pieces(pixels, second + 1, whole.weight[own], whole.states[own], index, np.ones(3))
        pair = describe(self.view, index[1:], piece_sums(self.view, parts)[1:])
        pair["pieces"], pair["half"], pair["cut"] = spot["pieces"], (-1, 1), cut
        pair["pressed"] = 1
        pair["confidence"], pair["worth"] = HALF_CONFIDENCE, (spot["worth"] - SHAPE_WEIGHT / 2) / 2
        return pair

    def near(self, frame: int, point: np.ndarray, reach: float) -> np.ndarray:
        """The spots that have the pixel nearest to a raw point, within `reach` working pixels.

        A spot that is both doubtful and barely above the noise counts as background.
        """
        spots, pieces, index = self.spots, self.pieces, self.index(frame)
        clear = spots["signal"] > CLEAR_BRIGHTNESS * TYPICAL_AREA * spots["area"]
        real = (spots["pieces"][:, 1] == 0) & (clear | (spots["confidence"] > 0.4))
        own = np.isin(pieces.number, spots["pieces"][real & (spots["frame"] == frame), 0])
        distance = np.hypot(*(pieces.pixels[1:, own].T - self.view.to_working(index, point)).T)
        if not np.any(distance <= reach):
            return np.zeros(0, int)
        return np.flatnonzero((spots["pieces"] == pieces.number[own][distance.argmin()]).any(1))

    def labels(self, index: int, spots: np.ndarray) -> np.ndarray:
        """One frame's raw box, with the pixels of these spots labelled 1, 2, ..."""
        owner = self._owners(spots)[self.pieces.number]
        for number in np.flatnonzero(spots["half"]):
            owner[self.pixels(spots[number])] = number + 1
        own = np.flatnonzero(owner)
        points, belief = self.pieces.pixels[1:, own], self.pieces.weight[own]
        return enlarge(self.view, points, owner[own], belief, self.taken.get(index))

    def clear(self, index: int) -> Clear:
        pixels = self.pieces.pixels
        covered = np.zeros(self.view.signal.shape[1:], bool)
        covered[*pixels[1:, (pixels[0] == index) & (self.pieces.weight > 0.3)]] = True
        (rows, columns), (top, left) = self.view.middles(), self.view.region.corners[index]
        return Clear(rows + top, columns + left, ~widest(covered, CLEARANCE))

    def _owners(self, spots: np.ndarray) -> np.ndarray:
        """For each piece, which of these spots has all of it, from 1, or 0 for none."""
        owners = np.zeros(len(self.pieces.height), np.min_scalar_type(len(spots)))
        whole = np.flatnonzero(spots["half"] == 0)
        owners[spots["pieces"][whole]], owners[0] = whole[:, None] + 1, 0
        return owners

    @cached_property
    def _by_piece(self) -> tuple[np.ndarray, np.ndarray]:
        counts = np.bincount(self.pieces.number, minlength=len(self.pieces.height))
        return self.pieces.number.argsort(kind="stable"), np.append(0, counts.cumsum())


def detect(view: View, network: CDBN, taken: Taken) -> Detection:
    """Each piece of a view is a spot, and so is each group of them that may be one nucleus."""
    maps = view.read(network)
    canvas = Canvas(view.signal.shape, maps.pixels)
    heat = canvas.filled(maps.values[:, CENTRE])
    pieces = cut_into_pieces(maps, canvas, heat)
    spots = landmarks = _spots(view, pieces, canvas, heat)
    if taken:
        covered, (rows, columns) = np.zeros(view.signal.shape, bool), view.middles()
        for index, raw in taken.items():
            covered[index] = raw.take(rows, 0).take(columns, 1)
        pieces = pieces.without(covered)
        spots = _spots(view, pieces, canvas, heat)
    return Detection(view, pieces, spots, landmarks, taken)


def _spots(view: View, pieces: Pieces, canvas: Canvas, heat: np.ndarray) -> np.ndarray:
    sums = piece_sums(view, pieces)
    area, light = sums[:, 0], sums[:, LIGHT]
    large = (area >= SMALLEST_AREA * TYPICAL_AREA) & (light / area.clip(1) > view.floor)
    pairs, contact = touching(pieces, canvas)
    large &= ~dirt(view.signal, pieces, area, pairs)
    pairs, contact = pairs[large[pairs].all(1)], contact[large[pairs].all(1)]
    singles = single_spots(view, pieces, sums, np.flatnonzero(large))
    shared = np.bincount(pairs.ravel(), contact.repeat(2), len(sums))
    singles["pressed"] = (shared[large] / np.sqrt(sums[large, 0]) / 1.2).clip(0, 1)
    weigh_light(view, singles)
    by_piece = np.zeros(len(sums), SPOT)
    by_piece[large] = singles
    seams = seam_costs(sums[pairs], np.bincount(pieces.number)[pairs], contact)
    groups, seams = grow_groups(pairs, seams, by_piece["area"])
    index = pieces.frame_index[groups[:, 0]]
    joined = describe(view, index, sums[groups].sum(1))
    joined["pieces"] = groups
    as_one = heat[canvas.locate(index, view.to_working(index, joined["position"]).T)]
    weigh_groups(joined, by_piece, seams, as_one)
    return join([singles, joined])
