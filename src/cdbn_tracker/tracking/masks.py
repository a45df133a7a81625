"""Spots from the user's own masks, in place of the network's."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from cdbn_tracker.movie import Movie
from cdbn_tracker.network.cdbn import CDBN, STATES
from cdbn_tracker.settings import DIAMETER_RANGE
from cdbn_tracker.tracking.detect import Detection, Taken
from cdbn_tracker.tracking.pieces import Pieces
from cdbn_tracker.tracking.spots import GIVEN_WORTH, piece_sums, single_spots
from cdbn_tracker.tracking.trials import typical
from cdbn_tracker.tracking.view import View

Labels = Iterable[np.ndarray]  # the raw box of each frame of a region


class GivenDetection(Detection):
    """Each object of the masks is one spot, with exactly its own pixels."""

    objects: list[np.ndarray]  # for each frame, the raw box labelled with piece numbers

    def labels(self, index: int, spots: np.ndarray) -> np.ndarray:
        return self._owners(spots).take(self.objects[index])


def detect_given(view: View, network: CDBN | None, taken: Taken, labels: Labels) -> Detection:
    """The network only says which of the objects are dividing or dead.

    Without one, for light that shows no nuclei, the objects are known by their outlines alone.
    """
    objects, frame_index = _objects(labels)
    (rows, columns), shape = view.holders(), view.signal.shape
    codes, areas, used = [], [], np.zeros(len(frame_index), bool)
    for index, image in enumerate(objects):
        y, x = np.nonzero(image)
        at = np.ravel_multi_index((index, rows[y], columns[x]), shape)
        code, area = np.unique(at * len(used) + image[y, x], return_counts=True)
        codes.append(code)
        areas.append(area)
        if index in taken:
            used[image[taken[index]]] = True
    at, number = np.divmod(np.concatenate(codes), len(used))
    wanted, states = np.zeros(shape, bool), np.zeros((*shape, 3), np.float32)
    wanted.ravel()[at] = True
    if network:
        maps = view.read(network, wanted)
        states[*maps.pixels] = maps.values[:, STATES]
    pixels, weight = (
        np.array(np.unravel_index(at, shape)),
        np.concatenate(areas) / view.scale.prod(),
    )
    pieces = Pieces(pixels, number, weight, states[*pixels], frame_index, np.ones(len(used)))
    spots = single_spots(view, pieces, piece_sums(view, pieces), np.arange(1, len(used)))
    spots["worth"] = GIVEN_WORTH
    if not network:
        spots["signal"] = spots["area"]
    detection = GivenDetection(view, pieces, spots[~used[1:]], spots, taken)
    detection.objects = objects
    return detection


def diameter_of(masks: Movie) -> float | None:
    """That of the object which a typical labelled pixel belongs to, if a sample has any."""
    objects, _ = _objects(masks.frame(frame)[0] for frame in masks.sample_frames)
    areas = np.concatenate(
        [np.unique(image[image > 0], return_counts=True)[1] for image in objects]
    )
    if not (area := typical(areas, areas, 0)):
        return None
    return round(float(np.clip(2 * np.sqrt(area / np.pi), *DIAMETER_RANGE)), 1)


def _objects(labels: Labels) -> tuple[list[np.ndarray], np.ndarray]:
    """The objects, numbered from 1 through all the frames, and each one's frame index."""
    images, frame_index = [], [0]
    for index, crop in enumerate(labels):
        names, numbers = np.unique(crop[crop > 0], return_inverse=True)
        images.append(np.zeros(crop.shape, np.min_scalar_type(len(frame_index) + len(names))))
        images[-1][crop > 0] = numbers + len(frame_index)
        frame_index += [index] * len(names)
    return images, np.array(frame_index)
