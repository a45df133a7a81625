"""Read a click list as spreadsheets save it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.addresses import Addresses
from cdbn_tracker.io.sheets import read_sheet
from cdbn_tracker.settings import Box, Click, Start
from cdbn_tracker.wells import Place


def read_clicks(file: Path, boxes: bool = False) -> list[Start]:
    """The columns frame, y and x, in any order and letter case, under any title rows.

    Given `boxes`, a row with a height or a width is a box.
    """
    rows = _rows(file, boxes)
    if len({Addresses.said_by(cells) for _, cells, _ in rows}) > 1:
        raise TrackerError(
            f"{file} lists clicks for more than one well or site. Use it with batch."
        )
    return [click for _, _, click in rows]


def read_plate_clicks(
    file: Path, places: Sequence[Place], boxes: bool = False
) -> dict[Place, list[Start]]:
    """Each row also names one movie: by its well, with its site and plate if need be."""
    rows, clicks = _rows(file, boxes), defaultdict(list)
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


def _rows(file: Path, boxes: bool) -> list[tuple[str, dict[str, str], Start]]:
    sheet = read_sheet(file, set(Click._fields).issubset, "frame, y and x")
    rows = []
    for where, cells in sheet.records((Box if boxes else Click)._fields + Place._fields):
        kind = Box if boxes and (cells.get("height") or cells.get("width")) else Click
        numbers = [sheet.decimal(cells.get(name, ""), where) for name in kind._fields]
        try:
            rows.append((where, cells, kind.of(numbers)))
        except TrackerError as error:
            raise TrackerError(f"{where}: {error}") from error
    if not rows:
        raise TrackerError(f"{file} lists no clicks.")
    return rows
