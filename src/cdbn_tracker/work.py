"""What has been done to a movie: all that undo restores, and all that saving keeps."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cdbn_tracker.lineage import Lineage
from cdbn_tracker.settings import Box, Click, Start

if TYPE_CHECKING:
    from cdbn_tracker.added import AddedColumns

CLICK_SLACK = 0.06  # diameters by which a click may miss an outline that is on show
WIDE_SLACK = 4 * CLICK_SLACK  # the same, where there is no other nucleus that it could mean


class ConfidenceMap(NamedTuple):
    """The sparse method's confidence at a grid of centres in one frame."""

    frame: int
    y: np.ndarray
    x: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Work:
    lineage: Lineage = field(default_factory=Lineage)
    deleted: Lineage = field(default_factory=Lineage)  # a track for each deletion
    clicks: tuple[Start, ...] = ()  # that started tracks
    edits: tuple[dict[str, Any], ...] = ()
    tracked_all: bool = False
    maps: tuple[ConfidenceMap, ...] = ()  # only for show, and not saved

    def clicked(self, lineage: Lineage, diameter: float) -> list[int]:
        """The track under each click, or 0."""
        return [lineage.track_at(*at[:3], WIDE_SLACK * diameter) or 0 for at in self.clicks]

    def undeleted(self, click: Click) -> Work:
        """A click on a deleted nucleus puts all of that deletion on offer again."""
        if not (hit := self.deleted.track_at(*click)):
            return self
        others = (track for track in self.deleted.tracks.values() if track.track_id != hit)
        return replace(self, deleted=Lineage(others))


class Snapshot(NamedTuple):
    """A project as plain data. `run` is the content of run.json."""

    lineage: Lineage
    deleted: Lineage
    run: dict[str, Any]
    model: bytes | None
    samples: np.ndarray  # (N, 2, side, side): each ground-truth patch, and its nucleus's pixels
    added: AddedColumns | None = None

    def work(self) -> Work:
        run = self.run
        kind = Click if run["method"] == "lineage" else Box
        clicks = tuple(kind(*(click[name] for name in kind._fields)) for click in run["clicks"])
        return Work(self.lineage, self.deleted, clicks, tuple(run["edits"]), run["tracked_all"])
