"""All that a user can do to one movie. Each button and command is one call here."""

from __future__ import annotations

import json
from collections.abc import Generator
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cdbn_tracker.analysis.study import Tables, study
from cdbn_tracker.edits.editor import Editor
from cdbn_tracker.errors import NoNucleusError, TrackerError
from cdbn_tracker.io.destination import MODEL, PRODUCT
from cdbn_tracker.io.results import FORMAT_VERSION, Result
from cdbn_tracker.lineage import Lineage
from cdbn_tracker.movie import Movie
from cdbn_tracker.network import SHIPPED
from cdbn_tracker.network.device import choose_device
from cdbn_tracker.network.fine_tuning import FineTuner
from cdbn_tracker.network.weights import load_network, network_bytes, starting_network
from cdbn_tracker.settings import ADJUSTABLE, Click, Settings, whole_number
from cdbn_tracker.tracking.engine import Engine
from cdbn_tracker.tracking.family import Progress
from cdbn_tracker.work import CLICK_SLACK, WIDE_SLACK, Snapshot, Work


class Step(NamedTuple):
    """What undo or redo goes to, and the name of the action between there and here."""

    action: str
    work: Work
    tuner: FineTuner


class Project:
    """A movie and its lineage. A run that is not iterated to its end changes nothing."""

    def __init__(
        self, movie: Movie, masks: Movie | None = None, saved: Snapshot | None = None
    ) -> None:
        self.movie, self.masks, settings = movie, masks, movie.settings
        self.device = choose_device(settings.device)
        if saved and saved.model:
            network = load_network(Path(MODEL), self.device, saved.model)
        else:
            weights = SHIPPED if saved else Path(settings.model or SHIPPED).expanduser()
            network, fingerprint = starting_network(weights, self.device)
        self.tuner = FineTuner(network, settings.seed, learns=settings.fine_tune and masks is None)
        self._weights_hash = saved.run["weights_sha256"] if saved else fingerprint
        diameter = saved.run["diameter_px"] if saved else settings.diameter
        self.engine = Engine(movie, masks, network, diameter)
        self.work, self.past, self.future = Work(), list[Step](), list[Step]()
        self._tables: Tables | None = None
        if saved:
            self.tuner.restore(saved.samples, saved.run["fine_tuning_updates"])
            self.work = replace(saved.work(), lineage=self._with_chances(saved.lineage))

    @property
    def lineage(self) -> Lineage:
        return self.work.lineage

    @property
    def tables(self) -> Tables:
        if self._tables is None:
            self._tables = study(self.lineage, self.movie, self.engine.diameter, self.engine.levels)
        return self._tables

    def track_click(self, click: Click) -> Generator[Progress, None, int]:
        """Track the family of the nucleus under a click, and return that nucleus's track id.

        A nucleus that is tracked already is only looked up.
        """
        self._check_inside(click)
        diameter, tuner = self.engine.diameter, self.tuner.fork()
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

    def edit(self, action: str, **details: Any) -> Generator[Progress, None, int]:
        """Call a method of `Editor`, and return the id of the cell that it was about, or 0."""
        for name, detail in details.items():
            if isinstance(detail, Click):
                self._check_inside(detail)
            elif name != "fate" and detail is not None:
                details[name] = whole_number(detail, name)
        editor = Editor(self.work, self.engine.footage, self.tuner.fork())
        subject = getattr(editor, action)(**details)
        yield from editor.finish()
        note = json.loads(json.dumps({"action": action, **details}))
        work = replace(editor.work, lineage=editor.draft.lineage(), edits=(*self.work.edits, note))
        self._commit(action.replace("_", " "), work, editor.tuner)
        subject = editor.draft.current(subject)
        return subject if subject in self.lineage.tracks else 0

    def undo(self) -> str:
        """Take back the last action, with what the network learnt from it. Return its name."""
        return self._travel(self.past, self.future, "undo")

    def redo(self) -> str:
        return self._travel(self.future, self.past, "redo")

    def adjust(self, settings: Settings) -> None:
        """Take over those settings that only change the tables."""
        changes = {name: getattr(settings, name) for name in ADJUSTABLE}
        if (settings := replace(self.movie.settings, **changes)) != self.movie.settings:
            same_light = settings.has_marker and settings.sensor == self.movie.settings.sensor
            self.movie, self._tables = Movie(self.movie.stack, settings), None
            if not same_light:
                self.engine = Engine(self.movie, self.masks, self.tuner.start, self.engine.diameter)

    def snapshot(self) -> Snapshot:
        work, settings, diameter = self.work, self.movie.settings, self.engine.diameter
        hits = zip(work.clicks, work.clicked(work.lineage, diameter), strict=True)
        run = {
            "product": PRODUCT,
            "format_version": FORMAT_VERSION,
            "product_version": version(PRODUCT),
            "weights_sha256": self._weights_hash,
            "method": "lineage",
            "settings": asdict(settings) | {"model": settings.model and str(settings.model)},
            "device": self.device.type,
            "fine_tuning_updates": self.tuner.updates,
            "diameter_px": diameter,
            "clicks": [{**click._asdict(), "track_id": hit} for click, hit in hits],
            "edits": list(work.edits),
            "tracked_all": work.tracked_all,
            "masks": self.masks and (self.masks.stack.path or self.masks.stack.name),
            **self.movie.describe(),
        }
        return Snapshot(work.lineage, work.deleted, run, self.model(), self.tuner.samples())

    def model(self) -> bytes:
        """The content of a model file, with the weights as fine-tuning has left them."""
        return network_bytes(self.tuner.network)

    def result(self) -> Result:
        return Result.of(self.snapshot(), self.tables)

    def _check_inside(self, click: Click) -> None:
        (height, width), frames = self.movie.shape, self.movie.frames
        inside = -0.5 <= click.y < height - 0.5 and -0.5 <= click.x < width - 0.5
        if not inside or click.frame not in range(frames):
            raise NoNucleusError(
                f"The click at {click} is outside the movie, "
                f"which has {frames} frames of {height} by {width} pixels."
            )

    def _commit(self, action: str, work: Work, tuner: FineTuner) -> None:
        self.future.clear()
        self._go(Step(action, work, tuner), self.past)

    def _travel(self, ahead: list[Step], behind: list[Step], verb: str) -> str:
        if not ahead:
            raise TrackerError(f"There is nothing to {verb}.")
        self._go(step := ahead.pop(), behind)
        return step.action

    def _go(self, step: Step, behind: list[Step]) -> None:
        bare = replace(self.work, lineage=self.lineage.plus([]))  # without its large caches
        behind.append(Step(step.action, bare, self.tuner))
        self.work, self.tuner, self._tables = step.work, step.tuner, None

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
