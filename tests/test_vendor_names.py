"""Wells never become channels or frames, and channels never movies, whoever named the files."""

import shlex
from datetime import datetime, timedelta
from itertools import product

import numpy as np
import pytest
import tifffile

from cdbn_tracker import TrackerError
from cdbn_tracker.io.plates import scan

from microscopes import write, write_stk
from stories import TCYX, TYX, frames, opened

WELLS = ("B02", "B03", "C02", "C03")
FRAMES = 6


def write_plate(folder, form, wells=WELLS, channels=("GFP", "RFP"), sites=2):
    """Return the pixels of each movie in turn. In the form, capitals count from 1."""
    movies = []
    for well, s in product(wells, range(sites)):
        movies.append(pixels := TCYX[:FRAMES, : len(channels), :16, :16] + len(movies))
        row, column = ord(well[0]) - 64, int(well[1:])
        for t, c in np.ndindex(pixels.shape[:2]):
            place = {"well": well, "letter": well[0], "row": row, "column": column}
            counts = {"s": s, "t": t, "c": c, "S": s + 1, "T": t + 1, "C": c + 1}
            more = {"spot": 12 * (row - 1) + column, "dye": channels[c], "ms": 600_000 * t + c}
            more["date"] = datetime(2024, 5, 1, 20) + timedelta(hours=t)
            write(folder / form.format(**place, **counts, **more), pixels[t, c])
    return movies


def assert_read(folder, movies, pattern=None):
    plate = scan(folder, pattern)
    assert [entry.fault for entry in plate.entries] == [""] * len(movies)
    for n, pixels in enumerate(movies):
        np.testing.assert_array_equal(frames(folder, position=n, pattern=pattern), pixels)
    return plate


def suggestion(folder):
    """The pattern with which it is refused, as a shell passes it on."""
    with pytest.raises(TrackerError, match="not clear") as refusal:
        opened(folder)
    assert all(entry.fault for entry in scan(folder).entries)
    return shlex.split(str(refusal.value).rpartition("--pattern")[2])[0]


@pytest.mark.parametrize(
    "form",
    [
        "r{row:02}c{column:02}f{S:02}p01-ch{C:02}t{T:02}.tiff",
        "r{row:02}c{column:02}f{S:02}p01rc{C}-ch1sk{T}fk1fl1.tiff",
        "images/r{row:02}c{column:02}/r{row:02}c{column:02}f{S:02}p01-ch{C:02}t{T:02}.tiff",
        "TimePoint_{T}/p_{well}_s{S}_w{C}_z1.TIF",
        "timepoint{t}/plate_t{t}_{well}_s{s}_w{c}_z0.tif",
        "{dye}/VID1_{letter}{column}_{S}_00d{t:02}h00m.tif",
        "{dye} raw/{letter}{column}_{S}_00d{t:02}h00m.tif",
        "{dye}_VID1_{letter}{column}_{S}_2024y05m01d_{t:02}h00m.tif",
        "{letter}{column}_02_{C}_{S}_{dye}_{T:03}.tif",
        "{letter}{column}_{C:02}_1_{S}Z0_{dye} 469,525_{T:03}.tif",
        "scan_Plate_R_p{t:02}_0_{well}f{s:02}d{c}.TIF",
        "scan_Plate_R_p{t:02}_z00_0_{well}f{s:02}d{c}.TIF",
        "{letter} - {column:02}(fld {S} wv {dye} - {dye} time {T} - {ms} ms).tif",
        "{letter} - {column}(fld {S:02} wv {dye} - {dye} z 1- time {T:02} - {ms} ms).tif",
        "{well}/site{S}/{dye}/t{t}.tif",
        "ch{c}/{well}_s{S}_t{t}.tif",
    ],
)
def test_the_wells_of_known_names(tmp_path, form):
    plate = assert_read(tmp_path, write_plate(tmp_path, form))
    assert [entry.place.well for entry in plate.entries[::2]] == list(WELLS)
    assert len({entry.place.plate for entry in plate.entries}) == 1
    if "time " in form:
        assert opened(tmp_path, position=0).interval.value == 10


