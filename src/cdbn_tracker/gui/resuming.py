"""Find the movie on which earlier work can go on."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from napari.components import ViewerModel
from napari.layers import Image
from qtpy.QtWidgets import QFileDialog, QWidget

from cdbn_tracker.errors import MovieNotFoundError, TrackerError
from cdbn_tracker.gui.reader import LayerData, add_movie, movie_layers
from cdbn_tracker.gui.runner import Job
from cdbn_tracker.gui.source import Source, images_of
from cdbn_tracker.io.loading import load
from cdbn_tracker.io.recovery import recover
from cdbn_tracker.io.reopening import checked_movie, find_movie, movie_at, settings_of, snapshot_of
from cdbn_tracker.io.typed_values import changed_tables
from cdbn_tracker.work import Snapshot

FOLDERS_UP = 3  # from a frame to its plate, as in plate/TimePoint_1/ZStep_1


class Earlier(NamedTuple):
    """Work to go on with, and the result folder or the backup that it came from."""

    saved: Snapshot
    folder: Path | None = None
    backup: Path | None = None
    changed: dict[str, pd.DataFrame] | None = None  # its tables, if another program saved them


class Resumer:
    """`start` runs a job. `go_on` is given the work and its layer, on the viewer's thread."""

    def __init__(
        self,
        viewer: ViewerModel,
        parent: QWidget,
        start: Callable[[Job], object],
        go_on: Callable[[Earlier, Source], object],
    ) -> None:
        self._viewer, self._parent, self._start, self._go_on = viewer, parent, start, go_on

    def choose_result(self) -> None:
        title = "Open a result folder"
        if name := QFileDialog.getExistingDirectory(self._parent, title, str(Path.home())):
            self.open_result(Path(name))

    def open_result(self, folder: Path) -> None:
        self._start(self._find(partial(_read_result, folder)))

    def restore(self, backup: Path) -> None:
        self._start(self._find(lambda: Earlier(recover(backup), backup=backup)))

    def _find(self, read: Callable[[], Earlier], picked: Path | None = None) -> Job:
        earlier = read()
        if source := _among_layers(earlier.saved, images_of(self._viewer)):
            yield partial(self._use, earlier, source)
            return
        try:
            yield partial(self._add, earlier, _on_disk(earlier, picked))
        except MovieNotFoundError as error:
            yield partial(self._ask, earlier, error)

    def _use(self, earlier: Earlier, source: Source) -> None:
        if source.layer in self._viewer.layers:
            self._go_on(earlier, source)
        else:  # it was deleted meanwhile
            self._start(self._find(lambda: earlier))

    def _add(self, earlier: Earlier, channels: list[LayerData]) -> None:
        layers, settings = add_movie(self._viewer, channels), settings_of(earlier.saved)
        self._go_on(earlier, Source(layers[settings.tracked_channel], layers, settings))

    def _ask(self, earlier: Earlier, error: MovieNotFoundError) -> None:
        title = "Where is the movie of this result? For a folder of frames, pick any frame."
        start = str(earlier.folder or Path.home())
        if not (name := QFileDialog.getOpenFileName(self._parent, title, start)[0]):
            raise error
        self._start(self._find(lambda: earlier, Path(name)))


def _read_result(folder: Path) -> Earlier:
    result = load(folder)
    return Earlier(snapshot_of(result), folder.resolve(), changed=changed_tables(folder, result))


def _among_layers(saved: Snapshot, images: list[Image]) -> Source | None:
    settings = settings_of(saved)
    for layer in images:
        with suppress(TrackerError):
            source = Source(layer, images, settings)
            if source.settings.tracked_channel == settings.tracked_channel:
                source.movie = checked_movie(saved, source.movie)
                return source
    return None


def _on_disk(earlier: Earlier, picked: Path | None) -> list[LayerData]:
    """The movie's layers: from where it should be, or from a file that the user has picked."""
    saved, settings = earlier.saved, settings_of(earlier.saved)
    if picked is None:
        advice = "Open it, and then the result."
        return movie_layers(find_movie(saved, earlier.folder, settings, advice))
    for place in (picked, *picked.parents[:FOLDERS_UP]):
        with suppress(TrackerError):
            return movie_layers(movie_at(saved, place, settings))
    raise TrackerError(f"{picked} is not the movie that this result was made from.")
