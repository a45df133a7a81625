"""The result folder: the one saved format."""

from __future__ import annotations

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from cdbn_tracker.analysis.tables import CELL_TYPES, track_types
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.destination import FILES, check_destination, check_model_file, staged
from cdbn_tracker.outlines import Outlines

PRODUCT = "napari-cdbn-tracker"
FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Result:
    """The tables of one movie, how they were made, and the outlines by (track_id, frame)."""

    tracks: pd.DataFrame = field(repr=False)
    cells: pd.DataFrame = field(repr=False)
    run: dict[str, Any]
    outlines: Outlines = field(repr=False)
    model: bytes | None = field(default=None, repr=False)

    def summary(self) -> str:
        cells, divisions = len(self.cells), int(self.cells["division_seen"].sum())
        return f"Cells: {cells}. Divisions: {divisions}. Rows: {len(self.tracks)}."

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        """Write the result folder, whole or not at all. Other files in it are left alone."""
        folder = check_destination(folder, overwrite=overwrite)
        with staged(folder, FILES) as staging, ThreadPoolExecutor(1) as helper:
            packing = helper.submit(_write_outlines, staging / "outlines.npz", self.outlines)
            self.tracks.to_csv(staging / "tracks.csv", index=False)
            self.cells.to_csv(staging / "cells.csv", index=False)
            text = json.dumps(self.run, indent=2, default=np.generic.item)
            (staging / "run.json").write_text(text + "\n", encoding="utf-8")
            packing.result()
        return folder

    def save_model(self, file: str | Path, *, overwrite: bool = False) -> Path:
        """Write the network as this movie's fine-tuning left it, for use as another's `model`."""
        if self.model is None:
            raise TrackerError("A result folder holds no model. Save it right after tracking.")
        file = check_model_file(file, overwrite=overwrite)
        with staged(file.parent, (file.name,)) as staging:
            (staging / file.name).write_bytes(self.model)
        return file


def load(folder: str | Path) -> Result:
    """Open a result folder. Nothing in it is unpickled or run."""
    folder = Path(folder).expanduser()
    file = folder / "run.json"
    try:
        run = json.loads(file.read_text(encoding="utf-8"))
        if run["format_version"] > FORMAT_VERSION:
            raise TrackerError(f"{folder} was saved by a newer version. Upgrade to open it.")
        types = track_types(len(run["channel_names"]))
        tracks = _read_table(file := folder / "tracks.csv", types)
        cells = _read_table(file := folder / "cells.csv", CELL_TYPES)
        outlines = _read_outlines(file := folder / "outlines.npz")
    except (OSError, EOFError, ValueError, KeyError, TypeError, BadZipFile) as error:
        raise TrackerError(f"{file} is missing or damaged ({error}).") from error
    return Result(tracks, cells, run, outlines)


def _read_table(file: Path, types: dict[str, str]) -> pd.DataFrame:
    return pd.read_csv(file).astype(types)


def _write_outlines(file: Path, outlines: Outlines) -> None:
    np.savez_compressed(file, boxes=outlines.boxes, bits=outlines.bits)


def _read_outlines(file: Path) -> Outlines:
    with file.open("rb") as stream, np.load(stream, allow_pickle=False) as data:
        return Outlines(data["boxes"].reshape(-1, 6), data["bits"])
