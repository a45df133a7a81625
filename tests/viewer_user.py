"""A user of the dock in a real viewer, who sends real mouse and key events."""

import numpy as np
from napari.layers import Tracks
from qtpy.QtCore import QPoint, Qt

from cdbn_tracker.gui import DOCK, PLUGIN

LEFT = Qt.MouseButton.LeftButton


class User:
    def __init__(self, viewer, qtbot):
        self.viewer, self.qtbot = viewer, qtbot
        viewer.window.resize(1366, 705)
        self.holder, self.dock = viewer.window.add_plugin_dock_widget(PLUGIN, DOCK)
        self.canvas = viewer.window._qt_viewer.canvas

    def aim(self, point):
        """Go to the frame of a point of the chosen layer, and return its place on the screen."""
        world, dims = np.array(self.dock.image.value.data_to_world(point)), self.viewer.dims
        dims.set_point(range(dims.ndim - 2), world[:-2])
        self.qtbot.wait(50)
        node = self.canvas.view.scene
        x, y = (node.node_transform(node.canvas.scene)).map(world[list(dims.displayed)][::-1])[:2]
        return QPoint(round(x), round(y))

    def click(self, point, wait=True):
        self.qtbot.mouseClick(self.canvas.native, LEFT, pos=self.aim(point))
        if wait:
            self.wait()

    def drag(self, start, end):
        one, other = self.aim(start), self.aim(end)
        self.qtbot.mousePress(self.canvas.native, LEFT, pos=one)
        for place in ((one + other) / 2, other):
            self.qtbot.mouseMove(self.canvas.native, place)
            self.qtbot.wait(50)
        self.qtbot.mouseRelease(self.canvas.native, LEFT, pos=other)
        self.qtbot.wait(50)
        self.wait()

    def press(self, button):
        self.qtbot.mouseClick(button, LEFT)
        self.wait()

    def key(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        window = self.dock.window()
        window.activateWindow()
        self.qtbot.waitUntil(window.isActiveWindow)
        self.qtbot.keyClick(self.canvas.native, key, modifier)
        self.wait()

    def choose(self, command):
        self.dock.more[command].trigger()
        self.wait()

    def wait(self):
        self.qtbot.waitUntil(lambda: not self.dock.runner.waiting, timeout=60_000)

    @property
    def tracks(self):
        return [layer for layer in self.viewer.layers if isinstance(layer, Tracks)]

    @property
    def status(self):
        return self.dock.status.text()
