"""Tracks and their family ties: the truth from which tables and layers are drawn."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cdbn_tracker.outlines import Outline, paint

SHAPE = ("area_px", "major_axis_px", "minor_axis_px", "eccentricity")
INTENSITY = (
    *("mean", "sum", "max", "std", "background"),
    *("mean_corrected", "sum_corrected", "saturated"),
)


class Origin(StrEnum):
    BORN = "born"
    ENTERED = "entered the field"
    FOUND = "found"
    MOVIE_STARTED = "movie started"


class Fate(StrEnum):
    DIVIDED = "divided"
    LEFT = "left the field"
    LOST = "lost"
    MOVIE_ENDED = "movie ended"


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
    origin: Origin
    fate: Fate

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
    """Tracks by id, mothers before their daughters. It never changes; `plus` makes a new one."""

    def __init__(self, tracks: Iterable[Track] = ()) -> None:
        self.tracks = {track.track_id: track for track in tracks}

    @property
    def next_id(self) -> int:
        return max(self.tracks, default=0) + 1

    @cached_property
    def ancestry(self) -> dict[int, Ancestry]:
        """By track id."""
        found: dict[int, Ancestry] = {}
        for track in self.tracks.values():
            root, generation = found.get(track.parent_id, (track.track_id, -1))
            found[track.track_id] = Ancestry(root, generation + 1)
        return found

    def plus(self, tracks: Iterable[Track]) -> Lineage:
        return Lineage([*self.tracks.values(), *tracks])

    def rows(self, channels: int) -> tuple[np.ndarray, np.ndarray]:
        """The track id of every nucleus, and the nuclei, sorted by track and frame."""
        parts = [track.nuclei for track in self.tracks.values()]
        ids = np.repeat(np.array(list(self.tracks), int), [len(part) for part in parts])
        return ids, np.concatenate(parts or [np.zeros(0, nucleus_type(channels))])

    def in_frame(self, frame: int) -> tuple[np.ndarray, np.ndarray]:
        """The track id and the outline of each nucleus in a frame."""
        frames, ids, outlines = self._by_frame
        part = slice(*frames.searchsorted((frame, frame + 1)))
        return ids[part], outlines[part]

    @cached_property
    def _by_frame(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        ids, nuclei = self.rows(0)
        order = nuclei["frame"].argsort(kind="stable")
        outlines = np.rec.fromarrays(
            [nuclei["box"][order], nuclei["bits"][order]], [("box", np.int32, 4), ("bits", object)]
        )
        return nuclei["frame"][order].astype(int), ids[order], np.asarray(outlines)

    def track_at(self, frame: int, y: float, x: float, reach: float = 0) -> int | None:
        """The track whose outline is nearest to a point, if one comes within `reach` pixels."""
        best, nearest = None, reach + 0.71  # half a pixel's diagonal
        ids, outlines = self.in_frame(frame)
        points = (y, x) - outlines["box"][:, :2]
        close = (points > -nearest) & (points < outlines["box"][:, 2:] + nearest)
        for n in np.flatnonzero(close.all(1)):
            mask = Outline.unpack(*outlines[n]).mask
            distance = np.hypot(*(np.argwhere(mask) - points[n]).T).min()
            if distance < nearest:
                best, nearest = int(ids[n]), distance
        return best

    def story(self, track_id: int) -> str:
        """A line on one cell, and on how the tracks of its family ended."""
        root = self.ancestry[track_id].root
        family = [self.tracks[other] for other, its in self.ancestry.items() if its.root == root]
        cell = self.tracks[track_id]
        story = f"Cell {track_id}, frames {cell.first_frame} to {cell.last_frame}: {cell.fate}."
        fates = ", ".join(f"{fate} ({n})" for fate, n in Counter(t.fate for t in family).items())
        return f"{story} In its family: {fates}." if len(family) > 1 else story

    def labels(self, frame: int, shape: tuple[int, int]) -> np.ndarray:
        """A frame in which each nucleus is filled with its track id."""
        image = np.zeros(shape, np.uint32)
        ids, outlines = self.in_frame(frame)
        paint(image, np.zeros(2, int), outlines, ids)
        return image
