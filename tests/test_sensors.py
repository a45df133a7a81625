import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.phases import boundary_errors
from cdbn_tracker import Review, Settings, TrackerError, track
from cdbn_tracker.analysis.phases import call_phases
from cdbn_tracker.analysis.sequences import UNKNOWN, Spans
from cdbn_tracker.sensors import Sensor
from cdbn_tracker.simulation.colony import Scenario
from cdbn_tracker.simulation.filming import simulate

from stories import FIRST_CLICK, assert_valid


def filmed(sensor, **changes):
    common = {
        "shape": (224, 224),
        "frames": 50,
        "cycle_min": 800,
        "cells": 3,
        "death_share": 0,
        "dim_share": 0,
    }
    return simulate(Scenario(sensor=sensor, seed=5, **common | changes))


@pytest.mark.parametrize("sensor", ["FUCCI(SA):1,2", "FUCCI(CA):1,2", "PIP-FUCCI:1,2", "geminin:1"])
def test_phase_boundaries_are_within_a_frame(sensor):
    pixels, truth = filmed(sensor.partition(":")[0])
    result = track(pixels, sensor=sensor, interval=30)
    errors = boundary_errors(truth, result.tracks, 15)
    assert len(errors) >= 5
    assert abs(errors).max() <= 1
    whole = result.cells.dropna(subset="cycle_min")
    assert len(whole) and list(whole["g1_min"] + whole["sg2m_min"]) == list(whole["cycle_min"])
    assert result.cells.query("not birth_seen")["g1_min"].isna().all()


@pytest.mark.parametrize(("sensor", "phase"), [("fucci-sa", "G1/S"), ("fucci-ca", "G2/M")])
def test_both_colours_mean_what_the_sensor_says(movie, sensor, phase):
    result = track(np.stack([movie] * 3, 1), [(0, 30, 130)], sensor=f"{sensor}:1,2")
    assert set(result.tracks["phase"]) == {phase}


def test_a_leak_from_the_marker_is_no_reporter_however_the_movie_is_scaled(movie):
    leak = np.random.default_rng(0).normal(500 + 0.02 * (movie - 33_050.0), 8)
    result = track(np.stack([movie, leak], 1) / 1e5, [FIRST_CLICK], sensor="geminin:1")
    assert result.tracks["phase"].isna().all()


@pytest.mark.parametrize("sensor", ["FUCCI(SA):1,2", "PIP-FUCCI:1,2", "geminin:1"])
def test_a_family_without_a_reporter_has_no_phase(sensor):
    name = sensor.partition(":")[0]
    lacking = (("Cdt1", "geminin"), ("geminin",), *[("Cdt1",)] * (name != "geminin"))
    pixels, truth = filmed(name, cells=5, frames=36, lacking=lacking, bleed_through=0.05)
    tracks = track(pixels, sensor=sensor, interval=30).tracks
    pairs = truth.merge(tracks.query("not gap"), on="frame", suffixes=("_true", ""))
    pairs = pairs[np.hypot(pairs["y"] - pairs["y_true"], pairs["x"] - pairs["x_true"]) < 6]
    without = pairs["phase_true"].isna()
    assert without.sum() > 70 and pairs["phase"][without].isna().all()
    assert (pairs["phase"] == pairs["phase_true"])[~without].fillna(False).mean() > 0.9


def test_a_reporter_that_is_taken_less_often_gives_the_same_phases():
    pixels, _ = filmed("geminin")
    every = track(pixels, sensor="geminin:1", interval=30).tracks
    pixels[np.arange(len(pixels)) % 3 > 0, 1] = 0
    third = track(pixels, sensor="geminin:1", interval=30).tracks
    assert third["ch1_mean"].isna().equals(third["frame"] % 3 > 0)
    assert (third["phase"] == every["phase"]).mean() > 0.9 > (every["phase"] == "G1").mean()


@pytest.mark.parametrize("sensor", ["FUCCI(SA)", "PIP-FUCCI"])
def test_without_a_marker_the_dark_phase_is_bridged(sensor):
    pixels, truth = filmed(sensor, marker=False)
    review = Review(pixels, sensor=f"{sensor}:0,1", interval=30)
    for place in truth.query("frame == 0")[["frame", "y", "x"]].to_numpy():
        review.click(place)
    result, true = review.result(), truth.groupby("parent_id")["frame"].min()[1:] - 1
    assert_valid(result)
    found = result.cells.query("division_seen")["last_frame"]
    np.testing.assert_allclose(sorted(found), sorted(true), atol=1)
    assert result.cells["lineage_id"].nunique() == 3
    assert result.tracks["state"].isna().all()
    assert "sensor's light" in result.run["movie"]["assumed"][-1]


@pytest.mark.parametrize("typed", ["fucci-ca:2,1", "FUCCI(CA): 2, 1", "Fucci CA:2 1"])
def test_a_sensor_as_people_type_it(typed):
    assert Settings(sensor=typed).reporters.channels == {"Cdt1": 2, "geminin": 1}


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("fucci:1,2", "The kind matters"),
        ("fucci-sa:1", "Cdt1 and then that of geminin"),
        ("pip-fucci:1,1", "Cdt1 and then"),
        ("geminin", "needs the channel"),
        ("geminin:1", "has no channel 1"),
    ],
)
def test_a_wrong_sensor_is_refused(movie, typed, message):
    with pytest.raises(TrackerError, match=message):
        track(movie, sensor=typed)


@settings(max_examples=150)
@given(
    st.sampled_from(["fucci-sa:0,1", "pip-fucci:0,1", "geminin:1"]),
    st.lists(
        st.tuples(*[st.sampled_from([np.nan, -5, 0, 8, 20, 60, 100])] * 2), min_size=1, max_size=14
    ),
)
def test_any_light_gives_a_newborn_cell_g1_first_or_no_phase(name, light):
    table = pd.DataFrame(light, columns=["ch0_mean_corrected", "ch1_mean_corrected"], dtype=float)
    table = table.assign(lineage_id=1, track_id=1, parent_id=1, state="interphase", time_min=np.nan)
    sensor, table["frame"] = Sensor.of(name), table.index
    called = call_phases(table, Spans.of(np.ones(len(table))), sensor, {0: 100, 1: 100}, None)
    lights = [table.iloc[:, channel] for channel in sensor.channels.values()]
    if any(light.isna().all() for light in lights) or max(map(np.nanmax, lights)) <= 0:
        assert set(called) == {UNKNOWN}
    elif set(called) != {UNKNOWN} or all((light >= 20).sum() >= 3 for light in lights):
        assert called[0] == 0 and set(called) <= set(range(len(sensor.phases)))
