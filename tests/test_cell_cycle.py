"""States, fates, durations and their summaries, on lineages that are spelled out."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cdbn_tracker import Settings, track
from cdbn_tracker.analysis.clock import Clock
from cdbn_tracker.analysis.sequences import Spans, cheapest_paths
from cdbn_tracker.analysis.study import study
from cdbn_tracker.analysis.summaries import cycle_curve, median_age, mitotic_index
from cdbn_tracker.io.stamps import stamped
from cdbn_tracker.lineage import Lineage, Track, nucleus_type
from cdbn_tracker.movie import Movie, Stack
from cdbn_tracker.simulation.colony import Scenario
from cdbn_tracker.simulation.filming import simulate

LETTERS = {"interphase": "i", "mitotic": "m", "dead": "d", "multinucleate": "u"}


def studied(*cells, frames=40, stamps=(), **settings):
    """Each cell is (parent_id, first frame, how it looks in each frame). A dot is a gap."""
    tracks = []
    for track_id, (parent_id, first, looks) in enumerate(cells, 1):
        seen = [n for n, look in enumerate(looks) if look != "."]
        nuclei = np.zeros(len(seen), nucleus_type(1))
        nuclei["frame"], nuclei["position"] = np.add(seen, first), 50
        nuclei["chances"] = 255 * np.eye(4)[["imdu".index(looks[n]) for n in seen]]
        tracks.append(Track(track_id, parent_id, nuclei))
    stack = stamped(Stack(np.zeros((frames, 100, 100)), "TYX"), stamps, "own")
    movie = Movie(stack, Settings(**{"interval": None if len(stamps) else 30} | settings))
    return study(Lineage(tracks), movie, 20, {})


def spelled(tables):
    return list(tables.tracks["state"].map(LETTERS).groupby(tables.tracks["track_id"]).sum())


@pytest.mark.parametrize(
    ("looks", "called"),
    [
        ("iiidiiimiiiuiii", "iiiiiiiiiiiiiii"),
        ("iiiimmmddiddddd", "iiiimmmdddddddd"),
        ("iiiimmmmmmuuuuu", "iiiimmmmmmuuuuu"),
        ("uuuuuuuiiuu..uu", "uuuuuuuuuuuuuuu"),
    ],
)
def test_states_are_smoothed(looks, called):
    assert spelled(studied((0, 0, looks))) == [called]


@given(st.lists(st.text("imdu", min_size=1, max_size=13), min_size=3, max_size=3))
def test_no_impossible_order_occurs(looks):
    mother, *daughters = looks
    called = spelled(studied((0, 0, mother), *((1, len(mother), one) for one in daughters)))
    assert "d" not in called[0]
    for life in called:
        assert "d" not in life.rstrip("d")
        assert "iu" not in life and "ui" not in life


def test_fates_and_durations():
    tables = studied(
        (0, 0, "iimm"),
        (1, 5, "iiiiiimmm"),  # unseen in frame 4
        (1, 4, "miiiimmmmmmmdddd"),
        (2, 14, "mii"),
        (2, 14, "m" + "i" * 22 + "mmm"),
    )
    cells, nan = tables.cells, np.nan
    assert list(cells["fate"]) == ["divided", "divided", "died", "lost", "movie ended"]
    assert list(cells["generation"]) == [0, 1, 1, 2, 2]
    assert list(cells["lineage_id"]) == [1] * 5
    np.testing.assert_array_equal(cells["cycle_min"], [nan, 300, nan, nan, nan])
    np.testing.assert_array_equal(cells["mitosis_min"], [60, 90, 210, nan, nan])
    np.testing.assert_array_equal(cells["death_frame"], [nan, nan, 16, nan, nan])
    assert list(cells["mitotic_arrest"]) == [False, False, True, False, pd.NA]
    curve = cycle_curve(cells, Clock.even(40, 30))
    assert list(curve["age_frames"]) == [3, 10, 12, 26]
    np.testing.assert_allclose(curve["undivided"], [1, 2 / 3, 2 / 3, 2 / 3])
    assert median_age(curve).isna().all()
    assert list(mitotic_index(tables.tracks)[[2, 6, 10, 17]]) == [1, 0, 0.5, 0]


def test_durations_follow_the_stamps_and_a_pause_is_no_arrest():
    stamps = 30 * np.arange(40) + 300 * (np.arange(40) >= 12)
    cells = studied(
        (0, 0, "iimm"),
        (1, 4, "iiiiiimm"),  # divides during the pause
        (1, 4, "iiiiiiii"),  # is lost during it
        (2, 12, "miiiiimm"),
        (2, 12, "mii"),
        (4, 20, "mii"),
        (4, 20, "mii"),
        stamps=stamps,
    ).cells
    np.testing.assert_array_equal(cells["cycle_min"][:4], [np.nan, 540, np.nan, 240])
    np.testing.assert_array_equal(cells["mitosis_min"][:4], [60, 360, np.nan, 60])
    assert list(cells["mitotic_arrest"][:4]) == [False, pd.NA, False, False]
    curve = cycle_curve(cells, Clock(stamps, 30))
    assert curve.to_numpy().tolist() == [
        [3, 90, 6, 0, 3, 1],
        [8, 240, 3, 1, 1, pytest.approx(2 / 3)],
        [8, 540, 1, 1, 0, 0],
    ]


def test_without_an_interval_minutes_and_arrest_are_unknown():
    cells = studied((0, 0, "ii" + "m" * 20 + "dddd"), interval=None).cells
    assert cells["mitosis_frames"][0] == 20
    assert cells[["mitosis_min", "mitotic_arrest"]].isna().all(axis=None)


@given(st.lists(st.tuples(st.integers(1, 12), st.booleans()), min_size=1, max_size=30))
def test_the_curve_is_kaplan_and_meiers(cycles):
    ages, divided = map(np.array, zip(*cycles, strict=True))
    cells = pd.DataFrame({"last_frame": ages + 4, "division_seen": divided})
    curve = cycle_curve(cells.assign(first_frame=5, birth_seen=True, death_frame=np.nan), None)
    reference = stats.ecdf(stats.CensoredData.right_censored(ages, ~divided)).sf
    np.testing.assert_allclose(curve["undivided"], reference.evaluate(curve["age_frames"]))


@given(st.integers(0, 999), st.lists(st.integers(1, 4), min_size=1, max_size=4))
def test_the_cheapest_paths_are_those_of_a_full_search(seed, lengths):
    rng = np.random.default_rng(seed)
    costs, changes = rng.random((sum(lengths), 3)), rng.random((3, 3))
    tracks = Spans.of(np.arange(len(lengths)).repeat(lengths))
    found = cheapest_paths(costs.copy(), changes, tracks)
    for first, length in zip(tracks.first, lengths, strict=True):
        paths = np.array(list(product(range(3), repeat=length)))
        total = costs[first + np.arange(length), paths].sum(1)
        total += changes[paths[:, :-1], paths[:, 1:]].sum(1)
        assert list(found[first : first + length]) == list(paths[total.argmin()])


def test_the_network_sees_mitosis_and_a_marker_alone_gives_no_phase(result):
    assert spelled(result)[0] == "iiiiiiiimm"
    assert result.tracks["phase"].isna().all()


def test_simulated_deaths_are_found():
    scenario = Scenario(shape=(256, 256), frames=30, cells=10, death_share=0.5, dim_share=0, seed=3)
    pixels, truth = simulate(scenario)
    dead = truth[truth["stage"] == "dead"].groupby("track_id").first()
    called = track(pixels, interval=30).tracks.query("state == 'dead'").groupby("track_id").first()
    apart = abs(
        called[["frame", "y", "x"]].to_numpy()[:, None] - dead[["frame", "y", "x"]].to_numpy()
    )
    assert (apart <= (2, 10, 10)).all(2).any(1).all()  # each call is a true death, on time
    assert len(called) >= 0.75 * len(dead) >= 3
