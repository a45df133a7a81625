import os
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

from cdbn_tracker import Review, TrackerError, load, track

from stories import (
    ACTIONS,
    DIVISION_FAMILY,
    FIRST_CLICK,
    NEIGHBOUR_CLICK,
    family,
    random_edit,
    same_tables,
)

SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def experiment(movie, tmp_path):
    """A folder with data/movie.tif, and its result in results/one."""
    (tmp_path / "lab" / "data").mkdir(parents=True)
    tifffile.imwrite(file := tmp_path / "lab" / "data" / "movie.tif", movie)
    track(file, [FIRST_CLICK]).save(tmp_path / "lab" / "results" / "one")
    return tmp_path / "lab"


def test_the_movie_is_found_after_both_have_moved(experiment):
    moved = experiment.rename(experiment.with_name("café [2]"))
    assert family(Review(moved / "results" / "one")) == DIVISION_FAMILY
    (moved / "data" / "movie.tif").rename(moved / "results" / "movie.tif")
    review = Review(moved / "results" / "one" / "run.json")
    assert review.result().run["movie"]["path"] == str(moved / "results" / "movie.tif")


def test_another_movie_in_its_place_is_not_taken_for_it(experiment, movie):
    file, folder = experiment / "data" / "movie.tif", experiment / "results" / "one"
    file.rename(elsewhere := experiment / "renamed.tif")
    tifffile.imwrite(file, movie[::-1])
    with pytest.raises(TrackerError, match="not found at"):
        Review(folder)
    with pytest.raises(TrackerError, match="not the movie"):
        Review(folder, movie=file)
    assert Review(folder, movie=elsewhere).click(NEIGHBOUR_CLICK) == 4


def test_sorted_tables_reopen_and_shortened_ones_are_refused(experiment):
    folder = experiment / "results" / "one"
    before, file = load(folder), folder / "tracks.csv"
    before.tracks.sort_values("frame").to_csv(file, index=False)
    same_tables(Review(folder), before)
    before.tracks[1:].to_csv(file, index=False)
    with pytest.raises(TrackerError, match="changed by another program"):
        Review(folder)


def test_format_version_1_opens_whole_and_gains_states(movie, tmp_path):
    old, saved = pd.read_csv(SAVED / "version-1" / "tracks.csv"), load(SAVED / "version-1")
    known = [name for name in old if name not in ("state", "phase")]
    same_tables(load(saved.save(tmp_path / "copy")), saved)
    review = Review(tmp_path / "copy", movie=movie)
    pd.testing.assert_frame_equal(saved.tracks[known], old[known], check_exact=True)
    # The µm columns are worked out anew, from positions that were rounded.
    pd.testing.assert_frame_equal(review.tracks[known], old[known], rtol=0, atol=0.0011)
    with pytest.raises(TrackerError, match="no model to save"):
        saved.save_model(tmp_path / "model.safetensors")
    assert family(review) == DIVISION_FAMILY
    assert list(review.tracks["state"][7:10]) == ["interphase", "mitotic", "mitotic"]
    same_tables(load(review.save(tmp_path / "copy", overwrite=True)), review)


@pytest.mark.parametrize("version", ["version-2", "version-3"])
def test_a_saved_format_opens_with_its_edits(movie, version):
    saved, review = load(SAVED / version), Review(SAVED / version, movie=movie)
    assert family(saved) == family(review) == [*DIVISION_FAMILY[:2], (3, 1, 10, 15, "died")]
    assert [edit["action"] for edit in review.result().run["edits"]] == ["end", "accept"]
    assert review.result().model == saved.model
    assert review.tracks["checked"].equals(saved.tracks["checked"])
    review.track_all()
    assert review.cell_at((18, 77, 78)) is None


def test_format_version_4_opens_with_its_boxes_and_edits(video):
    saved, review = load(SAVED / "version-4"), Review(SAVED / "version-4", movie=video)
    same_tables(review, saved)
    assert family(saved) == [(1, 0, 0, 9, "lost")]
    assert list(saved.tracks.loc[0, ["height", "width"]]) == [21, 29]
    assert review.result().run["clicks"] == saved.run["clicks"]
    assert saved.run["settings"]["constants"] == "rate=0.05"
    assert review.box((0, 70, 100, 20, 20)) == 2


