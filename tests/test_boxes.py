"""The particle and sparse methods, from Python and the command."""

import numpy as np
import pytest
import tifffile
import torch
from PIL import Image

from cdbn_tracker import Review, Settings, TrackerError, load, track
from cdbn_tracker.network import SHIPPED

from stories import (
    FIRST_BOX,
    WALK,
    animal,
    family,
    film,
    frames,
    off_the_walk,
    resting,
    same_tables,
)

both = pytest.mark.parametrize("method", ["particle", "sparse"])


@both
@pytest.mark.parametrize("depth", [2, 3])
def test_an_object_is_learnt_from_one_box(video, method, depth):
    result = track(video, boxes=[FIRST_BOX], method=method, depth=depth)
    assert off_the_walk(result) < 4
    np.testing.assert_allclose(result.tracks[["height", "width"]], [(21, 29)] * 12, rtol=0.25)
    assert result.run["method"] == method


@both
def test_the_published_constants_follow_a_slow_object(video, method):
    still = np.array([np.roll(video[0], t, 1) for t in range(4)])
    rows = track(still, boxes=[FIRST_BOX], method=method, published=True).tracks
    np.testing.assert_allclose(rows[["y", "x"]], [(40, 30 + t) for t in range(4)], atol=4)


def test_a_box_in_a_later_frame_is_followed_both_ways(video):
    assert off_the_walk(track(video, boxes=[(6, *WALK[6], 21, 29)], method="sparse")) < 4


def test_the_pixels_of_the_box_are_measured(video, boxed, result):
    assert [name for name in boxed.tracks if name not in result.tracks] == ["height", "width"]
    assert list(boxed.cells) == list(result.cells)
    assert boxed.tracks["ch0_sum"][0] == video[0, 30:51, 16:45].sum()
    for row in boxed.tracks.itertuples():
        inside = video[row.frame][boxed.outlines[1, row.frame].box]
        assert inside.shape == (row.height, row.width)
        assert (row.area_px, row.ch0_max) == (inside.size, inside.max())
    assert boxed.tracks["state"].isna().all()


@both
def test_frames_without_the_object_are_gaps(method):
    pixels = animal(hidden=[5, 6])
    pixels[6] = 0
    result = track(pixels, boxes=[FIRST_BOX], method=method)
    assert list(result.tracks.query("gap")["frame"]) == [5, 6]
    assert result.tracks["confidence"][7] <= 0.5
    assert off_the_walk(result) < 4


@both
def test_what_leaves_the_field_is_not_found_again_in_its_like(method):
    pixels = film([[resting("one", 60, 140 + 5 * t), resting("twin", 45, 115)] for t in range(20)])
    result = track(pixels, boxes=[(0, 60, 140, 34, 34)], method=method)
    assert list(result.cells["fate"]) == ["left the field"]
    assert result.tracks["x"].min() >= 139


@both
def test_the_result_depends_on_the_seed_and_not_on_the_threads(video, method):
    threads, results = torch.get_num_threads(), []
    try:
        for count, seed in ((1, 0), (3, 0), (3, 1)):
            torch.set_num_threads(count)
            results.append(track(video[:4], boxes=[FIRST_BOX], method=method, seed=seed))
    finally:
        torch.set_num_threads(threads)
    same_tables(*results[:2])
    assert not results[0].tracks.equals(results[2].tracks)


def test_faint_fractions_and_unknown_pixels(video):
    pixels = (video / 1e5 + 1).astype(np.float32)
    pixels[:, 45:47, 40:42] = np.nan
    assert off_the_walk(track(pixels, boxes=[FIRST_BOX], method="sparse")) < 4


@pytest.mark.parametrize("sign", [1, -1])
def test_a_click_is_given_the_box_of_a_bright_or_dark_blob(movie, sign):
    result = track(sign * movie[:8].astype(int), [(0, 63, 58)], method="sparse")
    np.testing.assert_allclose(result.tracks[["y", "x"]], [(60, 60 + t) for t in range(8)], atol=4)
    assert 25 < result.run["diameter_px"] < 45


