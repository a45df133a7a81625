"""tracks.csv and cells.csv, as we write them and as a spreadsheet saves them again."""

from __future__ import annotations

import codecs
import csv
import locale
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from packaging.version import Version

from cdbn_tracker.analysis.cells import CELL_TYPES
from cdbn_tracker.analysis.study import Tables
from cdbn_tracker.analysis.tables import track_types
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.sheets import DELIMITERS, THOUSANDS, as_typed, with_text

# Before 3.1, pandas may get the last digit of a number wrong unless it is told not to.
EXACT: dict = {"float_precision": "round_trip"} if Version(pd.__version__) < Version("3.1") else {}
LONGEST_LINE, CHUNK = 100_000, 1 << 20  # bytes
MISSING = ["", "NA", "NaN", "nan", "<NA>", "#N/A"]
TRUE = (  # in the languages of Excel and LibreOffice
    "1 1.0 true wahr vrai verdadero vero waar verdadeiro sant sand sann tosi prawda pravda igaz "
    "doğru истина істина adevărat"
)
FALSE = (
    "0 0.0 false falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda hamis "
    "yanliş ложь хибність fals"
)
FLAGS = dict.fromkeys(TRUE.split(), True) | dict.fromkeys(FALSE.split(), False)
WORDS = {"string": "text", "int64": "a whole number", "float64": "a number"}
OTHER_CODE_PAGE = (
    " The file is not UTF-8, and may be in another code page than this machine's. "
    'Save it as "CSV UTF-8" on the machine that wrote it.'
)
PLAIN_NUMBER = r"-?(0|[1-9]\d{0,14})(\.(0|\d*[1-9]))?([eE][+-]\d\d)?"  # unlike 007 or 1.10


def own_track_types(run: dict[str, Any]) -> dict[str, str]:
    """The dtype of each of our own columns in the tracks.csv of a run."""
    return track_types(len(run["channel_names"]), run["method"] != "lineage")


def users_columns(tables: Tables, run: dict[str, Any]) -> Tables:
    """Of each table, only the columns that are not our own."""
    pairs = zip(tables, (own_track_types(run), CELL_TYPES), strict=True)
    return Tables(*(table.drop(columns=list(own), errors="ignore") for table, own in pairs))


def read_table(file: Path, types: Mapping[str, str], optional: Iterable[str] = ()) -> pd.DataFrame:
    """Read a table in any delimiter, decimal mark, encoding and language of a spreadsheet.

    Parameters
    ----------
    types
        The dtype of each of our own columns. Other columns are the user's: they are numbers or
        flags if they would be written back as such, and else text.
    optional
        Those of our columns that the table may lack.
    """
    encoding = _encoding_of(file)
    skipped, delimiter, header = _header_of(file, encoding)
    if lacking := [name for name in types if name not in (*header, *optional)]:
        raise TrackerError(f"{file} has no column {lacking[0]}. Put it back, under that name.")
    if twice := [name for name in types if header.count(name) > 1]:
        raise TrackerError(f"{file} has more than one column named {twice[0]}. Rename your own.")
    _check_last_line(file, encoding, delimiter, len(header))
    own = {name: types[name] for name in header if name in types}
    read = partial(
        pd.read_csv,
        file,
        sep=delimiter,
        skiprows=skipped,
        encoding=encoding,
        encoding_errors="replace",
        keep_default_na=False,
        na_values=dict.fromkeys(own, MISSING),
    )
    if len(own) == len(header):
        with suppress(ValueError, TypeError):  # it is not as we wrote it
            return _within_header(read(dtype=own, **EXACT), file)
    texts = _within_header(read(dtype="string", skip_blank_lines=False), file)
    return _converted(texts.set_axis(texts.index + skipped + 2), own, file, delimiter, encoding)


def write_table(file: Path, table: pd.DataFrame) -> None:
    """Text stays text, and a byte-order mark tells Excel of any letters beyond ASCII."""
    table = with_text(table)
    words = (table[name].dropna().unique() for name in table.select_dtypes(exclude="number"))
    encoding = encoding_for(str(word) for some in (table.columns, *words) for word in some)
    table.to_csv(file, index=False, encoding=encoding, errors="replace")


def encoding_for(texts: Iterable[str]) -> str:
    """Excel garbles a letter such as µ unless the file starts with a byte-order mark."""
    return "utf-8" if all(map(str.isascii, texts)) else "utf-8-sig"


def _encoding_of(file: Path) -> str:
    """Excel's plain CSV is in the code page of its machine, and its Unicode text in UTF-16."""
    with file.open("rb") as stream:
        if stream.peek(2)[:2] == codecs.BOM_UTF16_LE:
            return "utf-16"
        with suppress(UnicodeDecodeError):
            for _ in codecs.iterdecode(iter(partial(stream.read, CHUNK), b""), "utf-8"):
                pass
            return "utf-8-sig"
    own = locale.getencoding()
    return own if re.fullmatch(r"cp\d{3,4}", own) else "cp1252"


