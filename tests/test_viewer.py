"""The dock in a real viewer, under real mouse events."""

import threading

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile
from qtpy.QtCore import QPoint
from qtpy.QtWidgets import QFileDialog, QMessageBox

import cdbn_tracker
from cdbn_tracker.gui import PLUGIN
from cdbn_tracker.lazy import LazyArray

from stories import DIVISION_FAMILY, FIRST_CLICK, NEIGHBOUR_CLICK, family
from viewer_user import LEFT


def test_open_click_and_export(user, export, movie, tmp_path):
    file = tmp_path / "movie.tif"
    calibration = {"axes": "TCYX", "unit": "um", "finterval": 1800}
    both = np.stack([movie, movie[::-1]], 1)
    tifffile.imwrite(file, both, imagej=True, resolution=(2, 2), metadata=calibration)
    images = user.viewer.open(file, plugin=PLUGIN)
    assert [(type(i.data).__base__, *i.scale) for i in images] == [(LazyArray, 1, 0.5, 0.5)] * 2
    user.click(FIRST_CLICK)

    (layer,) = user.tracks
    assert layer.graph == {2: [1], 3: [1]}
    assert "Cell 1, frames 0 to 9: divided" in user.status
    assert "on the " in user.dock.about.text()
    assert user.viewer.layers["outlines of movie ch0"].data[15, 77, 75] == 3
    saved = export()
    assert family(saved) == DIVISION_FAMILY
    np.testing.assert_array_equal(layer.data, saved.tracks[["track_id", "frame", "y", "x"]])
    user.click((15, 43, 75))
    plotted = user.dock.review.family.trace.getData()[1]
    np.testing.assert_array_equal(
        plotted, saved.tracks.query("track_id == 2")["ch0_mean_corrected"]
    )

    clicks = [(click["frame"], click["y"], click["x"]) for click in saved.run["clicks"]]
    np.testing.assert_allclose(clicks, [FIRST_CLICK], atol=1)
    pd.testing.assert_frame_equal(
        saved.tracks, cdbn_tracker.track(file, clicks).tracks, check_exact=True
    )
    layer.save(str(tmp_path / "layer.csv"), plugin=PLUGIN)
    assert (tmp_path / "layer.csv").read_text() == (tmp_path / "out" / "tracks.csv").read_text()


@pytest.mark.parametrize(
    "kind", ["placed", "rotated", "dask", "multiscale", "swapped", "TCYX", "CTYX", "split"]
)
def test_any_image_layer(user, export, movie, kind):
    point, add = (15, 77, 75), user.viewer.add_image
    if kind in ("TCYX", "CTYX"):
        add(np.stack([movie, movie], kind.index("C")))
        point = (15, 0, 77, 75) if kind == "TCYX" else (0, 15, 77, 75)
    elif kind == "split":
        add(np.stack([movie, movie], 1), channel_axis=1)
    elif kind == "multiscale":
        add([movie, movie[:, ::2, ::2]], multiscale=True)
    else:
        place = {"scale": (30, 2, 3), "translate": (60, -40, 500)} if kind == "placed" else {}
        add(
            da.from_array(movie) if kind == "dask" else movie,
            rotate=30 * (kind == "rotated"),
            **place,
        )
    if kind == "swapped":
        user.viewer.dims.transpose()
    user.click(point)
    saved, (layer,) = export(), user.tracks
    assert family(saved) == DIVISION_FAMILY
    assert ("ch1_mean" in saved.tracks) == (kind in ("TCYX", "CTYX", "split"))
    row = layer.data[(layer.data[:, 0] == 3) & (layer.data[:, 1] == 15)][0, 1:]
    world = user.dock.image.value.data_to_world(point)
    np.testing.assert_allclose(layer.data_to_world(row), world[-layer.ndim :], atol=4)
    outlines = user.viewer.layers[-3]
    assert outlines.data[tuple(np.rint(outlines.world_to_data(world)).astype(int))] == 3


def test_a_layer_with_five_axes_gets_outlines_and_tables(user, export, movie):
    user.viewer.add_image(movie[:, None, None])
    user.click((15, 0, 0, 77, 75))
    assert family(export()) == DIVISION_FAMILY
    assert user.viewer.layers[-2].data[15, 0, 0, 77, 75] == 3
    assert "outlines only" in user.dock.about.text()


