"""Draw a lineage as napari layers. They are never read back."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Points, Tracks
from napari.utils.colormaps import Colormap
from vispy.gloo import get_current_canvas

from cdbn_tracker.gui.confidence import confidence_image
from cdbn_tracker.gui.looks import ByValue, look_of
from cdbn_tracker.gui.runner import Update
from cdbn_tracker.gui.source import DRAWING, Source
from cdbn_tracker.lazy import LazyArray
from cdbn_tracker.lineage import Lineage
from cdbn_tracker.work import ConfidenceMap

PALETTE = (
    *("#ffd23f", "#3fa7ff", "#ff6b6b", "#c08bff", "#ff9f43", "#2ee6d6"),
    *("#ff7ad9", "#b6f24a", "#8fa3ff", "#f2c9a0", "#e8505b"),
)
BACKDROP = "#22242b"  # of the plots in any theme, since these colours need a dark one
FEW_TRACKS, SHORT_TAIL = 60, 8  # with more tracks, whole paths would hide the nuclei
MOST_OUTLINED = 2_000_000  # pixels a frame. napari is slow to outline more, so they get a tint
TINT = 0.3
RING, VIEW = 1.9, 10  # diameters: the mark on the selected cell, and the view of a doubt


def shade_of(track_ids: Any) -> Any:
    """The place in PALETTE of one id, or of each in an array."""
    return (track_ids - 1) % len(PALETTE)


def colour(track_id: int) -> str:
    """One colour for a cell's outline, path and curve."""
    return PALETTE[shade_of(track_id)]


def warm_up() -> None:
    """napari loads a compiler for its first Labels layer, which should not delay a click."""
    Labels(np.ones((2, 2), np.uint32), colormap=["transparent", *PALETTE])


def use_canvas_context() -> None:
    """napari sends a removed layer's OpenGL commands to whichever context is current.

    After the dock has painted, that is Qt's own, and the canvas then crashes when it next draws.
    """
    if canvas := get_current_canvas():
        with suppress(RuntimeError):  # it belonged to a window that has closed
            canvas.set_current()


def _id_type(lineage: Lineage) -> type:
    """napari is quicker with 16 bits."""
    return np.uint16 if lineage.next_id <= 1 << 16 else np.uint32


class _ByTrack(Colormap):
    def map(self, values: Any) -> np.ndarray:
        return np.asarray(self.colors)[shade_of(np.asarray(values, int))]


