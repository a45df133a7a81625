"""Open a movie in napari, as a lazy image layer for each channel, or a result in the dock."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.components import ViewerModel
from napari.layers import Image

from cdbn_tracker.errors import ChoiceError, TrackerError
from cdbn_tracker.gui import DOCK, PLUGIN
from cdbn_tracker.io.destination import result_folder
from cdbn_tracker.io.listing import holds_images
from cdbn_tracker.io.movies import SAMPLE, open_movie, title
from cdbn_tracker.lazy import LazyArray
from cdbn_tracker.movie import Movie
from cdbn_tracker.settings import Settings

LayerData = tuple[Any, dict[str, Any], str]
NAME_AXES = "In napari, open it with the built-in reader, and fill in More > Options > Axes."
COLOURS = ("gray", "green", "magenta", "cyan", "yellow")


class ChannelArray(LazyArray):
    """One channel as (frame, y, x). Through it, the dock reaches the whole movie."""

    def __init__(self, movie: Movie, channel: int) -> None:
        shape, dtype = (movie.frames, *movie.shape), movie.stack.pixels.dtype.newbyteorder("=")
        super().__init__(shape, dtype, 1, lambda t: np.asarray(movie.stored(t)[channel], dtype))
        self.movie, self.channel = movie, channel


def get_reader(path: str | list[str]) -> Callable[[str], list[Any]] | None:
    if isinstance(path, list):
        return None
    if result_folder(path):
        return read_result
    return read_movie if holds_images(Path(path)) else None


def read_movie(path: str | Path) -> list[LayerData]:
    """Of several positions, the first. The dock says so, and offers the others."""
    try:
        return movie_layers(open_movie(path, Settings()))
    except ChoiceError as choice:
        if choice.setting == "axes":
            raise TrackerError(f"{choice} {NAME_AXES}") from choice
        return movie_layers(open_movie(path, Settings(position=0)))


def read_sample() -> list[LayerData]:
    return read_movie(SAMPLE)


def read_result(path: str | Path) -> list[tuple[None]]:
    """The dock adds the layers, since it must keep the work that they show."""
    viewer, folder = napari.current_viewer(), result_folder(path)
    if viewer is None or folder is None:
        raise TrackerError(f"{path} needs a napari window. Without one, use cdbn_tracker.Review.")
    holder, dock = viewer.window.add_plugin_dock_widget(PLUGIN, DOCK)
    holder.show()
    holder.raise_()
    dock.open_result(folder)
    return [(None,)]


def add_movie(viewer: ViewerModel, channels: list[LayerData]) -> list[Image]:
    layers = [viewer.add_image(data, **how) for data, how, _ in channels]
    viewer.dims.set_current_step(0, 0)
    return layers


def movie_layers(movie: Movie) -> list[LayerData]:
    file = Path(movie.stack.path or "")
    name = "Simulated" if file == SAMPLE.resolve() else title(movie)
    size = movie.pixel_size.value
    shared: dict[str, Any] = {"axis_labels": ("frame", "y", "x"), "rgb": False}
    shared["gamma"] = 0.7  # so that dim nuclei show, and can be clicked
    if size:
        shared |= {"scale": (1, size, size), "units": ("pixel", "µm", "µm")}
    layers = []
    for channel, label in enumerate(movie.channel_names):
        data = ChannelArray(movie, channel)
        own = {
            "name": f"{name} {label or f'ch{channel}'}" if movie.channels > 1 else name,
            "colormap": COLOURS[channel % len(COLOURS)],
            "blending": "additive" if channel else "translucent",
            "contrast_limits": _contrast(data),
        }
        layers.append((data, shared | own, "image"))
    return layers


def _contrast(data: ChannelArray) -> tuple[float, float]:
    sample = np.stack([data[frame, ::4, ::4] for frame in data.movie.sample_frames])
    lit = [frame[np.isfinite(frame)] for frame in sample if np.any(frame != frame.flat[0])]
    values = np.concatenate([*lit, np.zeros(0)])
    dark, floor, high = np.percentile(values, (0.5, 25, 99.9)) if values.size else (0, 0, 0)
    low = dark if floor - dark > (high - dark) / 10 else floor  # or dark objects would be hidden
    return float(low), float(high if high > low else low + 1)
