"""Times and durations come from the frames' own stamps, in every format that has them."""

import json
import struct
from datetime import datetime, timedelta
from xml.etree import ElementTree

import geff
import numpy as np
import pytest

import cdbn_tracker
from cdbn_tracker import TrackerError
from cdbn_tracker.account import account
from cdbn_tracker.io.container_stamps import czi_times
from cdbn_tracker.io.stamps import clock_minutes, stamped
from cdbn_tracker.movie import Reading, Stack
from cdbn_tracker.plates.curves import charts
from cdbn_tracker.plates.pooling import pooled
from cdbn_tracker.plates.summary import summarise

import microscopes as scopes
from microscopes import write
from stories import FIRST_CLICK, TCYX, TYX, frames, opened, same_tables

MINUTES = np.array([0, 15, 30, 45, 60, 197, 212, 227, 242, 257, 272, 287])  # with a pause
BY_CHANNEL = MINUTES[:, None] + [7, 7.5]
START, NAMES = datetime(2024, 8, 16, 23), ("H2B", "Cdt1")
IMAGES = list(np.ndindex(12, 2))


def ome(file, pixels=TCYX, minutes=BY_CHANNEL, unit="s", per_minute=60):
    planes = {
        "DeltaT": (minutes * per_minute).ravel().tolist(),
        "DeltaTUnit": [unit] * minutes.size,
    }
    axes = "TCYX" if pixels.ndim == 4 else "TYX"[-pixels.ndim :]
    return write(
        file, pixels, ome=True, metadata={"axes": axes, "TimeIncrement": 600, "Plane": planes}
    )


def ome_frames(folder):
    for t, c in IMAGES:
        ome(folder / f"t{t}_c{c}.ome.tif", TCYX[t, c], BY_CHANNEL[t, c])


def imagexpress(folder):
    for t, c in IMAGES:
        time = START + timedelta(minutes=BY_CHANNEL[t, c])
        file = folder / f"TimePoint_{t + 1}/plate_A01_w{c + 1}.TIF"
        scopes.write_metaseries(file, TCYX[t, c], time, NAMES[c])


def stk_frames(folder):
    for t, c in IMAGES:
        scopes.write_stk(folder / f"t{t}_c{c}.stk", TCYX[t, c, None], BY_CHANNEL[t, c, None])


def incucyte(folder):
    for t, c in IMAGES:
        hours, minutes = divmod(MINUTES[t] - 5 * (t > 4), 60)
        write(
            folder / f"VID1_{('green', 'red')[c]}_B2_1_00d{hours:02}h{minutes:02}m.tif", TCYX[t, c]
        )


def ndtiff(folder):
    images = [({"time": t, "channel": NAMES[c]}, TCYX[t, c], BY_CHANNEL[t, c]) for t, c in IMAGES]
    scopes.write_ndtiff(folder, images, PixelSize_um=0.65)


def micro_manager_stack(folder):
    images = {(c, 0, t, 0): TCYX[t, c] for t, c in IMAGES}
    about = {"minutes": MINUTES + 1.0, "PixelSize_um": 0.65, "ChNames": NAMES}
    scopes.write_micro_manager(folder / "run_MMStack.ome.tif", images, **about)


def micro_manager_images(folder):
    records = {"Summary": {"ChNames": NAMES, "PixelSize_um": 0.65}}
    for t, c in IMAGES:
        file = write(folder / f"img_channel{c:03}_position000_time{t:09}_z000.tif", TCYX[t, c])
        records[f"Metadata-Pos0/{file.name}"] = {"ElapsedTime-ms": 6e4 * BY_CHANNEL[t, c]}
    (folder / "metadata.txt").write_text(json.dumps(records)[:-1])  # as an aborted run leaves it


