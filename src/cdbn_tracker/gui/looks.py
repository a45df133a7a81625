"""How the user has set a layer to look, and the colours of the Tracks layer's features."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Image, Labels, Layer, Points, Tracks
from napari.utils.colormaps import ensure_colormap

CONTROLS = {
    Layer: ("name", "metadata", "visible", "opacity", "blending"),
    Image: ("colormap", "contrast_limits", "gamma", "interpolation2d"),
    Labels: ("colormap", "contour", "selected_label", "show_selected_label"),
    Points: ("size", "symbol", "face_color", "border_color", "border_width"),
    Tracks: (
        *("colormap", "tail_width", "tail_length", "head_length", "hide_completed_tracks"),
        *("display_id", "display_tail", "display_graph"),
    ),
}
NO_VALUE = (0.5, 0.5, 0.5, 1)  # grey


def look_of(layer: Layer) -> dict[str, Any]:
    """The values of the layer's controls, by attribute."""
    names = (name for kind, own in CONTROLS.items() if isinstance(layer, kind) for name in own)
    return {name: getattr(layer, name) for name in names}


class ByValue:
    """Colours for any feature, from a Tracks layer's colormap.

    napari's own scaling fails on text, and one empty value takes the colour from all the others.
    """

    def __init__(self, layer: Tracks) -> None:
        self._layer = weakref.ref(layer)  # a duplicate of the layer gets a deep copy of this

    def map(self, values: np.ndarray) -> np.ndarray:
        """(N, 4) colours. Words are spread over the colormap in alphabetical order."""
        known, colours = pd.notna(values), np.full((len(values), 4), NO_VALUE, float)
        if known.any():
            numbers = values[known]
            if numbers.dtype.kind not in "iuf":
                numbers = np.unique(numbers, return_inverse=True)[1]
            colormap = ensure_colormap(getattr(self._layer(), "colormap", "turbo"))
            colours[known] = colormap.map((numbers - numbers.min()) / (np.ptp(numbers) or 1))
        return colours
