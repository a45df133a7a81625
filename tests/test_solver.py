"""A programme that is too large or too slow still gets a valid answer."""

import pytest

from cdbn_tracker import track
from cdbn_tracker.tracking import solver

from stories import DIVISION_FAMILY, FIRST_CLICK, assert_valid, family

BOUNDS = {
    "size": {"MOST_UNKNOWNS": {False: 0, True: 0}},
    "size, if whole": {"MOST_UNKNOWNS": {False: 10**9, True: 0}},
    "time": {"SECONDS": 0, "SECONDS_PER_UNKNOWN": 0},
}


@pytest.mark.parametrize("bound", BOUNDS)
def test_past_a_bound_the_links_are_chosen_greedily(movie, colony, monkeypatch, bound):
    for name, value in BOUNDS[bound].items():
        monkeypatch.setattr(solver, name, value)
    assert family(track(movie, [FIRST_CLICK])) == DIVISION_FAMILY
    result = track(colony.pixels[:30])
    assert_valid(result)
    assert len(result.tracks) == pytest.approx((colony.truth["frame"] < 30).sum(), rel=0.1)
