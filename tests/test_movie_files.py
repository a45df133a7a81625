"""Each way of storing a movie gives the same frames, or a message that names the cause."""

import dask.array as da
import numpy as np
import pytest
import tifffile
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from cdbn_tracker import TrackerError
from cdbn_tracker.io.movies import SAMPLE
from cdbn_tracker.lazy import LazyArray

from stories import TCYX, TYX, frames, opened


def write_frames(folder, name="t{}.tif", stack=TYX, **options):
    for t, frame in enumerate(stack, 1):
        tifffile.imwrite(folder / name.format(t), frame, **options)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (TYX, {}),
        (TYX, {"metadata": None}),
        (TYX, {"imagej": True, "metadata": {"axes": "ZYX"}}),
        (TYX, {"imagej": True}),
        (TYX, {"imagej": True, "truncate": True, "metadata": {"axes": "TYX"}}),
        (TYX, {"ome": True, "metadata": {"axes": "TYX"}, "compression": "zstd"}),
        (TYX, {"bigtiff": True, "tile": (16, 16), "compression": "zlib"}),
        (TYX, {"byteorder": ">"}),
        (TYX, {"compression": "lzw"}),
        (TYX[:, None, None], {"compression": "lzw"}),
        (TYX[..., None], {"compression": "lzw"}),
        (np.stack([TYX] * 3, -1), {"photometric": "rgb"}),
        (np.stack([TYX // 2, TYX], 1), {"imagej": True, "metadata": {"axes": "TZYX"}}),
    ],
)
def test_single_channel_files(tmp_path, data, options):
    file = tmp_path / "é [1] a.tif"
    tifffile.imwrite(file, data, **options)
    np.testing.assert_array_equal(frames(file), TYX[:, None])


@pytest.mark.parametrize("options", [{}, {"metadata": None}])
def test_pages_appended_one_at_a_time(tmp_path, options):
    for frame in TYX:
        tifffile.imwrite(tmp_path / "a.tif", frame, append=True, **options)
    np.testing.assert_array_equal(frames(tmp_path / "a.tif"), TYX[:, None])


@pytest.mark.parametrize("axes", ["TCYX", "CTYX"])
@pytest.mark.parametrize("ome", [True, False])
def test_channel_order(tmp_path, axes, ome):
    data = TCYX if axes == "TCYX" else TCYX.swapaxes(0, 1)
    tifffile.imwrite(tmp_path / "a.tif", data, ome=ome, metadata={"axes": axes} if ome else {})
    np.testing.assert_array_equal(frames(tmp_path / "a.tif"), TCYX)


def test_arrays():
    named = xr.DataArray(TCYX.transpose(3, 1, 0, 2), dims=["x", "channel", "time", "y"])
    for array in (TCYX, da.from_array(TCYX), named, TCYX.transpose(0, 2, 3, 1)):
        np.testing.assert_array_equal(frames(array), TCYX)
    np.testing.assert_array_equal(frames(TCYX, axes="tzyx", z=1), TCYX[:, 1:])


def test_a_folder_with_clutter(tmp_path):
    write_frames(tmp_path, "t{}.TIF")
    for name in ("Thumbs.db", "._t1.tif", "notes.txt"):
        (tmp_path / name).write_text("clutter")
    np.testing.assert_array_equal(frames(tmp_path), TYX[:, None])


@pytest.mark.parametrize(
    ("stack", "options", "expected"),
    [
        (TYX, {"byteorder": ">", "compression": "lzw", "predictor": True}, TYX[:, None]),
        (TYX.astype("f4"), {"tile": (16, 16), "compression": "zstd"}, TYX[:, None]),
        (np.stack([TYX] * 3, -1), {"photometric": "rgb"}, TYX[:, None]),
        (TCYX, {"imagej": True}, TCYX),
    ],
)
def test_frame_files_of_other_kinds(tmp_path, stack, options, expected):
    write_frames(tmp_path, stack=stack, **options)
    np.testing.assert_array_equal(frames(tmp_path), expected)


def test_a_folder_with_a_file_per_channel(tmp_path):
    write_frames(tmp_path, "w1_t{}.tif", TCYX[:, 0])
    write_frames(tmp_path, "w2_t{}.tif", TCYX[:, 1])
    np.testing.assert_array_equal(frames(tmp_path), TCYX)


def test_mitocheck_times_are_ranked(tmp_path):
    for t, frame in enumerate(TYX):
        name = f"--W00352--P00001--T{30 * t:05}--TR{31 * t + 9:05}--SL00001--C00--I0020.tif"
        tifffile.imwrite(tmp_path / name, frame)
    np.testing.assert_array_equal(frames(tmp_path), TYX[:, None])


def test_a_missing_file_is_a_blank_frame(tmp_path):
    write_frames(tmp_path)
    (tmp_path / "t5.tif").unlink()
    assert np.isnan(opened(tmp_path).frame(4)).all()
    np.testing.assert_array_equal(frames(tmp_path)[5:, 0], TYX[5:])
    assert "frames [4]" in opened(tmp_path).notes[0]


@pytest.mark.parametrize("other", ["A02_t{}.tif", "B01_t{}.tif"])
def test_two_movies_in_one_folder_are_never_mixed(tmp_path, other):
    write_frames(tmp_path, "A01_t{}.tif")
    write_frames(tmp_path, other)
    with pytest.raises(TrackerError, match=r"2 positions .A01, [AB]0.\). .*--position"):
        opened(tmp_path)


def test_several_positions_need_a_choice(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        for position in (0, 1):
            writer.write(TCYX[:, position], metadata={"axes": "TYX"})
    with pytest.raises(TrackerError, match="--position"):
        opened(tmp_path / "a.ome.tif")
    np.testing.assert_array_equal(frames(tmp_path / "a.ome.tif", position=1), TCYX[:, 1:])


NANOMETRES = {"PhysicalSizeX": 645, "PhysicalSizeXUnit": "nm"}
HOURS = {"TimeIncrement": 0.5, "TimeIncrementUnit": "h"}


@pytest.mark.parametrize(
    ("options", "metadata", "expected"),
    [
        ({"ome": True}, NANOMETRES | HOURS, (0.645, 30)),
        ({"ome": True}, {"Plane": {"DeltaT": list(range(0, 720, 60))}}, (None, 1)),
        ({"imagej": True, "resolution": (2, 2)}, {"unit": "um", "finterval": 90}, (0.5, 1.5)),
        ({"imagej": True}, {"finterval": 10, "tunit": "min"}, (None, 10)),
        ({"resolution": (20_000, 20_000), "resolutionunit": "centimeter"}, {}, (0.5, None)),
        ({"resolution": (72, 72), "resolutionunit": "inch"}, {}, (None, None)),
        ({}, {}, (None, None)),
    ],
)
def test_calibration(tmp_path, options, metadata, expected):
    tifffile.imwrite(tmp_path / "a.tif", TYX, metadata={"axes": "TYX", **metadata}, **options)
    movie = opened(tmp_path / "a.tif")
    assert (movie.pixel_size.value, movie.interval.value) == expected


@pytest.mark.parametrize(
    "options", [{}, {"compression": "zlib"}, {"imagej": True, "truncate": True}]
)
@pytest.mark.parametrize("kept", [0.3, 0.62, 0.98])
def test_a_cut_off_file_is_refused(tmp_path, options, kept):
    file = tmp_path / "cut.tif"
    tifffile.imwrite(file, TYX, **options)
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(TrackerError, match=r"cut\.tif (is cut off|cannot be read)"):
        opened(file)


def test_other_refusals(tmp_path):
    def refused(source, message, **settings):
        with pytest.raises(TrackerError, match=message):
            opened(source, **settings)

    refused(tmp_path, "no TIFF images")
    refused(tmp_path / "absent.tif", "does not exist")
    write_frames(tmp_path, stack=[TYX[0], TYX[0, :20]])
    refused(tmp_path, r"t2\.tif differs in size")
    refused(tmp_path / "t1.tif", "one frame")
    (tmp_path / "text.tif").write_text("not an image")
    refused(tmp_path / "text.tif", r"text\.tif cannot be read")
    tifffile.imwrite(tmp_path / "rgb.tif", TYX[:3], photometric="rgb", planarconfig="separate")
    refused(tmp_path / "rgb.tif", "--axes")
    np.testing.assert_array_equal(frames(tmp_path / "rgb.tif", axes="TYX")[:, 0], TYX[:3])
    refused(np.zeros((9, 8, 32, 32)), "--axes")
    refused(TYX, "do not fit", axes="TCYX")
    refused(TYX, "no channel 1", channel=1)
    refused(da.zeros((2, 40_000, 40_000)), "limit is 16,384 a side")
    refused(np.zeros((6, 8, 80)), "at least 16")


def test_the_sample_is_calibrated_and_marked_as_simulated():
    movie = opened(SAMPLE)
    assert (movie.axes, movie.pixel_size.value, movie.interval.value) == ("TCYX", 0.645, 30)
    assert "Simulated" in tifffile.tiffcomment(SAMPLE)


INDEX = st.one_of(
    st.integers(-2, 1), st.builds(slice, st.integers(0, 1), st.sampled_from([2, None]))
)


@given(st.lists(INDEX, max_size=4), st.booleans())
def test_a_lazy_array_indexes_like_numpy(parts, ellipsis):
    key = (..., *parts) if ellipsis else tuple(parts)
    lazy = LazyArray(TCYX.shape, TCYX.dtype, 2, lambda t, c: TCYX[t, c])
    np.testing.assert_array_equal(lazy[key], TCYX[key], strict=True)


@pytest.mark.parametrize("options", [{"imagej": True, "byteorder": ">"}, {"compression": "zlib"}])
def test_a_file_that_is_rewritten_while_open_is_named(tmp_path, options):
    tifffile.imwrite(file := tmp_path / "a.tif", TCYX, **options)
    movie = opened(file)
    np.testing.assert_array_equal(movie.stack.pixels, TCYX)
    tifffile.imwrite(file, TCYX[:2], **options)
    with pytest.raises(TrackerError, match=r"a\.tif has changed since it was opened"):
        movie.frame(11)


def test_a_file_that_is_moved_while_open_is_still_read(tmp_path):
    tifffile.imwrite(file := tmp_path / "a.tif", TYX)
    movie = opened(file)
    file.rename(tmp_path / "b.tif")
    np.testing.assert_array_equal(movie.frame(11)[0], TYX[11])
