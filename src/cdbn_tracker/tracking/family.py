"""Nuclei linked one to the next while tracking runs, and the tracks that they make."""

from __future__ import annotations

from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from cdbn_tracker.analysis.measure import at_border
from cdbn_tracker.lineage import Lineage, Track
from cdbn_tracker.movie import Movie
from cdbn_tracker.tracking.problem import NONE


class Node(NamedTuple):
    id: int
    frame: int
    spot: np.ndarray  # of length 1


class Progress(NamedTuple):
    """The share of a run that is done, what it builds on, and a call that gives its new tracks."""

    done: float
    base: Lineage
    tracks: Callable[[], list[Track]]


class Family:
    """What one run has added so far to the tracks that were finished before it."""

    def __init__(self, base: Lineage, deleted: Lineage, movie: Movie, diameter: float) -> None:
        """The pixels of neither lineage are on offer.

        `movie` may be a part of the lineages' movie. Nodes count its frames, and tracks do not.
        """
        self.base, self._deleted, self._movie, self._diameter = base, deleted, movie, diameter
        self._before, self._confidence = array("q"), array("d")
        self._measured: dict[int, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)

    @property
    def count(self) -> int:
        return len(self._before)

    def add(self, spot: np.ndarray, frame: int, confidence: float) -> Node:
        self._before.append(NONE)
        self._confidence.append(confidence)
        return Node(len(self._before) - 1, frame, spot)

    def join(self, earlier: Node, later: Node) -> None:
        self._before[later.id] = earlier.id

    def fill_in(self, batches: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
        """Take node ids with their measured nuclei. Until then, a node is on no track."""
        for ids, nuclei in batches:
            nuclei["confidence"] = np.frombuffer(self._confidence)[ids]
            self._measured[int(nuclei["frame"][0])].append((ids, nuclei))

    def finished(self, frame: int) -> list[np.ndarray]:
        number = self._movie.numbers[frame]
        return [lineage.in_frame(number)[1] for lineage in (self.base, self._deleted)]

    def tracked(self, frame: int) -> list[np.ndarray]:
        """Every nucleus of a frame that is on a track, old or new."""
        return self.finished(frame) + [nuclei for _, nuclei in self._measured.get(frame, [])]

    def nucleus(self, node: Node) -> np.void:
        batches = self._measured[node.frame]
        return next(nuclei[ids == node.id][0] for ids, nuclei in batches if node.id in ids)

    def near_border(self, nucleus: np.void) -> bool:
        place, touches = nucleus["position"], nucleus["touches_border"]
        field = self._movie.fields([nucleus["frame"]])
        return bool(at_border(place, touches, field, self._diameter)[0])

    def tracks(self) -> list[Track]:
        """The new tracks, numbered on from the finished ones, mothers before daughters."""
        runs, daughters = self._runs()
        waiting, tracks = deque((root, 0) for root in daughters[NONE]), list[Track]()
        first_id = self.base.next_id
        while waiting:
            head, parent_id = waiting.popleft()
            track_id = first_id + len(tracks)
            tracks.append(Track(track_id, parent_id, runs[head]))
            pair = sorted(daughters[head], key=lambda other: tuple(runs[other][0]["position"]))
            waiting.extend((daughter, track_id) for daughter in pair)
        return tracks

    def _runs(self) -> tuple[dict[int, np.ndarray], dict[int, list[int]]]:
        """Each cell's nuclei and its daughters, by its first node. Founders descend from NONE."""
        batches = [batch for frame in sorted(self._measured) for batch in self._measured[frame]]
        daughters = defaultdict[int, list[int]](list)
        if not batches:
            return {}, daughters
        ids, before = np.concatenate([ids for ids, _ in batches]), np.array(self._before)
        head, mothers = np.full(len(before) + 1, NONE), np.bincount(before + 1)[before + 1] > 1
        for batch, _ in batches:
            inherited = head[before[batch]]
            head[batch] = np.where(mothers[batch] | (inherited == NONE), batch, inherited)
        for first in ids[head[ids] == ids].tolist():
            daughters[int(head[before[first]])].append(first)
        order = head[ids].argsort(kind="stable")
        place, nuclei = np.zeros(len(before), int), np.empty(len(ids), batches[0][1].dtype)
        place[ids[order]] = np.arange(len(ids))
        for batch, measured in batches:
            nuclei[place[batch]] = measured
        nuclei["frame"] = self._movie.numbers[nuclei["frame"]]
        heads, starts = np.unique(head[ids[order]], return_index=True)
        return dict(zip(heads.tolist(), np.split(nuclei, starts[1:]), strict=True)), daughters
