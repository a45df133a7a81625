"""The work on one image layer: its project, the jobs that change it, and what is on show."""

from __future__ import annotations

import threading
import time
from collections.abc import Generator
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtCore import QObject, Signal

from cdbn_tracker.account import account, describe, summary
from cdbn_tracker.analysis.cells import story
from cdbn_tracker.analysis.quality import flags, flags_line
from cdbn_tracker.analysis.summaries import counts_line
from cdbn_tracker.analysis.tables import tracks_table
from cdbn_tracker.errors import NoNuclearChannelError, TrackerError
from cdbn_tracker.gui.layers import ResultLayers
from cdbn_tracker.gui.resuming import Earlier
from cdbn_tracker.gui.runner import Job, Runner, Update
from cdbn_tracker.gui.shown import Shown
from cdbn_tracker.gui.source import Source
from cdbn_tracker.io.destination import TABLES, is_untouched
from cdbn_tracker.io.recovery import Journal, unsaved
from cdbn_tracker.io.reopening import find_masks
from cdbn_tracker.io.results import save_model
from cdbn_tracker.io.staging import staged
from cdbn_tracker.io.typed_values import reverted_note
from cdbn_tracker.lineage import Lineage
from cdbn_tracker.settings import Settings, Start

if TYPE_CHECKING:
    from cdbn_tracker.project import Project
    from cdbn_tracker.tracking.family import Progress

NO_NUCLEI = "{} shows no bright nuclei on a dark ground, as if inverted or phase contrast."
OTHER_CHANNEL = "The nuclei are in channel {}."
ALL_THE_SAME = "To track this one all the same, try again."
CLICK_SECONDS, TRACK_ALL_SECONDS = 0.2, 1.5  # the least between redraws, which hold up tracking
EDIT_SECONDS = 0.6  # before a correction that is still tracking is first drawn
WORK_PER_DRAWING = 5  # times as long as the last one took
LONGEST_DRAWING = 1  # seconds that a run waits for the viewer


