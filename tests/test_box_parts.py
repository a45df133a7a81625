"""The steps of the two papers' trackers, and the scores of the benchmark that judges them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.otb_data import curves, one_pass, spatial, targets_in, temporal
from cdbn_tracker import Settings
from cdbn_tracker.network.patches import SIDE, cut, turned
from cdbn_tracker.tracking.boxes.engine import TRACKERS
from cdbn_tracker.tracking.boxes.geometry import of_outlines, overlap

from stories import FIRST_BOX

CPU = torch.device("cpu")
outlines = st.tuples(*[st.integers(0, 20)] * 2, *[st.integers(1, 20)] * 2)


@pytest.fixture
def start(video):
    with ThreadPoolExecutor(1) as pool:
        yield lambda method, **settings: TRACKERS[method](
            video[0], np.array(FIRST_BOX[1:]), Settings(method=method, **settings), CPU, pool
        )


@given(outlines, outlines)
def test_overlap_is_the_share_of_common_pixels(one, other):
    masks = np.zeros((2, 40, 40), bool)
    for mask, (top, left, height, width) in zip(masks, (one, other), strict=True):
        mask[top : top + height, left : left + width] = True
    found = overlap(*of_outlines(np.array([one, other])))
    assert found == pytest.approx(masks.all(0).sum() / masks.any(0).sum())


@given(st.floats(120, 180), st.floats(120, 180), st.floats(4, 200), st.floats(4, 200))
def test_a_patch_is_centred_on_its_box_at_any_size(y, x, height, width):
    along = (np.arange(SIDE) + 0.5) / SIDE - 0.5
    rows, columns = (
        cut(ramp, np.array([(y, x, height, width)]), CPU)[0, 2:-2, 2:-2]
        for ramp in np.indices((300, 300))
    )
    np.testing.assert_allclose(rows[:, 0], (y + height * along)[2:-2], atol=0.2)
    np.testing.assert_allclose(columns[0], (x + width * along)[2:-2], atol=0.2)


def test_a_quarter_turn():
    patch = torch.rand((1, SIDE, SIDE), generator=torch.manual_seed(0))
    np.testing.assert_allclose(
        turned(patch, np.array([np.pi / 2])), patch.rot90(1, (1, 2)), atol=1e-4
    )


def test_the_three_sets_of_positives(start, video):
    tracker = start("particle", constants="long_term=3")
    first, updates = torch.stack(tracker.samples.ground_truth), tracker.samples.updates
    for frame in video[1:6]:
        tracker.step(frame)
    assert [len(one) for one in tracker.samples.sets] == [10, 3, 10]
    assert torch.stack(tracker.samples.ground_truth).equal(first)
    assert tracker.samples.updates == updates + 5


@pytest.mark.parametrize(("threshold", "resampled"), [(1, True), (100_000, False)])
def test_particles_are_resampled_when_their_weights_vary(start, video, threshold, resampled):
    tracker = start("particle", constants=f"particles=200,resample_above={threshold}")
    tracker.step(video[1])
    assert (np.ptp(tracker.log_weights) == 0) == resampled
    assert (len(np.unique(tracker.particles, axis=0)) < 200) == resampled


def test_the_published_square_grows_while_the_object_is_hidden(start, video):
    tracker = start("sparse", published=True, constants="unseen_below=0.5")
    blank = np.zeros_like(video[0])
    sides = [np.ptp(tracker.step(frame).map[0]) for frame in (blank, blank, video[0], video[0])]
    np.testing.assert_allclose(sides, [10, 15, 20, 10])


def test_a_confident_sparse_tracker_waits_with_its_update(start, video):
    tracker = start("sparse", published=True, constants="update_after=3")
    before, counts = tracker.samples.updates, []
    for frame in (*[video[0]] * 4, np.zeros_like(video[0])):
        tracker.step(frame)
        counts.append(tracker.samples.updates - before)
    assert counts == [0, 0, 1, 1, 2]


def test_an_otb_folder_and_its_protocols(tmp_path):
    (tmp_path / "Pair").mkdir()
    (tmp_path / "Pair" / "groundtruth_rect.1.txt").write_text("1,11,10,20\n" * 59 + "0,0,0,0\n")
    (tmp_path / "Pair" / "groundtruth_rect.2.txt").write_text("1\t11\t10\t20\r\n" * 5)
    (tmp_path / "attributes.csv").write_text("sequence,start_frame,IV,OCC\nPair-1,300,0,1\n")
    one, other = targets_in(tmp_path)
    assert (one.name, one.first, one.attributes, other.first) == ("Pair-1", 299, ("OCC",), 0)
    assert list(one.truth[0]) == list(other.truth[4]) == [19.5, 4.5, 20, 10]
    starts = [trial.start for trial in temporal(one)]
    assert (len(starts), starts[0], starts[-1]) == (20, 0, 40)
    assert len({tuple(trial.box) for trial in spatial(one)}) == 12
    found = np.array([one.truth[0]] * 60)
    found[30:, 1] += 21
    scores = curves(one_pass(one), [found]).scores
    assert scores == pytest.approx({"precision": 30 / 59, "AUC": 30 / 59 * 20 / 21})
