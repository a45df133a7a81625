"""GEFF, the graph exchange format: every column of the intensity table is a node property."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from geff.core_io import write_arrays
from geff_spec import Axis, DisplayHint, GeffMetadata

from cdbn_tracker.analysis.clock import Clock
from cdbn_tracker.io.exports.graph import graph
from cdbn_tracker.io.results import Result


def write(result: Result, store: Path) -> None:
    nodes, links = graph(result)
    step = result.interval if Clock.of_run(result.run).is_even else None
    metadata = GeffMetadata(
        directed=True,
        axes=[
            _axis("frame", "time", "frame", step, "minute"),
            *(_axis(name, "space", "pixel", result.pixel_size, "micrometer") for name in "yx"),
        ],
        node_props_metadata={},
        edge_props_metadata={},
        track_node_props={"tracklet": "track_id", "lineage": "lineage_id"},
        display_hints=DisplayHint(
            display_horizontal="x", display_vertical="y", display_time="frame"
        ),
        extra={"channel_names": result.run["channel_names"]},
    )
    known = [name for name in nodes if nodes.empty or nodes[name].notna().any()]
    properties = {re.sub(r"[^\w -]", "_", name): _property(nodes[name]) for name in known}
    ids = np.arange(1, len(nodes) + 1, dtype=np.uint64)
    write_arrays(store, ids, properties, ids[links], None, metadata)


def _axis(name: str, kind: Any, unit: str, scale: float | None, scaled_unit: str) -> Axis:
    return Axis(
        name=name, type=kind, unit=unit, scale=scale, scaled_unit=scaled_unit if scale else None
    )


def _property(column: pd.Series) -> Any:
    missing = column.isna().to_numpy()
    if column.dtype.kind in "biuf":
        blank = np.nan if column.dtype.kind == "f" else 0
        values = column.to_numpy(getattr(column.dtype, "numpy_dtype", None), na_value=blank)
    else:
        values = np.array(column.astype("string").fillna("").tolist(), str)
    return {"values": values, "missing": missing if missing.any() else None}
