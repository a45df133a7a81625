"""Tracks and their family ties: the truth from which tables and layers are drawn."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cdbn_tracker.outlines import Outline, Outlines, paint

SHAPE = ("area_px", "major_axis_px", "minor_axis_px", "eccentricity")
INTENSITY = (
    *("mean", "sum", "max", "std", "background"),
    *("mean_corrected", "sum_corrected", "saturated"),
)

ANY_STATE = 255  # as the chance of every state, if a nucleus's looks say nothing


class State(StrEnum):
    INTERPHASE = "interphase"
    MITOTIC = "mitotic"
    DEAD = "dead"
    MULTINUCLEATE = "multinucleate"


class Origin(StrEnum):
    BORN = "born"
    ENTERED = "entered the field"
    FOUND = "found"
    MOVIE_STARTED = "movie started"


class Fate(StrEnum):
    DIVIDED = "divided"
    DIED = "died"
    LEFT = "left the field"
    LOST = "lost"
    MOVIE_ENDED = "movie ended"


ENDINGS = (Fate.DIED, Fate.LEFT, Fate.LOST, Fate.MOVIE_ENDED)  # the fates that a user can give
CORRECTED = {"edited": True, "checked": True, "confidence": 1}  # a nucleus that a user corrected


def nucleus_type(channels: int) -> np.dtype:
    """One nucleus, seen in one frame. Movies hold millions, so they are rows and not objects."""
    return np.dtype(
        [
            ("frame", np.int32),
            ("box", np.int32, 4),  # top, left, height and width of its outline
            ("bits", object),  # the bytes of its mask in that box, from `numpy.packbits`
            ("position", float, 2),
            ("shape", float, len(SHAPE)),
            ("confidence", float),
            ("touches_border", bool),
            ("edited", bool),
            ("checked", bool),
            ("chances", np.uint8, len(State)),  # of each state, by its looks alone, in 255ths
            ("intensity", float, (channels, len(INTENSITY))),
        ],
        align=True,
    )


@dataclass(frozen=True, eq=False)
class Track:
    """One cell, from its first to its last sighting. Frames without a nucleus are gaps."""

    track_id: int
    parent_id: int
    nuclei: np.ndarray  # of `nucleus_type`, in the order of their frames
    verdict: Fate | None = None  # the fate that a user gave it

    @property
    def first_frame(self) -> int:
        return int(self.nuclei["frame"][0])

    @property
    def last_frame(self) -> int:
        return int(self.nuclei["frame"][-1])


class Ancestry(NamedTuple):
    root: int  # the id of the earliest ancestor
    generation: int


class Lineage:
    """Tracks in the order of their ids. It never changes; `plus` makes a new one."""

    def __init__(self, tracks: Iterable[Track] = ()) -> None:
        self.tracks = {track.track_id: track for track in sorted(tracks, key=lambda t: t.track_id)}

    @property
    def next_id(self) -> int:
        return max(self.tracks, default=0) + 1

    @cached_property
    def ancestry(self) -> dict[int, Ancestry]:
        """By track id."""
        found: dict[int, Ancestry] = {}
        for track in sorted(self.tracks.values(), key=lambda track: track.first_frame):
            root, generation = found.get(track.parent_id, (track.track_id, -1))
            found[track.track_id] = Ancestry(root, generation + 1)
        return found

    @cached_property
    def daughters(self) -> dict[int, list[int]]:
        """By the id of each cell that divided."""
        found: dict[int, list[int]] = {}
        for track in self.tracks.values():
            if track.parent_id:
                found.setdefault(track.parent_id, []).append(track.track_id)
        return found

    def family(self, track_id: int) -> list[Track]:
        """All that share a cell's earliest ancestor."""
        root = self.ancestry[track_id].root
        return [self.tracks[other] for other, its in self.ancestry.items() if its.root == root]

    def plus(self, tracks: Iterable[Track]) -> Lineage:
        return Lineage([*self.tracks.values(), *tracks])

    def column(self, field: str, channels: int = 0) -> np.ndarray:
        """One field of every nucleus, sorted by track and frame."""
        parts = [track.nuclei[field] for track in self.tracks.values()]
        return np.concatenate(parts or [np.zeros(0, nucleus_type(channels))[field]])

    def owners(self) -> np.ndarray:
        """The track id of every nucleus, in the same order."""
        lengths = [len(track.nuclei) for track in self.tracks.values()]
        return np.repeat(np.array(list(self.tracks), int), lengths)

    def outlines(self) -> Outlines:
        return Outlines.pack(self.owners(), *map(self.column, ("frame", "box", "bits")))

    def in_frame(self, frame: int) -> tuple[np.ndarray, np.ndarray]:
        """The track id and the outline of each nucleus in a frame."""
        frames, ids, outlines = self._by_frame
        part = slice(*frames.searchsorted((frame, frame + 1)))
        return ids[part], outlines[part]

    @cached_property
    def _by_frame(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        frames = self.column("frame")
        order = frames.argsort(kind="stable")
        outlines = np.empty(len(order), [("box", np.int32, 4), ("bits", object)])
        outlines["box"], outlines["bits"] = self.column("box")[order], self.column("bits")[order]
        return frames[order].astype(int), self.owners()[order], outlines

    def track_at(self, frame: int, y: float, x: float, reach: float = 0) -> int | None:
        """The track whose outline is nearest to a point, if one comes within `reach` pixels.

        Of boxes that overlap there, it is the one whose centre is nearest.
        """
        best, nearest = None, reach + 0.71  # half a pixel's diagonal
        ids, outlines = self.in_frame(frame)
        points = (y, x) - outlines["box"][:, :2]
        close = (points > -nearest) & (points < outlines["box"][:, 2:] + nearest)
        off_centre = np.hypot(*(points - (outlines["box"][:, 2:] - 1) / 2).T)
        for n in sorted(np.flatnonzero(close.all(1)), key=off_centre.take):
            mask = Outline.unpack(*outlines[n]).mask
            distance = np.hypot(*(np.argwhere(mask) + outlines[n][0][:2] - (y, x)).T).min()
            if distance < nearest:
                best, nearest = int(ids[n]), distance
        return best

    def labels(self, frame: int, shape: tuple[int, int], dtype: type) -> np.ndarray:
        """A frame in which each nucleus is filled with its track id."""
        image: np.ndarray = np.zeros(shape, dtype)
        ids, outlines = self.in_frame(frame)
        paint(image, np.zeros(2, int), outlines, ids)
        return image