class Workspace(QObject):
    """Jobs run on the runner's thread and are the only code that touches the project."""

    changed, selection_changed, submitted = Signal(), Signal(), Signal()
    progressed = Signal(float)  # the share that is done
    grew = Signal(object)  # the rows that a run has so far
    said = Signal(str)
    found_nuclei = Signal(int)  # in this channel, and not in its own

    def __init__(
        self,
        viewer: ViewerModel,
        runner: Runner,
        source: Source,
        masks: Labels | None,
        earlier: Earlier | None = None,
    ) -> None:
        super().__init__()
        self.viewer, self.runner, self.source, self._earlier = viewer, runner, source, earlier
        self.settings, self.masks = source.settings, masks
        self._labels = None if masks is None else source.masks(masks)
        self.layers, self.shown = ResultLayers(viewer, source), Shown.empty(source.movie)
        self.selected, self.engine = 0, "Loading the network…"
        self.account = [summary(source.movie), *source.movie.notes]  # until pixels are read
        self.offset: float | None = None
        self.in_use = earlier is not None  # it has work, or jobs that may make some
        self.backups: list[Path] = []  # of other unsaved work on this movie
        self.folder: Path | None = None  # where it was last saved
        self._saved_at = 0
        self._growing = self._dropped = False
        self.sweeping = False  # a run over every nucleus is under way
        self.shows_maps = False
        self._objection = ""  # to tracking in its channel
        if earlier and earlier.folder:
            self._note_folder(earlier.folder)

    @cached_property
    def project(self) -> Project:
        from cdbn_tracker.project import open_project  # imports torch, which takes over a second

        movie, saved = self.source.movie, self._earlier and self._earlier.saved
        return open_project(movie, self._labels or (saved and find_masks(saved, movie)), saved)

    @cached_property
    def journal(self) -> Journal:
        return Journal(self.source.movie, self._earlier and self._earlier.backup)

    @property
    def frame(self) -> int:
        return self.source.click_at(self.viewer.dims.point).frame

    @property
    def is_backed_up(self) -> bool:
        """Whether it has unsaved work."""
        return self.shown.has_work and self.journal.file.exists()

    @property
    def owns_folder(self) -> bool:
        """Whether its folder still holds what was saved or opened here."""
        folder = self.folder
        if folder is None or self._saved_at != _stamp(folder):
            return False
        return all(is_untouched(folder, table) for table in TABLES)

    def submit(self, job: Job) -> None:
        self.in_use = True
        self.runner.submit(self._unless_dropped(job))
        self.submitted.emit()

    def drop(self) -> None:
        """Its image or its dock is gone. Runs stop, and what is finished stays in the backup."""
        self._dropped = True
        if self._growing:
            self._growing, shown = False, self.shown
            for step in self.layers.steps(shown.lineage, shown.tables.tracks, final=True):
                step()

    def go_to(self, frame: int) -> None:
        frame = min(max(frame, 0), self.source.movie.frames - 1)
        self.viewer.dims.set_point(*self.source.world_time(frame))

    def select(self, track_id: int, frame: int | None = None, zoom: bool = False) -> None:
        """Given a frame, go there and bring the cell into view."""
        self.selected = track_id if track_id in self.shown.lineage.tracks else 0
        tracks = self.shown.tables.tracks
        if self.selected and frame is not None:
            self.go_to(frame)
            place = tracks.iloc[self.shown.row(track_id, frame)]
            self.layers.look_at(place["y"], place["x"], self.shown.diameter, zoom)
        self._mark()
        self.selection_changed.emit()
        if self.selected:
            self.said.emit(story(self.shown.tables.cells, track_id))

    def show_maps(self, wanted: bool) -> None:
        self.shows_maps = wanted
        self.layers.confidence(self.shown.maps if wanted else ())

    def settle(self) -> None:
        """Once no job is left, take the remains of a cancelled or failed run off the screen."""
        self.in_use, self.sweeping = self.shown.has_work, False
        if self._growing:
            self.submit(self._present(self.shown, None))

    def prepare(self, *, check_channel: bool) -> Job:
        """Load the network and size the nuclei, so that the first click is quick."""
        project, own = self.project, self.journal.file
        self.engine = project.account()
        self.account, self.offset = account(project.movie), project.movie.offset.value
        self.backups = [file for file in unsaved(self.source.movie) if file != own]
        if self._earlier:
            note = reverted_note(self._earlier.changed or {}, project.tables)
            line = f"Opened. {self._overview()} {note}"
            yield from self._publish(line.rstrip(), keep=False)
        yield lambda: self.changed.emit()
        if check_channel and not (self._earlier or self.masks):
            yield from self._check_channel()

    def click(self, click: Start) -> Job:
        self._object_once()
        before = self.project.lineage
        track_id = yield from self._watch(self.project.track_click(click), CLICK_SECONDS)
        line = story(self.project.tables.cells, track_id)
        if self.project.lineage is not before:
            yield from self._publish(line, track_id)
        else:
            yield partial(self.select, track_id)
            yield partial(self._say, f"Already tracked. {line}")

    def track_all(self, again: bool = False) -> Job:
        self._object_once()
        run = self.project.track_again() if again else self.project.track_all()
        yield from self._watch(run, TRACK_ALL_SECONDS)
        yield from self._publish(self._overview())

    def edit(self, action: str, **details: Any) -> Job:
        run = self.project.edit(action, **details)
        track_id = yield from self._watch(run, TRACK_ALL_SECONDS, EDIT_SECONDS)
        line = story(self.project.tables.cells, track_id) if track_id else ""
        yield from self._publish(f"Done. {line}", track_id)

    def accept(self, track_id: int, frame: int, then: Update) -> Job:
        yield from self.edit("accept", track_id=track_id, frame=frame)
        yield then

    def travel(self, way: str) -> Job:
        action = self.project.undo() if way == "undo" else self.project.redo()
        yield from self._publish(f"{way.capitalize()}ne: {action}.")

    def adjust(self, settings: Settings) -> Job:
        before = self.project.movie
        self.project.adjust(settings)
        if self.project.movie is not before:
            self.settings, self.account = self.project.movie.settings, account(self.project.movie)
            yield from self._publish("The tables follow the new settings.")

    def save(self, folder: Path, overwrite: bool, export: list[str]) -> Job:
        saved = self.project.result().store(folder, overwrite=overwrite, export=export)
        self.journal.discard()
        self._note_folder(saved.folder)
        line = f"Saved the result, with tracks.csv and cells.csv, in {saved.folder}"
        yield partial(self._say, f"{line}. {saved.note}" if saved.note else line)

    def save_model(self, file: Path) -> Job:
        saved = save_model(self.project.snapshot().model, file, overwrite=True)
        yield partial(self._say, f"Saved the model as {saved}")

    def save_figure(self, name: str, column: str, file: Path) -> Job:
        from cdbn_tracker.analysis.figures import draw, save_figure

        if (kind := file.suffix.lower()[1:]) not in ("png", "svg"):
            raise TrackerError(f"The name of a figure ends in .png or .svg, unlike {file}.")
        with staged(file.parent, (file.name,)) as stage:
            figure = draw(name, self.shown.tables, self.shown.run, column)
            save_figure(figure, stage.path / file.name, kind)
        yield partial(self._say, f"Saved the figure as {file}")

    def _check_channel(self) -> Job:
        try:
            channel = self.project.nuclear_channel()
        except NoNuclearChannelError:
            self._objection = NO_NUCLEI.format(self.source.layer.name)
            yield partial(self._say, self._objection)
        else:
            if channel != self.settings.channel:
                self._objection = OTHER_CHANNEL.format(channel)
                yield lambda: self.found_nuclei.emit(channel)

    def _object_once(self) -> None:
        objection, self._objection = self._objection, ""
        if objection:
            raise TrackerError(f"{objection} {ALL_THE_SAME}")

    def _overview(self) -> str:
        tables = self.project.tables
        raised = flags(tables, describe(self.project.movie))
        return f"{counts_line(*tables)} {flags_line(raised)}".rstrip()

    def _unless_dropped(self, job: Job) -> Job:
        def guarded(update: Update) -> None:
            if not self._dropped:
                update()

        with closing(job):
            for update in job:
                if update is None and self._dropped:
                    return
                yield update and partial(guarded, update)

    def _say(self, line: str) -> None:
        """Updates go through methods: a bare signal would not keep a dropped workspace alive."""
        self.said.emit(line)

    def _advance(self, done: float) -> None:
        self.progressed.emit(done)

    def _note_folder(self, folder: Path) -> None:
        self.folder, self._saved_at = folder, _stamp(folder)

    def _watch(
        self, run: Generator[Progress, None, Any], wait: float, first: float = 0
    ) -> Generator[Update | None, None, Any]:
        """Show a run as it grows, and pass on what it returns."""
        project, due = self.project, time.monotonic() + first
        base, finished = project.lineage, project.tables.tracks
        while True:
            yield None
            try:
                progress = next(run)
            except StopIteration as end:
                return end.value
            if (now := time.monotonic()) >= due:
                if progress.base is not base:
                    base, finished = progress.base, tracks_table(progress.base, project.movie)
                yield from self._draw_growth(progress, finished)
                spent = time.monotonic() - now
                due = now + spent + max(wait, WORK_PER_DRAWING * spent)
            else:
                yield partial(self._advance, progress.done)

    def _draw_growth(self, progress: Progress, finished: pd.DataFrame) -> Job:
        """The run waits meanwhile, or the two would take the interpreter from each other."""
        tracks, drawn = progress.tracks(), threading.Event()
        rows = tracks_table(Lineage(tracks), self.project.movie)
        table = pd.concat([finished, rows], ignore_index=True)
        yield partial(setattr, self, "_growing", True)
        yield from self.layers.steps(progress.base.plus(tracks), table, final=False)
        yield partial(self._grow, rows, progress.done)
        yield drawn.set
        drawn.wait(LONGEST_DRAWING)

    def _publish(self, line: str, track_id: int | None = None, keep: bool = True) -> Job:
        """A change is on disk before it is on show."""
        snapshot = self.project.snapshot()
        try:
            if keep:
                self.journal.keep(snapshot)
        except TrackerError as error:
            line = str(error)
        yield from self._present(Shown.of(self.project, snapshot.run), track_id)
        yield partial(self._say, line)

    def _present(self, shown: Shown, track_id: int | None) -> Job:
        yield partial(self._show, shown, track_id)
        yield from self.layers.steps(shown.lineage, shown.tables.tracks, final=True)
        yield self._mark

    def _grow(self, rows: pd.DataFrame, done: float) -> None:
        self.grew.emit(rows)
        self._advance(done)

    def _show(self, shown: Shown, track_id: int | None) -> None:
        tracks = shown.lineage.tracks
        track_id = self.selected if track_id is None else track_id
        self.shown, self._growing = shown, False
        self.selected = track_id if track_id in tracks else min(tracks, default=0)
        self.changed.emit()

    def _mark(self) -> None:
        shown = self.shown
        self.show_maps(self.shows_maps)
        self.layers.ring(shown.tables.tracks[shown.rows(self.selected)], shown.diameter)


def _stamp(folder: Path) -> int:
    file = folder / "run.json"
    return file.stat().st_mtime_ns if file.exists() else 0
