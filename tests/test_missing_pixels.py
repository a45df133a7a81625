"""Pixels and frames that were never acquired."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from cdbn_tracker import track
from cdbn_tracker.acquired import missing_pixels

from stories import DIVISION_FAMILY, FIRST_CLICK, SHAPE, family, film, resting


@pytest.fixture(scope="module")
def whole(movie):
    return track(movie)


@pytest.mark.parametrize("offset", [0, 32_768])
@pytest.mark.parametrize("margins", [((10, 0), (10, 0)), ((0, 3), (40, 1)), ((200, 200),) * 2])
def test_a_margin_of_zeros_changes_nothing(movie, whole, offset, margins):
    result = track(np.pad(movie - (32_768 - offset), ((0, 0), *margins)))
    assert family(result) == family(whole)
    assert result.run["calibration"]["offset_counts"]["value"] == offset
    moved = result.tracks[["y", "x"]] - np.array(margins)[:, 0]
    np.testing.assert_allclose(moved, whole.tracks[["y", "x"]], atol=0.3)
    np.testing.assert_allclose(*(r.tracks["ch0_mean_corrected"] for r in (result, whole)), 0.03)


def test_margins_that_grow_with_a_corrected_drift(movie):
    shifted = [ndimage.shift(frame, (0.4 * t, -0.7 * t), order=1) for t, frame in enumerate(movie)]
    result = track(np.array(shifted))
    assert (len(result.cells), result.cells["division_seen"].sum()) == (5, 1)
    assert len(result.tracks) == 70


@given(st.lists(st.integers(0, 30), min_size=4, max_size=4), st.sampled_from([0, 65_535]))
def test_any_margin_is_missing_and_nothing_else(movie, widths, fill):
    margins = np.reshape(widths, (2, 2))
    missing = missing_pixels(np.pad(movie[0], margins, constant_values=fill))
    expected = np.pad(np.zeros(SHAPE, bool), margins, constant_values=True)
    np.testing.assert_array_equal(False if missing is None else missing, expected)


@pytest.mark.parametrize("floor", [33_050, 33_120])
def test_the_zeros_of_a_clipped_background_are_values(movie, floor):
    clipped = (movie.astype(int) - floor).clip(0).astype(np.uint16)
    assert all(missing_pixels(frame) is None for frame in clipped)
    result = track(clipped, [FIRST_CLICK])
    assert family(result) == DIVISION_FAMILY and result.tracks["ch0_mean"].notna().all()


@pytest.mark.parametrize("clicks", [None, [(2, 60, 60)]])
@pytest.mark.parametrize("noise", [0, 1])
def test_blank_frames_at_the_ends_are_outside_the_movie(movie, noise, clicks):
    blank = noise * np.random.default_rng(0).normal(33_050, 8, (6, *SHAPE)).astype(np.uint16)
    result = track(np.concatenate([blank[:2], movie, blank[2:]]), clicks)
    assert set(result.cells["fate"]) == {"divided", "movie ended"}
    assert (result.tracks["frame"].min(), result.tracks["frame"].max()) == (2, 21)
    assert any("frames 2 to 21" in note for note in result.run["movie"]["assumed"])


def test_a_cell_that_leaves_does_not_end_the_movie():
    pixels = film([[resting("leaver", 60, 120 + 9 * t)] for t in range(14)])
    assert list(track(pixels).cells["fate"]) == ["left the field"]


def test_a_marker_that_is_taken_less_often(movie):
    pixels = np.repeat(movie, 3, 0)[:-2]
    pixels[np.arange(len(pixels)) % 3 > 0] = 0
    result = track(pixels, [(1, 60, 60)])
    assert list(result.cells["fate"]) == ["divided", "movie ended", "movie ended"]
    assert result.tracks["gap"].equals(result.tracks["frame"] % 3 > 0)
    assert "many gaps" not in result.flags()


def test_a_round_field_and_blank_tiles_are_missing(movie):
    mosaic, (y, x) = np.tile(movie[0], (2, 2)), np.indices((256, 352))
    for blank in (np.hypot(y - 128, x - 176) > 105, (y < 128) == (x < 176)):
        missing = missing_pixels(np.where(blank, 0, mosaic))
        assert missing[blank].all() and missing[~blank].mean() < 0.15
