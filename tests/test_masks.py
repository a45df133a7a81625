"""Linking and measuring the masks of another segmenter."""

import imagecodecs
import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from cdbn_tracker import TrackerError, track

from stories import DIVISION_FAMILY, FIRST_CLICK, assert_valid, family


@pytest.fixture(scope="module")
def linked(movie, masks):
    return track(movie, masks=masks)


def test_each_object_is_measured_with_exactly_its_pixels(movie, masks, linked):
    assert sorted(linked.cells["fate"]) == ["divided"] + ["movie ended"] * 4
    assert len(linked.tracks) == masks.max((1, 2)).sum()
    for row in linked.tracks.itertuples():
        own = masks[row.frame] == masks[row.frame, round(row.y), round(row.x)]
        assert (row.area_px, row.ch0_sum) == (own.sum(), movie[row.frame][own].sum())
    np.testing.assert_allclose(linked.tracks["ch0_background"], 33_050, atol=5)


def test_a_click_follows_one_family_of_objects(movie, masks):
    assert family(track(movie, [FIRST_CLICK], masks=masks)) == DIVISION_FAMILY


@pytest.mark.parametrize("form", ["bool", "255", "huge", "float", "T1YX", "stack", "tif", "png"])
def test_masks_as_people_save_them(movie, masks, linked, tmp_path, form):
    arrays = {
        "bool": masks > 0,
        "255": 255 * (masks > 0).astype(np.uint8),
        "huge": masks.astype(np.uint32) * 100_000_000,
        "float": masks.astype(np.float32),
        "T1YX": masks[:, None],
        "stack": tmp_path / "masks.tif",
    }
    if form == "stack":
        tifffile.imwrite(arrays[form], masks, compression="zlib")
    elif form not in arrays:  # as Cellpose leaves them, beside the frames
        for t, (image, labels) in enumerate(zip(movie, masks, strict=True)):
            tifffile.imwrite(tmp_path / f"t{t}.tif", image)
            imagecodecs.imwrite(tmp_path / f"t{t}_cp_masks.{form}", labels)
    other = track(movie, masks=arrays.get(form, tmp_path))
    pd.testing.assert_frame_equal(other.tracks, linked.tracks)


def test_wrong_masks_are_refused(movie, masks, tmp_path):
    faults = {
        "one label image for each frame": masks[1:],
        "needs one label image": masks[:, ::2, ::2],
        "is not a label image": movie,
        "not a label image, which": masks / 7,
        "does not exist": tmp_path / "absent",
        "no TIFF or PNG": tmp_path,
    }
    for message, wrong in faults.items():
        with pytest.raises(TrackerError, match=message):
            track(movie, masks=wrong)


def test_empty_masks_give_empty_tables(movie, masks):
    assert track(movie, masks=0 * masks).tracks.empty


@settings(max_examples=8)
@given(st.integers(0, 99))
def test_no_object_is_dropped_however_odd(movie, masks, seed):
    rng, odd = np.random.default_rng(seed), masks.copy()
    for label, t in enumerate(rng.integers(len(odd), size=12), 100):
        (y, x), (height, width) = rng.integers(odd.shape[1:]), rng.integers(1, 14, 2)
        odd[t, y : y + height, x : x + width] = label
    odd[rng.integers(len(odd))] = 0
    result = track(movie, masks=odd)
    assert_valid(result)
    areas = [ndimage.sum_labels(frame > 0, frame, np.unique(frame)[1:]) for frame in odd]
    assert sorted(result.tracks["area_px"].dropna()) == sorted(np.concatenate(areas))


@pytest.mark.parametrize("side", [1, 6])
def test_specks_neither_divide_nor_join_a_nucleus(movie, masks, side):
    rng, specked = np.random.default_rng(0), masks.copy()
    for label in range(100, 300):
        t, y, x = rng.integers(masks.shape)
        box = specked[t, y : y + side, x : x + side]
        box[box == 0] = label
    result = track(movie, masks=specked)
    assert result.cells["division_seen"].sum() == 1
    large = (
        result.tracks.dropna(subset="area_px")
        .eval("area_px > 36")
        .groupby(result.tracks["track_id"])
    )
    assert large.all().sum() == large.any().sum() == 5
