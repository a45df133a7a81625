"""The intensity table and the table of cells."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from cdbn_tracker.lineage import INTENSITY, SHAPE, Fate, Lineage, Origin
from cdbn_tracker.movie import Movie

IDS = dict.fromkeys(("track_id", "parent_id", "lineage_id"), "int64")
TRACK_TYPES = {
    **IDS,
    "frame": "int64",
    **dict.fromkeys(("y", "x", "time_min", "y_um", "x_um", *SHAPE, "confidence"), "float64"),
    **dict.fromkeys(("state", "phase"), "string"),
    **dict.fromkeys(("gap", "touches_border", "edited"), "bool"),
}
CELL_TYPES = {
    **IDS,
    **dict.fromkeys(("generation", "first_frame", "last_frame"), "int64"),
    "fate": "string",
    **dict.fromkeys(("cycle_min", "mitosis_min"), "float64"),
    **dict.fromkeys(("birth_seen", "division_seen"), "bool"),
    "origin": "string",
    "cycle_frames": "float64",
}


def intensity_columns(channels: int) -> list[str]:
    return [f"ch{channel}_{name}" for channel in range(channels) for name in INTENSITY]


def track_types(channels: int) -> dict[str, str]:
    return TRACK_TYPES | dict.fromkeys(intensity_columns(channels), "float64")


def tracks_table(lineage: Lineage, movie: Movie) -> pd.DataFrame:
    """A row per nucleus and frame, sorted by track and frame."""
    ids, nuclei = lineage.rows(movie.channels)
    family = np.zeros((lineage.next_id, len(IDS)), int)
    for track_id in lineage.tracks:
        family[track_id] = _ids(lineage, track_id)
    # Each sighting brings a gap row for every frame since the one before it.
    before = _predecessors(ids, family[ids, 1])
    span = (nuclei["frame"] - nuclei["frame"][before]).clip(1)
    own = np.arange(len(nuclei)).repeat(span)
    early = span.cumsum()[own] - 1 - np.arange(len(own))
    gap, before, position = early > 0, before[own], nuclei["position"]
    position = position[own] + (early / span[own])[:, None] * (position[before] - position[own])
    frame, border = nuclei["frame"][own] - early, nuclei["touches_border"]

    def seen(values: np.ndarray) -> np.ndarray:
        return np.where(gap, np.nan, values[own])

    intensities = (values for channel in nuclei["intensity"].T.swapaxes(0, 1) for values in channel)
    microns = position * (movie.pixel_size.value or math.nan)
    unknown = pd.array([None], "string").repeat(len(own))
    columns = {
        **dict(zip(IDS, family[ids[own]].T, strict=True)),
        "frame": frame,
        **dict(zip(("y", "x", "y_um", "x_um"), np.c_[position, microns].round(3).T, strict=True)),
        "time_min": frame * (movie.interval.value or math.nan),
        **dict(zip(SHAPE, map(seen, nuclei["shape"].round(3).T), strict=True)),
        "confidence": seen(nuclei["confidence"].round(4)),
        "state": unknown,
        "phase": unknown.copy(),
        "gap": gap,
        "touches_border": border[own] | (gap & border[before]),
        "edited": np.zeros(len(own), bool),
        **dict(zip(intensity_columns(movie.channels), map(seen, intensities), strict=True)),
    }
    return pd.DataFrame({name: columns[name] for name in track_types(movie.channels)}, copy=False)


def cells_table(lineage: Lineage, movie: Movie) -> pd.DataFrame:
    """A row per cell. A cycle has a length only if both of its divisions were seen."""
    rows = []
    for track_id, track in lineage.tracks.items():
        mother = lineage.tracks.get(track.parent_id)
        first, last = mother.last_frame + 1 if mother else track.first_frame, track.last_frame
        born, divided = track.origin is Origin.BORN, track.fate is Fate.DIVIDED
        cycle = last - first + 1 if born and divided else math.nan
        rows.append(
            {
                **dict(zip(IDS, _ids(lineage, track_id), strict=True)),
                "generation": lineage.ancestry[track_id].generation,
                "first_frame": first,
                "last_frame": last,
                "fate": track.fate.value,
                "cycle_min": cycle * (movie.interval.value or math.nan),
                "birth_seen": born,
                "division_seen": divided,
                "origin": track.origin.value,
                "cycle_frames": cycle,
            }
        )
    return pd.DataFrame(rows, columns=list(CELL_TYPES)).astype(CELL_TYPES)


def _ids(lineage: Lineage, track_id: int) -> tuple[int, int, int]:
    return track_id, lineage.tracks[track_id].parent_id, lineage.ancestry[track_id].root


def _predecessors(ids: np.ndarray, parent_ids: np.ndarray) -> np.ndarray:
    """For each row, the one before it on its track, or its mother's last, or else itself."""
    row = np.arange(len(ids))
    first = np.where(parent_ids > 0, ids.searchsorted(parent_ids, "right") - 1, row)
    return np.where(np.diff(ids, prepend=0) > 0, first, row - 1)
