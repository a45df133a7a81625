"""Tell whether saving over a result would destroy anything that a user did by hand."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.destination import FILES, TABLES, is_untouched
from cdbn_tracker.io.run_file import read_run


def holds_other_work(folder: Path, run: dict[str, Any]) -> bool:
    """Whether a folder's result has corrections, clicks or typed values that a new one lacks.

    What cannot be read is taken to have some.
    """
    if not any((folder / name).exists() for name in FILES):
        return False
    try:
        old = read_run(folder / "run.json")
    except (OSError, ValueError, KeyError, TypeError, TrackerError):
        return True
    return (
        not all(is_untouched(folder, name) for name in TABLES)
        or old["edits"] != run["edits"][: len(old["edits"])]
        or not _starts(old) <= _starts(run)
    )


def _starts(run: dict[str, Any]) -> set[tuple[float, ...]]:
    return {(click["frame"], click["y"], click["x"]) for click in run["clicks"]}
