"""An image layer as a movie, and the way between their coordinates."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels

from cdbn_tracker.axes import UNKNOWN, letters
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.gui.reader import ChannelArray
from cdbn_tracker.io import calibration
from cdbn_tracker.io.masks import open_masks
from cdbn_tracker.io.movies import open_stack
from cdbn_tracker.lazy import LazyArray
from cdbn_tracker.movie import Movie, Stack
from cdbn_tracker.settings import READING, Box, Click, Settings

DRAWING = "cdbn_tracker"  # the key of the metadata that marks the layers of a result


class Source:
    """`settings` are the ones given, with the channel that the layer stands for."""

    def __init__(self, layer: Image, others: list[Image], settings: Settings) -> None:
        self.layer, data = layer, _full_size(layer)
        self._data = data
        if isinstance(data, ChannelArray):
            reading = {name: getattr(data.movie.settings, name) for name in READING}
            self.settings = replace(settings, channel=data.channel, **reading)
            self.movie, self.axes = Movie(data.movie.stack, self.settings), "TYX"
            self.picks_channel = True
            return
        stack, overlay = _stack_of(layer), _overlay(layer, others)
        alone = Movie(stack, replace(settings, channel=0, sensor=None))
        self.axes = alone.axes[: layer.ndim]
        if not self.axes.lstrip("CZP" + UNKNOWN).startswith("T") or self.axes[-1] not in "YX":
            raise TrackerError(f"{layer.name} has the axes {self.axes}. Put Y and X last.")
        self.picks_channel = len(overlay) > 1 and alone.channels == 1
        if self.picks_channel:
            stack = _joined(stack, overlay, alone)
            settings = replace(settings, channel=overlay.index(layer), axes=None)
        self.settings, self.movie = settings, Movie(stack, settings)

    @property
    def outdated(self) -> bool:
        """Whether the layer has been given other data since."""
        return _full_size(self.layer) is not self._data

    @property
    def can_reread(self) -> bool:
        """Whether the layer shows a file as our reader has read it, and not all of its axes."""
        return isinstance(self._data, ChannelArray) and self.movie.stack.path is not None

    def needs_reread(self, settings: Settings) -> bool:
        changed = (getattr(settings, name) != getattr(self.settings, name) for name in READING)
        return self.can_reread and any(changed)

    def layers(self, images: list[Image]) -> list[Image]:
        """Those that were read from its file together with it."""
        movie = self._data.movie if self.can_reread else None
        return [
            i
            for i in images
            if i is self.layer or (movie and getattr(i.data, "movie", None) is movie)
        ]

    def channel_layers(self, images: list[Image]) -> dict[int, Image]:
        """The layer of each channel, if the channels are layers."""
        if isinstance(self._data, ChannelArray):
            return {layer.data.channel: layer for layer in self.layers(images)}
        return dict(enumerate(_overlay(self.layer, images))) if self.picks_channel else {}

    def masks(self, layer: Labels) -> Movie:
        return open_masks(_full_size(layer), self.movie, layer.name)

    def click_at(self, world: Any) -> Click:
        at = dict(zip(self.axes, self.layer.world_to_data(world), strict=True))
        return Click(round(at["T"]), float(at["Y"]), float(at["X"]))

    def box_at(self, point: Any, corners: np.ndarray) -> Box:
        """The box around `corners` in the world's image plane, in the frame of a `point`."""
        places = np.array([self.click_at([*point[:-2], *corner]) for corner in corners])
        low, high = places[:, 1:].min(0), places[:, 1:].max(0)
        low, high = (edge.clip(-0.5, np.subtract(self.movie.shape, 0.5)) for edge in (low, high))
        return Box.of(np.r_[places[0, 0], (low + high) / 2, high - low].round(1).tolist())

    def world_time(self, frame: int) -> tuple[int, float]:
        """The viewer's time axis, counted from the end, and a frame's place on it."""
        axis = self.axes.index("T") - len(self.axes)
        return axis, self.layer.data_to_world([frame * (a == "T") for a in self.axes])[axis]

    @property
    def result_axes(self) -> str:
        """Result layers start at the time axis, as a Tracks layer must."""
        return self.axes[self.axes.index("T") :]

    @property
    def fits_tracks_layer(self) -> bool:
        """A Tracks layer has time, at most one other axis, and the image plane."""
        return len(self.result_axes) <= 4

    @property
    def result_shape(self) -> tuple[int, ...]:
        return tuple(_full_size(self.layer).shape[self.axes.index("T") : self.layer.ndim])

    def placement(self) -> dict[str, Any]:
        """The keywords that lay a result layer on top of the image."""
        layer, n = self.layer, len(self.result_axes)
        linear = np.array([layer.data_to_world(unit) for unit in np.eye(layer.ndim)]).T
        origin = np.array(layer.data_to_world(np.zeros(layer.ndim)))
        linear, origin = (linear - origin[:, None])[-n:, -n:], origin[-n:]
        common = {"units": layer.units[-n:], "axis_labels": layer.axis_labels[-n:]}
        if np.allclose(linear, np.diag(np.diag(linear))):
            return common | {"scale": np.diag(linear), "translate": origin}
        return common | {"affine": np.block([[linear, origin[:, None]], [np.zeros(n), 1]])}


