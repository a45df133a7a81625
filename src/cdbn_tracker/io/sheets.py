"""Read tables as spreadsheets save them, and write text that they will not run."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cdbn_tracker.errors import TrackerError

if TYPE_CHECKING:
    import pandas as pd

NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
GROUPED = re.compile(r"[1-9]\d{0,2}([.,\s'])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
DELIMITERS = ",;\t|"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Row(NamedTuple):
    where: str  # the file and the line, for a message
    cells: list[str]


class Sheet(NamedTuple):
    """The header, and the rows below it that are not empty. Every cell is stripped."""

    file: Path
    header: list[str]
    rows: list[Row]
    delimiter: str

    def records(self, unique: tuple[str, ...]) -> list[tuple[str, dict[str, str]]]:
        """Each row by the lower-case names of its columns, of which these may not be repeated."""
        names = [name.lower() for name in self.header]
        if twice := [name for name in unique if names.count(name) > 1]:
            raise TrackerError(f"{self.file} has more than one column named {twice[0]}.")
        if long := [row.where for row in self.rows if any(row.cells[len(names) :])]:
            raise TrackerError(f"{long[0]} has more values than the header has columns.")
        blank = dict.fromkeys(names, "")
        return [(at, blank | dict(zip(names, cells, strict=False))) for at, cells in self.rows]

    def decimal(self, text: str, where: str) -> str:
        """A number with a decimal point and no marks for thousands. Other text stays as it is."""
        if match := THOUSANDS.fullmatch(text):
            cells = (cell for row in self.rows for cell in row.cells)
            commas = (cell for cell in cells if "," in cell and NUMBER.fullmatch(cell))
            if self.delimiter != ";" if match[1] == "," else any(commas):
                raise TrackerError(f"{where}: the mark in {text} may be for decimals or thousands.")
        elif (match := GROUPED.fullmatch(text)) and re.search(r"\D\d{3}\D", text):
            text = text.replace(match[1], "")
        return text.replace(",", ".") if NUMBER.fullmatch(text) else text


def read_sheet(file: Path, is_header: Callable[[list[str]], bool], header: str) -> Sheet:
    """`is_header` is given lower-case cells, and `header` says in words what it looks for."""
    try:
        text = file.expanduser().read_text(encoding="utf-8-sig", errors="replace")
        tables = {mark: list(csv.reader(io.StringIO(text), delimiter=mark)) for mark in DELIMITERS}
    except (OSError, csv.Error) as error:
        cause = getattr(error, "strerror", error)
        raise TrackerError(f"{file} cannot be read: {cause}.") from error
    sheets = []
    for mark, table in tables.items():
        rows = [Row(f"{file}, line {n}", [*map(str.strip, row)]) for n, row in enumerate(table, 1)]
        for n, (_, cells) in enumerate(rows):
            if is_header([cell.lower() for cell in cells]):
                sheets.append(Sheet(file, cells, [r for r in rows[n + 1 :] if any(r.cells)], mark))
                break
    if not sheets:
        raise TrackerError(f"{file} has no header with {header}. It must be CSV, in UTF-8.")
    return max(sheets, key=lambda sheet: len(sheet.header))


def as_text(value: Any) -> Any:
    """Keep spreadsheets from running a text as a formula."""
    runs = (
        isinstance(value, str) and value.startswith(FORMULA_STARTS) and not NUMBER.fullmatch(value)
    )
    return f"'{value}" if runs else value


def as_typed(text: str) -> str:
    """The opposite of `as_text`."""
    return text[1:] if as_text(text[1:]) == text != "" else text


def with_text(table: pd.DataFrame) -> pd.DataFrame:
    """A table in which no name and no value would be run as a formula."""
    table = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool", "boolean"]):
        if any(as_text(word) is not word for word in table[name].astype(str).unique()):
            table[name] = table[name].map(as_text)
    return table.rename(columns=as_text)