WRITERS = {
    "OME in seconds": lambda folder: ome(folder / "a.ome.tif"),
    "OME in hours": lambda folder: ome(folder / "a.ome.tif", unit="h", per_minute=1 / 60),
    "OME frames": ome_frames,
    "ND2": lambda folder: scopes.write_nd2(folder / "a.nd2", {"a": TCYX}, minutes=MINUTES + 0.1),
    "LIF": lambda folder: scopes.write_lif(folder / "a.lif", {"a": TCYX[None]}, minutes=BY_CHANNEL),
    "STK frames": stk_frames,
    "ImageXpress": imagexpress,
    "NDTiff": ndtiff,
    "Micro-Manager stack": micro_manager_stack,
    "Micro-Manager images": micro_manager_images,
}


@pytest.mark.parametrize("kind", WRITERS)
def test_the_stamps_beat_the_plan_and_the_user_beats_both(tmp_path, kind):
    WRITERS[kind](tmp_path)
    movie = opened(tmp_path)
    np.testing.assert_array_equal(frames(tmp_path), TCYX)
    np.testing.assert_allclose(movie.times, MINUTES, atol=1e-5)
    assert movie.interval.value == 15
    assert "15 to 137 min apart" in " ".join(account(movie))
    np.testing.assert_array_equal(opened(tmp_path, interval=2).times, 2 * np.arange(12))


@pytest.mark.parametrize("kind", list(WRITERS)[-4:])
def test_channel_names_and_pixel_size(tmp_path, kind):
    WRITERS[kind](tmp_path)
    movie = opened(tmp_path)
    assert (movie.channel_names, movie.pixel_size.value) == (NAMES, 0.65)


def test_a_clock_in_the_file_names(tmp_path):
    incucyte(tmp_path)
    np.testing.assert_array_equal(opened(tmp_path).times, MINUTES - 5 * (np.arange(12) > 4))


def test_a_result_in_which_a_pause_was_blank_frames_reopens(tmp_path, movie):
    kept = [*range(5), *range(10, 20)]
    for t in kept:
        write(tmp_path / f"VID1_B2_1_00d{t:02}h00m.tif", movie[t])
    blanked = movie * np.isin(range(20), kept)[:, None, None]
    old = cdbn_tracker.track(blanked, [FIRST_CLICK], interval=60)
    old.run["movie"]["missing_frames"] = list(range(5, 10))
    same_tables(cdbn_tracker.Review(old, movie=tmp_path).result(), old)


def test_each_position_has_its_own_stamps(tmp_path):
    both = np.stack([MINUTES, 2 * MINUTES + 3.0])
    scopes.write_nd2(tmp_path / "a.nd2", {"a": TCYX, "b": TCYX + 1}, minutes=both.T)
    tiles = {"a": np.stack([TCYX, TCYX + 1])}
    scopes.write_lif(tmp_path / "a.lif", tiles, minutes=both.repeat(2))
    images = [
        ({"position": p, "time": t, "channel": c}, TCYX[t, c] + p, both[p, t])
        for t, p, c in np.ndindex(12, 2, 2)
    ]
    scopes.write_ndtiff(tmp_path / "ndtiff", images)
    for source in tmp_path.iterdir():
        np.testing.assert_allclose(opened(source, position=1).times, 2 * MINUTES, atol=1e-5)
        np.testing.assert_array_equal(frames(source, position=1), TCYX + 1)


def test_the_stamps_of_a_czi_file(tmp_path):
    entry = b"A1" + bytes(10) + struct.pack("<q", 528) + bytes(20) + b"CZTIMS".ljust(88, b"\0")
    directory = bytes(32) + struct.pack("<i", 1) + bytes(252) + entry
    attachment = bytes(288) + struct.pack("<ii", 104, 12) + (60.0 * MINUTES).tobytes()
    (file := tmp_path / "a.czi").write_bytes(
        bytes(104) + struct.pack("<q", 112) + directory + attachment
    )
    np.testing.assert_array_equal(czi_times(file, 0, 0), MINUTES)


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([5, 15, np.nan, 35, 45], [0, 10, 20, 30, 40]),
        ([5, 15, 25, 0, 0], [0, 10, 20, 30, 40]),  # an aborted run
        ([5, 15, 25, 1, 11], [0, 10, 20, 30, 40]),  # the clock was started again
        (clock_minutes(datetime(2024, 3, 31, 1, 35)) + np.r_[0, 10, 20, 90, 100], range(0, 50, 10)),
        (clock_minutes(datetime(2024, 3, 29, 1, 35)) + np.r_[0, 10, 20, 90], [0, 10, 20, 90]),
        ([0, 0, 0, 0], []),
        ([3, 1, 2, 1], []),
    ],
)
def test_unsound_stamps(stamps, times):
    stack = stamped(Stack(TYX, "TYX", interval=Reading(7, "planned")), stamps, "own")
    assert (list(stack.stamps), stack.interval.value) == (list(times), 10 if times else 7)


