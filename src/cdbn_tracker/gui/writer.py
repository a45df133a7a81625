"""Save a Tracks layer as CSV."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.destination import TABLES, is_batch_folder, result_folder
from cdbn_tracker.io.staging import staged
from cdbn_tracker.io.table_file import write_table


def write_tracks(path: str, data: np.ndarray, meta: dict[str, Any]) -> list[str]:
    """Our layers' features are the intensity table. Other layers get its leading columns."""
    table = pd.DataFrame(meta.get("features")).reset_index(drop=True)
    if not {"track_id", "parent_id", "frame", "y", "x"} <= set(table):
        ids = data[:, 0].astype(int)
        graph = meta.get("graph") or {}
        mothers = {child: np.append(parents, 0).astype(int)[0] for child, parents in graph.items()}
        leading = pd.DataFrame(data[:, 1:], columns=["frame", *"zyx"[5 - data.shape[1] :]])
        leading.insert(0, "parent_id", [mothers.get(track_id, 0) for track_id in ids])
        leading.insert(0, "track_id", ids)
        table = leading.join(table.drop(columns=list(leading), errors="ignore"))
    file = Path(path if path.lower().endswith(".csv") else f"{path}.csv")
    if file.name.lower() in TABLES and (result_folder(file.parent) or is_batch_folder(file.parent)):
        raise TrackerError(f"{file} is part of a result. Save the layer under another name.")
    with staged(file.parent, (file.name,)) as stage:
        write_table(stage.path / file.name, table)
    return [str(file)]
