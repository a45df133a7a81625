"""Let the user drag one rectangle on the canvas."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Shapes
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QAbstractButton


class BoxTool:
    """While its button is down, a Shapes layer does the drawing. `on_box` gets world corners."""

    def __init__(
        self, viewer: ViewerModel, button: QAbstractButton, on_box: Callable[[np.ndarray], object]
    ) -> None:
        self._viewer, self._button, self._on_box = viewer, button, on_box
        self._layer: Shapes | None = None
        self._selected: list[Any] = []
        button.toggled.connect(lambda down: self._begin() if down else self._end())
        viewer.layers.events.removed.connect(self._give_up)

    def _give_up(self, event: Any) -> None:
        if event.value is self._layer:
            self._button.setChecked(False)

    def _end(self) -> None:
        layer, self._layer, layers = self._layer, None, self._viewer.layers
        if layer is not None and layer in layers:
            layers.remove(layer)
            layers.selection = [other for other in self._selected if other in layers]

    def _begin(self) -> None:
        viewer = self._viewer
        self._selected = list(viewer.layers.selection)
        units = viewer.layers.extent.units
        layer = self._layer = Shapes(ndim=2, name="box to follow", units=units and units[-2:])
        layer.current_face_color, layer.current_edge_color = "transparent", "yellow"
        layer.current_edge_width = 2 / viewer.scene.camera.zoom
        viewer.add_layer(layer).mode = "add_rectangle"
        # The layer must outlive the mouse event that finishes its shape.
        layer.events.data.connect(
            lambda event: QTimer.singleShot(0, self._finish) if event.action == "added" else None
        )

    def _finish(self) -> None:
        if self._layer is not None and self._layer.data:
            corners = self._layer.data[-1]
            self._button.setChecked(False)
            self._on_box(corners)