def images_of(viewer: ViewerModel) -> list[Image]:
    images = (layer for layer in viewer.layers if isinstance(layer, Image))
    return [layer for layer in images if layer.ndim > 2 and not is_drawing(layer)]


def is_drawing(layer: Image | Labels) -> bool:
    """Whether it shows a result, and not a user's movie or masks."""
    return DRAWING in layer.metadata


def _full_size(layer: Image | Labels) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


def _stack_of(layer: Image) -> Stack:
    """The layer's pixels, with what its file, its axis labels and its units say about them."""
    stack = replace(Stack.of(_full_size(layer)), name=layer.name)
    if layer.source.path:
        with suppress(TrackerError):  # another plugin's format
            file = open_stack(layer.source.path)
            if tuple(file.pixels.shape) == tuple(stack.pixels.shape):
                stack = replace(file, pixels=stack.pixels, name=layer.name)
    labelled = letters(layer.axis_labels) + "S" * layer.rgb
    pairs = zip(labelled, stack.labels, strict=True)
    labels = "".join(own if own != UNKNOWN else other for own, other in pairs)
    source, time = "the layer's scale", max(labels.find("T"), 0)
    size = calibration.pixel_size(abs(layer.scale[-1]), layer.units[-1], source)
    step = calibration.interval(layer.scale[time], layer.units[time], source)
    return replace(
        stack,
        labels=labels,
        pixel_size=size if size.value else stack.pixel_size,
        interval=step if step.value and not stack.stamps else stack.interval,
    )


def _overlay(layer: Image, others: list[Image]) -> list[Image]:
    """The layers that napari shows as the channels of one image: one grid, blended by adding."""
    alike = [
        other
        for other in others
        if _full_size(other).shape == _full_size(layer).shape
        and np.allclose(other.extent.world, layer.extent.world)
    ]
    overlay = [other for n, other in enumerate(alike) if n == 0 or other.blending == "additive"]
    return overlay if layer in overlay else [layer]


def _joined(stack: Stack, layers: list[Image], alone: Movie) -> Stack:
    arrays = [Stack.of(_full_size(layer)).pixels for layer in layers]
    time = alone.axes.index("T")
    shape = list(stack.pixels.shape)
    frames = shape.pop(time)

    def read(frame: int, channel: int) -> np.ndarray:
        return np.asarray(arrays[channel][(slice(None),) * time + (frame,)])

    dtype = np.result_type(*(array.dtype for array in arrays))
    return replace(
        stack,
        pixels=LazyArray((frames, len(arrays), *shape), dtype, 2, read),
        labels="TC" + alone.axes.replace("T", ""),
        channel_names=tuple(layer.name for layer in layers),
    )
