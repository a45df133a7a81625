"""A row for each well, with its sites added up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from statistics import median_high
from typing import Any, NamedTuple

import pandas as pd

from cdbn_tracker.analysis.cells import CELL_TYPES
from cdbn_tracker.analysis.tables import TRACK_TYPES
from cdbn_tracker.io.layouts import Layout
from cdbn_tracker.plates.outcome import Outcome, Status
from cdbn_tracker.plates.pooling import pooled
from cdbn_tracker.plates.summary import COUNTS, Summary

NUMBERS = {
    **dict.fromkeys(("frames", "nuclei_first", "nuclei_last"), "Int64"),
    "growth": "float64",
    **dict.fromkeys(COUNTS, "Int64"),
    **dict.fromkeys(("mitotic_index", "median_cycle_frames", "median_cycle_min"), "float64"),
    **dict.fromkeys(("complete_cycles", "censored_cycles"), "Int64"),
    "median_mitosis_min": "float64",
}
TAKEN = {"movies", "status", "flags", "message", *NUMBERS, *TRACK_TYPES, *CELL_TYPES}
ODD_SIZE = 1.5  # times larger or smaller than the plate's usual nucleus


class Wells(NamedTuple):
    table: pd.DataFrame
    movies: list[list[Outcome]]  # of each row
    layout: Layout  # with the names that its columns have in the tables


def wells_of(outcomes: list[Outcome], layout: Layout) -> Wells:
    """A movie without a well has a row of its own."""
    layout = layout.renamed({name: f"layout_{name}" for name in layout.columns if name in TAKEN})
    groups: dict[tuple[str, ...], list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        plate, well, _, movie = outcome.place
        groups[plate, well, "" if well else movie].append(outcome)
    filled = [one.summary for one in outcomes if one.summary and one.summary["cells"]]
    usual = {n: median_high([one[n] for one in filled] or [0]) for n in ("frames", "diameter")}
    rows = [_row(movies, layout, usual) for movies in groups.values()]
    columns = ["plate", "well", "movies", *layout.columns, "status", *NUMBERS, "flags", "message"]
    table = pd.DataFrame(rows, columns=columns).astype(NUMBERS).round(4)
    return Wells(table, list(groups.values()), layout)


def _row(movies: list[Outcome], layout: Layout, usual: Summary) -> dict[str, Any]:
    summaries = [one.summary for one in movies if one.summary]
    conditions = zip(*(layout.of(one.place) for one in movies), strict=True)
    messages = (
        f"{one.place.movie}: " * (len(movies) > 1) + one.message for one in movies if one.message
    )
    return {
        "plate": movies[0].place.plate,
        "well": movies[0].place.well,
        "movies": _joined(one.place.movie for one in movies),
        **dict(zip(layout.columns, map(_joined, conditions), strict=True)),
        "status": str(min((one.status for one in movies), key=list(Status).index)),
        **(pooled(summaries) if summaries else {}),
        "flags": _joined(flag for one in summaries for flag in _flags(one, usual)),
        "message": " ".join(messages),
    }


def _flags(summary: Summary, usual: Summary) -> list[str]:
    """A movie's own, and those that only its plate can show."""
    sizes = sorted((summary["diameter"], usual["diameter"]))
    beside = {
        "no nuclei": not summary["cells"],
        "short": summary["frames"] < usual["frames"],
        "odd nucleus size": summary["cells"] and sizes[1] > ODD_SIZE * sizes[0],
    }
    return [flag for flag, raised in beside.items() if raised] + summary["flags"]


def _joined(texts: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(text for text in texts if text))
