"""Each correction, on the movie in which cell 1 divides into 2 (upper) and 3 (lower)."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdbn_tracker import Review, TrackerError, track

from stories import (
    DIVISION_FAMILY,
    FIRST_CLICK,
    FRAMES,
    NEIGHBOUR_CLICK,
    assert_valid,
    family,
    film,
    random_edit,
    resting,
    same_tables,
)

UPPER, LOWER = (10, 43, 70), (10, 77, 70)


@pytest.fixture
def review(result, movie):
    return Review(result, movie=movie)


@pytest.fixture(scope="module")
def everything(movie):
    return track(movie)


@pytest.fixture
def crowd(everything, movie):
    return Review(everything, movie=movie)


def places(review, track_id):
    return review.tracks.query("track_id == @track_id")[["y", "x"]].to_numpy()


def test_a_fix_resumes_tracking_and_teaches_the_network(review, result):
    review.fix(1, (5, 30, 131))
    assert family(review) == [(1, 0, 0, 19, "movie ended")]
    np.testing.assert_allclose(places(review, 1)[5:], np.full((15, 2), (30, 130.5)), atol=1.5)
    assert list(review.tracks.query("edited")["frame"]) == [5]
    taught = review.result()
    assert len(taught.notes.samples) == 2
    assert taught.model != result.model
    review.fix(1, (5, 60, 65))
    assert [row[1:] for row in family(review)] == [row[1:] for row in DIVISION_FAMILY]


def test_one_click_mends_a_swap_of_two_tracks():
    script = [[resting("a", 50, 60 + t), resting("b", 78, 60 + t)] for t in range(12)]
    review = Review(film(script))
    review.track_all()
    right = review.tracks[["track_id", "frame", "y", "x", "ch0_mean"]]
    tails = review.cut(1, 6), review.cut(2, 6)
    review.join(1, tails[1])
    review.join(2, tails[0])
    assert places(review, 1)[-1, 0] == pytest.approx(78, abs=2)
    review.fix(1, (6, 50, 66))
    assert review.tracks[list(right)].equals(right)


def test_a_division_is_removed_and_marked_again(review):
    review.remove_division(1, keep=3)
    assert family(review) == [(1, 0, 0, 19, "movie ended")]
    assert places(review, 1)[-1, 0] == pytest.approx(77, abs=2)
    with pytest.raises(TrackerError, match="Both clicks are on one cell"):
        review.divide(1, LOWER, (12, 77, 72))
    review.divide(1, UPPER, LOWER)
    assert [row[1:] for row in family(review)] == [row[1:] for row in DIVISION_FAMILY]


def test_after_track_all_the_other_daughter_keeps_her_track(crowd):
    mother, lower = crowd.cell_at(FIRST_CLICK), crowd.cell_at(LOWER)
    crowd.remove_division(mother, keep=crowd.cell_at(UPPER))
    assert (lower, 0, 10, 19, "movie ended") in family(crowd)
    assert crowd.doubts().iloc[0][["track_id", "frame"]].tolist() == [lower, 10]


def test_cut_and_join_are_opposites(review, result):
    later = review.cut(1, 4)
    assert family(review)[0] == (1, 0, 0, 3, "lost")
    assert set(review.cells["lineage_id"][1:]) == {later}
    review.join(later, 1)
    assert family(review) == DIVISION_FAMILY
    assert review.tracks["ch0_sum"].equals(result.tracks["ch0_sum"])


@pytest.mark.parametrize(("fate", "comes_back"), [("died", False), ("left the field", True)])
def test_an_ending_survives_tracking_again(review, fate, comes_back):
    review.end(2, 14, fate)
    review.track_all()
    review.track_again()
    assert (2, 1, 10, 14, fate) in family(review)
    assert bool(review.cell_at((17, 43, 77))) == comes_back
    assert (review.tracks.query("track_id == 2")["state"].iloc[-1] == "dead") == (fate == "died")


def test_a_division_overrules_an_ending(review):
    review.end(1, 9, "lost")
    review.divide(1, UPPER, LOWER)
    assert [row[1:] for row in family(review)] == [row[1:] for row in DIVISION_FAMILY]


def test_a_deleted_cell_stays_away_until_it_is_clicked(crowd, movie, tmp_path):
    crowd.delete(crowd.cell_at(NEIGHBOUR_CLICK))
    reopened = Review(crowd.save(tmp_path), movie=movie)
    reopened.track_all()
    reopened.track_again()
    assert len(reopened.cells) == 4
    assert len(places(reopened, reopened.click(NEIGHBOUR_CLICK))) == FRAMES


def test_a_missed_nucleus_fills_the_gap_and_is_measured(review, result):
    review.delete(1, 4)
    assert list(review.tracks.query("gap")["frame"]) == [4]
    assert review.add((4, 60, 64)) == 1
    assert family(review) == DIVISION_FAMILY
    measured = (one.tracks["ch0_sum_corrected"][4] for one in (review, result))
    assert next(measured) == pytest.approx(next(measured), rel=0.03)


def test_a_nucleus_is_added_where_the_network_sees_none(review):
    added = review.add((3, 110, 20))
    np.testing.assert_allclose(places(review, added), [(110, 20)], atol=4)
    assert review.tracks["ch0_mean_corrected"].iloc[-1] == pytest.approx(0, abs=5)


def test_adding_inside_an_outline_parts_it(review, result):
    with pytest.raises(TrackerError, match="tracked already"):
        review.add((4, 60, 64))
    added = review.add((4, 60, 72))
    parts = review.tracks.query("frame == 4").set_index("track_id")
    assert parts["area_px"].sum() == result.tracks["area_px"][4]
    assert parts["x"][1] < 62 < 66 < parts["x"][added]


def test_an_accepted_place_is_no_doubt(review):
    review.cut(1, 4)
    review.delete(1, 3)
    assert review.doubts().iloc[0].tolist()[:2] == [1, 2]
    review.accept(1, 2)
    assert 1 not in set(review.doubts()["track_id"])


@pytest.mark.parametrize(
    ("action", "arguments", "message"),
    [
        ("fix", (9, FIRST_CLICK), "no cell 9"),
        ("fix", (2, FIRST_CLICK), "born after frame 9"),
        ("fix", (1, UPPER), "divided after frame 9"),
        ("fix", (1, (3, 500, 5)), "outside the movie"),
        ("divide", (2, UPPER, LOWER), "come after frame 10"),
        ("remove_division", (2,), "does not divide"),
        ("join", (2, 3), "both there in frame 10"),
        ("join", (1, 2), "divides"),
        ("cut", (1, 0), "no link to cut"),
        ("cut", (1, 2.5), "whole number"),
        ("end", (1, 4, "dead"), "A fate is one of"),
        ("end", (1, 4, "movie ended"), "goes on to frame 19"),
        ("delete", (2, 3), "no nucleus in frame 3"),
        ("undo", (), "nothing to undo"),
    ],
)
def test_a_refusal_changes_nothing(review, result, action, arguments, message):
    with pytest.raises(TrackerError, match=message):
        getattr(review, action)(*arguments)
    same_tables(review, result)


@settings(max_examples=8)
@given(seed=st.integers(0, 10**6), whole=st.booleans())
def test_random_edits_stay_valid_and_undo(result, everything, movie, seed, whole):
    start, rng = everything if whole else result, np.random.default_rng(seed)
    review, steps = Review(start, movie=movie), 0
    for _ in range(12):
        before = review.result()
        try:
            random_edit(review, rng)
        except TrackerError:
            same_tables(review, before)
        assert_valid(review.result())
    final = review.result()
    with pytest.raises(TrackerError, match="nothing to undo"):
        while review.undo():
            steps += 1
    same_tables(review, start)
    assert review.result().model == start.model
    for _ in range(steps):
        review.redo()
    same_tables(review, final)
