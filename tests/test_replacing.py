"""Saving over a result destroys no correction, even if it fails or is killed halfway."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from cdbn_tracker import Result, Review, TrackerError, load
from cdbn_tracker.io.destination import FILES

from stories import DIVISION_FAMILY, FIRST_CLICK, NEIGHBOUR_CLICK, contents, family, same_tables


@pytest.fixture(scope="module")
def corrected(result, movie):
    review = Review(result, movie=movie)
    review.end(3, 15, "died")
    return review.result()


def names(folder):
    return {path.name for path in folder.iterdir()}


def named_in(message):
    """The folder that a message ends with."""
    return Path(str(message).strip().rpartition(" in ")[2])


def before_each_rename(patch, action):
    rename = Path.rename
    patch.setattr(Path, "rename", lambda *paths: (action(*paths), rename(*paths))[1])


def test_track_overwrite_keeps_corrections_where_it_says(run, capsys, tmp_path):
    line = "track movie.tif --click 0,60,60 --out a/out --overwrite"
    assert run(line) == run(line) == 0
    assert names(Path("a/out")) == {*FILES}
    review = Review("a/out")
    review.end(3, 15, "died")
    before = contents(review.save("a/out", overwrite=True))
    assert run(line) == 0
    kept = named_in(capsys.readouterr().err)
    assert contents(kept) == before and family(load("a/out")) == DIVISION_FAMILY
    (moved := tmp_path / "moved").mkdir()
    for name in ("a", "movie.tif"):
        shutil.move(name, moved)
    same_tables(Review(moved / kept), review)


@pytest.mark.parametrize("work", [("cut", 1, 4), ("accept", 1, 0), ("click", NEIGHBOUR_CLICK)])
def test_the_later_of_two_reviews_keeps_the_earlier(result, movie, tmp_path, work):
    one, other = (Review(result.save(tmp_path, overwrite=True), movie=movie) for _ in range(2))
    getattr(one, work[0])(*work[1:])
    other.end(3, 15, "died")
    one.save(tmp_path, overwrite=True)
    for later, earlier in ((other, one), (one, other)):
        with pytest.warns(UserWarning, match="is kept in") as said:
            later.save(tmp_path, overwrite=True)
        same_tables(load(named_in(said[0].message)), earlier)
        same_tables(load(tmp_path), later)
    assert names(tmp_path) == {*FILES, "replaced-1", "replaced-2"}


def test_a_result_that_appears_during_a_save_is_not_replaced_unasked(
    result, corrected, tmp_path, monkeypatch
):
    write = Result.write

    def overtaken(self, *arguments):
        if self is result:
            corrected.save(tmp_path / "out")
        write(self, *arguments)

    monkeypatch.setattr(Result, "write", overtaken)
    with pytest.raises(TrackerError, match="already holds"):
        result.save(tmp_path / "out")
    same_tables(load(tmp_path / "out"), corrected)


def test_saves_at_the_same_time_do_not_mix(result, corrected, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        saves = pool.map(
            lambda one: one.store(tmp_path, overwrite=True, export=()), [result, corrected] * 4
        )
        folders = [tmp_path, *(saved.kept for saved in saves if saved.kept)]
    for saved in map(load, folders):
        same_tables(saved, corrected if saved.run["edits"] else result)
    assert any(load(folder).run["edits"] for folder in folders)


def test_a_kill_at_any_rename_leaves_a_whole_result(corrected, boxed, tmp_path, monkeypatch):
    """A copy of the folder is what a kill at that moment would leave."""
    out, copies = corrected.save(tmp_path / "out", export="trackmate"), []
    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="is kept"):
        before_each_rename(
            patch, lambda *_: copies.append(shutil.copytree(out, tmp_path / f"{len(copies)}"))
        )
        boxed.save(out, overwrite=True)
    assert len(copies) > 2 * len(FILES)
    same_tables(load(copies[0]), corrected)
    for copy in copies[1:]:
        same_tables(load(copy), boxed)
        same_tables(load(copy / "replaced-1"), corrected)
        assert names(copy) == names(out)


@pytest.mark.parametrize("for_good", [False, True])
def test_a_failed_rename_keeps_the_old_and_the_new(result, corrected, tmp_path, for_good):
    for failing in range(2 * len(FILES) + 3):
        out, calls = corrected.save(tmp_path / f"{failing}"), count()

        def refuse(source, target, failing=failing, calls=calls):
            if (call := next(calls)) == failing or (for_good and call > failing):
                raise PermissionError(13, "Access is denied", os.fspath(source))

        with pytest.MonkeyPatch.context() as patch, pytest.raises(TrackerError) as failure:
            before_each_rename(patch, refuse)
            result.save(out, overwrite=True)
        assert "Access is denied" in str(failure.value)
        is_finished_later = for_good and failing > 0
        old, new = (
            (out / "replaced-1", out) if is_finished_later else (out, named_in(failure.value))
        )
        same_tables(load(new), result)
        same_tables(load(old), corrected)
        assert not list(out.glob(".*"))


def test_a_table_that_excel_holds_is_named(result, movie, tmp_path, monkeypatch, unsaved):
    def refuse(source, target):
        if source == tmp_path / "cells.csv":
            raise PermissionError(13, "The file is in use", os.fspath(source))

    review = Review(result.save(tmp_path), movie=movie, backup=True)
    review.delete(review.cell_at(FIRST_CLICK), 4)
    before_each_rename(monkeypatch, refuse)
    with pytest.raises(TrackerError, match=r"cells\.csv: The file is in use\. Close it") as failure:
        review.save(tmp_path, overwrite=True)
    same_tables(load(tmp_path), result)
    same_tables(Review(named_in(failure.value), movie=movie), review)
    assert len(list(unsaved.iterdir())) == 1
