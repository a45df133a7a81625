"""Tell whether saving over a result would destroy anything that a user did by hand."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import pandas as pd

from cdbn_tracker.analysis.cells import CELL_TYPES
from cdbn_tracker.analysis.study import Tables
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.destination import FILES, TABLES, is_untouched
from cdbn_tracker.io.run_file import read_run
from cdbn_tracker.io.table_file import own_track_types, read_table, users_columns


def holds_other_work(folder: Path, run: dict[str, Any], tables: Tables) -> bool:
    """Whether a folder's result has corrections, clicks or typed values that a new one lacks.

    What cannot be read is taken to have some.
    """
    if not any((folder / name).exists() for name in FILES):
        return False
    try:
        old = read_run(folder / "run.json")
        return (
            not all(is_untouched(folder, name) for name in TABLES)
            or old["edits"] != run["edits"][: len(old["edits"])]
            or not _starts(old) <= _starts(run)
            or not _users_values(_tables_with_additions(folder, old), old)
            <= _users_values(tables, run)
        )
    except (OSError, ValueError, KeyError, TypeError, TrackerError):
        return True


def _tables_with_additions(folder: Path, run: dict[str, Any]) -> Tables:
    """A table that has only our own columns is not read, and comes back empty."""
    tables = []
    for name, types in zip(TABLES, (own_track_types(run), CELL_TYPES), strict=True):
        is_ours = types.keys() >= set(pd.read_csv(folder / name, nrows=0))
        tables.append(pd.DataFrame() if is_ours else read_table(folder / name, types, types))
    return Tables(*tables)


def _users_values(tables: Tables, run: dict[str, Any]) -> Counter[tuple[int, str, Any]]:
    """How often each value is in each of the user's columns."""
    return Counter(
        (number, name, value)
        for number, table in enumerate(users_columns(tables, run))
        for name, column in table.items()
        for value in column.dropna().tolist()
        if isinstance(value, Hashable)
    )


def _starts(run: dict[str, Any]) -> set[tuple[float, ...]]:
    return {(click["frame"], click["y"], click["x"]) for click in run["clicks"]}
