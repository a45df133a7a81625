"""A project of the lineage method, whose network goes on learning from one action to the next."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace
from pathlib import Path

import numpy as np

from cdbn_tracker.edits.nuclei import NucleusEditor
from cdbn_tracker.errors import NoNuclearChannelError, NoNucleusError
from cdbn_tracker.io.destination import MODEL
from cdbn_tracker.lineage import Lineage
from cdbn_tracker.movie import Mix, Movie
from cdbn_tracker.network import SHIPPED
from cdbn_tracker.network.fine_tuning import FineTuner
from cdbn_tracker.network.weights import load_network, network_bytes, starting_network
from cdbn_tracker.project.base import Project
from cdbn_tracker.settings import Click, Settings, Start
from cdbn_tracker.tracking.channels import nuclear_channel
from cdbn_tracker.tracking.engine import Engine
from cdbn_tracker.tracking.family import Progress
from cdbn_tracker.tracking.trials import Content
from cdbn_tracker.work import CLICK_SLACK, WIDE_SLACK, Snapshot


class NucleusProject(Project[FineTuner]):
    def __init__(
        self, movie: Movie, masks: Movie | None = None, saved: Snapshot | None = None
    ) -> None:
        super().__init__(movie, masks, saved)
        settings = movie.settings
        if saved:  # format version 1 kept no model
            network = load_network(
                Path(MODEL) if saved.model else SHIPPED, self.device, saved.model
            )
        else:
            network, self._weights_hash = starting_network(settings, self.device)
        self.tuner = FineTuner(network, settings.seed, learns=settings.fine_tune and masks is None)
        diameter = saved.run["diameter_px"] if saved else settings.diameter
        if settings.channel is None:
            self.engine = nuclear_channel(movie, masks, network)
            self.movie = self.engine.movie
        else:
            self.engine = Engine(movie, masks, network, diameter)
            insists = movie.channel_is_named or masks
            if not insists and self.engine.trials.content is Content.OTHER:
                raise NoNuclearChannelError(f"Channel {settings.channel} of {movie.stack.name}")
        if saved:
            self.tuner.restore(saved.samples, saved.run["fine_tuning_updates"])
            self.work = replace(self.work, lineage=self._with_chances(saved.lineage))

    @property
    def diameter(self) -> float:
        return self.engine.diameter

    @property
    def mix(self) -> Mix:
        return self.engine.mix

    @property
    def levels(self) -> dict[int, float]:
        return self.engine.levels

    def nuclear_channel(self) -> int:
        chosen = nuclear_channel(self.movie, self.masks, self.tuner.start, self.engine)
        return chosen.movie.settings.tracked_channel

    def account(self) -> str:
        verb = "Tracks and fine-tunes" if self.tuner.learns else "Tracks"
        diameter = self.engine.footage.survey.diameter
        return f"{verb} {self._where()}. Nuclei are about {diameter:.0f} px across."

    def track_click(self, click: Start) -> Generator[Progress, None, int]:
        """The whole family is tracked. Of a box, only the centre counts."""
        self._check_inside(click)
        click, diameter, tuner = Click(*click[:3]), self.diameter, self.tuner.fork()
        if not self.masks and click.frame in self.movie.span:  # its channel may skip that frame
            recorded = self.movie.recorded
            click = click._replace(frame=int(recorded.numbers[recorded.nearest(click.frame)]))
        if known := self.lineage.track_at(*click, CLICK_SLACK * diameter):
            return known
        try:
            work = yield from self.engine.track_click(self.work, click, tuner)
        except NoNucleusError:
            if known := self.lineage.track_at(*click, WIDE_SLACK * diameter):
                return known
            raise
        first_new = self.lineage.next_id
        self._commit("click", work, tuner)
        new = Lineage(
            track for track in self.lineage.tracks.values() if track.track_id >= first_new
        )
        return new.track_at(*click, diameter) or first_new

    def track_all(self) -> Generator[Progress, None, None]:
        tuner = self.tuner.fork()
        self._commit("track all", (yield from self.engine.track_all(self.work, tuner)), tuner)

    def track_again(self) -> Generator[Progress, None, None]:
        tuner = self.tuner.fork()
        self._commit("track again", (yield from self.engine.track_again(self.work, tuner)), tuner)

    def adjust(self, settings: Settings) -> None:
        before = self.movie.settings
        super().adjust(settings)
        now = self.movie.settings
        if now != before and not (now.has_marker and now.sensor == before.sensor):
            self.engine = Engine(self.movie, self.masks, self.tuner.start, self.diameter)

    def snapshot(self) -> Snapshot:
        bare = super().snapshot()
        run = bare.run | {"fine_tuning_updates": self.tuner.updates}
        model = network_bytes(self.tuner.network)
        return bare._replace(run=run, model=model, samples=self.tuner.samples())

    def _editor(self) -> tuple[NucleusEditor, FineTuner]:
        tuner = self.tuner.fork()
        return NucleusEditor(self.work, self.movie, self.engine.footage, tuner), tuner

    def _with_chances(self, lineage: Lineage) -> Lineage:
        """Format version 1 kept no chances of the states, so they are read from the movie."""
        if not lineage.column("chances").any():
            ids, frames = lineage.owners(), lineage.column("frame")
            positions, chances = lineage.column("position"), lineage.column("chances")
            for frame in np.unique(frames):
                rows = frames == frame
                chances[rows] = self.engine.footage.chances(frames[rows], positions[rows])
            for track_id, track in lineage.tracks.items():
                track.nuclei["chances"] = chances[
                    slice(*ids.searchsorted([track_id, track_id + 1]))
                ]
        return lineage
