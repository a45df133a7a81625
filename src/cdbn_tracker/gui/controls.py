"""Small Qt parts, made alike throughout the dock."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QMenu,
    QMessageBox,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from cdbn_tracker.errors import TrackerError, failure_line

Action = Callable[[], object]


def plain_label() -> QLabel:
    """File and layer names in it stay text, whatever markup they hold."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setMinimumWidth(1)
    return label


def report(label: QLabel, error: Exception) -> None:
    """A fault of ours goes on to napari too, with its traceback."""
    label.setText(failure_line(error))
    if not isinstance(error, TrackerError):
        raise error


def typed_path(text: str) -> Path | None:
    """Windows copies a path with quotes. A bare name is in the home folder."""
    name = text.strip().strip('"')
    return Path.home() / Path(name).expanduser() if name else None


def button(text: str, tip: str, action: Action | Mapping[str, Action]) -> QPushButton:
    """With several actions, it opens a menu. It leaves the arrow keys to the canvas."""
    made = QPushButton(text)
    made.setToolTip(tip)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    if isinstance(action, Mapping):
        menu = QMenu(made)
        for name, choice in action.items():
            menu.addAction(name, choice)
        made.setText(f"{text} ▾")
        made.setStyleSheet("QPushButton::menu-indicator { width: 0; }")
        made.setMenu(menu)
    else:
        made.clicked.connect(lambda: action())
    return made


def row(*widgets: QWidget, stretch: QWidget | None = None) -> QWidget:
    """Side by side. Only `stretch` grows, if it is given."""
    return _box(QHBoxLayout, widgets, stretch)


def column(*widgets: QWidget, stretch: QWidget | None = None) -> QWidget:
    return _box(QVBoxLayout, widgets, stretch)


def confirm(parent: QWidget, question: str) -> bool:
    yes, no = QMessageBox.StandardButton.Yes, QMessageBox.StandardButton.No
    return QMessageBox.question(parent, "CDBN Tracker", question, yes | no, no) == yes


def ask_file(parent: QWidget, title: str, name: str, kinds: dict[str, str]) -> Path | None:
    """A file to write. `kinds` has each filter's suffix. It asks before it replaces."""
    dialog = QFileDialog(parent, title, str(Path.home() / name))
    dialog.setNameFilters(list(kinds))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(next(iter(kinds.values())))
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(kinds[kind]))
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None


def _box(kind: type, widgets: tuple[QWidget, ...], stretch: QWidget | None) -> QWidget:
    holder = QWidget()
    layout = kind(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget, widget is stretch)
    return holder
