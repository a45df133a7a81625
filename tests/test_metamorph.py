"""MetaMorph's and ImageXpress's own files."""

import numpy as np
import pytest

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.movies import open_movie
from cdbn_tracker.io.tiff import first_axes
from cdbn_tracker.settings import Settings

from microscopes import write_stk

PIXELS = np.random.default_rng(0).integers(100, 4000, (4, 3, 32, 40), "u2")


@pytest.mark.parametrize(
    ("minutes", "options", "axis"),
    [
        ([0, 10, 20], {}, "T"),
        ([1430, 1440, 1450], {"z_distance": 1, "focus": [5, 6, 7]}, "T"),
        ([0, 0.1, 0.2], {}, "T"),
        ([0, 0.01, 0.02], {"z_distance": 2}, "Z"),
        ([0, 0.01, 0.02], {"focus": [5, 7, 9]}, "Z"),
        ([0, 0, 0], {}, "Z"),
    ],
)
def test_the_planes_of_an_stk_file_are_time_points_or_depths(tmp_path, minutes, options, axis):
    file = write_stk(tmp_path / "a.stk", PIXELS[0], minutes, **options)
    assert first_axes(file) == {axis: 3}


@pytest.mark.parametrize("planes", [1, 3])
def test_an_stk_file_for_each_time_point(tmp_path, planes):
    for t, stack in enumerate(PIXELS[:, :planes]):
        write_stk(tmp_path / f"a_t{t + 1}.STK", stack, 10 * t + np.arange(planes) / 100, 2)
    movie = open_movie(tmp_path, Settings())
    assert np.array_equal([movie.frame(t)[0] for t in range(4)], PIXELS[:, :planes].max(1))


def test_an_stk_file_is_a_movie(tmp_path):
    file = write_stk(tmp_path / "a.stk", PIXELS[:, 0], [0, 10, 20, 30])
    movie = open_movie(file, Settings())
    assert np.array_equal([movie.frame(t)[0] for t in range(4)], PIXELS[:, 0])
    file.write_bytes(file.read_bytes()[:6000])
    with pytest.raises(TrackerError, match=r"a\.stk"):
        open_movie(file, Settings())
