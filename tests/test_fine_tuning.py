import numpy as np
import pytest
import torch

import cdbn_tracker
from cdbn_tracker.network import SHIPPED
from cdbn_tracker.network.cdbn import CENTRE
from cdbn_tracker.network.fine_tuning import PATCH, FineTuner, Sample
from cdbn_tracker.network.weights import load_network
from cdbn_tracker.simulation.colony import Scenario
from cdbn_tracker.simulation.filming import simulate
from cdbn_tracker.simulation.stains import Stain

from stories import FIRST_CLICK

Y, X = np.indices((PATCH, PATCH)) - 16
DUMBBELL = np.hypot(Y, abs(X) - 4.5) < 5.5


def sample(confidence=0.9):
    return Sample(1.5 * DUMBBELL.astype(np.float32), DUMBBELL, confidence)


@pytest.fixture
def tuner():
    return FineTuner(load_network(SHIPPED, torch.device("cpu")), seed=0)


def column_of_peak(network):
    return network(torch.from_numpy(sample().image)[None, None])[0, CENTRE, 16].argmax() - 16


def test_it_learns_that_a_lobed_nucleus_is_one(tuner):
    tuner.ground_truth.append(sample())
    for _ in range(30):
        tuner.update()
    assert abs(column_of_peak(tuner.start)) >= 3
    assert abs(column_of_peak(tuner.network)) <= 1


def test_the_three_sets(tuner):
    click = sample()
    tuner.ground_truth.append(click)
    tuner.learn([[sample()] for _ in range(30)] + [[sample(n / 20) for n in range(15)]])
    assert tuner.ground_truth[0] is click
    assert len(tuner.long_term) == 25
    assert [s.confidence for s in tuner.short_term] == [n / 20 for n in range(14, 4, -1)]


def test_updates_come_with_low_confidence_or_with_time(tuner):
    tuner.learn([[sample()]])
    assert tuner.updates == 1
    tuner.learn([[sample()]] * 49)
    assert tuner.updates == 1
    tuner.learn([[sample()]])
    assert tuner.updates == 2
    tuner.learn([[sample(0.3)]])
    assert tuner.updates == 3


def test_it_is_on_by_default_and_can_be_turned_off(movie, result):
    assert result.run["fine_tuning_updates"] > 0
    assert cdbn_tracker.track(movie, [FIRST_CLICK], fine_tune=False).run["fine_tuning_updates"] == 0


def test_a_file_that_is_no_model_is_refused(movie, tmp_path):
    torch.save({"pickled": 1}, tmp_path / "model.pt")
    with pytest.raises(cdbn_tracker.TrackerError, match=r"model\.pt is not a model file"):
        cdbn_tracker.track(movie, [FIRST_CLICK], model=tmp_path / "model.pt")


def test_a_strange_marker_is_learnt_and_the_saved_model_serves_another_movie(tmp_path):
    def surplus(seed, **settings):
        """The share of rows too many, from nuclei that were taken as two."""
        scenario = Scenario(shape=(240, 240), frames=20, cells=16, stain=Stain.CLEFT, seed=seed)
        pixels, truth = simulate(scenario)
        result = cdbn_tracker.track(pixels, diameter=18, **settings)
        return abs(len(result.tracks) / len(truth) - 1), result

    tuned, result = surplus(1)
    assert tuned < surplus(1, fine_tune=False)[0] / 2
    file = result.save_model(tmp_path / "cleft.safetensors")
    assert surplus(2, fine_tune=False, model=file)[0] < surplus(2, fine_tune=False)[0] / 2


def test_saving_a_model_replaces_nothing_unasked(result, tmp_path):
    file = result.save_model(tmp_path / "model.safetensors")
    with pytest.raises(cdbn_tracker.TrackerError, match="already holds"):
        result.save_model(file)
    with pytest.raises(cdbn_tracker.TrackerError, match=r"ends in \.safetensors"):
        result.save_model(tmp_path / "movie.tif", overwrite=True)
    again = cdbn_tracker.load(result.save(tmp_path)).save_model(file, overwrite=True)
    assert again.read_bytes() == result.model
