"""The tables of a whole plate, written a line at a time."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path

from cdbn_tracker.analysis.cells import CELL_TYPES
from cdbn_tracker.analysis.tables import track_types
from cdbn_tracker.io.layouts import Layout
from cdbn_tracker.io.loading import load
from cdbn_tracker.io.sheets import as_text, with_text
from cdbn_tracker.io.table_file import encoding_for
from cdbn_tracker.plates.outcome import Outcome, Status
from cdbn_tracker.wells import Place

ROW_END = "\r\n\uffff"


def merge(folder: Path, outcomes: list[Outcome], layout: Layout) -> None:
    """Each movie's rows, behind its place and what the layout says of it."""
    channels = max((one.summary["channels"] for one in outcomes if one.summary), default=1)
    boxes = any(one.summary.get("boxes") for one in outcomes if one.summary)
    starts = [(one, _line([*one.place, *layout.of(one.place)])) for one in outcomes if one.summary]
    additions = [one.summary["added"] for one in outcomes if one.summary]
    for table, own in (("tracks", [*track_types(channels, boxes)]), ("cells", [*CELL_TYPES])):
        leading = [*Place._fields, *layout.columns]
        added = [name for addition in additions for name in addition[table]]
        columns = [*dict.fromkeys(own + added)]
        names = [f"added_{name}" if name in leading else name for name in columns]
        header = _line([*leading, *names]) + "\n"
        texts = [header, *(start for _, start in starts)]
        encoding = "utf-8-sig" if added else encoding_for(texts)  # a user's may hold any letter
        with (folder / f"{table}.csv").open("w", encoding=encoding, errors="replace") as merged:
            merged.write(header)
            for outcome, start in starts:
                merged.writelines(f"{start},{line}" for line in _lines(outcome, table, columns))


def _lines(outcome: Outcome, table: str, columns: list[str]) -> Iterator[str]:
    with (outcome.folder / f"{table}.csv").open(encoding="utf-8", errors="replace") as own:
        names = next(own).rstrip().split(",")
        if outcome.status in (Status.OK, Status.EMPTY) and names == columns[: len(names)]:
            end = "," * (len(columns) - len(names)) + "\n"  # for the columns it lacks
            yield from (line[:-1] + end for line in own)
            return
    rows = with_text(getattr(load(outcome.folder), table).reindex(columns=columns))
    # A user's text may hold line breaks, so rows are parted by a mark that it cannot hold.
    text = rows.to_csv(index=False, header=False, lineterminator=ROW_END)
    yield from (f"{row}\n" for row in text.split(ROW_END)[:-1])


def _line(texts: Iterable[str]) -> str:
    csv.writer(line := io.StringIO()).writerow(map(as_text, texts))
    return line.getvalue().removesuffix("\r\n")
