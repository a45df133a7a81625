"""Join tracks across the time in which a cell's reporters are all dark.

Without a constant marker, a cell fades out after division or at the start of S phase, for longer
than the linker can see. A division shows as the sudden loss of geminin.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.ndimage import maximum_filter1d

from cdbn_tracker.draft import Draft
from cdbn_tracker.lineage import INTENSITY, Lineage, Track
from cdbn_tracker.tracking.costs import surprise
from cdbn_tracker.tracking.solver import greedy, optimum

DARK_MINUTES, USUAL_INTERVAL = 300, 20  # the longest dark time, and the interval if unknown
LIT = 0.02  # of geminin's bright level, below which it counts as absent
COLLAPSE = 0.3  # the share of its geminin that a mother's daughters keep, at most
MITOSIS_MINUTES = 50  # in which geminin goes
SISTERS = 1.8  # diameters between a newborn cell and the track that took her sister
REACH, NEAREST = 3.5, 6  # diameters, and how many starts within them each end may take
WORTH = 9.0  # of tying up a loose start, next to the costs of distance and time


class Bridge:
    def __init__(self, geminin: int, level: float, diameter: float, interval: float | None) -> None:
        """`geminin` is a channel, and `level` the counts of its bright nuclei."""
        self._channel, self._level, self._diameter = geminin, level, diameter
        self._hours = (interval or USUAL_INTERVAL) / 60
        self._longest = max(math.ceil(DARK_MINUTES / 60 / self._hours), 3)
        self._few = max(round(MITOSIS_MINUTES / 60 / self._hours), 2)  # frames

    def __call__(self, tracks: list[Track]) -> list[Track]:
        if not tracks:
            return []
        draft = Draft(Lineage(tracks))
        for track_id in [*draft.daughters]:
            self._check_division(draft, track_id)
        starts = np.concatenate([t.nuclei[:1] for t in draft.tracks.values() if not t.parent_id])
        for track_id in [*draft.tracks]:
            for frame in reversed(self._collapses(draft[track_id], starts)):
                draft.split(track_id, frame)
        for end, later in sorted(self._choose(draft), key=lambda e: -draft[e[0]].last_frame):
            if len(later) == 1:
                draft.append(end, *later)
            else:
                for daughter in later:
                    draft.set_mother(daughter, end)
        for mother in [cell for cell, pair in draft.daughters.items() if pair]:
            self._postpone(draft, mother)
        return list(draft.tracks.values())

    def _geminin(self, nuclei: np.ndarray) -> np.ndarray:
        light = nuclei["intensity"][:, self._channel, INTENSITY.index("mean_corrected")]
        if not (known := np.isfinite(light)).any():
            return np.zeros(len(light))
        return np.interp(nuclei["frame"], nuclei["frame"][known], light[known]) / self._level

    def _is_ripe(self, mother: np.ndarray) -> bool:
        """A newborn cell has geminin too, but only for a few frames."""
        old = len(mother) > self._few or mother["frame"][0] == 0
        return bool(old and np.median(self._geminin(mother[-self._few - 1 :])) > LIT)

    def _divides(self, mother: np.ndarray, daughter: np.ndarray) -> bool:
        """A daughter loses her geminin, or goes out of sight before that is seen."""
        before = np.median(self._geminin(mother[-self._few - 1 :]))
        after = self._geminin(daughter[self._few - 1 : 2 * self._few + 1])
        return self._is_ripe(mother) and (len(after) < 2 or np.median(after) < COLLAPSE * before)

    def _check_division(self, draft: Draft, mother: int) -> None:
        pair = [*draft.daughters[mother]]
        if not all(self._divides(draft[mother].nuclei, draft[one].nuclei) for one in pair):
            for daughter in pair:
                draft.set_mother(daughter, 0)

    def _postpone(self, draft: Draft, mother: int) -> None:
        """A daughter who is alone, and still has geminin, is her mother, rounded up for mitosis."""
        early, late = sorted(
            (draft[n] for n in draft.daughters[mother]), key=lambda t: t.first_frame
        )
        own, nuclei = draft[mother].nuclei, early.nuclei
        lit = self._geminin(nuclei) > COLLAPSE * np.median(self._geminin(own[-self._few - 1 :]))
        count = np.append((lit & (nuclei["frame"] < late.first_frame))[:-1], False).argmin()
        draft.change(mother, nuclei=np.concatenate([own, nuclei[:count]]))
        draft.change(early.track_id, nuclei=nuclei[count:])

    def _collapses(self, track: Track, starts: np.ndarray) -> list[int]:
        """The first frame of each daughter that was taken for her mother."""
        nuclei, light, frames, born = track.nuclei, self._geminin(track.nuclei), list[int](), 0
        recent = maximum_filter1d(light, self._few + 1, mode="nearest", origin=self._few // 2)
        fallen = (light[1:] < COLLAPSE * recent[:-1]) & (recent[:-1] > LIT)
        for row in (np.flatnonzero(fallen) + 1).tolist():
            row = int(np.flatnonzero(light[:row] >= recent[row - 1] / 2)[-1]) + 1
            if row > born + bool(frames) * self._few and self._divides(
                nuclei[born:row], nuclei[row:]
            ):
                # Her sister, if she started a track of her own, tells the frame.
                mother, frame = nuclei[row - 1], nuclei["frame"][row]
                near = np.hypot(*(starts["position"] - mother["position"]).T) / self._diameter
                early = starts["frame"][near < SISTERS]
                early = early[early > max(mother["frame"] - self._few, nuclei["frame"][born])]
                frames.append(int(early.min(initial=frame)))
                born = row
        return frames

    def _choose(self, draft: Draft) -> list[tuple[int, tuple[int, ...]]]:
        """Ends, each with the start that continues it or the two that are its daughters."""
        events = list(self._events(draft))
        if not events:
            return []
        ends, starts, cost = zip(*events, strict=True)
        uses = [
            (row, column)
            for column, (end, its) in enumerate(zip(ends, starts, strict=True))
            for row in (2 * end, *(2 * start + 1 for start in its))
        ]
        matrix = sparse.csc_array((np.ones(len(uses)), np.transpose(uses)))
        once, ones = np.ones(matrix.shape[0]), np.ones(len(cost))
        best = optimum(np.array(cost), matrix, once, 0 * ones, ones, whole=True)
        picked = greedy(matrix, once, np.argsort(cost)) if best is None else best > 0.5
        return [(ends[n], starts[n]) for n in np.flatnonzero(picked)]

    def _events(self, draft: Draft) -> Iterator[tuple[int, tuple[int, ...], float]]:
        loose = [track for track in draft.tracks.values() if not track.parent_id]
        frames = np.array([track.first_frame for track in loose])
        places = np.array([track.nuclei["position"][0] for track in loose]) / self._diameter
        for end in draft.tracks.values():
            if draft.daughters[end.track_id]:
                continue
            wait = frames - end.last_frame
            ways = places - end.nuclei["position"][-1] / self._diameter
            away, hours = np.hypot(*ways.T), wait.clip(0) * self._hours
            near = np.flatnonzero((wait > 0) & (wait <= self._longest) & (away < REACH))
            roam, daughters = 0.15 * np.sqrt(1 + 2 * hours), []
            for n in near[np.argsort(away[near] + hours[near] / 4)][:NEAREST]:
                if self._divides(end.nuclei, loose[n].nuclei):
                    daughters.append(n)
                cost = surprise(away[n], roam[n], 2.5) + hours[n] / 2 - WORTH
                if cost < 0 and (n not in daughters or len(loose[n].nuclei) <= self._few):
                    yield end.track_id, (loose[n].track_id,), cost
            for pair in map(list, combinations(daughters, 2)):
                middle = np.hypot(*ways[pair].mean(0))
                cost = surprise(middle, roam[pair].max(), 2.5) + hours[pair].sum() / 2 - 2 * WORTH
                cost += surprise((away[pair] - 0.8).clip(0), roam[pair], 2.5).sum()
                cost += np.ptp(hours[pair])
                if cost < 0:
                    yield end.track_id, tuple(loose[n].track_id for n in pair), cost
