"""What the plate's table and report need from one result, as plain data that adds up."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cdbn_tracker.analysis.clock import Clock
from cdbn_tracker.analysis.study import Tables
from cdbn_tracker.analysis.summaries import cycle_curve
from cdbn_tracker.io.results import Result
from cdbn_tracker.io.table_file import users_columns
from cdbn_tracker.lineage import State
from cdbn_tracker.movie import Movie
from cdbn_tracker.settings import Start

Summary = dict[str, Any]
COUNTS = ("cells", "divisions", "deaths", "mitotic_arrests")


def summarise(result: Result, movie: Movie | None, clicks: Sequence[Start]) -> Summary:
    tracks, about, counts = result.tracks, result.run["movie"], result.statistics()
    states = tracks["state"].fillna("")
    nuclei, called, mitotic = (
        np.bincount(tracks["frame"][rows], minlength=about["frames"]).tolist()
        for rows in (states != State.DEAD, ~states.isin(["", State.DEAD]), states == State.MITOTIC)
    )
    added = users_columns(Tables(tracks, result.cells), result.run)
    clock = Clock.of_run(result.run)
    span = movie.span if movie and movie.frames == about["frames"] else range(about["frames"])
    return {
        **{name: None if pd.isna(counts[name]) else int(counts[name]) for name in COUNTS},
        "frames": about["frames"],
        "channels": len(result.run["channel_names"]),
        "channel": result.run["settings"]["channel"],
        "boxes": "height" in tracks,
        "interval": result.interval,
        "times_min": clock.times.tolist() if clock.is_known else None,
        "diameter": result.run["diameter_px"],
        "first_frame": span[0],
        "last_frame": span[-1],
        "nuclei": nuclei,
        "called": called,
        "mitotic": mitotic,
        "age_frames": _ages(cycle_curve(result.cells), "age_frames"),
        "age_min": _ages(result.cycle_curve(), "age_min") if clock.is_known else None,
        "mitosis_min": result.cells["mitosis_min"].dropna().tolist(),
        "flags": list(result.flags(clicks)),
        "added": {name: list(table) for name, table in added._asdict().items()},
        "notes": about["assumed"],
    }


def _ages(curve: pd.DataFrame, column: str) -> list[list[float]]:
    return curve[[column, "divided", "censored"]].to_numpy().tolist()
