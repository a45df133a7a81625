"""What the projects of all methods share: the work, its history and its tables."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any, Generic, NamedTuple, TypeVar

from cdbn_tracker.account import describe
from cdbn_tracker.analysis.study import Tables, study
from cdbn_tracker.edits.editor import Editor
from cdbn_tracker.errors import NoNucleusError, TrackerError
from cdbn_tracker.io.destination import PRODUCT
from cdbn_tracker.io.results import Result
from cdbn_tracker.io.review_file import Notes
from cdbn_tracker.io.run_file import FORMAT_VERSION
from cdbn_tracker.lineage import Lineage
from cdbn_tracker.movie import Mix, Movie
from cdbn_tracker.network.device import choose_device
from cdbn_tracker.settings import ADJUSTABLE, Click, Settings, Start, whole_number
from cdbn_tracker.tracking.family import Progress
from cdbn_tracker.work import Snapshot, Work

Tuner = TypeVar("Tuner")  # what has been learnt, which undo takes back too
DEVICE_NAMES = {"cpu": "CPU", "cuda": "GPU (CUDA)", "mps": "GPU (MPS)"}


class Step(NamedTuple, Generic[Tuner]):
    """What undo or redo goes to, and the name of the action between there and here."""

    action: str
    work: Work
    tuner: Tuner


class Project(ABC, Generic[Tuner]):
    """A movie and its lineage. A run that is not iterated to its end changes nothing."""

    tuner: Tuner

    def __init__(self, movie: Movie, masks: Movie | None, saved: Snapshot | None) -> None:
        self.movie, self.masks, settings = movie, masks, movie.settings
        if saved and (method := saved.run["method"]) != settings.method:
            raise TrackerError(f"These tracks are the {method} method's, and go on by no other.")
        self.device, self.work = choose_device(settings.device), saved.work() if saved else Work()
        self.past, self.future = list[Step[Tuner]](), list[Step[Tuner]]()
        self._tables: Tables | None = None
        self._added = saved.added if saved else None
        self._weights_hash: str | None = saved.run["weights_sha256"] if saved else None

    @property
    def lineage(self) -> Lineage:
        return self.work.lineage

    @property
    @abstractmethod
    def diameter(self) -> float:
        """Of a typical nucleus or box, in pixels."""

    @property
    def mix(self) -> Mix:
        """The light that is tracked."""
        return {self.movie.settings.tracked_channel: 1}

    @property
    def levels(self) -> dict[int, float]:
        """The bright level of each of the sensor's channels."""
        return {}

    @property
    def tables(self) -> Tables:
        if self._tables is None:
            self._tables = study(self.lineage, self.movie, self.diameter, self.levels)
        return self._tables

    @property
    def whole_tables(self) -> Tables:
        """The tables, with the columns that a user has added to them."""
        if self._added is None:
            return self.tables
        return Tables(*self._added.joined(*self.tables, self.diameter))

    def nuclear_channel(self) -> int:
        """The channel that would be tracked if none were named."""
        return self.movie.settings.tracked_channel

    @abstractmethod
    def account(self) -> str:
        """Get ready to track, and say how it will be done."""

    @abstractmethod
    def track_click(self, click: Start) -> Generator[Progress, None, int]:
        """Track what is under a click or in a box, and return its track id.

        What is tracked already is only looked up.
        """

    @abstractmethod
    def track_all(self) -> Generator[Progress, None, None]: ...

    @abstractmethod
    def track_again(self) -> Generator[Progress, None, None]: ...

    def edit(self, action: str, **details: Any) -> Generator[Progress, None, int]:
        """Call a method of `Editor`, and return the id of the cell that it was about, or 0."""
        for name, detail in details.items():
            if isinstance(detail, Click):
                self._check_inside(detail)
            elif name != "fate" and detail is not None:
                details[name] = whole_number(detail, name)
        editor, tuner = self._editor()
        subject = getattr(editor, action)(**details)
        yield from editor.finish()
        note = json.loads(json.dumps({"action": action, **details}))
        work = replace(editor.work, lineage=editor.draft.lineage(), edits=(*self.work.edits, note))
        self._commit(action.replace("_", " "), work, tuner)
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
            self.movie, self._tables = Movie(self.movie.stack, settings), None

    def snapshot(self) -> Snapshot:
        work, settings, diameter = self.work, self.movie.settings, self.diameter
        hits = zip(work.clicks, work.clicked(work.lineage, diameter), strict=True)
        run = {
            "product": PRODUCT,
            "format_version": FORMAT_VERSION,
            "product_version": version(PRODUCT),
            "weights_sha256": self._weights_hash,
            "method": settings.method,
            "settings": asdict(settings) | {"model": settings.model and str(settings.model)},
            "device": self.device.type,
            "diameter_px": diameter,
            "clicks": [{**click._asdict(), "track_id": hit} for click, hit in hits],
            "edits": list(work.edits),
            "tracked_all": work.tracked_all,
            "masks": self.masks and (self.masks.stack.path or self.masks.stack.name),
            **describe(self.movie),
        }
        return Snapshot(work.lineage, work.deleted, run, None, Notes.blank(0).samples, self._added)

    def result(self) -> Result:
        return Result.of(self.snapshot(), self.whole_tables)

    @abstractmethod
    def _editor(self) -> tuple[Editor, Tuner]:
        """One for a correction, and the copy of the tuner that it teaches."""

    def _where(self) -> str:
        return f"on the {DEVICE_NAMES[self.device.type]}"

    def _check_inside(self, click: Start) -> None:
        (height, width), frames = self.movie.shape, self.movie.frames
        inside = -0.5 <= click.y < height - 0.5 and -0.5 <= click.x < width - 0.5
        if not inside or click.frame not in range(frames):
            raise NoNucleusError(
                f"The {type(click).__name__.lower()} at {click} is outside the movie, "
                f"which has {frames} frames of {height} by {width} pixels."
            )

    def _commit(self, action: str, work: Work, tuner: Tuner) -> None:
        self.future.clear()
        self._go(Step(action, work, tuner), self.past)

    def _travel(self, ahead: list[Step[Tuner]], behind: list[Step[Tuner]], verb: str) -> str:
        if not ahead:
            raise TrackerError(f"There is nothing to {verb}.")
        self._go(step := ahead.pop(), behind)
        return step.action

    def _go(self, step: Step[Tuner], behind: list[Step[Tuner]]) -> None:
        bare = replace(self.work, lineage=self.lineage.plus([]))  # without its large caches
        behind.append(Step(step.action, bare, self.tuner))
        self.work, self.tuner, self._tables = step.work, step.tuner, None
