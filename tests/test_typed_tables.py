"""Tables that a user has changed, or only saved again, in a spreadsheet."""

import csv
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from cdbn_tracker import Review, TrackerError, load

from stories import FIRST_CLICK, NEIGHBOUR_CLICK, same_tables

SAVED = Path(__file__).parent / "saved"
TEXTS = ["007", "1.10", "NA", "=1+1", "+ve", '5 µM; "high",\nor more', " ", "'quoted'"]


@pytest.fixture
def folder(result, tmp_path):
    return result.save(tmp_path / "result")


def rows_of(file):
    with file.open(newline="", encoding="utf-8-sig") as stream:
        return list(csv.reader(stream))


def type_in(file, column, values):
    """Put texts in some rows of a column, which may be new."""
    table = pd.read_csv(file, dtype=str, keep_default_na=False)
    for row, value in values.items():
        table.loc[row, column] = value
    table.to_csv(file, index=False)


def save_again(file, mark=",", point=".", flags="TRUE FALSE", encoding="utf-8", start="", end=""):
    header, *rows = rows_of(file)
    words = dict(zip(("True", "False"), flags.split(), strict=True))

    def shown(cell):
        is_number = re.fullmatch(r"-?\d+\.\d+", cell)
        return cell.removesuffix(".0").replace(".", point) if is_number else words.get(cell, cell)

    with file.open("w", newline="", encoding=encoding) as stream:
        stream.write(start)
        csv.writer(stream, delimiter=mark).writerows([header, *(map(shown, row) for row in rows)])
        stream.write(end.format(empty=mark * (len(header) - 1)))


@pytest.mark.parametrize(
    "way",
    [
        {"encoding": "utf-8-sig"},
        {"end": "{empty}\r\n{empty}\r\n\r\n"},
        {"mark": ";", "point": ",", "flags": "WAHR FALSCH", "encoding": "cp1252", "end": "{empty}"},
        {"mark": ";", "flags": "VRAI FAUX", "start": "sep=;\r\n"},
        {"mark": ";", "point": ",", "flags": "TOSI EPÄTOSI", "encoding": "cp1252"},
        {"point": ",", "flags": "VERDADERO FALSO"},
        {"mark": "\t", "point": ",", "flags": "ИСТИНА ЛОЖЬ", "encoding": "utf-16"},
        {"flags": "1 0"},
    ],
)
def test_tables_that_excel_saved_again_open(folder, result, movie, way):
    for name in ("tracks.csv", "cells.csv"):
        save_again(folder / name, **way)
    same_tables(load(folder), result)
    same_tables(Review(folder, movie=movie), result)


@pytest.mark.parametrize(
    ("name", "column", "value", "message"),
    [
        ("tracks", "gap", "NEIN", "line 3: gap must be TRUE or FALSE, and is 'NEIN'"),
        ("tracks", "x", "01. Mai", "line 3: x must be a number"),
        ("tracks", "ch0_sum", "1,234", "line 3: ch0_sum must be a number"),
        ("tracks", "frame", "1.5", "line 3: frame must be a whole number"),
        ("cells", "track_id", "", "line 3: track_id must be a whole number, and is empty"),
        ("cells", "fate", "apoptosis", "cell 2 the fate 'apoptosis'. A fate is one of"),
        ("cells", "fate", "divided", "has no daughters"),
    ],
)
def test_a_value_that_cannot_be_is_named(folder, movie, name, column, value, message):
    type_in(folder / f"{name}.csv", column, {1: value})
    with pytest.raises(TrackerError, match=rf"{name}\.csv.*{message}"):
        Review(folder, movie=movie)


@pytest.mark.parametrize(
    ("flags", "encoding", "is_garbled"),
    [
        ("ИСТИНА ЛОЖЬ", "cp1251", True),
        ("PRAWDA FAŁSZ", "cp1250", True),
        ("DOĞRU YANLIŞ", "cp1254", True),
        ("ИСТИНА ЛЖ", "utf-8-sig", False),
        ("ИСТИНА ЛЖ", "utf-16", False),
        ("JA NEIN", "cp1252", False),
    ],
)
def test_another_code_page_is_named(folder, monkeypatch, flags, encoding, is_garbled):
    monkeypatch.setattr("locale.getencoding", lambda: "cp1252")
    type_in(file := folder / "tracks.csv", "note", {0: "5 µM"})
    save_again(file, ";", ",", flags, encoding)
    with pytest.raises(TrackerError, match="must be TRUE or FALSE") as refusal:
        load(folder)
    assert bool(re.search(r'code page.*"CSV UTF-8"', str(refusal.value))) == is_garbled


