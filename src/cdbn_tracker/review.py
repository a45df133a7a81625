"""Check and correct tracks from Python, as the dock does."""

from __future__ import annotations

import os
import warnings
from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from cdbn_tracker.analysis.doubts import doubts
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io import recovery, reopening
from cdbn_tracker.io.destination import result_folder
from cdbn_tracker.io.loading import load
from cdbn_tracker.io.masks import open_masks
from cdbn_tracker.io.movies import open_movie
from cdbn_tracker.io.results import Result
from cdbn_tracker.io.typed_values import changed_tables, reverted_note
from cdbn_tracker.movie import Movie
from cdbn_tracker.project import open_project
from cdbn_tracker.settings import ADJUSTABLE, Box, Click, Settings

Place = Sequence[float]  # frame, y, x
Value = TypeVar("Value")


class Review:
    """A movie and its tracks, open for change. A call that raises an error changes nothing.

    Parameters
    ----------
    source
        A result folder or a `Result`, to go on with; or a movie, to start without tracks.
    movie
        The movie of that result, if it has moved or was an array.
    masks
        As for `track`.
    backup
        Keep each change on disk until it is saved, as the dock does. If `source` is a movie with
        such unsaved work, go on from there.
    **settings
        The fields of `Settings`. With a result, they replace its own.
    """

    def __init__(
        self,
        source: Any,
        *,
        movie: Any = None,
        masks: Any = None,
        backup: bool = False,
        **settings: Any,
    ) -> None:
        folder = result_folder(source) if isinstance(source, str | os.PathLike) else None
        saved, files, changed = None, list[Path](), dict[str, pd.DataFrame]()
        if folder or isinstance(source, Result):
            result = load(folder) if folder else source
            saved = reopening.snapshot_of(result)
            changed = changed_tables(folder, result) if folder else {}
            chosen = replace(reopening.settings_of(saved), **settings)
            if movie is None:
                opened = reopening.find_movie(saved, folder, chosen, "Pass it as movie=.")
            else:
                opened = reopening.movie_at(saved, movie, chosen)
        else:
            opened = open_movie(source, Settings(**settings))
            if backup and (files := recovery.unsaved(opened)):
                saved = recovery.recover(files[0])
                chosen = replace(reopening.settings_of(saved), **settings)
                opened = reopening.with_saved_metadata(saved, Movie(opened.stack, chosen))
        labels = reopening.find_masks(saved, opened) if saved else None
        self._project = open_project(
            opened, labels if masks is None else open_masks(masks, opened), saved
        )
        self._journal = recovery.Journal(opened, *files[:1]) if backup else None
        if changed and (note := reverted_note(changed, self._project.tables)):
            warnings.warn(note, stacklevel=2)

    @property
    def tracks(self) -> pd.DataFrame:
        return self._project.whole_tables.tracks.copy()

    @property
    def cells(self) -> pd.DataFrame:
        return self._project.whole_tables.cells.copy()

    def result(self) -> Result:
        """The work as it stands, with its statistics and figures."""
        return replace(self._project.result(), tracks=self.tracks, cells=self.cells)

    def save(
        self, folder: str | Path, *, overwrite: bool = False, export: Iterable[str] | str = ()
    ) -> Path:
        """As `Result.save`."""
        saved = self._project.result().store(folder, overwrite=overwrite, export=export)
        if self._journal:
            self._journal.discard()
        return saved.announced()

    def doubts(self) -> pd.DataFrame:
        """The unchecked places that are worth a look, the least certain first."""
        return doubts(self._project.tables)

    def cell_at(self, place: Place) -> int | None:
        """The track id of the outline under a point."""
        return self._project.lineage.track_at(*Click.of(place))

    def click(self, place: Place) -> int:
        """Track the family of a nucleus, and return its track id."""
        return self._run(self._project.track_click(Click.of(place)))

    def box(self, box: Sequence[float]) -> int:
        """Track what is in a box: frame, y and x of its centre, height, width."""
        return self._run(self._project.track_click(Box.of(box)))

    def track_all(self) -> None:
        """Track every nucleus that is neither on a track nor deleted."""
        self._run(self._project.track_all())

    def track_again(self) -> None:
        """Track anew, with what the network has learnt, each family in which nothing is checked."""
        self._run(self._project.track_again())

    def accept(self, track_id: int, frame: int) -> int:
        """The track is right around this frame."""
        return self._edit("accept", track_id=track_id, frame=frame)

    def fix(self, track_id: int, place: Place) -> int:
        """The cell is this nucleus. Tracking resumes from there."""
        return self._edit("fix", track_id=track_id, click=Click.of(place))

    def divide(self, track_id: int, one: Place, other: Place) -> int:
        """These nuclei are the cell's daughters."""
        return self._edit("divide", track_id=track_id, one=Click.of(one), other=Click.of(other))

    def remove_division(self, track_id: int, keep: int | None = None) -> int:
        """The cell goes on as its daughter `keep`, or as the larger one."""
        return self._edit("remove_division", track_id=track_id, keep=keep)

    def join(self, track_id: int, other: int) -> int:
        """Two tracks, one after the other, are one cell."""
        return self._edit("join", track_id=track_id, other=other)

    def cut(self, track_id: int, frame: int) -> int:
        """From this frame on it is another cell, whose id is returned."""
        return self._edit("cut", track_id=track_id, frame=frame)

    def end(self, track_id: int, frame: int, fate: str) -> int:
        """This is the cell's last frame: it "died", "left the field" or was "lost"."""
        return self._edit("end", track_id=track_id, frame=frame, fate=fate)

    def delete(self, track_id: int, frame: int | None = None) -> None:
        """Delete a cell with its descendants, or only its nucleus in one frame."""
        self._edit("delete", track_id=track_id, frame=frame)

    def add(self, place: Place) -> int:
        """Add a nucleus that was missed, or that shares another's outline."""
        return self._edit("add", click=Click.of(place))

    def undo(self) -> str:
        """Take back the last click, run or correction, and return its name."""
        return self._kept(self._project.undo())

    def redo(self) -> str:
        return self._kept(self._project.redo())

    def adjust(self, **settings: Any) -> None:
        """Change `pixel_size`, `interval`, `sensor` or `arrest_hours`."""
        if fixed := settings.keys() - set(ADJUSTABLE):
            raise TrackerError(f"Only {', '.join(ADJUSTABLE)} can change; not {min(fixed)}.")
        self._project.adjust(replace(self._project.movie.settings, **settings))
        self._kept(None)

    def _edit(self, action: str, **details: Any) -> int:
        return self._run(self._project.edit(action, **details))

    def _run(self, run: Generator[Any, None, Value]) -> Value:
        while True:
            try:
                next(run)
            except StopIteration as end:
                return self._kept(end.value)

    def _kept(self, value: Value) -> Value:
        if self._journal:
            self._journal.keep(self._project.snapshot())
        return value