def _header_of(file: Path, encoding: str) -> tuple[int, str, list[str]]:
    """How many lines come before it, as Excel's `sep=;` does, its delimiter, and its names."""
    with file.open(encoding=encoding, errors="replace") as stream:
        line = stream.readline(LONGEST_LINE)
        if skipped := int(line.startswith("sep=")):
            line = stream.readline(LONGEST_LINE)
    names = {mark: next(csv.reader([line], delimiter=mark), []) for mark in DELIMITERS}
    delimiter = max(names, key=lambda mark: len(names[mark]))
    if "track_id" not in names[delimiter]:
        raise TrackerError(f"{file} has no header with track_id in its first line. Is it CSV?")
    return skipped, delimiter, names[delimiter]


def _check_last_line(file: Path, encoding: str, delimiter: str, columns: int) -> None:
    if not ends_with_a_line_break(file):
        with file.open(encoding=encoding, errors="replace", newline="") as stream:
            for row in csv.reader(stream, delimiter=delimiter):
                last = row
        if any(last) and len(last) < columns:
            raise ValueError("it is cut off")


def ends_with_a_line_break(file: Path) -> bool:
    """Every spreadsheet's table does, and one that is cut off seldom."""
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - 2, 0))
        return stream.read().rstrip(b"\0").endswith((b"\n", b"\r"))


def _within_header(table: pd.DataFrame, file: Path) -> pd.DataFrame:
    """pandas takes surplus values for an index, which would shift every column."""
    if not isinstance(table.index, pd.RangeIndex):
        raise TrackerError(f"{file} has more values in its rows than its header has columns.")
    return table


def _converted(
    texts: pd.DataFrame, types: Mapping[str, str], file: Path, delimiter: str, encoding: str
) -> pd.DataFrame:
    """From a table of text, whose index has the line of each row."""
    texts = texts.mask(texts.eq("").fillna(False)).dropna(how="all")
    mark = _decimal_mark(texts[[name for name in types if types[name] == "float64"]], delimiter)
    columns = {}
    for name, text in texts.items():
        if name not in types:
            if text.notna().any() or not name.startswith("Unnamed: "):
                columns[as_typed(name)] = _users_column(text, mark)
            continue
        kind, values = types[name], _own_column(text.str.strip(), types[name], mark)
        if (bad := values.isna() & (text.notna() | (kind in ("int64", "bool")))).any():
            line = bad.idxmax()
            is_garbled = not (encoding.startswith("utf") or str(text[line]).isascii())
            raise TrackerError(
                f"{file}, line {line}: {name} must be {WORDS.get(kind, 'TRUE or FALSE')}, "
                f"and is {'empty' if pd.isna(text[line]) else repr(text[line][:40])}."
                + OTHER_CODE_PAGE
                * is_garbled
            )
        columns[name] = values.astype(kind)
    return pd.DataFrame(columns).reset_index(drop=True)


def _decimal_mark(numbers: pd.DataFrame, delimiter: str) -> str:
    """Between commas, a number such as 1,234 does not show that the comma is for decimals."""
    texts = [column.dropna() for _, column in numbers.items()]
    if any(text.str.contains(".", regex=False).any() for text in texts):
        return "."
    with_commas = (text[text.str.contains(",")] for text in texts)
    is_sure = any(not text.str.fullmatch(THOUSANDS.pattern).all() for text in with_commas)
    return "," if is_sure or delimiter != "," else "."


def _own_column(text: pd.Series, kind: str, mark: str) -> pd.Series:
    """What cannot be read comes back missing. A table has one decimal mark."""
    if kind == "string":
        return text
    if kind in ("bool", "boolean"):
        return text.str.lower().map(FLAGS).astype("boolean")
    text = text.str.replace(mark, ".")
    values = text.where(pd.to_numeric(text, errors="coerce").notna()).astype(object)
    values = values.where(values.notna(), "nan").astype(float)  # exact, unlike `to_numeric`
    return values.where((values % 1 == 0) & (values.abs() < 2**53)) if kind == "int64" else values


def _users_column(text: pd.Series, mark: str) -> pd.Series:
    """Numbers or flags, if they would be written back as such, and else text."""
    filled = text.dropna()
    if len(filled) and filled.isin(["True", "False", "TRUE", "FALSE"]).all():
        return _own_column(text, "bool", mark).astype("boolean" if text.hasnans else "bool")
    numbers = filled.str.replace(mark, ".")
    if len(filled) and numbers.str.fullmatch(PLAIN_NUMBER).all():
        is_whole = numbers.str.fullmatch(r"-?\d+").all()
        kind = ("Int64" if text.hasnans else "int64") if is_whole else "float64"
        return _own_column(text, "float64", mark).astype(kind)
    return text.map(as_typed, na_action="ignore").astype("string")
