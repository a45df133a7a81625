"""What a click does, through the Python call."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from cdbn_tracker import Settings, TrackerError, track
from cdbn_tracker.movie import Movie, Stack
from cdbn_tracker.project import open_project
from cdbn_tracker.settings import Click
from cdbn_tracker.simulation.chromatin import Stage

from stories import (
    DIVISION_FAMILY,
    FIRST_CLICK,
    MISHAPS,
    NEIGHBOUR_CLICK,
    assert_valid,
    blank,
    family,
    film,
    resting,
)


def test_one_click_follows_both_daughters(result):
    assert family(result) == DIVISION_FAMILY
    rows = result.tracks
    np.testing.assert_allclose(rows["y"], rows["track_id"].map({1: 60, 2: 43, 3: 77}), atol=2)
    np.testing.assert_allclose(rows["x"], 60 + rows["frame"], atol=2)


@pytest.mark.parametrize("click", [(0, 66, 68), (9, 60, 69), (10, 77, 70), (19, 46, 83)])
def test_any_frame_and_any_part_of_the_nucleus_give_the_same_family(movie, result, click):
    other = track(movie, [click])
    assert family(other) == DIVISION_FAMILY
    np.testing.assert_allclose(other.tracks[["y", "x"]], result.tracks[["y", "x"]], atol=0.5)


@pytest.mark.parametrize(
    ("click", "message"),
    [((0, 110, 20), "no nucleus"), ((0, -5, 20), "outside"), ((20, 60, 60), "outside")],
)
def test_a_miss_gives_a_message_and_changes_nothing(movie, result, click, message):
    with pytest.warns(UserWarning, match=message):
        after = track(movie, [click, FIRST_CLICK])
    pd.testing.assert_frame_equal(after.tracks, result.tracks, check_exact=True)


@pytest.mark.parametrize("click", [(0.5, 1, 1), (0, 1), (0, np.nan, 1), "012", 7])
def test_a_malformed_click_is_refused(movie, click):
    with pytest.raises(TrackerError, match="A click is"):
        track(movie, [click])


def test_a_tracked_nucleus_gets_no_second_track(movie, result):
    again = track(movie, [FIRST_CLICK, (15, 77, 75)])
    pd.testing.assert_frame_equal(again.tracks, result.tracks, check_exact=True)


def test_a_new_click_leaves_finished_tracks_alone(movie, result):
    both = track(movie, [FIRST_CLICK, NEIGHBOUR_CLICK])
    assert family(both) == [*DIVISION_FAMILY, (4, 0, 0, 19, "movie ended")]
    pd.testing.assert_frame_equal(
        both.tracks.query("track_id < 4"), result.tracks, check_exact=True
    )


def test_a_cancelled_click_leaves_no_trace(movie, result):
    project = open_project(Movie(Stack.of(movie), Settings()))
    run = project.track_click(Click(*NEIGHBOUR_CLICK))
    while next(run).done == 0:
        pass
    run.close()
    list(project.track_click(Click(*FIRST_CLICK)))
    pd.testing.assert_frame_equal(project.result().tracks, result.tracks, check_exact=True)


def test_a_nucleus_that_leaves_is_flagged_and_its_neighbour_is_not_taken():
    script = [[resting("a", 64, 30 - 4 * t), resting("b", 36, 18)] for t in range(18)]
    result = track(film(script), [(0, 64, 30)])
    assert list(result.cells["fate"]) == ["left the field"]
    assert result.tracks["touches_border"].iloc[[0, -1]].tolist() == [False, True]
    np.testing.assert_allclose(result.tracks["y"], 64, atol=4)


def test_a_nucleus_cut_by_the_border_is_followed():
    result = track(film([[resting("a", 2, 50 + t)] for t in range(8)]), [(3, 3, 53)])
    assert family(result) == [(1, 0, 0, 7, "movie ended")]
    assert result.tracks["touches_border"].all()


@settings(max_examples=12)
@given(last=st.integers(0, 16), apart=st.integers(25, 40), backward=st.booleans())
def test_a_nucleus_that_vanishes_is_lost_and_its_neighbour_is_not_taken(last, apart, backward):
    script = [
        [resting("b", 64, 60 + apart)] + [resting("a", 64, 60)] * (t <= last) for t in range(20)
    ]
    if backward:
        cells = track(film(script[::-1]), [(19, 64, 60)]).cells
        assert (*cells["first_frame"], *cells["origin"]) == (19 - last, "found")
    else:
        assert family(track(film(script), [(0, 64, 60)])) == [(1, 0, 0, last, "lost")]


def test_the_search_widens_for_a_nucleus_that_is_gone_for_long():
    script = [
        [resting("b", 30, 130)] + [resting("a", 64, 60)] * (not 5 < t < 12) for t in range(20)
    ]
    result = track(film(script), [(0, 64, 60)])
    assert family(result) == [(1, 0, 0, 19, "movie ended")]
    assert list(result.tracks.query("gap")["frame"]) == list(range(6, 12))


def test_debris_and_fragments_make_no_division():
    script = [[resting("a", 64, 50), resting("b", 64, 120)] for _ in range(6)]
    for t in range(10):
        pieces = [
            ("", 64 + y, 120 + x + t % 3, None, 0.08) for y, x in ((14, 3), (-12, 9), (0, -15))
        ]
        debris = [("", 64, 69, None, 0.05), ("", 46, 50, None, 0.05)]
        script.append([resting("a", 64, 50), ("b", 64, 120, Stage.DEAD, 0.7), *pieces, *debris])
    cells = track(film(script), [(0, 64, 50), (0, 64, 120)]).cells
    assert list(cells["parent_id"]) == [0, 0]
    assert cells["last_frame"][0] == 15


def test_nuclei_that_slide_over_each_other_keep_their_ids():
    apart = [32, 28, 24, 19, 15, 13, 13, 13, 15, 19, 24, 28, 32]
    script = [[resting("a", 64 - d / 2, 80), resting("b", 64 + d / 2, 80)] for d in apart]
    result = track(film(script), [(0, 48, 80), (0, 80, 80)])
    assert family(result) == [(1, 0, 0, 12, "movie ended"), (2, 0, 0, 12, "movie ended")]
    assert ((result.tracks["y"] < 64) == (result.tracks["track_id"] == 1)).all()


@pytest.mark.parametrize("mishap", MISHAPS)
def test_tracks_go_on_through_mishaps(movie, mishap):
    frames = movie.astype(np.float32)
    mishap(frames, 4)
    assert family(track(frames, [FIRST_CLICK])) == DIVISION_FAMILY


def test_a_gap_has_a_position_and_no_measurements(movie):
    frames = movie.copy()
    blank(frames, 4)
    (gap,) = track(frames, [FIRST_CLICK]).tracks.query("gap").itertuples()
    assert (gap.frame, round(gap.x / 4)) == (4, 16)
    assert np.isnan([gap.area_px, gap.ch0_mean, gap.ch0_sum_corrected, gap.confidence]).all()


@pytest.mark.parametrize("zoom", [0.5, 2.5])
def test_the_nucleus_size_is_found(movie, zoom):
    frames = ndimage.zoom(movie, (1, zoom, zoom), order=1)
    result = track(frames, [(0, 60 * zoom, 60 * zoom)])
    assert family(result) == DIVISION_FAMILY
    assert result.run["diameter_px"] == pytest.approx(25 * zoom, rel=0.2)


def test_another_channel_tells_alike_neighbours_apart():
    """Four nuclei circle by a quarter turn in each frame, so channel 0 alone looks still."""
    seats = [(44, 70), (44, 100), (74, 100), (74, 70)]

    def channel(signals):
        scale = [[signals[(seat - t) % 4] for seat in range(4)] for t in range(6)]
        lights = [
            film([[resting("a", *seat)]] * 6, seed=n) - 33_050.0 for n, seat in enumerate(seats)
        ]
        return np.einsum("ts,styx->tyx", scale, lights)

    result = track(
        np.stack([channel([1] * 4), channel([0.05, 0.35, 0.65, 1])], 1), [(0, *seats[0])]
    )
    np.testing.assert_allclose(result.tracks[["y", "x"]], [*seats, *seats[:2]], atol=2)


@settings(max_examples=6)
@given(st.lists(st.integers(0, 10_000), min_size=2, max_size=5))
def test_any_clicks_give_a_valid_lineage_with_no_pixel_in_two_nuclei(colony, picks):
    truth = colony.truth.iloc[np.mod(picks, len(colony.truth))]
    result = track(colony.pixels, truth[["frame", "y", "x"]].to_numpy(), on_miss=print)
    assert len(result.outlines)
    assert_valid(result)
