"""Signs that a movie was tracked or measured badly."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cdbn_tracker.analysis.study import Tables
from cdbn_tracker.lineage import Fate
from cdbn_tracker.settings import Start

# The shares above which a movie is flagged.
MANY_GAPS, MANY_LOST, MANY_DOUBTS, MANY_SATURATED = 0.05, 0.2, 0.1, 0.1
DOUBT, SATURATED = 0.5, 0.05  # a row's confidence, and the share of its pixels


def flags(tables: Tables, run: dict[str, Any], clicks: Sequence[Start] = ()) -> dict[str, str]:
    """The flags that are raised, each with the figure that raised it."""
    (tracks, cells), movie = tables, run["movie"]
    if skipped := movie.get("skipped_frames"):
        tracks = tracks[~tracks["frame"].isin(skipped)]
    saturated = tracks.filter(like="_saturated").gt(SATURATED).any(axis=1)
    shares = {
        "many gaps": (tracks["gap"], MANY_GAPS, "rows"),
        "many lost": (cells["fate"] == Fate.LOST, MANY_LOST, "cells"),
        "many doubts": (tracks["confidence"] < DOUBT, MANY_DOUBTS, "rows"),
        "saturated": (saturated, MANY_SATURATED, "rows"),
    }
    raised = {}
    if missing := movie.get("missing_frames"):
        raised["missing frames"] = f"{len(missing)} of {movie['frames']}"
    for flag, (marked, most, things) in shares.items():
        if len(marked) and (share := marked.mean()) > most:
            raised[flag] = f"{share:.0%} of {things}"
    if missed := sum(not _is_near(click, tables.tracks, run["diameter_px"]) for click in clicks):
        raised["missed clicks"] = f"{missed} of {len(clicks)}"
    return raised


def flags_line(raised: dict[str, str]) -> str:
    """A sentence for a user, or nothing."""
    listed = ", ".join(f"{flag} ({figure})" for flag, figure in raised.items())
    return listed and f"Flags: {listed}."


def _is_near(click: Start, tracks: pd.DataFrame, reach: float) -> bool:
    rows = tracks[tracks["frame"] == click.frame]
    return bool((np.hypot(rows["y"] - click.y, rows["x"] - click.x) <= reach).any())