def test_a_comma_is_not_guessed_to_be_a_decimal_mark(folder):
    save_again(file := folder / "cells.csv")
    type_in(file, "daughters", {0: "2,3"})
    assert load(folder).cells["daughters"][0] == "2,3"
    type_in(file, "cycle_min", {0: "1,230"})
    with pytest.raises(TrackerError, match="cycle_min must be a number"):
        load(folder)


def test_a_missing_column_is_named(folder, result):
    result.cells.rename(columns={"fate": "end"}).to_csv(folder / "cells.csv", index=False)
    with pytest.raises(TrackerError, match="has no column fate"):
        load(folder)


@pytest.mark.parametrize("version", ["now", "version-1", "version-3"])
@pytest.mark.parametrize("fate", ["Died ", "lost"])
def test_a_typed_fate_counts_as_end_here(folder, movie, tmp_path, version, fate):
    if version != "now":
        folder = shutil.copytree(SAVED / version, tmp_path / version)
    ended = Review(folder, movie=movie)
    ended.end(2, 19, fate.strip().lower())
    type_in(folder / "cells.csv", "fate", {1: fate})
    assert load(folder).cells["fate"][1] == ended.cells["fate"][1]
    typed = Review(folder, movie=movie)
    same_tables(typed, ended)
    assert typed.result().run["edits"] == ended.result().run["edits"]
    type_in(folder / "cells.csv", "fate", {0: fate})
    with pytest.raises(TrackerError, match="it has daughters"):
        Review(folder, movie=movie)


def test_the_frame_of_a_marked_death_outlives_reopening(result, movie, tmp_path):
    review = Review(result, movie=movie)
    review.end(3, 15, "died")
    assert Review(review.save(tmp_path), movie=movie).cells["death_frame"][2] == 15


def test_other_typed_values_are_named_and_their_table_is_kept(folder, movie):
    type_in(folder / "tracks.csv", "state", {1: "mitotic"})
    type_in(folder / "cells.csv", "death_frame", {1: "12"})
    with pytest.warns(UserWarning, match=r"state in tracks\.csv and death_frame in cells\.csv"):
        review = Review(folder, movie=movie)
    with pytest.warns(UserWarning, match="kept in .*replaced-1"):
        review.save(folder, overwrite=True)
    assert load(folder / "replaced-1").cells["death_frame"][1] == 12


def test_a_users_text_stays_as_typed(folder, movie, tmp_path):
    for number, text in enumerate(TEXTS):
        type_in(folder / "tracks.csv", f"@ {number}/µ", {1: text})
    type_in(folder / "tracks.csv", "count", {0: "3"})
    type_in(folder / "tracks.csv", "dose", {0: "0.5", 1: "2"})
    save_again(folder / "cells.csv", ";", ",")
    again = Review(folder, movie=movie).save(tmp_path / "again", export="geff")
    header, first, second, *_ = rows_of(again / "tracks.csv")
    assert second[-10:-2] == [f"'{text}" if text[0] in "=+" else text for text in TEXTS]
    assert (header[-3], first[-2:]) == ("'@ 7/µ", ["3", "0.5"])
    assert (again / "tracks.csv").read_text("utf-8").startswith("\ufeff")
    assert list(load(again).tracks.iloc[1, -10:]) == [*TEXTS, pd.NA, 2]


def test_added_columns_follow_their_cells_through_corrections(folder, movie):
    type_in(folder / "cells.csv", "name", {0: "mother", 1: "upper", 2: "lower"})
    type_in(folder / "tracks.csv", "seen", {6: "six"})
    review = Review(folder, movie=movie)
    later = review.cut(1, 4)
    assert review.tracks.dropna(subset="seen")[["track_id", "frame"]].values.tolist() == [
        [later, 6]
    ]
    assert list(review.cells["name"]) == ["mother", "upper", "lower", pd.NA]
    review.undo()
    review.delete(1)
    assert review.click(NEIGHBOUR_CLICK) == 1
    assert review.cells["name"].isna().all() and review.tracks["seen"].isna().all()
    assert review.click(FIRST_CLICK) == 2
    assert list(review.cells["name"]) == [pd.NA, "mother", "upper", "lower"]


def test_a_result_whose_added_values_would_go_is_kept(folder, result, movie, tmp_path):
    type_in(folder / "cells.csv", "name", {2: "lower"})
    review = Review(folder, movie=movie)
    out = review.save(tmp_path / "out")
    review.accept(1, 0)
    review.save(out, overwrite=True)
    assert not (out / "replaced-1").exists()
    review.delete(3)
    with pytest.warns(UserWarning, match="kept in .*replaced-1"):
        review.save(out, overwrite=True)
    assert load(out / "replaced-1").cells["name"][2] == "lower"
