"""The intensity table."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from cdbn_tracker.lineage import INTENSITY, SHAPE, Lineage
from cdbn_tracker.movie import Movie

BOX_SIZE = ("height", "width")
IDS = dict.fromkeys(("track_id", "parent_id", "lineage_id"), "int64")
TRACK_TYPES = {
    **IDS,
    "frame": "int64",
    **dict.fromkeys(("y", "x", "time_min", "y_um", "x_um", *SHAPE, "confidence"), "float64"),
    **dict.fromkeys(("state", "phase"), "string"),
    **dict.fromkeys(("gap", "touches_border", "edited", "checked"), "bool"),
}


def intensity_columns(channels: int) -> list[str]:
    return [f"ch{channel}_{name}" for channel in range(channels) for name in INTENSITY]


def track_types(channels: int, boxes: bool) -> dict[str, str]:
    return TRACK_TYPES | dict.fromkeys([*BOX_SIZE * boxes, *intensity_columns(channels)], "float64")


def tracks_table(lineage: Lineage, movie: Movie) -> pd.DataFrame:
    """A row per nucleus and frame, sorted by track and frame. State and phase are left empty."""
    ids, frames, border = lineage.owners(), *map(lineage.column, ("frame", "touches_border"))
    family = np.zeros((lineage.next_id, len(IDS)), int)
    for track_id, track in lineage.tracks.items():
        family[track_id] = track_id, track.parent_id, lineage.ancestry[track_id].root
    # Each sighting brings a gap row for every frame since the one before it.
    before = predecessors(ids, family[ids, 1])
    span = (frames - frames[before]).clip(1)
    own = np.arange(len(ids)).repeat(span)
    early = span.cumsum()[own] - 1 - np.arange(len(own))
    gap, before, position = early > 0, before[own], lineage.column("position").round(3)
    position = position[own] + (early / span[own])[:, None] * (position[before] - position[own])
    frame = frames[own] - early

    def seen(values: np.ndarray) -> np.ndarray:
        return np.where(gap, np.nan, values[own])

    channels = lineage.column("intensity", movie.channels).T.swapaxes(0, 1)
    intensities = (values for channel in channels for values in channel)
    microns = position * (movie.pixel_size.value or math.nan)
    unknown = pd.array([None], "string").repeat(len(own))
    columns = {
        **dict(zip(IDS, family[ids[own]].T, strict=True)),
        "frame": frame,
        **dict(zip(("y", "x", "y_um", "x_um"), np.c_[position, microns].round(3).T, strict=True)),
        "time_min": movie.times[frame],
        **dict(zip(SHAPE, map(seen, lineage.column("shape").round(3).T), strict=True)),
        "confidence": seen(lineage.column("confidence").round(4)),
        "state": unknown,
        "phase": unknown.copy(),
        "gap": gap,
        "touches_border": border[own] | (gap & border[before]),
        **{name: lineage.column(name)[own] & ~gap for name in ("edited", "checked")},
        **dict(zip(intensity_columns(movie.channels), map(seen, intensities), strict=True)),
    }
    if boxes := movie.settings.has_boxes:
        columns |= zip(BOX_SIZE, map(seen, lineage.column("box")[:, 2:].T), strict=True)
    types = track_types(movie.channels, boxes)
    return pd.DataFrame({name: columns[name] for name in types}, copy=False)


def predecessors(ids: np.ndarray, parent_ids: np.ndarray) -> np.ndarray:
    """For each row, the one before it on its track, or its mother's last, or else itself."""
    row = np.arange(len(ids))
    first = np.where(parent_ids > 0, ids.searchsorted(parent_ids, "right") - 1, row)
    return np.where(np.diff(ids, prepend=0) > 0, first, row - 1)
