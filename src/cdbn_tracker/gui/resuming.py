"""Find the image layer on which earlier work can go on."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from napari.components import ViewerModel
from qtpy.QtWidgets import QFileDialog, QWidget

from cdbn_tracker.errors import MovieNotFoundError, TrackerError
from cdbn_tracker.gui.reader import add_movie, movie_layers
from cdbn_tracker.gui.source import Source, images_of
from cdbn_tracker.gui.workspace import Origin
from cdbn_tracker.io.reopening import checked_movie, find_movie, movie_at, settings_of
from cdbn_tracker.movie import Movie

FOLDERS_UP = 3  # from a frame to its plate, as in plate/TimePoint_1/ZStep_1


def source_for(origin: Origin, viewer: ViewerModel, parent: QWidget) -> Source:
    """A layer that is open already, or else the movie's file, which the user may have to show."""
    saved, settings = origin.saved, settings_of(origin.saved)
    for layer in (images := images_of(viewer)):
        with suppress(TrackerError):
            source = Source(layer, images, settings)
            if source.settings.channel == settings.channel:
                source.movie = checked_movie(saved, source.movie)
                return source
    try:
        movie = find_movie(saved, origin.folder, settings, "Open it, and then the result.")
    except MovieNotFoundError as error:
        movie = _ask(origin, parent, error)
    layers = add_movie(viewer, movie_layers(movie))
    return Source(layers[settings.channel], layers, settings)


def _ask(origin: Origin, parent: QWidget, error: MovieNotFoundError) -> Movie:
    title = "Where is the movie of this result? For a folder of frames, pick any frame."
    name, _ = QFileDialog.getOpenFileName(parent, title, str(origin.folder or Path.home()))
    if not name:
        raise error
    places = [Path(name), *Path(name).parents[:FOLDERS_UP]]
    for place in places:
        with suppress(TrackerError):
            return movie_at(origin.saved, place, settings_of(origin.saved))
    raise TrackerError(f"{name} is not the movie that this result was made from.")