def test_misses_drags_and_second_clicks_add_no_track(user, movie):
    user.viewer.add_image(movie)
    user.click((0, 110, 20))
    assert "no nucleus" in user.status
    user.click((0, -12, 20))
    assert "outside" in user.status
    start = user.aim(FIRST_CLICK)
    user.qtbot.mousePress(user.canvas.native, LEFT, pos=start)
    user.qtbot.mouseMove(user.canvas.native, start + QPoint(12, 0))
    user.qtbot.mouseRelease(user.canvas.native, LEFT, pos=start + QPoint(12, 0))
    user.wait()
    assert not user.tracks
    user.click(FIRST_CLICK, wait=False)
    user.click((15, 77, 75))
    assert user.status.startswith("Already tracked. Cell 3")
    assert len(user.tracks[0].data) == 30


def test_the_track_grows_on_screen_and_cancel_takes_it_back(user, movie):
    user.viewer.add_image(movie)
    user.click(NEIGHBOUR_CLICK)
    project, seen, pressed = user.dock.workspace.project, [], threading.Event()
    track_click = project.track_click

    def held(click):
        """Wait for the Cancel button after the first step."""
        run = track_click(click)
        yield next(run)
        pressed.wait(30)
        yield from run

    def cancel():
        plotted = len(user.dock.review.family.trace.getData()[0])
        seen.extend((len(layer.data), plotted) for layer in user.tracks)
        user.dock.cancel.click()
        pressed.set()

    project.track_click = held
    user.dock.workspace.grew.connect(cancel)
    user.click(FIRST_CLICK)
    assert seen == [(21, 1)]
    assert [len(layer.data) for layer in user.tracks] == [20]
    assert len(project.lineage.tracks) == 1


def test_calibration_is_asked_for_and_export_asks_before_replacing(
    user, export, movie, monkeypatch, tmp_path
):
    user.viewer.add_image(movie)
    user.click(FIRST_CLICK)
    field = user.dock.options.interval.native
    assert field.isVisible() and field.placeholderText() == "enter it"
    assert export().tracks["time_min"].isna().all()
    cdbn_tracker.track(movie, [NEIGHBOUR_CLICK]).save(tmp_path / "out", overwrite=True)
    user.qtbot.keyClicks(field, "2,5\r")
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.No)
    assert export().tracks["time_min"].isna().all()
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
    assert export().tracks["time_min"].max() == 47.5
    assert user.status.endswith(f"kept in {tmp_path / 'out' / 'replaced-2'}")


def test_deleted_layers_and_other_images_lose_no_tracks(user, export, movie):
    user.viewer.add_image(movie)
    user.click(FIRST_CLICK)
    user.viewer.layers.remove(user.tracks[0])
    other = user.viewer.add_image(movie[:5], name="<b>other</b>")
    user.dock.image.value = other
    assert not user.dock.export.isEnabled()
    user.viewer.layers.remove(other)
    user.click(NEIGHBOUR_CLICK)
    assert len(user.tracks[0].data) == len(export().tracks) == 50


def test_a_run_on_one_image_stays_out_of_anothers_plot(user, movie):
    user.viewer.add_image(movie)
    other, shown = user.viewer.add_image(movie[:5]), []
    user.dock.workspace.progressed.connect(
        lambda: shown.append(len(user.dock.review.family.trace.getData()[0]))
    )
    user.click(FIRST_CLICK, wait=False)
    user.dock.image.value = other
    user.wait()
    assert set(shown) == {0}


def test_a_layer_with_new_data_is_read_anew(user, movie):
    layer = user.viewer.add_image(np.zeros_like(movie))
    layer.data, layer.name = movie, "renamed"
    user.click(FIRST_CLICK)
    assert user.dock.image.current_choice == "renamed"
    layer.data = movie[::-1]
    user.click(NEIGHBOUR_CLICK)
    assert "new pixels" in user.status
    assert len(user.tracks[0].data) == 30


def test_the_sample_opens_and_track_all_finds_divisions(user):
    assert len(user.viewer.open_sample(PLUGIN, "simulated-nuclei")) == 2
    user.press(user.dock.track_all)
    assert len(user.tracks[0].graph) >= 10


def test_the_writer_takes_any_tracks_layer_and_keeps_text_as_text(user, tmp_path):
    data = [[1, 0, 5, 6], [2, 1, 7, 8]]
    layer = user.viewer.add_tracks(data, graph={2: [1]}, features={"note": ["=1+1", "ok"]})
    layer.save(str(tmp_path / "a.csv"), plugin=PLUGIN)
    rows = pd.read_csv(tmp_path / "a.csv").to_numpy().tolist()
    assert rows == [[1, 0, 0, 5, 6, "'=1+1"], [2, 1, 1, 7, 8, "ok"]]


