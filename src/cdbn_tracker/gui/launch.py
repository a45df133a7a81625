"""Start napari with the dock, on a movie or a result."""

from __future__ import annotations

from pathlib import Path

import napari

from cdbn_tracker.gui import DOCK, PLUGIN
from cdbn_tracker.gui.reader import add_movie, read_movie
from cdbn_tracker.io.destination import result_folder
from cdbn_tracker.io.movies import SAMPLE


def launch(path: Path | None) -> None:
    result = path and result_folder(path)
    layers = [] if result else read_movie(path or SAMPLE)
    viewer = napari.Viewer()
    add_movie(viewer, layers)
    _, dock = viewer.window.add_plugin_dock_widget(PLUGIN, DOCK)
    if result:
        dock.open_result(result)
    napari.run()