def test_cq1_wells_are_spots_unless_the_run_says_where_they_lie(tmp_path):
    movies = write_plate(tmp_path, "Image/W{spot:04}F{S:04}T{T:04}Z001C{C}.tif")
    write(tmp_path / "Projection/W0014F0001T0001Z000C1.tif", TYX[0])
    assert scan(tmp_path).entries[0].place[1:] == ("W00014", "1", "W00014_s1")
    spots = ("W14(R2C2)", "W15(R2C3)", "W26(R3C2)", "W27(R3C3)")
    xml = "".join(f'<Image Name="{spot},A1,F1"/>' for spot in spots)
    (tmp_path / "MeasurementResult.ome.xml").write_text(f"<OME>{xml}</OME>")
    assert [entry.place.well for entry in assert_read(tmp_path, movies).entries[::2]] == list(WELLS)


@pytest.mark.parametrize(
    ("form", "extra"),
    [
        ("SC_1_{well}_T{T:04}F001L01A01Z01C{C:02}.tif", "DC_sCMOS #{0}_CAM{0}.tif"),
        ("p_{well}_T{T:04}F001L01A01Z01C{C:02}.tif", "SC_BP445-45_10x_M10_CH0{}.tif"),
        ("scan_Plate_R_p{t:02}_0_{well}f00d{c}.TIF", "scan_Plate_D_p0{}_0_B02f00d0.TIF"),
        ("{well}_01_{C}_1_{dye}_{T:03}.tif", "B2_-1_1_1_Stitched[GFP 469,525]_00{}.tif"),
    ],
)
def test_correction_images_and_processed_copies_are_left_out(tmp_path, form, extra):
    movies = write_plate(tmp_path, form, WELLS[:1], sites=1)
    extras = {write(tmp_path / extra.format(n), TYX[n]) for n in (1, 2)}
    assert set(assert_read(tmp_path, movies).left_out) == extras


def test_cytation_steps_that_repeat_a_channel_are_movies(tmp_path):
    assert_read(tmp_path, write_plate(tmp_path, "B2_{S:02}_{C}_1_{dye}_{T:03}.tif", WELLS[:1]))


@pytest.mark.parametrize(
    ("channels", "names"),
    [(("405 CSU", "GFP"),) * 2, (("BF", "488 CSU"),) * 2, (("640", "GFP_cam2"), ("", "GFP_cam2"))],
)
def test_metamorphs_wavelengths_keep_their_order(tmp_path, channels, names):
    assert_read(tmp_path, write_plate(tmp_path, "a_w{C}{dye}_s{S}_t{T}.TIF", WELLS[:1], channels))
    assert opened(tmp_path, position=0).channel_names == names