class ResultLayers:
    """The layers of one image. One that the user deletes comes back with the next change.

    What the user sets on a layer stays, also while it is away for want of anything to show.
    """

    def __init__(self, viewer: ViewerModel, source: Source) -> None:
        self._viewer, self._source = viewer, source
        self._layers: dict[str, Layer] = {}
        self._lineage = Lineage()
        self._maps: tuple[ConfidenceMap, ...] = ()
        self._away: dict[str, tuple[int, dict[str, Any]]] = {}  # each one's place and look
        self._lengths: dict[str, int] = {}  # of the tails and heads, as they were last set here
        self._color_by: str | None = None  # the user's choice, while the features are away

    def steps(self, lineage: Lineage, table: pd.DataFrame, *, final: bool) -> Iterator[Update]:
        """The parts of a drawing, each of which is for the viewer's thread.

        While many tracks are still growing, they go without their features and their graph.
        """
        is_first = lineage.tracks and not self._shown("outlines")
        yield partial(self._outlines, lineage, self._new_outlines(lineage) if is_first else None)
        if table.empty or not self._source.fits_tracks_layer:
            yield partial(self._remove, "tracks")
            return
        crowded = len(lineage.tracks) > FEW_TRACKS
        yield partial(
            self._paths, np.column_stack([table["track_id"], self._points(table)]), crowded
        )
        if final or not crowded:
            born = (track for track in lineage.tracks.values() if track.parent_id)
            yield partial(self._features, table)
            yield partial(self._graph, {t.track_id: [t.parent_id] for t in born})

    def confidence(self, maps: tuple[ConfidenceMap, ...]) -> None:
        """Show these maps, or none."""
        source, old, self._maps = self._source, self._maps, maps
        if not maps:
            self._remove("confidence")
        elif not (layer := self._shown("confidence")):
            look = {"colormap": "inferno", "contrast_limits": (0, 1), "opacity": 0.6, "rgb": False}
            data = self._lazy(np.float32, lambda t, shape: confidence_image(self._maps, t, shape))
            self._add("confidence", Image(data, cache=False, **look, **source.placement()))
        elif maps is not old:
            layer.refresh()

    def ring(self, rows: pd.DataFrame, diameter: float) -> None:
        """Mark the selected cell, of which these are the rows.

        The layer keeps a point for each frame, since new data would make napari redo its axes.
        """
        if rows.empty:
            self._remove("selection")
            return
        frames = np.arange(self._source.movie.frames)
        path = {axis: np.interp(frames, rows["frame"], rows[axis]) for axis in "yx"}
        points, alive = (
            self._points(pd.DataFrame({"frame": frames, **path})),
            np.isin(frames, rows["frame"]),
        )
        if (layer := self._shown("selection")) and layer.data.shape == points.shape:
            layer.data[:], layer.shown = points, alive
        else:
            look = {"face_color": "transparent", "border_color": "white", "border_width": 0.04}
            layer = Points(
                points, size=RING * diameter, shown=alive, **look, **self._source.placement()
            )
            layer.editable, layer.blending = False, "translucent_no_depth"
            self._add("selection", layer)

    def look_at(self, y: float, x: float, diameter: float, zoom: bool) -> None:
        """Centre the canvas on a place if it is out of view, or if asked to zoom in on it."""
        source, viewer = self._source, self._viewer
        corners = [
            [{"Y": y + d, "X": x}.get(axis, 0) for axis in source.axes] for d in (0, diameter)
        ]
        place, beside = (np.array(source.layer.data_to_world(corner)) for corner in corners)
        shown = np.subtract(viewer.dims.displayed, viewer.dims.ndim)
        camera, size = viewer.scene.camera, np.array(viewer.canvas.size)
        if viewer.dims.ndisplay == 2:
            if zoom:
                camera.zoom = max(camera.zoom, size.min() / VIEW / np.linalg.norm(beside - place))
            if zoom or np.any(abs(place[shown] - camera.center[1:]) * camera.zoom > 0.45 * size):
                camera.center = (0, *place[shown])

    def remove(self) -> None:
        for role in self._layers:
            self._remove(role)

    def _outlines(self, lineage: Lineage, fresh: Labels | None) -> None:
        layer, old, self._lineage = self._shown("outlines"), self._lineage, lineage
        if not lineage.tracks:
            self._remove("outlines")
        elif layer and np.can_cast(_id_type(lineage), layer.data.dtype):
            frame = self._source.click_at(self._viewer.dims.point).frame
            if not all(map(np.array_equal, lineage.in_frame(frame), old.in_frame(frame))):
                layer.refresh()
        else:
            self._add("outlines", fresh or self._new_outlines(lineage))

    def _new_outlines(self, lineage: Lineage) -> Labels:
        """It is hidden, so that napari draws none of it yet."""
        source, dtype = self._source, _id_type(lineage)
        data = self._lazy(dtype, lambda t, shape: self._lineage.labels(t, shape, dtype))
        colours, small = ["transparent", *PALETTE], np.prod(source.movie.shape) <= MOST_OUTLINED
        layer = Labels(data, colormap=colours, cache=False, visible=False, **source.placement())
        layer.contour, layer.opacity = (2, 1) if small else (0, TINT)
        layer.editable = False
        return layer

    def _lazy(self, dtype: type, draw: Callable[[int, tuple[int, int]], np.ndarray]) -> LazyArray:
        """A layer's data, of which `draw` makes a frame when it is looked at."""
        source, shape = self._source, self._source.result_shape

        def read(frame: int, *_: int) -> np.ndarray:
            image = draw(frame, source.movie.shape)
            return image.T if source.axes.endswith("XY") else image

        return LazyArray(shape, dtype, len(shape) - 2, read)

    def _paths(self, data: np.ndarray, crowded: bool) -> None:
        source = self._source
        if not (layer := self._shown("tracks")):
            colours = {"track_id": _ByTrack(list(PALETTE))}
            look = {"colormaps_dict": colours, "blending": "translucent_no_depth"}
            layer = Tracks(data, **look, **self._lengths, **source.placement())
            self._add("tracks", layer)
        elif not np.array_equal(layer.data, data):
            self._set_color_aside(layer)
            layer.data = data
        tail, head = (SHORT_TAIL, 0) if crowded else (source.movie.frames,) * 2
        for name, length in {"tail_length": tail, "head_length": head}.items():
            before = self._lengths.get(name)
            if before != length and before in (None, getattr(layer, name)):  # not the user's
                setattr(layer, name, length)
                self._lengths[name] = length

    def _set_color_aside(self, layer: Tracks) -> None:
        """New data clears the features, and with them what the tracks are coloured by."""
        if layer.color_by != "track_id":
            self._color_by, layer.color_by = layer.color_by, "track_id"

    def _features(self, table: pd.DataFrame) -> None:
        if layer := self._shown("tracks"):
            self._set_color_aside(layer)
            layer.features = table
            layer.colormaps_dict = dict.fromkeys(table, ByValue(layer)) | layer.colormaps_dict
            if self._color_by in table:
                layer.color_by = self._color_by
            self._color_by = None

    def _graph(self, graph: dict[int, list[int]]) -> None:
        """napari takes long over a graph, so one that stands is left."""
        if (layer := self._shown("tracks")) and layer.graph != graph:
            layer.graph = graph

    def _points(self, table: pd.DataFrame) -> np.ndarray:
        columns = {"T": table["frame"], "Y": table["y"], "X": table["x"]}
        axes = self._source.result_axes
        return np.column_stack([columns.get(axis, np.zeros(len(table))) for axis in axes])

    def _shown(self, role: str) -> Any:
        layer = self._layers.get(role)
        return layer if layer is not None and layer in self._viewer.layers else None

    def _add(self, role: str, layer: Layer) -> None:
        self._remove(role)
        layers, selected = self._viewer.layers, list(self._viewer.layers.selection)
        if self._source.layer not in layers:
            return
        layer.metadata = {DRAWING: f"{role} {self._source.layer.unique_id}"}
        for left in [
            other for other in layers if other.metadata.get(DRAWING) == layer.metadata[DRAWING]
        ]:
            layers.remove(left)  # by a dock that has closed
        layer.name = f"{role} of {self._source.layer.name}"
        self._layers[role] = self._viewer.add_layer(layer)
        place, look = self._away.pop(role, (len(layers) + len(self._away), {"visible": True}))
        for name, value in look.items():
            setattr(layer, name, value)
        place -= sum(other < place for other, _ in self._away.values())
        if place < len(layers) - 1:
            layers.move(len(layers) - 1, place)
        layers.selection = selected

    def _remove(self, role: str) -> None:
        if layer := self._shown(role):
            if isinstance(layer, Tracks):
                self._set_color_aside(layer)
            # Those that are away already may have lain below it.
            place = self._viewer.layers.index(layer)
            for other in sorted(other for other, _ in self._away.values()):
                place += other <= place
            self._away[role] = place, look_of(layer)
            self._viewer.layers.remove(layer)
