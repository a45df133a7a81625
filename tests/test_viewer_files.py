"""Reading options in the dock, and the Batch widget."""

import numpy as np
import pytest

import cdbn_tracker
from cdbn_tracker import TrackerError
from cdbn_tracker.gui import BATCH, PLUGIN, saving

from microscopes import write, write_lif, write_nd2, write_well, write_zarr
from stories import DIVISION_FAMILY, FIRST_CLICK, family, same_tables, stamps


def enter(user, field, text):
    field.value = text
    field.native.editingFinished.emit()
    user.wait()


@pytest.fixture
def widget(user, qtbot):
    _, widget = user.viewer.window.add_plugin_dock_widget(PLUGIN, BATCH)
    widget.wait = lambda: qtbot.waitUntil(lambda: not widget.runner.waiting, timeout=240_000)
    yield widget
    widget.wait()


def listed(widget):
    items = map(widget.movies.topLevelItem, range(widget.movies.topLevelItemCount()))
    return {item.text(0): item.text(1) for item in items}


@pytest.mark.parametrize("name", ["two.nd2", "two.lif", "plate.zarr", "scan"])
def test_another_position_is_picked_in_the_dock(user, export, tmp_path, movie, name):
    path, fields = tmp_path / name, {"B2": movie[:, None, ::-1], "B3": movie[:, None]}
    if name == "two.nd2":
        write_nd2(path, fields)
    elif name == "two.lif":
        write_lif(path, {well: pixels[None] for well, pixels in fields.items()})
    for column, pixels in enumerate(fields.values(), 2):
        if name == "scan":
            write_well(path, "Harmony", 2, column, 1, pixels[:, :, None])
        elif name == "plate.zarr":
            write_zarr(path / "B" / str(column) / "0", pixels[:, :, None])
    user.viewer.open(path, plugin=PLUGIN)
    user.wait()
    position = user.dock.options.position
    assert "Of 2 positions, B" in user.dock.about.text() and position.native.isVisible()
    position.native.setCurrentIndex(1)
    position.native.activated.emit(1)
    user.wait()
    assert len(user.viewer.layers) == 1
    user.click(FIRST_CLICK)
    assert family(saved := export()) == DIVISION_FAMILY
    same_tables(
        cdbn_tracker.Review(tmp_path / "out").result(),
        cdbn_tracker.track(path, [FIRST_CLICK], position=1),
    )
    position.native.setCurrentIndex(0)
    position.native.activated.emit(0)
    user.wait()
    assert len(user.dock.workspaces) == 2 and len(user.tracks[0].data) == len(saved.tracks)


def test_assumptions_are_shown_overridden_and_saved(user, export, tmp_path, movie, monkeypatch):
    file = write(
        tmp_path / "deep.tif",
        np.stack([movie, movie[::-1]], 1),
        imagej=True,
        metadata={"axes": "TZYX"},
    )
    user.viewer.open(file, plugin=PLUGIN)
    user.wait()
    options = user.dock.options
    for part in ("maximum projection of 2", "Offset: 32768 counts (assumed", "Interval: unknown"):
        assert part in user.dock.about.text()
    enter(user, options.axes, "TCYX")
    assert len(user.viewer.layers) == 2
    enter(user, options.axes, "TYX")
    assert "do not fit" in user.status
    enter(user, options.axes, "")
    enter(user, options.offset, "0")
    enter(user, options.z, "0")
    user.click(FIRST_CLICK)
    saved = export()
    assert family(saved) == DIVISION_FAMILY and "plane 0 of 2" in saved.run["movie"]["assumed"][0]
    monkeypatch.setattr(saving, "ask_file", lambda *_: tmp_path / "mine.json")
    user.choose("Save settings…")
    again = cdbn_tracker.track(file, [FIRST_CLICK], settings=tmp_path / "mine.json")
    assert again.run["settings"] == saved.run["settings"]
    assert again.run["calibration"]["offset_counts"]["value"] == 0


def test_unclear_axes_are_explained(user, tmp_path, movie):
    file = write(tmp_path / "three.tif", movie[:3], photometric="rgb", planarconfig="separate")
    with pytest.raises(TrackerError, match="Options > Axes"):
        user.viewer.open(file, plugin=PLUGIN)


def test_a_batch_is_cancelled_resumed_and_reviewed(user, widget, tmp_path, movie, qtbot):
    for column in range(1, 13):
        write_well(
            tmp_path / "plate",
            "Olympus ScanR",
            1,
            column,
            1,
            np.roll(movie, column, 2)[:, None, None],
        )
    write(tmp_path / "plate" / "B01.tif", movie[0])
    out = tmp_path / "plate-tracks"
    widget.start.click()
    assert "Choose the plate" in widget.status.text()
    widget.form.plate.line_edit.value, widget.form.workers.value = f'"{tmp_path / "plate"}"', "1"
    widget.preview.click()
    widget.wait()
    assert set(listed(widget).values()) == {"found"} and not out.exists()
    widget.start.click()
    qtbot.waitUntil(lambda: "ok" in listed(widget).values(), timeout=240_000)
    assert 0 < widget.progress.value() < 100
    widget.cancel.click()
    widget.wait()
    assert 0 < len(kept := stamps(out)) < 12 and not list(out.glob(".cdbn-*"))
    widget.start.click()
    widget.wait()
    assert "1 failed, 12 ok" in widget.status.text() and listed(widget)["B01"] == "failed"
    assert kept.items() < stamps(out).items() and widget.report.isEnabled()
    widget.movies.setCurrentItem(widget.movies.topLevelItem(4))
    widget.review.click()
    user.wait()
    assert len(user.tracks[0].data) == len(cdbn_tracker.load(out / "A05_s1").tracks)
    user.dock.workspace.submit(user.dock.workspace.edit("delete", track_id=1))
    user.wait()
    user.choose("Save")
    widget.start.click()
    widget.wait()
    assert listed(widget)["A05_s1"] == "corrected"
