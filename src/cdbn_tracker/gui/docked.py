"""What the plugin's widgets have in common."""

from __future__ import annotations

from qtpy.QtCore import QSize
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QDockWidget, QMainWindow, QVBoxLayout, QWidget

WIDTH = 376


class Docked(QWidget):
    """Two do not fit above each other on a laptop's screen, so they start as tabs."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumWidth(WIDTH)
        self.rows, self._placed = QVBoxLayout(self), False
        self.rows.setContentsMargins(6, 4, 6, 4)
        self.rows.setSpacing(4)

    def sizeHint(self) -> QSize:
        """napari lets a dock grow no taller than this."""
        return QSize(WIDTH, 1600)

    def showEvent(self, event: QShowEvent | None) -> None:
        window, holder = self.window(), self.parentWidget()
        if not self._placed and isinstance(window, QMainWindow) and isinstance(holder, QDockWidget):
            self._placed = True
            for other in window.findChildren(Docked):
                beside = other.parentWidget()
                if other is not self and other.isVisible() and isinstance(beside, QDockWidget):
                    window.tabifyDockWidget(beside, holder)
                    holder.raise_()
