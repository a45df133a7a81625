"""Read a click list as spreadsheets save it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.addresses import Addresses
from cdbn_tracker.io.sheets import read_sheet
from cdbn_tracker.settings import Click
from cdbn_tracker.wells import Place


def read_clicks(file: Path) -> list[Click]:
    """The columns frame, y and x, in any order and letter case, under any title rows."""
    rows = _rows(file)
    if len({Addresses.said_by(cells) for _, cells, _ in rows}) > 1:
        raise TrackerError(
            f"{file} lists clicks for more than one well or site. Use it with batch."
        )
    return [click for _, _, click in rows]


def read_plate_clicks(file: Path, places: Sequence[Place]) -> dict[Place, list[Click]]:
    """Each row also names one movie: by its well, with its site and plate if need be."""
    rows, clicks = _rows(file), defaultdict(list)
    addresses = Addresses(places, [cells for _, cells, _ in rows])
    for where, cells, click in rows:
        found = addresses.find(cells, where)
        if len(found) != 1:
            said = " ".join(filter(None, Addresses.said_by(cells)))
            raise TrackerError(
                f"{where}: {said} has {len(found)} movies. Add a site or plate column."
                if found
                else f"{where}: the plate has no movie for {said}."
            )
        clicks[found[0]].append(click)
    return dict(clicks)


def _rows(file: Path) -> list[tuple[str, dict[str, str], Click]]:
    sheet = read_sheet(file, set(Click._fields).issubset, "frame, y and x")
    rows = []
    for where, cells in sheet.records(Click._fields + Place._fields):
        numbers = [sheet.decimal(cells[name], where) for name in Click._fields]
        try:
            rows.append((where, cells, Click.of(numbers)))
        except TrackerError as error:
            raise TrackerError(f"{where}: {error}") from error
    if not rows:
        raise TrackerError(f"{file} lists no clicks.")
    return rows
