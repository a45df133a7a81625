"""Clicks and Track all, as changes to a user's work."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace
from functools import cached_property

import numpy as np

from cdbn_tracker.errors import NoNucleusError
from cdbn_tracker.lineage import Lineage, Track
from cdbn_tracker.movie import Mix, Movie
from cdbn_tracker.network.cdbn import CDBN
from cdbn_tracker.network.fine_tuning import FineTuner
from cdbn_tracker.network.weights import load_state_network
from cdbn_tracker.sensors import GEMININ
from cdbn_tracker.settings import Click
from cdbn_tracker.tracking.dark import Bridge
from cdbn_tracker.tracking.family import Family, Progress
from cdbn_tracker.tracking.follow import Follower
from cdbn_tracker.tracking.footage import Footage
from cdbn_tracker.tracking.masks import diameter_of
from cdbn_tracker.tracking.survey import channel_level, survey
from cdbn_tracker.tracking.sweep import Sweep
from cdbn_tracker.tracking.trials import Trials, try_sizes
from cdbn_tracker.work import CLICK_SLACK, WIDE_SLACK, Work

Run = Generator[Progress, None, Work]


class Engine:
    """The movie is surveyed when that is first needed. A run teaches the tuner that it is given."""

    def __init__(
        self, movie: Movie, masks: Movie | None, network: CDBN, diameter: float | None
    ) -> None:
        self.movie, self._masks, self._network, self._diameter = movie, masks, network, diameter
        self._spare: tuple[Work, Lineage] | None = None  # what a sweep found beside some work

    @cached_property
    def levels(self) -> dict[int, float]:
        """The bright level of each of the sensor's channels."""
        sensor = self.movie.settings.reporters
        channels = sensor.channels.values() if sensor else ()
        return {channel: channel_level(self.movie, channel) for channel in channels}

    @property
    def mix(self) -> Mix:
        """The marker's channel, or else those of the sensor, made equally bright."""
        if (settings := self.movie.settings).has_marker:
            return {settings.tracked_channel: 1}
        return {channel: 1 / level for channel, level in self.levels.items()}

    @cached_property
    def trials(self) -> Trials:
        """What the tracked light shows."""
        return try_sizes(self._tracked_frames, self.mix, self._network, self._known_diameter)

    @cached_property
    def footage(self) -> Footage:
        movie, mix, network = self._tracked_frames, self.mix, self._network
        found = survey(movie, mix, network, self.trials, self._known_diameter)
        return Footage(movie, mix, found, load_state_network(network.device), self._masks)

    @property
    def _tracked_frames(self) -> Movie:
        """Those in which the tracked light was recorded, or all if there are masks."""
        return self.movie if self._masks else self.movie.recorded

    @cached_property
    def _known_diameter(self) -> float | None:
        return self._diameter or (diameter_of(self._masks) if self._masks else None)

    @property
    def diameter(self) -> float:
        return self._diameter or self.footage.survey.diameter

    def track_click(self, work: Work, click: Click, tuner: FineTuner) -> Run:
        """Track the family of the untracked nucleus under a click."""
        work = work.undeleted(click)
        if self.movie.settings.has_marker:
            follower = Follower(self.footage, tuner, family := self._family(work))
            for done in follower.run(click):
                yield Progress(done, work.lineage, family.tracks)
            return _plus(work, family.tracks(), click)
        # Which cell comes out of the dark can only be told with all of its neighbours in view.
        if self._spare and self._spare[0] is work:
            spare = self._spare[1]
        else:
            spare = Lineage((yield from self._sweep(work, tuner)))
            self._spare = work, spare
        if not (hit := spare.track_at(*click, 2 * CLICK_SLACK * self.diameter)):
            raise NoNucleusError(f"There is no nucleus at {click}.")
        wanted = {track.track_id: track for track in spare.family(hit)}
        work = _plus(work, list(wanted.values()), click)
        self._spare = work, Lineage(t for t in spare.tracks.values() if t.track_id not in wanted)
        return work

    def track_all(self, work: Work, tuner: FineTuner) -> Run:
        """Track every nucleus that is neither on a track nor deleted."""
        return replace(_plus(work, (yield from self._sweep(work, tuner))), tracked_all=True)

    def track_again(self, work: Work, tuner: FineTuner) -> Run:
        """Keep the families in which a user has checked anything, and track the rest anew."""
        old, before = work.lineage, work
        checked = old.owners()[old.column("checked")]
        roots = {old.ancestry[track_id].root for track_id in np.unique(checked).tolist()}
        kept = Lineage(t for t in old.tracks.values() if old.ancestry[t.track_id].root in roots)
        work = replace(work, lineage=kept)
        for start, hit in zip(before.clicks, before.clicked(old, self.diameter), strict=True):
            click = Click(*start[:3])
            if hit and not work.lineage.track_at(*click, WIDE_SLACK * self.diameter):
                try:
                    work = yield from self.track_click(work, click, tuner)
                except NoNucleusError:
                    continue
        if work.tracked_all:
            work = yield from self.track_all(work, tuner)
        return replace(work, clicks=before.clicks)

    def _sweep(self, work: Work, tuner: FineTuner) -> Generator[Progress, None, list[Track]]:
        settings, family = self.movie.settings, self._family(work)
        for done in Sweep(self.footage, tuner, family).run():
            yield Progress(done, work.lineage, family.tracks)
        if settings.has_marker or not settings.reporters:
            return family.tracks()
        geminin, interval = settings.reporters.channels[GEMININ], self.movie.interval.value
        return Bridge(geminin, self.levels[geminin], self.diameter, interval)(family.tracks())

    def _family(self, work: Work) -> Family:
        return Family(work.lineage, work.deleted, self.footage.movie, self.diameter)


def _plus(work: Work, tracks: list[Track], *clicks: Click) -> Work:
    """The tracks are numbered on from those that there are."""
    ids = {0: 0} | {track.track_id: n for n, track in enumerate(tracks, work.lineage.next_id)}
    new = (replace(t, track_id=ids[t.track_id], parent_id=ids[t.parent_id]) for t in tracks)
    return replace(work, lineage=work.lineage.plus(new), clicks=(*work.clicks, *clicks))
