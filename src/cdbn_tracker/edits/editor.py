"""The corrections. Each returns the id of the cell that it was about."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from cdbn_tracker.analysis.doubts import PLACE
from cdbn_tracker.edits.mending import Mending
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.lineage import CORRECTED, ENDINGS, SHAPE, Fate, Track
from cdbn_tracker.settings import Click
from cdbn_tracker.work import CLICK_SLACK

IN_GAP = 0.8  # diameters from where an unseen cell should be, within which a nucleus is its own


class Editor(Mending):
    """It makes one correction, on its own draft. After an error it is thrown away."""

    def fix(self, track_id: int, click: Click) -> int:
        """The cell is this nucleus, from its frame on."""
        track, lineage = self._track(track_id), self.work.lineage
        self._check_alive(track, click.frame)
        if not track.parent_id and click.frame < track.first_frame:
            raise TrackerError(
                f"Cell {track_id} starts in frame {track.first_frame}. "
                "To extend it back, track the earlier nucleus and join the two."
            )
        if track_id in lineage.daughters and click.frame > track.last_frame:
            raise TrackerError(
                f"Cell {track_id} divided after frame {track.last_frame}. "
                "Select a daughter, or remove the division."
            )
        if self._holder(click) == track_id:
            self._confirm(track_id, click.frame)
        else:
            self._let_go(track_id, click.frame)
            self.draft.append(track_id, self._take(click, track_id))
            self._go_on(track_id, click.frame)
        return self._learnt(track_id)

    def divide(self, track_id: int, one: Click, other: Click) -> int:
        """These nuclei are the cell's daughters."""
        track, frame = self._track(track_id), min(one.frame, other.frame)
        if frame <= track.first_frame:
            raise TrackerError(
                f"Daughters of cell {track_id} come after frame {track.first_frame}."
            )
        self._let_go(track_id, frame)
        for click in (one, other):
            if self._holder(click) in self.draft.daughters[track_id]:
                raise TrackerError("Both clicks are on one cell. Click each of the daughters.")
            daughter = self._take(click, track_id)
            self.draft.set_mother(daughter, track_id)
            self._go_on(daughter, click.frame)
        self.draft.mark(track_id, -1, **CORRECTED)
        return self._learnt(track_id)

    def remove_division(self, track_id: int, keep: int | None = None) -> int:
        """The cell goes on as its daughter `keep`, or as the larger one."""
        mother, draft = self._track(track_id).track_id, self.draft
        if not draft.daughters[mother]:
            raise TrackerError(f"Cell {mother} does not divide.")
        if keep is not None and keep not in draft.daughters[mother]:
            raise TrackerError(f"Cell {keep} is not a daughter of cell {mother}.")
        area = SHAPE.index("area_px")
        stranger, heir = sorted(
            draft.daughters[mother],
            key=lambda one: (one == keep, draft[one].nuclei["shape"][:3, area].mean()),
        )
        draft.mark(heir, 0, **CORRECTED)
        draft.disown(stranger)
        self.loose.append(stranger)
        return mother

    def join(self, track_id: int, other: int) -> int:
        """Two tracks, one after the other, are one cell."""
        early, late = sorted(map(self._track, (track_id, other)), key=lambda t: t.first_frame)
        if early.last_frame >= late.first_frame:
            raise TrackerError(
                f"Cells {track_id} and {other} are both there in frame {late.first_frame}. "
                "Join takes two tracks of which one ends before the other starts."
            )
        if self.draft.daughters[early.track_id]:
            raise TrackerError(f"Cell {early.track_id} divides. Remove that division first.")
        self.draft.disown(late.track_id)
        head = self.draft.current(early.track_id)
        self.draft.mark(late.track_id, 0, **CORRECTED)
        self.draft.append(head, late.track_id)
        return head

    def cut(self, track_id: int, frame: int) -> int:
        """From this frame on it is another cell, whose id is returned."""
        track, draft = self._track(track_id), self.draft
        if not track.first_frame + (not track.parent_id) <= frame <= track.last_frame:
            raise TrackerError(f"{_span(track)}, so there is no link to cut before frame {frame}.")
        if frame == track.first_frame:
            draft.disown(later := track_id)
        else:
            later = draft.split(track_id, frame)
            draft.mark(track_id, -1, **CORRECTED)
        draft.mark(later, 0, **CORRECTED)
        return later

    def end(self, track_id: int, frame: int, fate: str) -> int:
        """This is the cell's last frame. What followed a death is deleted, and else let go."""
        track, last = self._track(track_id), self.movie.span[-1]
        if fate not in ENDINGS:
            raise TrackerError(f"A fate is one of: {', '.join(ENDINGS)}; not {fate!r}.")
        if not track.first_frame <= frame < self.movie.frames:
            raise TrackerError(f"{_span(track)}, so it cannot end in frame {frame}.")
        if fate == Fate.MOVIE_ENDED and min(frame, track.last_frame) < last:
            raise TrackerError(f"The movie goes on to frame {last}, so choose another fate.")
        self._let_go(track_id, frame + 1)
        if fate == Fate.DIED:
            self._bar([nuclei for tail in self.loose for nuclei in self.draft.remove(tail)])
        self.draft.change(track_id, verdict=Fate(fate))
        self.draft.mark(track_id, -1, **CORRECTED)
        return track_id

    def delete(self, track_id: int, frame: int | None = None) -> int:
        """Delete a cell with its descendants, or only its nucleus in one frame."""
        track = self._track(track_id)
        if frame is not None and frame not in track.nuclei["frame"]:
            raise TrackerError(f"Cell {track_id} has no nucleus in frame {frame}.")
        if frame is None or len(track.nuclei) == 1:
            if frame is not None and self.draft.daughters[track_id]:
                raise TrackerError(f"That is all of cell {track_id}. Remove its division first.")
            self._bar(self.draft.remove(track_id))
            return track.parent_id
        gone = track.nuclei["frame"] == frame
        self.draft.change(track_id, nuclei=track.nuclei[~gone])
        self._bar([track.nuclei[gone]])
        return track_id

    def add(self, click: Click) -> int:
        """A nucleus that was missed, or that shares another's outline."""
        draft, nucleus = self.draft, self._missed(click)
        if owner := self._unseen_near(nucleus[0]):
            nuclei = draft[owner].nuclei
            at = nuclei["frame"].searchsorted(click.frame)
            draft.change(owner, nuclei=np.concatenate([nuclei[:at], nucleus, nuclei[at:]]))
        else:
            owner = draft.add(nucleus)
        self._confirm(owner, click.frame)
        self._go_on(owner, click.frame)
        return self._learnt(owner)

    def accept(self, track_id: int, frame: int) -> int:
        """The track is right around this frame."""
        track = self._track(track_id)
        near = abs(track.nuclei["frame"] - frame) <= PLACE
        if not near.any():
            raise TrackerError(f"{_span(track)}, and has no nucleus near frame {frame}.")
        self.draft.mark(track_id, near, checked=True)
        return track_id

    def _track(self, track_id: int) -> Track:
        if track_id not in self.draft.tracks:
            raise TrackerError(f"There is no cell {track_id!r}.")
        return self.draft[track_id]

    def _check_alive(self, track: Track, frame: int) -> None:
        if track.parent_id and frame <= (born := self.draft[track.parent_id].last_frame):
            raise TrackerError(
                f"Cell {track.track_id} is born after frame {born}. Select its ancestor."
            )

    def _holder(self, click: Click) -> int | None:
        return self.draft.lineage().track_at(*click, CLICK_SLACK * self.diameter)

    def _let_go(self, track_id: int, frame: int) -> None:
        """Loosen all that the cell did from a frame on."""
        draft = self.draft
        if frame <= draft[track_id].last_frame:
            self.loose.append(tail := draft.split(track_id, frame))
            draft.mark(tail, 0, edited=False, checked=False)  # this correction overrules that
        for daughter in [*draft.daughters[track_id]]:
            draft.set_mother(daughter, 0)
            self.loose.append(daughter)

    def _take(self, click: Click, heir: int) -> int:
        """A track without a mother that has the clicked nucleus, and can follow `heir`."""
        draft, taken = self.draft, self._holder(click)
        if taken is None:
            taken = draft.add(self._find(click, heir))
        else:
            before = draft[heir].nuclei["frame"].max(initial=-1)
            fits = 0 <= before < draft[taken].first_frame
            if draft[taken].parent_id or not fits:
                self.ends.append(taken)
                taken = draft.split(taken, click.frame)
        self._confirm(taken, click.frame)
        return taken

    @abstractmethod
    def _find(self, click: Click, heir: int) -> np.ndarray:
        """The nucleus at a click, as one row. It is to follow the cell `heir`, unless that is 0."""

    def _missed(self, click: Click) -> np.ndarray:
        return self._find(click, 0)

    def _unseen_near(self, nucleus: np.void) -> int | None:
        """The cell that has a gap in a nucleus's frame, at about its place."""
        frame, best, nearest = nucleus["frame"], None, IN_GAP * self.diameter
        for track in self.draft.tracks.values():
            frames, positions = track.nuclei["frame"], track.nuclei["position"]
            mother = self.draft.tracks.get(track.parent_id)
            first = mother.last_frame + 1 if mother else frames[0]
            if first <= frame < frames[-1] and frame not in frames:
                expected = [np.interp(frame, frames, along) for along in positions.T]
                if (away := np.hypot(*(nucleus["position"] - expected))) < nearest:
                    best, nearest = track.track_id, away
        return best

    def _confirm(self, track_id: int, frame: int) -> None:
        """Mark a nucleus as the user's."""
        self.draft.mark(track_id, self.draft[track_id].nuclei["frame"] == frame, **CORRECTED)

    def _go_on(self, track_id: int, frame: int) -> None:
        if self.draft[track_id].last_frame == frame:
            self.ends.insert(0, track_id)

    def _learnt(self, track_id: int) -> int:
        """A method that learns from corrections does so here."""
        return track_id

    def _bar(self, parts: list[np.ndarray]) -> None:
        """Keep tracking from finding these nuclei again."""
        if parts:
            nuclei, deleted = np.concatenate(parts), self.work.deleted
            barred = Track(deleted.next_id, 0, nuclei[nuclei["frame"].argsort(kind="stable")])
            self.work = replace(self.work, deleted=deleted.plus([barred]))


def _span(track: Track) -> str:
    return f"Cell {track.track_id} runs from frame {track.first_frame} to {track.last_frame}"
