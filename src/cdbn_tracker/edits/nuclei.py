"""Corrections to the lineage method's tracks, which its network finds and learns from."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from cdbn_tracker.edits.editor import Editor
from cdbn_tracker.errors import NoNucleusError
from cdbn_tracker.lineage import Track
from cdbn_tracker.movie import Movie
from cdbn_tracker.network.fine_tuning import FineTuner
from cdbn_tracker.settings import Click
from cdbn_tracker.tracking.detect import Detection
from cdbn_tracker.tracking.drawn import CloseUp
from cdbn_tracker.tracking.family import Family, Progress
from cdbn_tracker.tracking.follow import Follower
from cdbn_tracker.tracking.footage import Footage
from cdbn_tracker.tracking.samples import sample
from cdbn_tracker.work import Work


class NucleusEditor(Editor):
    def __init__(self, work: Work, movie: Movie, footage: Footage, tuner: FineTuner) -> None:
        """The `footage` may have only some frames of the `movie`."""
        super().__init__(work, movie, footage.survey.diameter)
        self.footage, self.tuner = footage, tuner
        self._whole = replace(footage, movie=movie)

    def _find(self, click: Click, heir: int) -> np.ndarray:
        """The network's nucleus under a click, or else one drawn around it."""
        self.work = self.work.undeleted(click)
        follower = self._follower()
        try:
            follower.pick(click)
        except NoNucleusError:
            lineages = self.draft.lineage(), self.work.deleted
            taken = np.concatenate([lineage.in_frame(click.frame)[1] for lineage in lineages])
            return CloseUp(self._whole, self.tuner.network, click).draw(click, taken)
        return follower.family.tracks()[0].nuclei

    def _missed(self, click: Click) -> np.ndarray:
        """One that shares another's outline takes its part of that."""
        draft = self.draft
        if not (holder := draft.lineage().track_at(*click)):
            return super()._missed(click)
        nuclei = draft[holder].nuclei.copy()
        row = nuclei["frame"] == click.frame
        nuclei[row], nucleus = np.split(self._close_up(nuclei[row]).halve(nuclei[row], click), 2)
        draft.change(holder, nuclei=nuclei)
        self._confirm(holder, click.frame)
        return nucleus

    def _follow(self, nucleus: np.ndarray) -> Generator[Progress, None, list[Track]]:
        follower = self._follower()
        for done in follower.resume(nucleus, self._as_spot(nucleus).spots):
            yield Progress(done, follower.family.base, follower.family.tracks)
        return follower.family.tracks()

    def _confirm(self, track_id: int, frame: int) -> None:
        """It is kept as ground truth too."""
        super()._confirm(track_id, frame)
        if self.tuner.learns:
            nuclei = self.draft[track_id].nuclei
            detection = self._as_spot(nuclei[nuclei["frame"] == frame])
            self.tuner.ground_truth.append(sample(detection, detection.spots[0]))

    def _learnt(self, track_id: int) -> int:
        if self.tuner.learns:
            self.tuner.update()
        return track_id

    def _follower(self) -> Follower:
        family = Family(self.draft.lineage(), self.work.deleted, self.footage.movie, self.diameter)
        return Follower(self.footage, self.tuner, family)

    def _close_up(self, nucleus: np.ndarray) -> CloseUp:
        place = Click(int(nucleus["frame"][0]), *nucleus["position"][0])
        return CloseUp(self._whole, self.tuner.network, place, nucleus["box"][0, 2:].max())

    def _as_spot(self, nucleus: np.ndarray) -> Detection:
        return self._close_up(nucleus).as_spot(nucleus)
