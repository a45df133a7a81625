"""Tie up the ends that a correction leaves loose."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator

import numpy as np

from cdbn_tracker.draft import Draft
from cdbn_tracker.lineage import Track
from cdbn_tracker.movie import Movie
from cdbn_tracker.tracking.family import Progress
from cdbn_tracker.tracking.follow import WIDE
from cdbn_tracker.work import Work

SURELY, LIKELY = 0.5, 1.5  # diameters within which a track continues an end
BRIEF = 2  # nuclei: the most that a passing slip takes


class Mending(ABC):
    """A draft of the lineage, and the tracking that goes on in it.

    A correction lets go of tracks, which are then `loose`, and leaves `ends` that should go on.
    """

    def __init__(self, work: Work, movie: Movie, diameter: float) -> None:
        self.work, self.movie, self.diameter = work, movie, diameter
        self.draft = Draft(work.lineage)
        self.loose: list[int] = []
        self.ends: list[int] = []

    def finish(self) -> Iterator[Progress]:
        """An end takes up a track that plainly continues it, or else tracking resumes from it."""
        draft = self.draft
        ends = [end for end in self._open(self.ends) if not self._take_up(end, SURELY)]
        for end in [end for end in ends if not len(draft[end].nuclei)]:
            if not self._take_up(end, LIKELY):
                draft.remove(end)
        self._drop_loose()
        for end in self._open(ends):
            if end in draft.tracks:
                yield from self._resume(end)
                for leaf in self._open(draft.descendants(end)):
                    self._take_up(leaf, LIKELY)

    @abstractmethod
    def _follow(self, nucleus: np.ndarray) -> Generator[Progress, None, list[Track]]:
        """Track on from a nucleus. The first track starts with it, and the others descend."""

    def _open(self, ends: list[int]) -> list[int]:
        """Those that still exist, and have no ending yet."""
        draft, last = self.draft, self.movie.span[-1]
        tracks = [draft[end] for end in dict.fromkeys(ends) if end in draft.tracks]
        return [
            track.track_id
            for track in tracks
            if not (draft.daughters[track.track_id] or track.verdict)
            and last not in track.nuclei["frame"][-1:]
        ]

    def _take_up(self, end: int, reach: float) -> bool:
        """Go on with the nearest loose track, or with one that starts from nowhere."""
        draft = self.draft
        if end not in draft.tracks:
            return True
        own = draft[end] if len(draft[end].nuclei) else draft.tracks.get(draft[end].parent_id)
        if own is None or not len(own.nuclei):
            return False
        frame, best = own.last_frame, None
        for other in draft.tracks.values():
            if not other.parent_id and (next_seen := self._next_seen(other, frame)):
                skipped, position = next_seen
                away = np.hypot(*(position - own.nuclei["position"][-1])) / self.diameter
                if away < min(reach, SURELY if skipped > BRIEF else LIKELY):
                    best, reach = other, away
        if best is not None:
            whole = best.first_frame > frame
            draft.append(end, best.track_id if whole else draft.split(best.track_id, frame + 1))
        return best is not None

    def _next_seen(self, track: Track, frame: int) -> tuple[int, np.ndarray] | None:
        """How many of a track's nuclei lie up to a frame, and where it is seen soon after."""
        nuclei, draft = track.nuclei, self.draft
        skipped = int(nuclei["frame"].searchsorted(frame, "right"))
        if track.track_id not in self.loose:
            on_offer = len(nuclei) > 0 and not skipped and not nuclei["edited"][0]
        else:
            on_offer = len(nuclei) > 0 and not nuclei["checked"][:skipped].any()
        if not on_offer:
            return None
        following = nuclei[skipped : skipped + 1]
        if not len(following):
            daughters = (draft[one].nuclei[:1] for one in draft.daughters[track.track_id])
            following = np.concatenate([following, *daughters])
        wait = following["frame"] - frame
        soon = len(wait) and wait.min() > 0 and wait.max() <= WIDE[1] + 1
        return (skipped, following["position"].mean(0)) if soon else None

    def _drop_loose(self) -> None:
        """Where only clicked families are wanted, strangers go, unless a user has marked them."""
        if self.work.tracked_all:
            return
        draft = self.draft
        clicked = self.work.clicked(draft.lineage(), self.diameter) if self.loose else []
        for track_id in self.loose:
            if track_id in draft.tracks and not draft[track_id].parent_id:
                members = [draft[member] for member in draft.descendants(track_id)]
                if not any(t.track_id in clicked or t.nuclei["checked"].any() for t in members):
                    draft.remove(track_id)

    def _resume(self, end: int) -> Iterator[Progress]:
        draft = self.draft
        first, *others = yield from self._follow(draft[end].nuclei[-1:])
        draft.append(end, draft.add(first.nuclei[1:]))
        ids = {first.track_id: end}
        for track in others:
            ids[track.track_id] = draft.add(track.nuclei, ids[track.parent_id])
