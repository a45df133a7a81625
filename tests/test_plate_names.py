"""Each way of naming a plate's files gives its wells and sites, and the frames in their order."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cdbn_tracker
from cdbn_tracker import TrackerError
from cdbn_tracker.io.plates import scan
from cdbn_tracker.io.series import Part, Series
from cdbn_tracker.plates.plan import Request, plan

from microscopes import GUID, NAMES, write, write_well
from stories import FIRST_CLICK, TCYX, TYX, frames, opened, same_tables

FLAT = TCYX[:, :, None]
DEEP = np.stack([TCYX // 2, TCYX], 2)
WITH_PLANES = [name for name in NAMES if name not in ("Mitocheck", "Incucyte")]


def places(folder, pattern=None):
    return [entry.place[1:3] for entry in scan(folder, pattern).entries]


@pytest.mark.parametrize("system", NAMES)
def test_wells_sites_channels_and_times(tmp_path, system):
    pixels, fields = DEEP if system in WITH_PLANES else FLAT, [(1, 2, 1), (1, 2, 2), (3, 10, 1)]
    for n, field in enumerate(fields):
        write_well(tmp_path, system, *field, pixels + n)
    (tmp_path / "Index.xml").write_text("clutter")
    first, second = ("W00014", "W00046") if system == "Mitocheck" else ("A02", "C10")
    assert places(tmp_path) == [(first, "1"), (first, "2"), (second, "1")]
    assert [file.name for file in scan(tmp_path).left_out] == ["Index.xml"]
    for n, position in enumerate((0, f"{first} s2", second)):
        np.testing.assert_array_equal(frames(tmp_path, position=position), TCYX + n)
    if system in WITH_PLANES:
        np.testing.assert_array_equal(frames(tmp_path, position=0, z=0), TCYX // 2)
    assert opened(tmp_path, position=0).interval.value == (150 if system == "Incucyte" else None)
    with pytest.raises(TrackerError, match=r"3 positions.*--position"):
        opened(tmp_path)


@pytest.mark.parametrize("system", NAMES)
def test_a_missing_time_point_is_a_gap_and_a_missing_channel_is_unknown(tmp_path, system):
    files = write_well(tmp_path, system, 2, 3, 1, FLAT)
    for at in ((4, 0, 0), (4, 1, 0), (7, 1, 0)):
        files[at].unlink()
    expected = TCYX.astype(float)
    expected[4], expected[7, 1] = 0, np.nan
    np.testing.assert_array_equal(frames(tmp_path), expected)
    assert all(part in " ".join(opened(tmp_path).notes) for part in ("frames [4]", "Frames [7]"))


def test_missing_files_give_gap_rows_and_empty_cells(tmp_path, movie):
    files = write_well(tmp_path, "Harmony", 1, 1, 1, np.stack([movie, movie], 1)[:, :, None])
    for at in ((0, 0, 0), (0, 1, 0), (3, 0, 0), (5, 1, 0)):
        files[at].unlink()
    rows = (
        cdbn_tracker.track(tmp_path, [(1, 60, 61)]).tracks.query("track_id == 1").set_index("frame")
    )
    assert list(rows.index) == list(range(1, 10))
    assert list(rows.index[rows["gap"]]) == [3]
    assert list(rows.index[rows["ch1_mean"].isna()]) == [3, 5]


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("--W1--P1--T{}--TR1--C00.tif", "--W1--P1--T2--TR9--C00.tif"),
        ("r01c01f01p01-ch1sk{}fk1fl1.tiff", "r01c01f01p01-ch1sk02fk1fl1.tiff"),
        ("B03/t{}.tif", "B03/t002.tif"),
    ],
)
def test_two_files_for_one_time_point(tmp_path, name, twin):
    for file in (*map(name.format, range(1, 5)), twin):
        write(tmp_path / file, TYX[0])
    with pytest.raises(TrackerError, match="two files for one time point"):
        opened(tmp_path)


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("--W00352--P00001--Z00000--T0000{}--405 nm #1.tif", ("W00352", "1")),
        ("TimePoint_{}/plate_A01.TIF", ("A01", "")),
        ("TimePoint_{}/plate_A01_w1.TIF", ("A01", "")),
        (f"TimePoint_{{}}/plate_P24_s12{GUID}.TIF", ("P24", "12")),
        ("VID3553_B2_2_00d0{}h30m.tif", ("B02", "2")),
        ("VID3553_B2_2_2024y02m28d_1{}h30m.tif", ("B02", "2")),
        ("Pos3/img_channel000_position003_time00000000{}_z000.tif", ("", "3")),
        ("Pos3/img_00000000{}_Default_000.tif", ("", "")),
        ("B03/t00{}.tif", ("B03", "")),
        ("B03/f{}.tif", ("B03", "")),
        ("a{}.tif", ("", "")),
        ("dish 2/img{}.tif", ("", "")),
    ],
)
def test_other_spellings(tmp_path, name, place):
    first = int("TimePoint" in name or name.startswith(("a", "B")))
    for t, frame in enumerate(TYX[:6], first):
        write(tmp_path / name.format(t), frame)
    assert places(tmp_path) == [place]
    np.testing.assert_array_equal(frames(tmp_path)[:, 0], TYX[:6])


def test_thumbnails_and_projections_of_imagexpress_are_left_out(tmp_path):
    write_well(tmp_path, "ImageXpress", 1, 1, 1, DEEP)
    for t in range(1, 13):
        write(tmp_path / f"TimePoint_{t}/ZStep_1/my_plate_A01_s1_w1_thumb{GUID}.TIF", TYX[0, :8])
        write(tmp_path / f"TimePoint_{t}/my_plate_A01_s1_w1{GUID}.TIF", TYX[0] + 9999)
    assert set(scan(tmp_path).left_out.values()) == {"a thumbnail"}
    np.testing.assert_array_equal(frames(tmp_path), TCYX)


def test_stacks_and_folders(tmp_path):
    for name in ("A01.tif", "a1_f2.ome.tif", "C02.TIF", "exp1.tif", "exp2.tif", "day 2/A01.tif"):
        write(tmp_path / name, TYX, metadata={"axes": "TYX"})
    for name in ("overview.tif", "A01_cp_masks.tif", "B03/t000.tif", "B03/t001.tif"):
        write(tmp_path / name, TYX[0])
    (tmp_path / "D04").mkdir()
    plate = scan(tmp_path)
    assert {entry.place.movie: entry.place[:3] for entry in plate.entries} == {
        "A01": (tmp_path.name, "A01", ""),
        "A01_s2": (tmp_path.name, "A01", "2"),
        "B03": (tmp_path.name, "B03", ""),
        "C02": (tmp_path.name, "C02", ""),
        "D04": (tmp_path.name, "D04", ""),
        "day 2_A01": ("day 2", "A01", ""),
        "exp1": (tmp_path.name, "", ""),
        "exp2": (tmp_path.name, "", ""),
    }
    assert [entry.place.movie for entry in plate.entries if entry.fault] == ["D04"]
    assert {file.name for file in plate.left_out} == {"overview.tif", "A01_cp_masks.tif"}


@pytest.mark.parametrize(
    "name", ["exp{p}_t{t}.tif", "run_s{p}_t{t}.tif", "xy{p}-{t}.tif", "well{p}_{t}.tif"]
)
def test_freely_named_movies_in_one_folder_are_kept_apart(tmp_path, name):
    for p, t in np.ndindex(2, 12):
        if (p, t) != (0, 11):
            write(tmp_path / name.format(p=p + 1, t=t), TYX[t] + p)
    np.testing.assert_array_equal(frames(tmp_path, position=1)[:, 0], TYX + 1)


def test_numbers_that_could_each_be_time_are_refused(tmp_path):
    for one, other in np.ndindex(3, 4):
        write(tmp_path / f"img_{one}_{other}.tif", TYX[0])
    with pytest.raises(TrackerError, match=r"which number counts time.*--pattern"):
        opened(tmp_path)


def test_metamorph_stages_and_decimal_hours(tmp_path):
    for t, site, channel in np.ndindex(12, 2, 2):
        name = f"stages/exp_w{('1GFP', '2Cy5 long')[channel]}_s{site + 1}_t{t + 1}.TIF"
        write(tmp_path / name, TCYX[t, channel] + site)
        write(tmp_path / f"hours/img_{t / 4:g}h.tif", TYX[t])
    write(tmp_path / "stages/overview.tif", TYX[0])
    np.testing.assert_array_equal(frames(tmp_path / "stages", position="s2"), TCYX + 1)
    np.testing.assert_array_equal(frames(tmp_path / "hours")[:, 0], TYX)


def test_a_stack_beside_well_folders_is_one_of_several(tmp_path):
    for name in ("A01.tif", "B03/movie.tif"):
        write(tmp_path / name, TYX)
    with pytest.raises(TrackerError, match=r"2 positions \(A01, B03\)"):
        opened(tmp_path)


def test_a_pattern_of_the_users(tmp_path):
    for column, t, channel in np.ndindex(2, 12, 2):
        write(tmp_path / f"x/{t}h B.{column + 1} {'ab'[channel]}.tif", TCYX[t, channel] + column)
    write(tmp_path / "x/other.tif", TYX)
    pattern = r"^(?P<time>\d+)h (?P<row>.)\.(?P<column>\d+) (?P<channel>\w)"
    assert places(tmp_path, pattern) == [("B01", ""), ("B02", "")]
    assert list(scan(tmp_path, pattern).left_out.values()) == ["the pattern does not match it"]
    np.testing.assert_array_equal(frames(tmp_path, pattern=pattern, position="B2"), TCYX + 1)
    for wrong, said in (
        ("(", "not a regular"),
        ("(?P<tme>.)", "not 'tme'"),
        ("(?P<z>q)", "matches no"),
    ):
        with pytest.raises(TrackerError, match=said):
            opened(tmp_path, pattern=wrong)


def test_a_well_without_its_first_channel_is_a_fault(tmp_path):
    for column in (1, 2, 3):
        files = write_well(tmp_path, "Harmony", 1, column, 1, FLAT[:3])
    for t in range(3):
        files[t, 0, 0].unlink()
    jobs = plan(Request(tmp_path, tmp_path / "out", cdbn_tracker.Settings())).jobs
    assert ["of the channel 1" in job.entry.fault for job in jobs] == [False, False, True]


@given(st.sets(st.integers(1, 38), max_size=12), st.sampled_from([1, 7, 30]), st.randoms())
def test_time_points_keep_their_frames_whichever_are_missing(missing, step, random):
    kept = [t for t in range(40) if t not in missing]
    times = [900 + step * t + random.randint(0, step // 15) for t in kept]
    found, even = Series(
        tuple(Part(None, time) for time in random.sample(times, len(times)))
    ).frames()
    assert even and [found[time] for time in times] == kept


def test_uneven_times_are_only_ranked():
    times = [0, 7, 30, 61, 2760]
    assert Series(tuple(Part(None, t) for t in times)).frames() == (
        dict(zip(times, range(5), strict=True)),
        False,
    )


def test_a_result_from_before_gaps_in_minutes_were_kept_reopens(tmp_path, movie):
    files = write_well(tmp_path / "movie", "Mitocheck", 1, 1, 1, movie[:, None, None])
    files[4, 0, 0].unlink()
    old = cdbn_tracker.track(np.delete(movie, 4, 0), [FIRST_CLICK])
    same_tables(cdbn_tracker.Review(old, movie=tmp_path / "movie").result(), old)
