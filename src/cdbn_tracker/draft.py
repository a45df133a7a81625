"""Cut and join tracks, on a working copy of a lineage."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from cdbn_tracker.lineage import Lineage, Track


class Draft:
    """Between steps, a track may be empty and a mother may have one daughter."""

    def __init__(self, lineage: Lineage) -> None:
        self.tracks = dict(lineage.tracks)
        self.daughters = defaultdict[int, list[int]](list)
        self.daughters.update({mother: [*pair] for mother, pair in lineage.daughters.items()})
        self.next_id = lineage.next_id
        self._merged: dict[int, int] = {}

    def __getitem__(self, track_id: int) -> Track:
        return self.tracks[track_id]

    def lineage(self) -> Lineage:
        return Lineage(track for track in self.tracks.values() if len(track.nuclei))

    def current(self, track_id: int) -> int:
        """The track that holds by now what this one held."""
        while track_id in self._merged:
            track_id = self._merged[track_id]
        return track_id

    def change(self, track_id: int, **fields: Any) -> None:
        self.tracks[track_id] = replace(self[track_id], **fields)

    def mark(self, track_id: int, rows: Any, **values: Any) -> None:
        """Set fields of some of a track's nuclei."""
        nuclei = self[track_id].nuclei.copy()
        for name, value in values.items():
            nuclei[name][rows] = value
        self.change(track_id, nuclei=nuclei)

    def add(self, nuclei: np.ndarray, mother: int = 0) -> int:
        track_id, self.next_id = self.next_id, self.next_id + 1
        self.tracks[track_id] = Track(track_id, 0, nuclei)
        self.set_mother(track_id, mother)
        return track_id

    def set_mother(self, track_id: int, mother: int) -> None:
        if old := self[track_id].parent_id:
            self.daughters[old].remove(track_id)
        if mother:
            self.daughters[mother].append(track_id)
            self.change(mother, verdict=None)  # dividing overrules an ending
        self.change(track_id, parent_id=mother)

    def split(self, track_id: int, frame: int) -> int:
        """Give a track's nuclei from a frame on, and its ending, to a new one."""
        nuclei = self[track_id].nuclei
        at = nuclei["frame"].searchsorted(frame)
        tail = self.add(nuclei[at:])
        self._pass_ending(track_id, tail)
        self.change(track_id, nuclei=nuclei[:at], verdict=None)
        return tail

    def append(self, head: int, tail: int) -> None:
        """Go on with a track that has no mother, at the end of one that has no daughters."""
        self.change(head, nuclei=np.concatenate([self[head].nuclei, self[tail].nuclei]))
        self._pass_ending(tail, head)
        del self.tracks[tail]
        self._merged[tail] = head

    def disown(self, track_id: int) -> None:
        """Undo a cell's birth, if it had one. Its sister is then the mother, going on."""
        mother = self[track_id].parent_id
        self.set_mother(track_id, 0)
        for sister in [*self.daughters[mother]]:
            self.set_mother(sister, 0)
            self.append(mother, sister)

    def descendants(self, track_id: int) -> list[int]:
        """The track itself comes first."""
        found = [track_id]
        for member in found:
            found += self.daughters[member]
        return found

    def remove(self, track_id: int) -> list[np.ndarray]:
        """Take out a track with its descendants, and return their nuclei."""
        self.disown(track_id)
        return [self.tracks.pop(member).nuclei for member in self.descendants(track_id)]

    def _pass_ending(self, source: int, target: int) -> None:
        for daughter in [*self.daughters[source]]:
            self.set_mother(daughter, target)
        self.change(target, verdict=self[source].verdict)
