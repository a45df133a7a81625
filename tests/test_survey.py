"""What is found from a few frames: whether there are nuclei, in which channel, and their size."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage

from cdbn_tracker import TrackerError, batch, load, track

from stories import DIVISION_FAMILY, FIRST_CLICK, SHAPE, family, film, resting

NOISE = np.random.default_rng(0).normal(size=(10, 128, 128))


def blotches(width, shape=(128, 128)):
    """A still pattern with a standard deviation of about 1."""
    white = np.random.default_rng(width).normal(size=shape)
    return 3.5 * width * ndimage.gaussian_filter(white, width)


def phase_contrast(movie):
    """Dark, textured cells with bright halos, on a grey ground."""
    body = ndimage.gaussian_filter((movie > 33_200).astype(float), (0, 1, 1))
    halo = ndimage.gaussian_filter(body, (0, 4, 4)) - body * (1 + 0.2 * blotches(1, SHAPE))
    return np.random.default_rng(0).normal(2000 + 900 * halo, 10).astype(np.uint16)


EMPTY = {
    "median": ndimage.median_filter(NOISE, (1, 3, 3)),
    "resized": ndimage.zoom(NOISE[:, :32, :32], (1, 4, 4), order=1),
    "smoothed": 6 * ndimage.gaussian_filter(NOISE, (0, 2, 2)),
    "smoothed and clipped": 6 * ndimage.gaussian_filter(NOISE, (0, 2, 2)).clip(0) - 50,
    "small blotches": NOISE + 5 * blotches(2),
    "large blotches": NOISE + 5 * blotches(8),
    "hot pixels": NOISE + 300 * (NOISE[0] > 2.9),
}


@pytest.mark.parametrize("kind", EMPTY)
def test_an_empty_well_is_empty(kind):
    assert track((500 + 10 * EMPTY[kind]).round().astype(np.uint16)).cells.empty


@pytest.mark.parametrize("width", [3, 5])
def test_a_grainy_background_hides_no_nucleus_and_adds_none(movie, width):
    result = track(movie + 40 * blotches(width, SHAPE))
    assert result.run["diameter_px"] == pytest.approx(25, rel=0.2)
    assert (len(result.tracks), result.cells["division_seen"].sum()) == (70, 1)


@pytest.mark.parametrize("counts", [1500, 15_000])
def test_a_bright_disc_neither_sets_the_size_nor_is_tracked(counts):
    places = [(30, 40), (45, 100), (40, 250), (150, 35), (200, 90), (190, 260), (120, 280)]
    cast = [[resting(str(y), y, x + t) for y, x in places] for t in range(6)]
    y, x = np.indices((240, 320))
    disc = ndimage.gaussian_filter(1.0 * (np.hypot(y - 120, x - 160) < 40), 1)
    result = track(film(cast, (240, 320)) + counts * disc)
    assert result.run["diameter_px"] == pytest.approx(26, rel=0.1)
    assert list(result.cells["fate"]) == ["movie ended"] * 7


def test_a_colony_is_not_one_nucleus():
    places = [(110, 110), (110, 140), (136, 95), (136, 125), (136, 155), (162, 110), (162, 140)]
    pixels = film([[resting(f"{y}{x}", y, x + t) for y, x in places] for t in range(6)], (256, 256))
    y, x = np.indices((256, 256))
    cytoplasm = ndimage.gaussian_filter(1.0 * (np.hypot(y - 136, x - 127) < 52), 5)
    result = track(pixels + 300 * cytoplasm)
    assert result.run["diameter_px"] == pytest.approx(26, rel=0.15) and len(result.cells) == 7


def test_giant_nuclei_are_sized_too(movie):
    result = track(ndimage.zoom(movie[:3].astype(np.float32), (1, 7, 7), order=1))
    assert result.run["diameter_px"] == pytest.approx(175, rel=0.15) and len(result.cells) == 3


@pytest.mark.parametrize("change", [phase_contrast, np.invert])
def test_what_shows_no_nuclei_is_refused_unless_the_user_insists(movie, masks, change):
    with pytest.raises(TrackerError, match="no bright nuclei on a dark ground"):
        track(change(movie))
    assert track(change(movie[:3]), channel=0).run["settings"]["channel"] == 0
    linked = track(change(movie), masks=masks)
    assert (len(linked.tracks), linked.cells["division_seen"].sum()) == (70, 1)
    assert linked.tracks["state"].isna().all()


@pytest.mark.parametrize("place", range(3))
def test_the_channel_with_nuclei_is_taken_and_named(run, movie, place, capsys):
    blank = np.random.default_rng(0).normal(500, 8, movie.shape).astype(np.uint16)
    channels = [phase_contrast(movie), blank]
    channels.insert(place, movie)
    tifffile.imwrite("three.tif", np.stack(channels, 1), imagej=True, metadata={"axes": "TCYX"})
    assert not run("track three.tif --click 0,60,60 --out out")
    assert f"Channel {place} is tracked." in capsys.readouterr().err
    assert family(load("out")) == DIVISION_FAMILY
    assert load("out").run["settings"]["channel"] == place


def test_of_two_channels_with_nuclei_the_first_is_taken_unless_it_is_a_reporter(movie):
    both = np.stack([movie[:3]] * 2, 1)
    assert track(both, axes="TCYX").run["settings"]["channel"] == 0
    assert track(both, axes="TCYX", sensor="geminin:0").run["settings"]["channel"] == 1


def test_a_plate_has_one_channel_or_is_refused(movie, tmp_path):
    def write(plate, well, *channels):
        (tmp_path / plate).mkdir(exist_ok=True)
        pixels, axes = np.stack(channels, 1)[:4], {"axes": "TCYX"}
        tifffile.imwrite(tmp_path / plate / f"{well}.tif", pixels, imagej=True, metadata=axes)

    blank = np.random.default_rng(0).normal(33_050, 8, movie.shape).astype(np.uint16)
    write("plate", "B02", phase_contrast(movie), blank)
    write("plate", "B03", phase_contrast(movie), movie)
    batch(tmp_path / "plate", tmp_path / "out", workers=1)
    write("plate", "B01", movie, movie)
    write("plate", "B04", movie, ~movie)
    with pytest.warns(UserWarning, match="Channel 1 of B04.tif shows no bright nuclei"):
        batch(tmp_path / "plate", tmp_path / "out", workers=1)
    results = [load(tmp_path / "out" / well) for well in ("B01", "B02", "B03")]
    assert [(r.run["settings"]["channel"], len(r.cells)) for r in results] == [
        (1, 3),
        (1, 0),
        (1, 3),
    ]
    write("dark", "B02", ~movie, phase_contrast(movie))
    with pytest.raises(TrackerError, match="The plate shows no bright nuclei"):
        batch(tmp_path / "dark", tmp_path / "none", workers=1)


@pytest.mark.parametrize("layers", [{"channel_axis": 1}, {}])
def test_the_dock_goes_to_the_channel_with_nuclei(user, movie, layers):
    user.viewer.add_image(np.stack([phase_contrast(movie), movie], 1), **layers)
    user.wait()
    assert user.status.startswith("The nuclei are in channel 1.")
    user.click(FIRST_CLICK if layers else (0, 1, *FIRST_CLICK[1:]))
    assert len(user.dock.workspace.shown.tables.cells) == 3


def test_the_dock_tracks_an_inverted_movie_only_if_asked_twice(user, movie):
    user.viewer.add_image(~movie[:3])
    user.press(user.dock.track_all)
    assert "no bright nuclei" in user.status and not user.dock.workspace.shown.has_work
    user.press(user.dock.track_all)
    assert user.status.startswith("Cells: ")


def test_a_shaking_stage_does_not_hide_the_size(movie):
    small = ndimage.zoom(np.tile(movie[:6].astype(np.float32), (1, 3, 3)), (1, 0.6, 0.6), order=1)
    shaken = np.array([np.roll(frame, 30 * (t % 2), 1) for t, frame in enumerate(small)])
    sizes = [track(pixels, []).run["diameter_px"] for pixels in (small, shaken)]
    assert sizes == pytest.approx([15, 15], rel=0.12)


def test_a_nucleus_that_fills_its_frame_is_tracked(movie):
    assert len(track(movie[:4, 14:46, 114:146]).tracks) == 4


def test_drawn_discs_on_zeros_are_no_mosaic():
    y, x = np.indices((128, 128)) % 32
    discs = 1000 * (np.hypot(y - 16, x - 16) < 13).astype(np.uint16)
    assert len(track(np.array([np.roll(discs, t % 2, 1) for t in range(4)])).cells) == 16


def test_a_little_clutter_costs_no_dim_nucleus():
    cast = [[resting("bright", 60, 60 + t), resting("next", 60, 110 + t)] for t in range(6)]
    dim = film([[resting("dim", 180, 180 + t)] for t in range(6)], (256, 256)) - 33_050.0
    result = track(film(cast, (256, 256), seed=1) + 0.04 * dim + 3 * blotches(3, (256, 256)))
    assert list(result.cells["last_frame"] - result.cells["first_frame"]) == [5] * 3