def test_prairie_views_cycles_are_one_movie(tmp_path):
    cycles = [(0, 0, TCYX[:4]), (60, 0, TCYX[4:9]), (120, 0, TCYX[9:])]
    files = scopes.write_prairie(tmp_path, cycles)
    for source in (tmp_path, files[0], files[11]):
        np.testing.assert_array_equal(frames(source), TCYX)
        assert list(opened(source).times) == [0, 0.1, 0.2, 0.3, 1, 1.1, 1.2, 1.3, 1.4, 2, 2.1, 2.2]
    files[0].unlink()
    with pytest.raises(TrackerError, match=f"needs {files[0].name}"):
        opened(tmp_path)


def test_prairie_views_cycles_at_two_places_are_two_movies(tmp_path):
    cycles = [(60 * t + p, 500 * p, TCYX[t, None] + p) for t, p in np.ndindex(12, 2)]
    scopes.write_prairie(tmp_path, cycles)
    np.testing.assert_array_equal(frames(tmp_path, position=1), TCYX + 1)
    assert list(opened(tmp_path, position=1).times) == list(range(12))
    assert cdbn_tracker.batch(tmp_path, "unused", dry_run=True)["movie"].nunique() == 2


@pytest.mark.parametrize("kind", ["ND2", "LIF", "NDTiff", "Micro-Manager stack"])
def test_a_file_that_is_cut_while_open_is_named(tmp_path, kind):
    WRITERS[kind](tmp_path)
    movie, file = opened(tmp_path), max(tmp_path.iterdir())
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(TrackerError, match=f"{file.name} has changed since it was opened"):
        movie.frame(11)


TIMES = 30.0 * np.arange(20) + 240 * (np.arange(20) >= 9)  # a pause between two mitotic frames


@pytest.fixture(scope="module")
def paused(movie, tmp_path_factory):
    return cdbn_tracker.track(
        ome(tmp_path_factory.mktemp("paused") / "a.ome.tif", movie, TIMES), [FIRST_CLICK]
    )


def test_tables_and_exports_follow_the_stamps(paused, movie, tmp_path):
    np.testing.assert_array_equal(paused.tracks["time_min"], TIMES[paused.tracks["frame"]])
    assert paused.statistics()["median_mitosis_min"] == 300
    folder = paused.save(tmp_path, export="geff, trackmate")
    spots = ElementTree.parse(folder / "trackmate.xml").iter("Spot")
    assert {float(spot.get("POSITION_T")) for spot in spots} == set(TIMES)
    assert geff.read(folder / "tracks.geff")[1].axes[0].scale is None
    for source in (None, movie):  # an array has no stamps of its own
        same_tables(cdbn_tracker.Review(folder, movie=source).result(), paused)


def test_figures_and_plate_curves_follow_the_stamps(paused):
    index, traces = (paused.figure(name).axes[0] for name in ("mitotic-index", "traces"))
    np.testing.assert_allclose(index.lines[0].get_xdata(), TIMES / 60)
    np.testing.assert_allclose(traces.lines[0].get_xdata(), (TIMES[:10] - TIMES[9]) / 60)
    assert paused.figure("tree").axes[0].get_xlim() == (-0.5, 14)
    summary = summarise(paused, None, ())
    growth = charts([[summary]])[0]
    assert (growth.x_ticks[-1], growth.lines[0].split()[-1]) == ("15", "90.0,0.0")
    assert pooled([summary])["median_mitosis_min"] == 300