def test_metamorphs_stk_series(tmp_path):
    for c, name in enumerate(("w1GFP", "w2561 CSU")):
        write_stk(tmp_path / f"movies/a_{name}_s1.STK", TCYX[:, c], 10 * np.arange(12))
        for t, image in enumerate(TCYX[:, c]):
            file = tmp_path / f"depths/a_{name}_s1_t{t + 1}.STK"
            write_stk(file, np.stack([image // 2, image]), 10 * t + np.r_[0, 0.01], 2)
    for folder in tmp_path.iterdir():
        np.testing.assert_array_equal(frames(folder), TCYX)
        assert opened(folder).interval.value == 10


def test_a_well_that_lacks_a_channels_folder_is_no_plate_of_its_own(tmp_path):
    write_plate(tmp_path, "{dye}/V_{well}_1_00d{t:02}h00m.tif", WELLS[:2], ("Green", "NIR"), 1)
    for file in tmp_path.glob("Green/*B03*"):
        file.unlink()
    found = {entry.place.movie: entry.series.channels for entry in scan(tmp_path).entries}
    assert found == {"V_B02_s1": ["Green", "NIR"], "V_B03_s1": ["NIR"]}


@pytest.mark.parametrize(
    "form",
    [
        "plate_{well}_s{S}_{dye}_t{t}.tif",
        "plate_{well}_f{S}_ch{c}_{t:03}.tif",
        "Well{well}_Point{s}_{dye}_Seq{t:04}.tif",
        "R{row}C{column}_fov{s}_w{C}_t{t}.tif",
        "x_{well}_s{S}_w{C}{dye}_{t}h.tif",
        "x_w{C}{dye}_{well}_s{S}_t{T}.tif",
        "x_{well}_s{s}_{dye}_{C}00ms_t{t}.tif",
        "x_{well}_s{s}_{dye}_{date:%Y-%m-%d_%H-%M-%S}.tif",
        "x_{well}_s{s}_{dye}_{date:%Y%m%d_%H%M%S}.tif",
    ],
)
@pytest.mark.parametrize("wells", [WELLS, WELLS[2:]])
def test_other_names_that_say_what_they_count(tmp_path, form, wells):
    assert_read(tmp_path, write_plate(tmp_path, form, wells))


@pytest.mark.parametrize("channels", [("488", "561"), ("Bright Field", "Texas Red")])
def test_lasers_and_filters_are_channels(tmp_path, channels):
    assert_read(tmp_path, write_plate(tmp_path, "xy{S}_{dye}_t{t}.tif", WELLS[:1], channels))


@pytest.mark.parametrize(
    ("form", "channels"),
    [
        ("{well}_{S}_{C}_{T:03}.tif", "ab"),
        ("x_{well}-{S}_t{t}_{C}.tif", "ab"),
        ("W{spot:04}_P{S}_T{T}_C{C}.tif", "ab"),
        ("{letter} - {column}_F{S}_{C}_T{T}.tif", "ab"),
        ("x_{spot}_s{S}_{dye}_{spot}{t:03}.tif", ("GFP", "RFP")),
        ("scan_p{t:02}_{well}f{s:02}d{c}.TIF", "ab"),
        ("r{row:02}c{column:02}f{S:02}-a{C}-k{T}.tif", "ab"),
        ("{t}/{well}_{s}_0_Fluorescence_{dye}_nm_Ex.tiff", ("405", "488")),
        ("time{t}/x_{well}_{S}_w{C}.tif", "ab"),
        ("scan {t}/{well}_s{S}_w{C}.tif", "ab"),
        ("{well}_s{S}_{dye}_t{t}.tif", ("GFP", "Lamin B1")),
        ("it's (x)_{well}_s{S}_{dye}_t{t}.tif", ("actin", "lamin")),
        ("{dye}/VID1_{well}_{S}_00d{t:02}h00m.tif", ("Green", "Other")),
    ],
)
def test_names_that_leave_a_doubt_are_refused_with_a_pattern_that_works(tmp_path, form, channels):
    movies = write_plate(tmp_path, form, channels=channels)
    assert_read(tmp_path, movies, suggestion(tmp_path))


@pytest.mark.parametrize(
    "form", ["plate_B{:02}.tif", "B02_x_s{}.tif", "img_ch{}.tif", "well{}.tif"]
)
def test_wells_sites_and_channels_of_one_time_point_are_no_frames(tmp_path, form):
    for t, frame in enumerate(TYX[:4], 1):
        write(tmp_path / form.format(t), frame)
    assert suggestion(tmp_path)


def test_a_movie_that_is_named_in_full_is_no_guess(tmp_path):
    movies = write_plate(tmp_path, "hela{S}_t{t}.tif", WELLS[:1], ["GFP"], 2)
    assert suggestion(tmp_path)
    np.testing.assert_array_equal(frames(tmp_path, position="hela2"), movies[1])


@pytest.mark.parametrize("names", [("control_t", "drug_t"), ("A_", "B_")])
def test_frames_of_movies_with_names_of_their_own(tmp_path, names):
    for n, name in enumerate(names):
        for t, frame in enumerate(TYX, 1):
            write(tmp_path / f"{name}{t}.tif", frame + n)
    assert_read(tmp_path, [TYX[:, None], TYX[:, None] + 1])


def write_stacks(folder, names, planes=5):
    """Their axes have no labels."""
    stacks = [TYX[:planes] + n for n in range(len(names))]
    for name, stack in zip(names, stacks, strict=True):
        tifffile.imwrite(folder / f"{name}.tif", stack, photometric="minisblack")
    return np.stack(stacks)


@pytest.mark.parametrize("wells", ["B02", "B02 B03", "B02 C02", "b02 b03", "K05", "C01", "P01 P02"])
@pytest.mark.parametrize("sites", [[""], ["_s1", "_s2"], ["_1", "_2"]])
def test_the_pattern_for_stacks_has_a_well_and_no_time(tmp_path, wells, sites):
    names = ["".join(name) for name in product(wells.split(), sites, ("_nuclei", "_reporter"))]
    stacks = write_stacks(tmp_path, names)
    movies = stacks.reshape(-1, 2, *stacks.shape[1:]).swapaxes(1, 2)
    plate = assert_read(tmp_path, movies, pattern := suggestion(tmp_path))
    assert "<time>" not in pattern
    assert {entry.place.well for entry in plate.entries} == set(wells.upper().split())


def test_the_pattern_for_single_images_keeps_their_wells(tmp_path):
    for well, frame in zip(WELLS[:2], TYX, strict=False):
        write(tmp_path / f"plate_{well}.tif", frame)
    pattern = suggestion(tmp_path)
    assert [entry.place.well for entry in scan(tmp_path, pattern).entries] == ["B02", "B03"]
    assert "wells of one frame each" in scan(tmp_path).lack()
    assert_read(tmp_path, [TYX[:2, None]], pattern.replace("<well>", "<time>"))


@pytest.mark.parametrize("planes", [3, 5, 12])
@pytest.mark.parametrize(
    "names",
    [
        ("drug_24h", "drug_48h"),
        ("B02_x_24h", "B02_x_48h"),
        ("2024-05-01_13-30-00_hela", "2024-05-02_13-30-00_hela"),
    ],
)
def test_a_few_unlabelled_stacks_are_not_guessed_to_be_frames(tmp_path, names, planes):
    stacks = write_stacks(tmp_path, names, planes)
    assert_read(tmp_path, stacks[:, :, None], suggestion(tmp_path))
    np.testing.assert_array_equal(frames(tmp_path, position=names[1])[:, 0], stacks[1])
    as_frames = scan(tmp_path).entries[0].fault.split("'")[1]
    np.testing.assert_array_equal(frames(tmp_path, pattern=as_frames, axes="TCYX"), stacks)


@pytest.mark.parametrize("form", ["2024050{}_hela", "2024-05-0{}_hela"])
def test_nor_are_stacks_that_are_named_by_their_day(tmp_path, form):
    stacks = write_stacks(tmp_path, [form.format(day) for day in (1, 2)])
    with pytest.raises(TrackerError, match="a movie or a time point") as refusal:
        opened(tmp_path)
    assert_read(tmp_path, stacks[:, :, None], str(refusal.value).split("'")[-2])


@pytest.mark.parametrize(
    ("form", "count", "planes"),
    [("t{:03}", 2, 5), ("time_{}h", 2, 5), ("{}h", 10, 5), ("{}h", 4, 2)],
)
def test_stacks_that_are_many_or_called_time_points_are_frames(tmp_path, form, count, planes):
    assert_read(tmp_path, [write_stacks(tmp_path, list(map(form.format, range(count))), planes)])
