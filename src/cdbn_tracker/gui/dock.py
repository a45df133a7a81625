"""The dock: pick an image, click nuclei, export."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import napari
import pandas as pd
from magicgui.widgets import CheckBox, ComboBox, Container, ProgressBar, PushButton, Widget
from napari.layers import Image, Labels
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QLabel, QMessageBox, QVBoxLayout, QWidget
from superqt import QCollapsible

from cdbn_tracker.errors import ResultExistsError, TrackerError
from cdbn_tracker.gui.layers import is_drawing
from cdbn_tracker.gui.mouse import click_catcher
from cdbn_tracker.gui.options import MODEL_FILES, Options
from cdbn_tracker.gui.results_view import ResultsView
from cdbn_tracker.gui.runner import Job, Runner
from cdbn_tracker.gui.source import Source
from cdbn_tracker.gui.workspace import Workspace
from cdbn_tracker.io.destination import check_destination
from cdbn_tracker.io.movies import SAMPLE
from cdbn_tracker.settings import Settings

NO_TRACKS_LAYER = "napari cannot draw paths over five axes, so cells get outlines only."
NO_IMAGE = "Open a time-lapse, or File > Open Sample > CDBN Tracker."


class TrackerDock(QWidget):
    """Each image layer keeps its own workspace, so that switching between them loses nothing."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.viewer, self.runner = napari_viewer, Runner()
        self.workspaces: dict[Image, Workspace] = {}
        self.image = ComboBox(label="Nuclei", tooltip="The layer in which all nuclei are visible")
        self.clicking = CheckBox(text="Click to track", value=True)
        self.track_all = PushButton(text="Track all")
        self.export, self.clear = PushButton(text="Export…"), PushButton(text="Clear")
        self.save_model = PushButton(text="Save model…", tooltip="To reuse it on other movies")
        self.progress, self.cancel = ProgressBar(max=100), PushButton(text="Cancel")
        self.about, self.status = _plain_label(), _plain_label()
        self.options, self.results = Options(), ResultsView()
        self._lay_out()
        self._connect()
        self._list_images()

    @property
    def workspace(self) -> Workspace | None:
        return self.workspaces.get(self.image.value)

    def _lay_out(self) -> None:
        buttons = [self.clicking, self.track_all, self.export, self.clear]
        self._rows = [
            Container[Widget](widgets=[self.image]),
            Container[Widget](widgets=buttons, layout="horizontal", labels=False),
            Container[Widget](
                widgets=[self.progress, self.cancel], layout="horizontal", labels=False
            ),
        ]
        for row in self._rows:
            row.margins = (0, 0, 0, 0)
        more = QCollapsible("Options")
        more.addWidget(self.options.engine.native)
        more.addWidget(self.save_model.native)
        choice, actions, running = (row.native for row in self._rows)
        layout = QVBoxLayout(self)
        for widget in (choice, self.about, self.options.calibration.native, more, actions, running):
            layout.addWidget(widget)
        layout.addWidget(self.status)
        layout.addWidget(self.results, 1)
        layout.addStretch()

    def _connect(self) -> None:
        viewer, options = self.viewer, self.options
        self.image.changed.connect(self._open_image)
        self.track_all.clicked.connect(lambda: self._track(Workspace.track_all))
        self.export.clicked.connect(self._export)
        self.save_model.clicked.connect(self._save_model)
        options.model.changed.connect(
            lambda file: self._apply_options() if file.is_file() else None
        )
        self.clear.clicked.connect(self._clear)
        self.cancel.clicked.connect(self._cancel)
        for field in options.fields:
            for signal in ("editingFinished", "activated", "clicked"):  # what a user does
                if hasattr(field.native, signal):
                    getattr(field.native, signal).connect(self._apply_options)
        self.results.row_picked.connect(self._go_to)
        self.runner.failed.connect(self._report)
        self.runner.idle.connect(self._settle)
        catcher = click_catcher(self.click)
        viewer.mouse_drag_callbacks.append(catcher)
        links = [
            (viewer.layers.events.inserted, self._list_images),
            (viewer.layers.events.removed, self._list_images),
            (viewer.layers.events.renamed, self._list_images),
            (viewer.dims.events.point, self._follow_time),
        ]
        for event, handler in links:
            event.connect(handler)
        self.destroyed.connect(partial(_release, self.runner, viewer, catcher, links))

    def _list_images(self) -> None:
        images, current = self._images(), self.image.value
        self.workspaces = {layer: w for layer, w in self.workspaces.items() if layer in images}
        labels = (layer for layer in self.viewer.layers if isinstance(layer, Labels))
        self.options.offer_masks([layer for layer in labels if not is_drawing(layer)])
        unchanged = images == list(self.image.choices)
        with self.image.changed.blocked():
            self.image.choices = [(layer.name, layer) for layer in images]
            if current in images:
                self.image.value = current
        if not (images and unchanged):
            self._open_image()

    def _images(self) -> list[Image]:
        return [
            layer for layer in self.viewer.layers if isinstance(layer, Image) and layer.ndim > 2
        ]

    def _open_image(self) -> None:
        workspace = self.workspace
        self.status.setText("" if self.image.value else NO_IMAGE)
        self.options.show(*((workspace.settings, workspace.masks) if workspace else (Settings(),)))
        if not (workspace and workspace.in_use):
            self._start_afresh()
        self._refresh()

    def _start_afresh(self) -> None:
        layer = self.image.value
        self.workspaces.pop(layer, None)
        if layer is None:
            return
        with self._reporting():
            source = Source(layer, self._images(), self.options.read())
            workspace = Workspace(self.viewer, source, self.options.masks.value)
            self.workspaces[layer] = workspace
            self.options.show(source.settings, workspace.masks)
            workspace.changed.connect(self._refresh)
            workspace.progressed.connect(partial(self._show_progress, workspace))
            workspace.said.connect(self.status.setText)
            workspace.picked.connect(partial(self._select, workspace))
            self.status.setText("Click a nucleus, in any frame.")
            self.runner.submit(workspace.prepare())

    def _apply_options(self) -> None:
        workspace = self.workspace
        with self._reporting():
            settings, masks = self.options.read(), self.options.masks.value
            if workspace and workspace.in_use:
                self.runner.submit(workspace.calibrate(settings))
            elif not workspace or (settings, masks) != (workspace.settings, workspace.masks):
                self._start_afresh()
        self._refresh()

    def click(self, world: Any) -> None:
        """Track the nucleus at a position in world coordinates."""
        workspace = self.workspace
        if not (workspace and self.clicking.value and self.isVisible()):
            return
        dims = self.viewer.dims
        if set(dims.displayed) != {dims.ndim - 2, dims.ndim - 1}:
            self.status.setText("Clicks need the 2D view of the image plane.")
            return
        click = workspace.source.click_at(world)
        self._track(partial(Workspace.click, click=click))

    def _track(self, job: Callable[[Workspace], Job]) -> None:
        workspace = self.workspace
        if workspace and workspace.source.outdated and workspace.in_use:
            self.status.setText("The layer has new pixels. Export these tracks, or Clear them.")
            return
        # Masks may have been painted or removed since they were chosen.
        if workspace and not workspace.in_use and (workspace.source.outdated or workspace.masks):
            self._start_afresh()
        self._submit(job, "Tracking…")

    def _submit(self, job: Callable[[Workspace], Job], status: str) -> None:
        if workspace := self.workspace:
            workspace.in_use = True
            self.status.setText(status)
            self.runner.submit(job(workspace))
            self._refresh_controls()

    def _cancel(self) -> None:
        self.runner.cancel()
        self.status.setText("Cancelled. Finished tracks are unchanged.")

    def _export(self) -> None:
        movie = self.workspace.source.movie.stack.path if self.workspace else None
        start = Path(movie).parent if movie and movie != str(SAMPLE.resolve()) else Path.home()
        name = QFileDialog.getExistingDirectory(self, "Folder for the result", str(start))
        if not name:
            return
        with self._reporting():
            overwrite = False
            try:
                check_destination(name, overwrite=False)
            except ResultExistsError:
                if not (overwrite := self._confirm("That folder holds a result. Replace it?")):
                    return
            self._submit(
                partial(Workspace.export, folder=Path(name), overwrite=overwrite), "Saving…"
            )

    def _save_model(self) -> None:
        dialog = QFileDialog(self, "Save the model", str(Path.home()), MODEL_FILES)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)  # it asks before it replaces
        dialog.setDefaultSuffix("safetensors")
        if dialog.exec():
            file = Path(dialog.selectedFiles()[0])
            self._submit(partial(Workspace.save_model, file=file), "Saving…")

    def _clear(self) -> None:
        if (workspace := self.workspace) and self._confirm("Discard all tracks of this image?"):
            workspace.layers.remove()
            self._start_afresh()
            self._refresh()

    def _confirm(self, question: str) -> bool:
        yes, no = QMessageBox.StandardButton.Yes, QMessageBox.StandardButton.No
        return QMessageBox.question(self, "CDBN Tracker", question, yes | no, no) == yes

    def _select(self, workspace: Workspace, track_id: int, frame: int) -> None:
        workspace.selected = track_id
        if workspace is self.workspace:
            self._refresh()
            self.results.scroll_to(track_id, frame)

    def _go_to(self, track_id: int, frame: int) -> None:
        if (workspace := self.workspace) and track_id in workspace.lineage.tracks:
            self.viewer.dims.set_point(*workspace.source.world_time(frame))
            self._select(workspace, track_id, frame)
            self.status.setText(workspace.lineage.story(track_id))

    def _follow_time(self) -> None:
        workspace = self.workspace
        if workspace and workspace.source.layer in self.viewer.layers:
            self.results.time_line.setValue(workspace.source.click_at(self.viewer.dims.point).frame)

    def _show_progress(self, workspace: Workspace, done: float, rows: pd.DataFrame) -> None:
        self.progress.native.setValue(round(100 * done))  # magicgui's setter runs the event loop
        if len(rows) and workspace is self.workspace:
            self.results.show_table(rows, rows["track_id"].iat[0], workspace.settings.channel)
            self.results.show()

    def _settle(self) -> None:
        self.progress.native.setValue(0)
        for workspace in self.workspaces.values():
            workspace.settle()
        self._refresh_controls()

    def _refresh(self) -> None:
        workspace = self.workspace
        self.results.setVisible(bool(workspace and workspace.lineage.tracks))
        self.about.setText("")
        if workspace:
            movie = workspace.source.movie
            limits = [] if workspace.source.fits_tracks_layer else [NO_TRACKS_LAYER]
            self.about.setText(" ".join([movie.summary(), *movie.notes, *limits, workspace.engine]))
            self.options.hint(movie, workspace.source.axes)
            self.results.show_table(workspace.table, workspace.selected, workspace.settings.channel)
            self._follow_time()
        self._refresh_controls()

    def _refresh_controls(self) -> None:
        workspace, busy = self.workspace, self.runner.waiting > 0
        self.track_all.enabled = workspace is not None
        self.export.enabled = bool(workspace and workspace.lineage.tracks)
        self.save_model.enabled = self.export.enabled
        self.clear.enabled = self.export.enabled and not busy
        self.cancel.enabled = self.progress.enabled = busy
        self.options.engine.enabled = not (workspace and workspace.in_use)
        self.options.channel.native.setReadOnly(bool(workspace and workspace.source.picks_channel))

    def _report(self, error: Exception) -> None:
        expected = isinstance(error, TrackerError)
        self.status.setText(str(error) if expected else f"Failed: {error!r}")
        if not expected:
            raise error

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except TrackerError as error:
            self._report(error)


def _plain_label() -> QLabel:
    """File and layer names in it stay text, whatever markup they hold."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setMinimumWidth(1)
    return label


def _release(runner: Runner, viewer: napari.Viewer, catcher: Any, links: list[Any]) -> None:
    runner.close()
    with suppress(ValueError):
        viewer.mouse_drag_callbacks.remove(catcher)
    for event, handler in links:
        event.disconnect(handler)