def test_track_all_links_a_labels_layer(user, export, movie, masks):
    user.viewer.add_image(movie)
    layer, choice = user.viewer.add_labels(masks.copy()), user.dock.options.masks
    choice.value = layer
    choice.native.activated.emit(choice.native.currentIndex())
    user.wait()
    layer.data[:, :, 110:] = 0  # edited after it was chosen
    user.press(user.dock.track_all)
    assert list(choice.choices) == [None, layer]
    pd.testing.assert_frame_equal(
        export().tracks, cdbn_tracker.track(movie, masks=layer.data).tracks
    )


def test_a_model_is_saved_and_used_again(user, export, movie, tmp_path, monkeypatch):
    file = tmp_path / "mine.safetensors"
    monkeypatch.setattr(QFileDialog, "exec", lambda _: True)
    monkeypatch.setattr(QFileDialog, "selectedFiles", lambda _: [str(file)])
    user.viewer.add_image(movie)
    user.click(FIRST_CLICK)
    user.choose("Save model…")
    user.dock.image.value = user.viewer.add_image(movie.copy(), name="another")
    user.dock.options.model.value = file
    user.press(user.dock.track_all)
    assert export().run["settings"]["model"] == str(file)


def test_large_frames_get_a_tint_in_place_of_outlines(user, movie):
    user.viewer.add_image(np.pad(movie[:3], ((0, 0), (0, 1400), (0, 1400)), "edge"))
    user.dock.click(FIRST_CLICK)
    user.wait()
    outlines = user.viewer.layers[1]
    assert outlines.contour == 0 < outlines.opacity < 1 and outlines.data[0, 60, 60] == 1


def test_what_the_user_sets_on_the_layers_stays(user, movie, monkeypatch, recwarn):
    layers = user.viewer.layers
    user.viewer.add_image(np.stack([movie, movie], 1), channel_axis=1)
    user.click(FIRST_CLICK)
    outlines, tracks, ring = layers[2:]
    wanted = {
        outlines: {"contour": 0, "opacity": 0.4, "visible": False, "name": "mine"},
        tracks: {"color_by": "area_px", "colormap": "viridis", "tail_length": 3, "tail_width": 5},
        ring: {"opacity": 0.2},
    }
    for layer, look in wanted.items():
        for name, value in look.items():
            setattr(layer, name, value)
    layers.move_multiple([3, 2], 1)
    order = [layer.name for layer in layers]

    def check():
        assert [layer.name for layer in layers] == order
        for layer, look in wanted.items():
            assert {name: getattr(layers[layer.name], name) for name in look} == look
        (shown,) = user.tracks
        largest = shown.track_colors[shown.features["area_px"].argmax()]
        np.testing.assert_allclose(largest, (0.99, 0.91, 0.14, 1), atol=0.01)

    monkeypatch.setattr("cdbn_tracker.gui.layers.FEW_TRACKS", 3)  # the next click crowds the field
    user.click(NEIGHBOUR_CLICK)
    check()
    assert tracks.head_length == 0  # which the user had left alone
    for way in ("undo", "undo", "redo"):
        user.dock.workspace.submit(user.dock.workspace.travel(way))
        user.wait()
    assert tracks not in layers  # they were away, and are new
    check()
    assert not [warning for warning in recwarn if "color_by" in str(warning.message)]

    (tracks,) = user.tracks
    tracks.color_by = "state"
    user.click(NEIGHBOUR_CLICK)
    assert tracks.color_by == "state" and len(np.unique(tracks.track_colors, axis=0)) == 2
    tracks.color_by = "track_id"
    user.click((0, 96, 128))
    assert tracks.color_by == "track_id"
    colours = tracks.colormaps_dict["ch1_mean"].map(np.array([1, np.nan, 2]))
    assert len(np.unique(colours, axis=0)) == 3 and np.isfinite(colours).all()


def test_track_all_shows_the_quality_flags(user, movie):
    user.viewer.add_image((4 * (movie[:4] - 33_000)).clip(0, 1023))
    user.press(user.dock.track_all)
    assert user.status.endswith("Flags: saturated (100% of rows).")
