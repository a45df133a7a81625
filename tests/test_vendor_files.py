"""ND2, LIF, OME-Zarr, Micro-Manager stacks, and movies that are spread over several files."""

import sys

import numpy as np
import pytest
import tifffile

import cdbn_tracker
from cdbn_tracker import TrackerError
from cdbn_tracker.account import account

from microscopes import write, write_lif, write_micro_manager, write_nd2, write_zarr
from stories import FIRST_CLICK, TCYX, TYX, frames, opened, same_tables


def calibration(source, **settings):
    movie = opened(source, **settings)
    return movie.pixel_size.value, movie.interval.value


def movies_of(plate):
    files = cdbn_tracker.batch(plate, "unused", dry_run=True).query("left_out == ''")
    return files[["well", "site", "movie"]].drop_duplicates().to_numpy().tolist()


WRITERS = {
    "a.nd2": lambda file, tcyx: write_nd2(file, {"only": tcyx}),
    "a.lif": lambda file, tcyx: write_lif(file, {"only": tcyx[None]}),
    "a.ome.zarr": lambda file, tcyx: write_zarr(
        file, tcyx[:, :, None], (0.5, 1, 1, 645, 645), ("hour", None, *["nanometer"] * 3)
    ),
    "a.zarr": lambda file, tcyx: write_zarr(
        file,
        tcyx[:, :, None],
        (18e5, 1, 1, 645e-6, 645e-6),
        ("millisecond", None, *["millimeter"] * 3),
        3,
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_the_same_result_and_calibration(tmp_path, movie, name):
    WRITERS[name](file := tmp_path / f"é [1] {name}", both := np.stack([movie, movie[::-1]], 1))
    clean = cdbn_tracker.track(both, [FIRST_CLICK], pixel_size=0.645, interval=30)
    same_tables(result := cdbn_tracker.track(file, [FIRST_CLICK]), clean)
    same_tables(cdbn_tracker.Review(result.save(tmp_path / "out")).result(), clean)


@pytest.mark.parametrize(
    ("name", "package"),
    [("a.nd2", "bioio-nd2"), ("a.lif", "bioio-lif"), ("a.zarr", "bioio-ome-zarr")],
)
def test_a_missing_reader_is_named(tmp_path, monkeypatch, name, package):
    WRITERS[name](tmp_path / name, TCYX)
    monkeypatch.setitem(sys.modules, package.replace("-", "_"), None)
    with pytest.raises(TrackerError, match=f"pip install {package}$"):
        opened(tmp_path / name)


@pytest.mark.parametrize("name", ["a.nd2", "a.lif"])
@pytest.mark.parametrize("kept", [0, 0.6, 0.98])
def test_a_cut_off_file_is_refused(tmp_path, name, kept):
    WRITERS[name](file := tmp_path / name, TCYX)
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(TrackerError, match=rf"{name} cannot be read as [^\n]*$"):
        frames(file)


def test_stand_ins_for_a_calibration_are_not_believed(tmp_path):
    write_nd2(tmp_path / "a.nd2", {"only": TCYX}, microns=None, milliseconds=0.0)
    write_zarr(
        tmp_path / "a.zarr", TCYX[:, :, None], units=("millisecond", None, *["micrometer"] * 3)
    )
    write_zarr(tmp_path / "b.zarr", TCYX[:, :, None], scale=(2,) * 5)
    write_micro_manager(tmp_path / "a.tif", {(0, 0, t, 0): TYX[t] for t in range(12)})
    sides = {"axes": "TYX", "PhysicalSizeX": 0.3, "PhysicalSizeY": 0.6}
    write(tmp_path / "oblong.ome.tif", TYX, metadata=sides)
    for file in tmp_path.iterdir():
        assert calibration(file) == (None, None), file
    assert "not square" in " ".join(account(opened(tmp_path / "oblong.ome.tif")))


@pytest.mark.parametrize("name", WRITERS)
def test_the_channels_of_a_snapshot_are_no_frames(tmp_path, name):
    WRITERS[name](tmp_path / name, TCYX[:1])
    with pytest.raises(TrackerError, match="holds one frame"):
        opened(tmp_path / name)


def test_positions_of_an_nd2_file(tmp_path):
    write_nd2(file := tmp_path / "a.nd2", {"B2": TCYX, "B3": TCYX[::-1]})
    with pytest.raises(TrackerError, match=r"2 positions \(B2, B3\).*--position"):
        opened(file)
    for position in (1, "B3", "b03"):
        np.testing.assert_array_equal(frames(file, position=position), TCYX[::-1])
    assert opened(file, position=0).channel_names == ("H2B", "Cdt1")
    assert movies_of(file) == [["B02", "", "a_B02"], ["B03", "", "a_B03"]]


def test_the_tiles_of_a_lif_are_positions_and_its_snapshots_are_not(tmp_path):
    scenes = {
        "Snap": TCYX[None, :1],
        "Small": TCYX[None, ..., :20],
        "Scan": np.stack([TCYX, TCYX + 1]),
    }
    write_lif(file := tmp_path / "a.lif", scenes)
    np.testing.assert_array_equal(frames(file, position="Small"), TCYX[..., :20])
    for position in (2, "Scan tile 1"):
        np.testing.assert_array_equal(frames(file, position=position), TCYX + 1)
    assert movies_of(file) == [["", str(n), f"a_s{n}"] for n in range(3)]


def test_a_zarr_plate(tmp_path):
    for n, path in enumerate(("B/03/0", "B/03/1", "C/1/0")):
        write_zarr(tmp_path / "plate.zarr" / path, TCYX[:, :, None] + n)
    expected = [["B03", "0", "B03_s0"], ["B03", "1", "B03_s1"], ["C01", "0", "C01_s0"]]
    assert movies_of(tmp_path / "plate.zarr") == expected
    np.testing.assert_array_equal(frames(tmp_path / "plate.zarr", position="C1"), TCYX + 2)
    np.testing.assert_array_equal(frames(tmp_path / "plate.zarr/B/03/1"), TCYX + 1)


def test_micro_manager_stacks(tmp_path):
    """Each position has its file, a long one goes on in a second, and the run was stopped early."""
    about = {
        "Positions": 2,
        "ChNames": ["H2B", "Cdt1"],
        "Interval_ms": 1,
        "milliseconds": 6e5,
        "microns": 0.65,
    }
    for name, place, times in (
        ("A1-Site_0", 0, range(7)),
        ("A1-Site_0_1", 0, range(7, 12)),
        ("B2-Site_0", 1, range(12)),
    ):
        images = {(c, 0, t, place): TCYX[t, c] + place for t in times for c in (0, 1)}
        write_micro_manager(file := tmp_path / f"run_MMStack_{name}.ome.tif", images, **about)
    assert movies_of(tmp_path) == [["A01", "0", "run_A01_s0"], ["B02", "0", "run_B02_s0"]]
    np.testing.assert_array_equal(frames(tmp_path, position="A1"), TCYX)
    np.testing.assert_array_equal(frames(file), TCYX + 1)
    assert calibration(file) == (0.65, 10)
    assert opened(file).channel_names == ("H2B", "Cdt1")
    file.write_bytes(file.read_bytes()[:30_000])
    with pytest.raises(TrackerError, match=r"B2-Site_0\.ome\.tif"):
        frames(file)


def test_ome_positions_have_their_own_sizes_and_calibrations(tmp_path):
    with tifffile.TiffWriter(file := tmp_path / "a.ome.tif") as writer:
        writer.write(TYX[0], metadata={"Name": "overview"})
        writer.write(TYX, metadata={"axes": "TYX", "PhysicalSizeX": 0.3})
        writer.write(TYX[:8, :20], metadata={"axes": "TYX", "PhysicalSizeX": 0.6})
    np.testing.assert_array_equal(frames(file, position=1)[:, 0], TYX[:8, :20])
    assert [calibration(file, position=n)[0] for n in (0, 1)] == [0.3, 0.6]


def test_an_ome_movie_spread_over_files(tmp_path):
    links = "".join(
        f'<TiffData FirstT="{t}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="t{t}.ome.tif">u{t}</UUID></TiffData>'
        for t in range(12)
    )
    for t in set(range(12)) - {5}:
        xml = (
            '<?xml version="1.0"?>'
            f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="u{t}">'
            '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint16" '
            f'SizeX="48" SizeY="32" SizeC="1" SizeZ="1" SizeT="12">{links}</Pixels></Image></OME>'
        )
        write(tmp_path / f"t{t}.ome.tif", TYX[t], description=xml, metadata=None)
    expected = TYX * (np.arange(12) != 5)[:, None, None]
    for source in (tmp_path, tmp_path / "t3.ome.tif"):
        np.testing.assert_array_equal(frames(source)[:, 0], expected)
        assert opened(source).stack.missing == (5,)


@pytest.mark.parametrize(
    "names",
    [
        ("c1", "c2"),
        ("C1-cells", "C2-cells"),
        ("cells_ch00", "cells_ch01"),
        ("A01_w1", "A01_w2"),
        ("x_DAPI", "x_GFP"),
    ],
)
@pytest.mark.parametrize(
    "options", [{}, {"imagej": True}, {"ome": True, "metadata": {"axes": "TYX"}}]
)
def test_a_stack_for_each_channel(tmp_path, names, options):
    for channel, name in enumerate(names):
        write(tmp_path / f"{name}.tif", TCYX[:, channel], **options)
    np.testing.assert_array_equal(frames(tmp_path), TCYX)
    assert len(movies_of(tmp_path)) == 1


@pytest.mark.parametrize("names", [("exp1", "exp2"), ("A01", "A02"), ("control", "drug")])
def test_stacks_in_one_folder_are_never_frames(tmp_path, names):
    for n, name in enumerate(names):
        write(tmp_path / f"{name}.tif", TYX + n)
    with pytest.raises(TrackerError, match="--position"):
        opened(tmp_path)
    np.testing.assert_array_equal(frames(tmp_path, position=names[1])[:, 0], TYX + 1)
