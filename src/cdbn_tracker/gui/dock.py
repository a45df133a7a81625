"""The dock: pick an image, track nuclei, review them, export."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any
from weakref import WeakSet

import napari
from napari.layers import Image, Labels

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.gui.box_tool import BoxTool
from cdbn_tracker.gui.controls import confirm, report
from cdbn_tracker.gui.front import Front
from cdbn_tracker.gui.layers import use_canvas_context, warm_up
from cdbn_tracker.gui.mouse import click_catcher
from cdbn_tracker.gui.reader import LayerData, add_movie, movie_layers
from cdbn_tracker.gui.resuming import Earlier, Resumer
from cdbn_tracker.gui.runner import Job
from cdbn_tracker.gui.saving import ExportDialog, save_model, save_options
from cdbn_tracker.gui.source import Source, images_of, is_drawing
from cdbn_tracker.gui.workspace import OTHER_CHANNEL, Workspace
from cdbn_tracker.io.movies import open_movie
from cdbn_tracker.settings import Settings

NO_IMAGE = "Open a time-lapse or a result, or File > Open Sample > CDBN Tracker."
DROPPED = "Its tracks are backed up: open that movie again, and press Restore."
DRAG = "Drag a box around the object, in any frame."


class TrackerDock(Front):
    """Each image layer keeps its own workspace, so that switching between them loses nothing."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.workspaces: dict[Image, Workspace] = {}
        self._named = WeakSet[Image]()  # the layers whose channel is no longer a guess
        self.exporter = ExportDialog(self)
        self._box_tool = BoxTool(napari_viewer, self.draw, self.box)
        self._resumer = Resumer(napari_viewer, self, self._open, self._go_on_with)
        self._connect()
        self.runner.submit(_load_libraries())
        self._list_images()

    @property
    def workspace(self) -> Workspace | None:
        return self.workspaces.get(self.image.value)

    def click(self, world: Any) -> None:
        """Act on a click at a position in world coordinates."""
        workspace, tools = self.workspace, self.review.tools
        if not (workspace and (self.clicking.value or tools.armed) and self.isVisible()):
            return
        if not self._shows_plane():
            return
        click = workspace.source.click_at(world)
        if tools.armed and not workspace.source.outdated:
            tools.use(click)
        elif not self.runner.waiting and (track_id := workspace.shown.cell_at(click)):
            workspace.select(track_id)
        else:
            self._track(partial(Workspace.click, click=click))

    def box(self, corners: Any) -> None:
        """Follow what is in a rectangle of the current frame, given in world coordinates."""
        if (workspace := self.workspace) and self._shows_plane():
            with self._reporting():
                box = workspace.source.box_at(self.viewer.dims.point, corners)
                self._track(partial(Workspace.click, click=box))

    def open_result(self, folder: Path) -> None:
        self._resumer.open_result(folder)

    def stop(self) -> None:
        super().stop()
        self.draw.setChecked(False)
        for workspace in self.workspaces.values():
            workspace.drop()

    def _shows_plane(self) -> bool:
        dims = self.viewer.dims
        if not (flat := set(dims.displayed) == {dims.ndim - 2, dims.ndim - 1}):
            self.status.setText("Clicks need the 2D view of the image plane.")
        return flat

    def _connect(self) -> None:
        viewer, options = self.viewer, self.options
        self.image.changed.connect(self._pick_image)
        self.track_all.clicked.connect(lambda: self._sweep(again=False))
        self.draw.clicked.connect(lambda down: self.status.setText(DRAG * down))
        self.maps.changed.connect(lambda on: self._with_workspace(lambda w: w.show_maps(on)))
        self.export.clicked.connect(lambda: self._with_workspace(self.exporter.export))
        self.cancel.clicked.connect(self._cancel)
        self.restore.clicked.connect(
            lambda: self._with_workspace(lambda w: self._resumer.restore(w.backups[0]))
        )
        self.discard.clicked.connect(lambda: self._with_workspace(self._discard))
        commands = {
            "Options": self._refresh,
            "Open result…": self._resumer.choose_result,
            "Save": lambda: self._with_workspace(self.exporter.save),
            "Track again": lambda: self._sweep(again=True),
            "Save model…": lambda: self._with_workspace(partial(save_model, self)),
            "Save settings…": lambda: self._with_workspace(partial(save_options, self)),
            "Clear": lambda: self._with_workspace(self._clear),
        }
        for name, command in commands.items():
            self.more[name].triggered.connect(lambda _, command=command: command())
        options.on_change(self._apply_options)
        self.runner.failed.connect(self._report)
        self.runner.idle.connect(self._settle)
        catcher = click_catcher(self.click)
        viewer.mouse_drag_callbacks.append(catcher)
        links = [
            (viewer.layers.events.removing, lambda _: use_canvas_context()),
            (viewer.layers.events.inserted, self._list_images),
            (viewer.layers.events.removed, self._list_images),
            (viewer.layers.events.renamed, self._list_images),
            (viewer.dims.events.point, self._follow_time),
        ]
        for event, handler in links:
            event.connect(handler)
        self.destroyed.connect(partial(_release, viewer, catcher, links))

    def _list_images(self) -> None:
        images, current = images_of(self.viewer), self.image.value
        gone = [self.workspaces.pop(layer) for layer in [*self.workspaces] if layer not in images]
        labels = (layer for layer in self.viewer.layers if isinstance(layer, Labels))
        self.options.offer_masks([layer for layer in labels if not is_drawing(layer)])
        unchanged = images == list(self.image.choices)
        with self.image.changed.blocked():
            self.image.choices = [(layer.name, layer) for layer in images]
            if current in images:
                self.image.value = current
        if not (images and unchanged):
            self._open_image()
        for workspace in gone:
            workspace.drop()
            if workspace.is_backed_up:
                self.status.setText(f"{workspace.source.layer.name} was deleted. {DROPPED}")

    def _open_image(self) -> None:
        workspace = self.workspace
        self.review.tools.disarm()
        self.draw.setChecked(False)
        self.status.setText("" if self.image.value else NO_IMAGE)
        self.options.show(*((workspace.settings, workspace.masks) if workspace else (Settings(),)))
        if not (workspace and workspace.in_use):
            self._start_afresh()
        self._refresh()

    def _start_afresh(self) -> None:
        layer = self.image.value
        self.workspaces.pop(layer, None)
        if layer is not None:
            with self._reporting():
                source = Source(layer, images_of(self.viewer), self.options.read())
                self._adopt(Workspace(self.viewer, self.runner, source, self.options.masks.value))
                wish = (
                    "Draw a box or click a blob" if source.settings.has_boxes else "Click a nucleus"
                )
                self.status.setText(f"{wish}, in any frame.")

    def _adopt(self, workspace: Workspace) -> None:
        self.workspaces[workspace.source.layer] = workspace
        self.options.show(workspace.settings, workspace.masks)
        workspace.changed.connect(self._refresh)
        workspace.selection_changed.connect(self.review.show_selection)
        workspace.submitted.connect(self._refresh_controls)
        workspace.progressed.connect(self.show_progress)
        workspace.grew.connect(self._show_growth)
        workspace.said.connect(self.status.setText)
        workspace.found_nuclei.connect(self._go_to_channel)
        named = workspace.settings.channel or workspace.source.layer in self._named
        self.runner.submit(workspace.prepare(check_channel=not named))

    def _go_to_channel(self, channel: int) -> None:
        """Leave a channel that was taken only for being the first."""
        if not (workspace := self.workspace) or workspace is not self.sender() or workspace.in_use:
            return
        self._named.add(workspace.source.layer)
        if layers := workspace.source.channel_layers(images_of(self.viewer)):
            if channel not in layers:
                return
            settings = self.options.read()
            with self.image.changed.blocked():
                self.image.value = layers[channel]
            self.options.show(settings)
        else:
            self.options.channel.value = channel
        self._start_afresh()
        self._refresh()
        self.status.setText(f"{OTHER_CHANNEL.format(channel)} {self.status.text()}")

    def _pick_image(self) -> None:
        if self.image.value is not None:
            self._named.add(self.image.value)
        self._open_image()

    def _apply_options(self) -> None:
        workspace = self.workspace
        with self._reporting():
            settings, masks = self.options.read(), self.options.masks.value
            if workspace and workspace.source.needs_reread(settings):
                self._open(self._reread(workspace.source, settings))
            elif workspace and workspace.in_use:
                workspace.submit(workspace.adjust(settings))
            elif not workspace or (settings, masks) != (workspace.settings, workspace.masks):
                self._start_afresh()
                self._refresh()

    def _open(self, job: Job) -> None:
        self.status.setText("Opening…")
        self.runner.submit(job)
        self._refresh_controls()

    def _reread(self, source: Source, settings: Settings) -> Job:
        movie = open_movie(source.movie.stack.path, replace(settings, channel=0, sensor=None))
        yield partial(self._replace_layers, source, movie_layers(movie), settings)

    def _replace_layers(self, source: Source, new: list[LayerData], settings: Settings) -> None:
        """For other axes, planes or positions. The old ones stay if they have work."""
        if source.layer is not self.image.value:
            return
        old = source.layers(images_of(self.viewer))
        has_work = any(layer in self.workspaces and self.workspaces[layer].in_use for layer in old)
        with self.image.changed.blocked():
            layers = add_movie(self.viewer, new)
            self.image.value = layers[min(settings.tracked_channel, len(layers) - 1)]
        for layer in [] if has_work else old:
            self.viewer.layers.remove(layer)
        self.options.show(settings)
        self._start_afresh()
        self._refresh()

    def _track(self, job: Callable[[Workspace], Job]) -> None:
        workspace = self.workspace
        if workspace and workspace.source.outdated and workspace.in_use:
            self.status.setText("The layer has new pixels. Export these tracks, or Clear them.")
            return
        # Masks may have been painted or removed since they were chosen.
        if workspace and not workspace.in_use and (workspace.source.outdated or workspace.masks):
            self._start_afresh()
        if workspace := self.workspace:
            self.status.setText("Tracking…")
            if self.more["Options"].isChecked():
                self.more["Options"].trigger()
            workspace.submit(job(workspace))

    def _sweep(self, *, again: bool) -> None:
        """A second press does not start a second run."""
        if self.workspace and not self.workspace.sweeping:
            self._track(partial(Workspace.track_all, again=again))
            if workspace := self.workspace:
                workspace.sweeping = self.runner.waiting > 0

    def _cancel(self) -> None:
        self.runner.cancel()
        for workspace in self.workspaces.values():
            workspace.sweeping = False
        self.status.setText("Cancelled. Finished tracks are unchanged.")

    def _go_on_with(self, earlier: Earlier, source: Source) -> None:
        """Unsaved work that this replaces stays in its backup, and is offered."""
        for layer in source.layers(images_of(self.viewer)):
            layer.visible = True
        if old := self.workspaces.get(source.layer):
            old.drop()
            old.layers.remove()
        name = earlier.saved.run.get("masks")
        masks = next((m for m in self.options.masks.choices if m and m.name == name), None)
        with self.image.changed.blocked():
            self.image.value = source.layer
        self._adopt(Workspace(self.viewer, self.runner, source, masks, earlier))
        self._refresh()

    def _discard(self, workspace: Workspace) -> None:
        if confirm(self, "Discard that unsaved work for good?"):
            workspace.backups.pop(0).unlink(missing_ok=True)
            self._refresh()

    def _clear(self, workspace: Workspace) -> None:
        if confirm(self, "Discard all tracks of this image?"):
            workspace.layers.remove()
            workspace.journal.discard()
            self._start_afresh()
            self._refresh()

    def _with_workspace(self, command: Callable[[Workspace], object]) -> None:
        if workspace := self.workspace:
            with self._reporting():
                command(workspace)

    def _show_growth(self, rows: Any) -> None:
        if len(rows) and self.sender() is self.workspace and not self.more["Options"].isChecked():
            self.about.hide()
            self.review.show()
            self.review.family.show_growth(rows, self.review.measure.currentText())

    def _follow_time(self) -> None:
        workspace = self.workspace
        if (
            workspace
            and self.review.isVisibleTo(self)
            and workspace.source.layer in self.viewer.layers
        ):
            self.review.show_frame()

    def _settle(self) -> None:
        for workspace in self.workspaces.values():
            workspace.settle()
        self._refresh_controls()

    def _refresh(self) -> None:
        self.show_work(self.workspace)
        self._refresh_controls()

    def _refresh_controls(self) -> None:
        self.show_abilities(self.workspace, busy=self.runner.waiting > 0)

    def _report(self, error: Exception) -> None:
        report(self.status, error)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except TrackerError as error:
            self._report(error)


def _load_libraries() -> Job:
    """While the user looks for a movie."""
    yield None
    import_module("cdbn_tracker.project")
    warm_up()


def _release(viewer: napari.Viewer, catcher: Any, links: list[Any]) -> None:
    with suppress(ValueError):
        viewer.mouse_drag_callbacks.remove(catcher)
    for event, handler in links:
        event.disconnect(handler)
