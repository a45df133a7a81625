"""The work on one image layer: its project, the jobs that change it, and what is on show."""

from __future__ import annotations

import time
from collections.abc import Generator
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtCore import QObject, Signal

from cdbn_tracker.analysis.tables import tracks_table
from cdbn_tracker.gui.layers import ResultLayers, warm_up
from cdbn_tracker.gui.runner import Job, Update
from cdbn_tracker.gui.source import Source
from cdbn_tracker.lineage import Lineage
from cdbn_tracker.settings import Click, Settings

if TYPE_CHECKING:
    from cdbn_tracker.project import Progress, Project

# The wait between redraws, which take the cores from tracking.
CLICK_SECONDS, TRACK_ALL_SECONDS, SECONDS_PER_ROW = 0.2, 1.5, 3e-5


class Workspace(QObject):
    """Jobs run on the runner's thread and are the only code that touches the project."""

    changed = Signal()
    progressed = Signal(float, object)  # the share that is done, and the run's rows so far
    said = Signal(str)
    picked = Signal(int, int)  # track id and frame

    def __init__(self, viewer: ViewerModel, source: Source, masks: Labels | None) -> None:
        super().__init__()
        self.source, self.settings = source, source.settings
        self.masks, self._labels = masks, None if masks is None else source.masks(masks)
        self.layers = ResultLayers(viewer, source)
        self.lineage, self.table = Lineage(), tracks_table(Lineage(), source.movie)
        self.selected, self.engine = 0, "Loading the network…"
        self.in_use = False  # it has tracks, or jobs that may make some
        self._growing = False
        self._published = self.table  # the jobs' copy, which the viewer may not have drawn yet

    @cached_property
    def project(self) -> Project:
        from cdbn_tracker.project import Project  # imports torch, which takes over a second

        return Project(self.source.movie, self.source.settings, self._labels)

    def prepare(self) -> Job:
        """Load the network and size the nuclei, so that the first click is quick."""
        diameter = self.project.footage.survey.diameter
        device = {"cpu": "CPU", "cuda": "GPU (CUDA)", "mps": "GPU (MPS)"}[self.project.device.type]
        verb = "Tracks and fine-tunes" if self.project.tuner.learns else "Tracks"
        if self.source.movie.channels > 1:
            verb += f" in channel {self.settings.channel},"
        self.engine = f"{verb} on the {device}. Nuclei are about {diameter:.0f} px across."
        yield self.changed.emit
        yield warm_up

    def click(self, click: Click) -> Job:
        before = self.project.lineage
        track_id = yield from self._watch(self.project.track_click(click), CLICK_SECONDS)
        is_new = self.project.lineage is not before
        if is_new:
            yield self._publish(tracks_table(self.project.lineage, self.project.movie))
        yield partial(self.picked.emit, track_id, click.frame)
        story = self.project.lineage.story(track_id)
        yield partial(self.said.emit, story if is_new else f"Already tracked. {story}")

    def track_all(self) -> Job:
        yield from self._watch(self.project.track_all(), TRACK_ALL_SECONDS)
        result = self.project.result()
        yield self._publish(result.tracks)
        yield partial(self.said.emit, result.summary())

    def calibrate(self, settings: Settings) -> Job:
        self.project.calibrate(settings.pixel_size, settings.interval)
        self.settings = self.project.settings
        yield self._publish(tracks_table(self.project.lineage, self.project.movie))

    def export(self, folder: Path, overwrite: bool) -> Job:
        saved = self.project.result().save(folder, overwrite=overwrite)
        yield partial(self.said.emit, f"Saved tracks.csv, cells.csv and run.json in {saved}")

    def save_model(self, file: Path) -> Job:
        saved = self.project.result().save_model(file, overwrite=True)
        yield partial(self.said.emit, f"Saved the model as {saved}")

    def settle(self) -> None:
        """Once no job is left, take the remains of a cancelled or failed run off the screen."""
        self.in_use = bool(self.lineage.tracks)
        if self._growing:
            self._show(self.lineage, self.table)

    def _watch(
        self, run: Generator[Progress, None, Any], wait: float
    ) -> Generator[Update | None, None, Any]:
        """Show a run as it grows, and pass on what it returns."""
        due, finished = 0.0, self._published
        while True:
            yield None
            try:
                progress = next(run)
            except StopIteration as end:
                return end.value
            if (now := time.monotonic()) >= due:
                tracks = progress.tracks()
                rows = tracks_table(Lineage(tracks), self.project.movie)
                table = pd.concat([finished, rows], ignore_index=True)
                lineage = self.project.lineage.plus(tracks)
                yield partial(self._grow, lineage, table, rows, progress.done)
                due = now + wait + SECONDS_PER_ROW * len(table)
            else:
                yield partial(self.progressed.emit, progress.done, finished[:0])

    def _publish(self, table: pd.DataFrame) -> Update:
        self._published = table
        return partial(self._show, self.project.lineage, table)

    def _grow(self, lineage: Lineage, table: pd.DataFrame, rows: pd.DataFrame, done: float) -> None:
        self._growing = True
        self.layers.show(lineage, table)
        self.progressed.emit(done, rows)

    def _show(self, lineage: Lineage, table: pd.DataFrame) -> None:
        self.lineage, self.table, self._growing = lineage, table, False
        self.selected = self.selected or min(lineage.tracks, default=0)
        self.layers.show(lineage, table)
        self.changed.emit()