def test_format_version_5_opens_with_its_added_column_and_its_death(movie):
    saved, review = load(SAVED / "version-5"), Review(SAVED / "version-5", movie=movie)
    same_tables(review, saved)
    assert family(saved) == [*DIVISION_FAMILY, (4, 0, 0, 15, "died")]
    assert list(saved.cells["note"]) == ["mother", "=upper", "lower", "tôt"]
    assert saved.cells["death_frame"].iat[-1] == 15


def test_a_killed_process_loses_no_edit(movie, tmp_path, unsaved):
    tifffile.imwrite(file := tmp_path / "movie.tif", movie)
    script = (
        "import os, sys, cdbn_tracker\n"
        "review = cdbn_tracker.Review(sys.argv[1], backup=True, interval=30)\n"
        "review.click((0, 60, 60)); review.cut(1, 3); review.undo(); review.end(3, 15, 'died')\n"
        "os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, file], env=os.environ).returncode == 9
    assert Review(movie[::-1], backup=True).cells.empty
    review = Review(shutil.move(file, tmp_path / "moved.tif"), backup=True)
    assert family(review) == [*DIVISION_FAMILY[:2], (3, 1, 10, 15, "died")]
    assert review.tracks["time_min"].max() == 570
    review.delete(2)
    same_tables(Review(movie, backup=True), review)
    review.accept(1, 0)  # the other one has taken over its file
    review.save(tmp_path / "out")
    assert len(list(unsaved.iterdir())) == 1


def test_a_backup_that_fails_is_reported_and_the_work_goes_on(movie, unsaved, monkeypatch):
    (unsaved / "file").touch()
    monkeypatch.setenv("CDBN_TRACKER_UNSAVED", str(unsaved / "file" / "below"))
    review = Review(movie, backup=True)
    with pytest.raises(TrackerError, match="could not be backed up"):
        review.click(FIRST_CLICK)
    assert family(review) == DIVISION_FAMILY


def test_saved_time_stamps_outlive_a_movie_given_as_an_array(result, movie):
    stamps = [10.0 * frame + 60 * (frame > 5) for frame in range(len(movie))]
    stamped = replace(
        result, run=result.run | {"movie": result.run["movie"] | {"stamps_min": stamps}}
    )
    review = Review(stamped, movie=movie, backup=True)
    review.accept(1, 0)
    for reopened in (review, Review(movie, backup=True)):
        assert reopened.result().run["movie"]["stamps_min"] == stamps


@pytest.mark.parametrize(("seed", "boxes"), [(0, False), (2, True)])
def test_saving_and_reopening_changes_nothing(result, movie, boxed, video, tmp_path, seed, boxes):
    """After each kind of edit, in a random order, on tables with a user's columns."""
    (start, pixels), rng = (boxed, video) if boxes else (result, movie), np.random.default_rng(seed)
    tracks = start.tracks.assign(number=range(len(start.tracks)))
    cells = start.cells.assign(note="=µ").astype({"note": "string"})
    review = Review(replace(start, tracks=tracks, cells=cells), movie=pixels, backup=True)
    for action in rng.permutation(("cut", "join", "end", "delete", "accept") if boxes else ACTIONS):
        for _ in range(20):
            with suppress(TrackerError):
                random_edit(review, rng, action)
                break
        if review.cells.empty or review.cells["note"].isna().all():
            review.undo()
        if rng.random() < 0.2:
            review.adjust(
                interval=float(rng.choice([2.5, 100 / 3])), pixel_size=rng.uniform(0.1, 2)
            )
        before = review.result()
        saved = before.save(tmp_path / "saved")
        again = Review(saved, movie=pixels).result()
        for one in (load(saved), again):
            same_tables(one, before)
        np.testing.assert_equal(
            (again.run, again.model, again.notes, again.outlines.boxes, again.outlines.bits),
            (before.run, before.model, before.notes, before.outlines.boxes, before.outlines.bits),
        )
        shutil.rmtree(saved)
    review.adjust(arrest_hours=3)
    same_tables(Review(pixels, backup=True), review)


def test_settings_that_only_change_the_tables(result, movie):
    review = Review(result, movie=movie)
    review.adjust(interval=100)
    np.testing.assert_array_equal(review.cells["mitosis_min"], [200, np.nan, np.nan])
    assert list(review.cells["mitotic_arrest"]) == [True, False, False]
    review.adjust(arrest_hours=4)
    assert not review.cells["mitotic_arrest"].any()
    with pytest.raises(TrackerError, match="not channel"):
        review.adjust(channel=1)