def test_colour_pictures_are_read_as_their_luma(video, boxed, tmp_path):
    colour = np.stack([video, video // 2, 255 - video], -1)
    for t, frame in enumerate(colour):
        Image.fromarray(frame).save(tmp_path / f"img{t + 1}.png")
    grey = frames(tmp_path, method="sparse")[:, 0]
    np.testing.assert_allclose(grey, colour @ (0.299, 0.587, 0.114), atol=0.501)
    (tmp_path / "img3.png").write_text("damaged")
    with pytest.raises(TrackerError, match=r"img3\.png"):
        track(tmp_path, boxes=[FIRST_BOX], method="sparse")


def test_the_command_gives_the_same_tables_and_every_export(run, video, boxed):
    tifffile.imwrite("video.tif", video)
    boxes = "--box 0,40,30,21,29 --box 0,40,30,9,9 --box 0,41,30,21,29"
    assert (
        run(f"track video.tif --method sparse {boxes} --out a --export ctc,geff,trackmate,png") == 0
    )
    saved = load("a")
    assert list(saved.cells["track_id"]) == [1, 2]
    assert saved.tracks.query("track_id == 1").equals(boxed.tracks)
    assert set(np.unique(tifffile.imread("a/ctc/mask000.tif"))) == {0, 1, 2}
    assert "needs a click or a box" in run("track video.tif --method sparse --out b")
    assert "height and width" in run("track video.tif --method sparse --box 0,40,30,21 --out b")


def test_a_slip_is_corrected_and_undone(video, boxed, tmp_path):
    review = Review(boxed.save(tmp_path / "out"), movie=video)
    review.fix(1, (6, 80, 20))
    np.testing.assert_allclose(review.tracks[["y", "x"]][6:], [(80, 20)] * 6, atol=3)
    review.fix(1, (6, *WALK[6]))
    assert off_the_walk(review) < 4
    review.divide(1, (9, *WALK[9]), (9, 80, 20))
    assert [cell[1:4] for cell in family(review)] == [(0, 0, 8), (1, 9, 11), (1, 9, 11)]
    assert [review.undo() for _ in range(3)] == ["divide", "fix", "fix"]
    same_tables(review, boxed)


def test_the_lineage_method_takes_a_box_as_a_click(movie, result):
    same_tables(track(movie, boxes=[(0, 60, 60, 30, 30)]), result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"boxes": [(0, 40, 30, 2, 29)]}, "at least 4 px"),
        ({"boxes": [(0, 40, 30, 200, 29)]}, "larger than the movie"),
        ({"boxes": [FIRST_BOX], "masks": np.ones((12, 96, 128), int)}, "links no masks"),
        ({"boxes": [FIRST_BOX], "model": SHIPPED}, "not a model file"),
        ({"depth": 4}, "2 or 3"),
        ({"constants": "particle=5"}, "no constant 'particle'"),
        ({"constants": "particles=1e9"}, "whole number from 1"),
        ({"constants": "rate=0,5"}, "decimal point"),
        ({"constants": "ground_truth=0,long_term=0,short_term=0"}, "must be above 0"),
        ({"method": "lineage", "published": True}, "not for the lineage method"),
    ],
)
def test_faults_are_named(video, options, message):
    with pytest.raises(TrackerError, match=message):
        track(video, **{"method": "particle"} | options)


def test_starts_on_nothing_are_reported():
    misses, flat = [], np.full((3, 40, 40), 7, np.uint8)
    boxes = [(0, 20, 20, 9, 9), (5, 20, 20, 9, 9)]
    result = track(flat, [(0, 20, 20)], boxes=boxes, method="sparse", on_miss=misses.append)
    assert result.tracks.empty
    assert ["nothing to see" in miss for miss in misses] == [True, True, False]
    assert "outside the movie" in misses[2]


def test_the_published_constants_are_the_papers():
    particle, sparse = (Settings(method=m, published=True).recipe for m in ("particle", "sparse"))
    assert (particle.particles, particle.long_term, particle.short_term) == (1000, 25, 10)
    assert (particle.epochs, particle.rate, particle.momentum) == (500, 0.1, 0.5)
    assert (sparse.decay, sparse.penalty, sparse.sparsity) == (0.005, 0.2, 0.05)
    assert (sparse.update_below, sparse.update_after, sparse.widen_below) == (0.9, 50, 0.5)
    assert (sparse.search_px, sparse.growth_px, sparse.negatives) == (10, 5, 100)
    assert Settings(method="sparse", constants=" Rate = .5; search-px=7").recipe.search_px == 7
