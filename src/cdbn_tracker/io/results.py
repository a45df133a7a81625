"""The result folder: the one saved format."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from cdbn_tracker.analysis import quality, summaries
from cdbn_tracker.analysis.clock import Clock
from cdbn_tracker.analysis.study import Tables
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.destination import (
    EXPORTS,
    FILES,
    MODEL,
    TABLES,
    check_free,
    check_model_file,
    check_result,
    digests,
)
from cdbn_tracker.io.replacing import holds_other_work
from cdbn_tracker.io.review_file import Notes
from cdbn_tracker.io.staging import staged
from cdbn_tracker.io.table_file import write_table
from cdbn_tracker.outlines import Outlines
from cdbn_tracker.settings import Start
from cdbn_tracker.work import Snapshot

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Saved(NamedTuple):
    """Where a result was saved, and where the one that it replaced is, if that was kept."""

    folder: Path
    kept: Path | None

    @property
    def note(self) -> str:
        """What the user must be told, if anything."""
        return f"The replaced result had other work in it, and is kept in {self.kept}" * bool(
            self.kept
        )

    def announced(self) -> Path:
        """The folder, after any note has been given as a warning to whoever called `save`."""
        if self.kept:
            warnings.warn(self.note, stacklevel=3)
        return self.folder


@dataclass(frozen=True, eq=False)
class Result:
    """The tables of one movie, how they were made, and the outlines by (track_id, frame)."""

    tracks: pd.DataFrame = field(repr=False)
    cells: pd.DataFrame = field(repr=False)
    run: dict[str, Any]
    outlines: Outlines = field(repr=False)
    model: bytes | None = field(default=None, repr=False)
    notes: Notes | None = field(default=None, repr=False)

    @classmethod
    def of(cls, snapshot: Snapshot, tables: Tables) -> Result:
        outlines = snapshot.lineage.outlines()
        notes = Notes.of(snapshot, tables.cells["fate"])
        return cls(*tables, snapshot.run, outlines, snapshot.model, notes)

    @property
    def interval(self) -> float | None:
        return self.run["calibration"]["interval_min"]["value"]

    @property
    def pixel_size(self) -> float | None:
        return self.run["calibration"]["pixel_size_um"]["value"]

    def summary(self) -> str:
        return summaries.counts_line(self.tracks, self.cells)

    def statistics(self) -> pd.Series:
        """Counts, and the median cycle length with unfinished cycles censored."""
        return summaries.statistics(self.tracks, self.cells, Clock.of_run(self.run))

    def flags(self, clicks: Sequence[Start] = ()) -> dict[str, str]:
        """The quality flags that are raised, such as "many lost", each with its figure."""
        return quality.flags(Tables(self.tracks, self.cells), self.run, clicks)

    def cycle_curve(self) -> pd.DataFrame:
        """The Kaplan-Meier estimate of the share of cells that have not divided, by age."""
        return summaries.cycle_curve(self.cells, Clock.of_run(self.run))

    def mitotic_index(self) -> pd.Series:
        """By frame, the share of the living nuclei that are mitotic."""
        return summaries.mitotic_index(self.tracks)

    def figure(self, name: str, column: str | None = None) -> Figure:
        """One of traces, tree, cycles and mitotic-index. `column` is what the first two show."""
        from cdbn_tracker.analysis.figures import draw

        return draw(name, Tables(self.tracks, self.cells), self.run, column)

    def save(
        self, folder: str | Path, *, overwrite: bool = False, export: Iterable[str] | str = ()
    ) -> Path:
        """Write the result folder, whole or not at all. Other files in it are left alone.

        `export` adds any of "ctc", "geff", "trackmate", "png" and "svg". The exports of a result
        that is replaced are written anew, so that none is out of date. If that result has
        corrections which this one lacks, it is kept in a folder that a warning names.
        """
        return self.store(folder, overwrite=overwrite, export=export).announced()

    def store(self, folder: str | Path, *, overwrite: bool, export: Iterable[str] | str) -> Saved:
        """As `save`, for an interface that tells the user in its own way."""
        place, exports = check_result(folder, overwrite=overwrite, export=export)

        def keep_old() -> bool:
            check_free(place, FILES, overwrite=overwrite)  # another may have saved meanwhile
            return holds_other_work(place, self.run, Tables(self.tracks, self.cells))

        with staged(place, (*(EXPORTS[kind] for kind in exports), *FILES), keep_old) as stage:
            self.write(stage.path, place, exports)
        return Saved(place, stage.kept)

    def write(self, staging: Path, folder: Path, exports: list[str]) -> None:
        """Fill an empty folder, whose files will be moved to `folder`."""
        from cdbn_tracker.io.exports import write_export

        with ThreadPoolExecutor(1) as helper:
            packing = helper.submit(self._write_arrays, staging)
            write_table(staging / "tracks.csv", self.tracks)
            write_table(staging / "cells.csv", self.cells)
            for kind in exports:
                write_export(kind, self, staging / EXPORTS[kind])
            written = digests(staging, (*TABLES, *(EXPORTS[kind] for kind in exports)))
            run = self.run | {"sha256": written, "movie_from_here": self._way_to_movie(folder)}
            text = json.dumps(run, indent=2, default=np.generic.item)
            (staging / "run.json").write_text(text + "\n", encoding="utf-8")
            packing.result()

    def save_model(self, file: str | Path, *, overwrite: bool = False) -> Path:
        """Write the network as this movie's fine-tuning left it, for use as another's `model`."""
        return save_model(self.model, file, overwrite=overwrite)

    def _write_arrays(self, folder: Path) -> None:
        outlines = self.outlines
        np.savez_compressed(folder / "outlines.npz", boxes=outlines.boxes, bits=outlines.bits)
        if self.notes:
            np.savez_compressed(folder / "review.npz", **self.notes._asdict())
        if self.model:
            (folder / MODEL).write_bytes(self.model)

    def _way_to_movie(self, folder: Path) -> str | None:
        with suppress(TypeError, ValueError):  # it has no file, or one on another drive
            return Path(os.path.relpath(self.run["movie"]["path"], folder.resolve())).as_posix()
        return None


def save_model(model: bytes | None, file: str | Path, *, overwrite: bool) -> Path:
    if model is None:
        raise TrackerError("This result has no model to save.")
    file = check_model_file(file, overwrite=overwrite)
    with staged(file.parent, (file.name,)) as stage:
        (stage.path / file.name).write_bytes(model)
    return file
