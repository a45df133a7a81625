"""Read a result folder of any format version, and name a file that is damaged."""

from __future__ import annotations

import csv
import math
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
from safetensors import SafetensorError, deserialize

from cdbn_tracker.analysis.cells import CELL_TYPES, PHASE_COLUMNS
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.destination import MODEL, is_untouched
from cdbn_tracker.io.results import Result
from cdbn_tracker.io.review_file import Notes
from cdbn_tracker.io.run_file import FORMAT_VERSION, read_run
from cdbn_tracker.io.staging import settle
from cdbn_tracker.io.table_file import ends_with_a_line_break, own_track_types, read_table
from cdbn_tracker.limits import MAX_BYTES, MAX_FRAMES, MAX_NUCLEI, check_count
from cdbn_tracker.lineage import Fate
from cdbn_tracker.outlines import Outlines
from cdbn_tracker.settings import Settings

DAMAGE = (
    OSError,
    csv.Error,
    EOFError,
    OverflowError,
    RuntimeError,
    ValueError,
    KeyError,
    TypeError,
    BadZipFile,
    zlib.error,
    SafetensorError,
)
ADDED = {  # the columns that version 1 lacks
    *("checked", "mitosis_frames", "mitotic_arrest", "death_frame", "fate_given"),
    *PHASE_COLUMNS,
}


def load(folder: str | Path) -> Result:
    """Open a result folder. Nothing in it is unpickled or run."""
    folder = Path(folder).expanduser()
    file = folder / "run.json"
    settle(folder)
    try:
        run = read_run(file)
        is_first, boxes = run["format_version"] == 1, Settings(**run["settings"]).has_boxes
        tracks = _read_table(file := folder / "tracks.csv", own_track_types(run), is_first)
        cells = _read_table(file := folder / "cells.csv", CELL_TYPES, is_first)
        typed = cells["fate"].str.strip().str.lower()
        cells["fate"] = typed.where(typed.isin(list(map(str, Fate))), cells["fate"])
        arrays = _read_arrays(file := folder / "outlines.npz")
        outlines = _inside(Outlines(arrays["boxes"].reshape(-1, 6), arrays["bits"]), run)
        _check_rows(file := folder / "tracks.csv", tracks, "frame", len(outlines), run)
        cell_count = len(np.unique(outlines.boxes[:, 0]))
        _check_rows(file := folder / "cells.csv", cells, "last_frame", cell_count, run)
        _check_end(file, cells["track_id"].to_numpy(), np.unique(tracks["track_id"]))
        _check_end(file := folder / "tracks.csv", _row_keys(tracks), _keys_of_spans(cells))
        # Version 1 has neither file, nor has its migration until it is reviewed.
        notes, model = None, None
        if not (is_first or run.get("migrated")):
            notes = Notes(**_read_arrays(file := folder / "review.npz")).checked(len(outlines))
            _inside(notes.deleted(), run)
        if notes and not boxes:
            deserialize(model := (file := folder / MODEL).read_bytes())
    except DAMAGE as error:
        raise TrackerError(f"{file} is missing or damaged ({error}).") from error
    if is_first:
        run |= {"format_version": FORMAT_VERSION, "migrated": True}
    return Result(tracks, cells, run, outlines, model, notes)


def check_tables_agree(result: Result, folder: Path) -> None:
    """Refuse a result unless both tables have the same cells, and each all of its nuclei."""
    seen, boxes = result.tracks[~result.tracks["gap"]], result.outlines.boxes
    ids = np.sort(result.cells["track_id"])
    outlined = pd.DataFrame(boxes[np.isin(boxes[:, 0], ids), :2], columns=["track_id", "frame"])
    same_cells = np.array_equal(ids, np.unique(seen["track_id"]))
    if not (same_cells and np.array_equal(np.sort(_row_keys(seen)), _row_keys(outlined))):
        raise TrackerError(
            f"{folder / 'tracks.csv'} does not fit cells.csv: rows were removed or added."
        )


def _row_keys(tracks: pd.DataFrame) -> np.ndarray:
    """A number for each row, which rises by one from a frame of a track to the next."""
    return tracks["track_id"].to_numpy(np.int64) * MAX_FRAMES + tracks["frame"].to_numpy()


def _keys_of_spans(cells: pd.DataFrame) -> np.ndarray:
    """The `_row_keys` of all the rows that these cells should have, in order."""
    cells = cells.sort_values("track_id")
    spans = (cells["last_frame"] + 1 - cells["first_frame"].clip(0)).clip(0).to_numpy()
    firsts = _row_keys(cells.assign(frame=cells["first_frame"]))
    return (firsts + spans - spans.cumsum()).repeat(spans) + np.arange(spans.sum())


def _check_end(file: Path, keys: np.ndarray, whole: np.ndarray) -> None:
    """A table that lacks only its last rows was cut off, unless it was saved so."""
    is_start = len(keys) < len(whole) and np.array_equal(keys, whole[: len(keys)])
    if is_start and not is_untouched(file.parent, file.name):
        raise ValueError(f"it is cut off after {len(keys)} of its {len(whole)} rows")


def _read_table(file: Path, types: dict[str, str], is_first_version: bool) -> pd.DataFrame:
    table = read_table(file, types, ADDED if is_first_version else ())
    if is_first_version:
        new = {name: False if types[name] == "bool" else None for name in ADDED & types.keys()}
        table = table.assign(**new)[[*types, *(name for name in table if name not in types)]]
    return table.astype(types)


def _check_rows(file: Path, table: pd.DataFrame, time: str, least: int, run: dict) -> None:
    """A user may have taken rows out, but then the file still ends with a line break."""
    if not table[time].between(0, run["movie"]["frames"] - 1).all():
        raise ValueError("it has frames that the movie lacks")
    if len(table) < least and not ends_with_a_line_break(file):
        raise ValueError("it is cut off")


def _inside(outlines: Outlines, run: dict[str, Any]) -> Outlines:
    movie, boxes = run["movie"], outlines.boxes
    ends = np.c_[boxes[:, :2], boxes[:, 2:4] + boxes[:, 4:]]
    limits = (MAX_NUCLEI, movie["frames"] - 1, movie["height"], movie["width"])
    if (boxes < (1, 0, 0, 0, 1, 1)).any() or (ends > limits).any():
        raise ValueError("it has outlines outside the movie")
    return outlines


def _read_arrays(file: Path) -> dict[str, np.ndarray]:
    with ZipFile(file) as archive:
        for name in archive.namelist():
            with archive.open(name) as stream:
                np.lib.format.read_magic(stream)
                shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
            check_count(file, math.prod(shape) * dtype.itemsize, MAX_BYTES, "bytes")
            if "boxes" in name:
                check_count(file, math.prod(shape) // 6, MAX_NUCLEI, "nuclei")
            if dtype.kind not in ("f" if "samples" in name else "iu"):
                raise TypeError(f"{name} holds {dtype} values")
    with np.load(file, allow_pickle=False) as data:
        return dict(data)
