"""Read what was put in each well, from a list of wells or from maps of the plate."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.addresses import Addresses
from cdbn_tracker.io.sheets import Row, Sheet, read_sheet
from cdbn_tracker.wells import ROWS, Place, row_letters

Record = tuple[str, dict[str, str]]  # where a row is, and its cells by column
UNREADABLE = "\ufffd"


class Layout(NamedTuple):
    columns: tuple[str, ...] = ()
    values: dict[Place, dict[str, str]] = {}  # noqa: RUF012 (never changed)

    def of(self, place: Place) -> list[str]:
        return [self.values.get(place, {}).get(column, "") for column in self.columns]

    def renamed(self, names: dict[str, str]) -> Layout:
        values = {
            place: {names.get(column, column): value for column, value in own.items()}
            for place, own in self.values.items()
        }
        return Layout(tuple(names.get(column, column) for column in self.columns), values)


def read_layout(file: Path, places: Sequence[Place]) -> Layout:
    sheet = read_sheet(file, _is_header, "a well column, or with the plate's column numbers")
    if garbled := [
        at
        for at, cells in (Row(str(file), sheet.header), *sheet.rows)
        if UNREADABLE in "".join(cells)
    ]:
        raise TrackerError(f"{garbled[0]} has letters that are not UTF-8. Save it as CSV UTF-8.")
    names, records = _from_maps(sheet) if _numbers_from(sheet.header) else _from_list(sheet)
    for where, cells in records:
        cells |= {name: sheet.decimal(cells[name], where) for name in names.keys() & cells}
    addresses = Addresses(places, [cells for _, cells in records])
    values: dict[Place, dict[str, str]] = {}
    for where, cells in records:
        for place in addresses.find(cells, where):
            own = values.setdefault(place, {})
            for name, column in names.items():
                if (value := cells.get(name)) and own.setdefault(column, value) != value:
                    raise TrackerError(f"{where} gives {place.movie} a second {column}: {value}.")
    if not values:
        plate, well, _, movie = places[0]
        raise TrackerError(f"{file} names none of the movies, such as {well or movie} of {plate}.")
    return Layout(tuple(names.values()), values)


def _is_header(cells: list[str]) -> bool:
    return bool(
        {"well", "movie"} & {*cells} or {"row", "column"} <= {*cells} or _numbers_from(cells)
    )


def _numbers_from(cells: list[str]) -> int:
    """Where the numbers of a map's columns start, or 0 if this is no map's header."""
    filled = [(n, cell.lstrip("0")) for n, cell in enumerate(cells) if cell]
    for numbers in (filled, filled[1:]):
        counts = [cell for _, cell in numbers] == [str(n + 1) for n in range(len(numbers))]
        if counts and len(numbers) > 1:
            return numbers[0][0]
    return 0


def _from_list(sheet: Sheet) -> tuple[dict[str, str], list[Record]]:
    """Each column's lower-case name with the name to show, and the rows."""
    records = sheet.records(tuple(name.lower() for name in sheet.header if name))
    names = {name.lower(): _column_name(name) for name in sheet.header}
    if unnamed := [where for where, cells in records if cells.get("")]:
        raise TrackerError(f"{unnamed[0]} has a value in a column without a name.")
    taken = {"", *Place._fields}
    if not {"well", "movie"} & names.keys():
        taken |= {"row", "column"}
        for _, cells in records:
            row = row_letters(int(cells["row"])) if cells["row"].isdecimal() else cells["row"]
            cells["well"] = row + cells["column"]
    return {name: shown for name, shown in names.items() if name not in taken}, records


def _from_maps(sheet: Sheet) -> tuple[dict[str, str], list[Record]]:
    """A map has 1, 2, 3 along the top, A, B, C down the side, and its name in the corner."""
    names, records, name, start = dict[str, str](), list[Record](), "", 0
    for where, cells in (Row(str(sheet.file), sheet.header), *sheet.rows):
        letter = "".join(cells[start - 1 : start]).upper()
        if letter in ROWS:
            values = enumerate(cells[start:], 1)
            records += [
                (where, {"well": f"{letter}{n}", name: value}) for n, value in values if value
            ]
        elif first := _numbers_from(cells):
            start, corner = first, cells[first - 1] or "condition"
            if (name := corner.lower()) in (*names, *Place._fields):
                raise TrackerError(f"{where}: give this map a name of its own, in its corner.")
            names[name] = _column_name(corner)
        elif sum(map(bool, cells)) > 1:
            raise TrackerError(f"{where} starts neither with a row's letter nor a new map.")
    return names, records


def _column_name(name: str) -> str:
    """Dose and DOSE are dose, but the capitals of siRNA and mM mean something."""
    words = r"(?<![^\W\d_])(?:[A-Z][a-z]+|[A-Z]{2,})(?![^\W\d_])"
    return re.sub(words, lambda word: word[0].lower(), name)
