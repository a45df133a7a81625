"""One page about a plate, which needs no network and runs no script."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from cdbn_tracker.io.tokens import natural
from cdbn_tracker.plates.curves import Chart, charts
from cdbn_tracker.plates.heat_maps import HeatMap, heat_map, shade
from cdbn_tracker.plates.job import read_record
from cdbn_tracker.plates.outcome import Status
from cdbn_tracker.plates.pooling import pooled
from cdbn_tracker.plates.well_table import Wells

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31")
MOST_PICTURES, MOST_SITES = 800, 4  # in all, and of a well; each well gets at least one


class Panel(NamedTuple):
    """As many conditions as there are colours: each one's name, wells and numbers, and charts."""

    conditions: list[tuple[str, int, dict[str, float]]]
    charts: list[Chart]


def write_report(file: Path, name: str, wells: Wells) -> None:
    pages = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["number"] = lambda value, digits=0: (
        "" if pd.isna(value) else f"{value:.{digits}f}"
    )
    pages.filters["cell_of"] = lambda column, row: row[column]
    flagged = defaultdict(list)
    for line, flags in enumerate(wells.table["flags"]):
        for flag in filter(None, flags.split("; ")):
            flagged[flag].append(line)
    movies = [one for own in wells.movies for one in own]
    page = pages.get_template("report.html.jinja").stream(
        name=name,
        rows=wells.table.to_dict("records"),
        movies=wells.movies,
        columns=wells.layout.columns,
        statuses=Counter(wells.table["status"]),
        failures=[one for one in movies if one.status is Status.FAILED],
        notes=Counter(note for one in movies if one.summary for note in one.summary["notes"]),
        flagged=flagged,
        maps=dict(_heat_maps(wells.table)),
        groupings=_groupings(wells),
        sites_shown=min(max(MOST_PICTURES // len(wells.table), 1), MOST_SITES),
        colours=COLOURS,
        scale=", ".join(shade(n / 6) for n in range(7)),
        thumbnail=lambda outcome: read_record(outcome.folder).get("thumbnail", ""),
    )
    page.dump(str(file), "utf-8", "replace")


def _heat_maps(table: pd.DataFrame) -> Iterator[tuple[str, list[HeatMap]]]:
    numbers = table.select_dtypes("number").astype(float)
    timed = numbers["median_cycle_min"].count() >= numbers["median_cycle_frames"].count()
    cycle = numbers["median_cycle_min"] / 60 if timed else numbers["median_cycle_frames"]
    measures = {
        "Nuclei at the start": (numbers["nuclei_first"], 0),
        "Growth (last count over first)": (numbers["growth"], 1),
        "Divisions": (numbers["divisions"], 0),
        "Mitotic index (%)": (100 * numbers["mitotic_index"], 1),
        f"Median cycle ({'h' if timed else 'frames'})": (cycle, int(timed)),
        "Deaths": (numbers["deaths"], 0),
    }
    for plate, wells in table.groupby("plate", sort=False)["well"]:
        yield (
            plate,
            [
                heat_map(title, values, wells, digits)
                for title, (values, digits) in measures.items()
            ],
        )


def _groupings(wells: Wells) -> Iterator[tuple[str, list[Panel]]]:
    """By each column that makes a difference, and by all of them together."""
    table = wells.table
    varied = [name for name in (*wells.layout.columns, "plate") if table[name].nunique() > 1]
    choices = [[name] for name in varied] + [varied] * (len(varied) != 1)
    for names in choices:
        groups: dict[str, list[list[Any]]] = defaultdict(list)
        for values, movies in zip(table[names].to_numpy().tolist(), wells.movies, strict=True):
            if filled := [one.summary for one in movies if one.summary and one.summary["cells"]]:
                groups[", ".join(value or "none given" for value in values) or "all wells"].append(
                    filled
                )
        if groups:
            ordered = {label: groups[label] for label in sorted(groups, key=_in_order)}
            yield " and ".join(names), list(_panels(ordered))


def _in_order(label: str) -> tuple[float, list]:
    """Doses by their value, and other names as they are counted."""
    value = pd.to_numeric(label, errors="coerce")
    return float("inf") if pd.isna(value) else value, natural(label)


def _panels(groups: dict[str, list[list[Any]]]) -> Iterator[Panel]:
    """They share their scales."""
    movies = {label: [one for well in wells for one in well] for label, wells in groups.items()}
    conditions = [(label, len(groups[label]), pooled(own)) for label, own in movies.items()]
    whole = charts(list(movies.values()))
    for first in range(0, len(conditions), len(COLOURS)):
        part = slice(first, first + len(COLOURS))
        yield Panel(conditions[part], [chart._replace(lines=chart.lines[part]) for chart in whole])
