"""Ask where a result or a model goes."""

from __future__ import annotations

from pathlib import Path

from qtpy.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QLabel,
    QLineEdit,
    QVBoxLayout,
    QWidget,
)

from cdbn_tracker.errors import ResultExistsError
from cdbn_tracker.gui.controls import ask_file, button, confirm, row, typed_path
from cdbn_tracker.gui.options import MODEL_FILES, SETTINGS_FILES
from cdbn_tracker.gui.workspace import Workspace
from cdbn_tracker.io.destination import check_result
from cdbn_tracker.io.movies import SAMPLE, title
from cdbn_tracker.io.settings_file import save_settings

QUESTION = (
    "That folder holds another result, or tables that were changed elsewhere. Replace them? "
    "If they have corrections of their own, they are kept in a folder within it."
)
FORMATS = {
    "png": "Figures as PNG",
    "svg": "Figures as SVG",
    "trackmate": "TrackMate XML",
    "geff": "GEFF",
    "ctc": "Cell Tracking Challenge folder",
}


class ExportDialog(QDialog):
    """It keeps its ticks from one time to the next."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self.setMinimumWidth(460)
        self.folder, self.formats = (
            QLineEdit(),
            {kind: QCheckBox(FORMATS[kind]) for kind in FORMATS},
        )
        kinds = QDialogButtonBox.StandardButton
        answers = QDialogButtonBox(kinds.Save | kinds.Cancel)
        answers.accepted.connect(self.accept)
        answers.rejected.connect(self.reject)
        browse = button("Browse…", "Choose the folder", self._browse)
        browse.setAutoDefault(False)
        layout = QVBoxLayout(self)
        layout.addWidget(
            QLabel("The tables (CSV), and all that reopening needs, go in this folder:")
        )
        layout.addWidget(row(self.folder, browse, stretch=self.folder))
        for widget in (QLabel("Write there as well:"), *self.formats.values(), answers):
            layout.addWidget(widget)

    def export(self, workspace: Workspace) -> None:
        self.folder.setText(str(workspace.folder or _beside_movie(workspace)))
        if self.exec() and (folder := typed_path(self.folder.text())):
            wanted = [kind for kind, box in self.formats.items() if box.isChecked()]
            self._save(workspace, folder, wanted)

    def save(self, workspace: Workspace) -> None:
        """To where it was saved before, or else ask."""
        if workspace.folder:
            self._save(workspace, workspace.folder, [])
        else:
            self.export(workspace)

    def _save(self, workspace: Workspace, folder: Path, export: list[str]) -> None:
        overwrite = folder == workspace.folder and workspace.owns_folder
        try:
            check_result(folder, overwrite=overwrite)
        except ResultExistsError:
            if not (overwrite := confirm(self, QUESTION)):
                return
        workspace.said.emit("Saving…")
        workspace.submit(workspace.save(folder, overwrite, export))

    def _browse(self) -> None:
        start = str(Path(self.folder.text()).parent)
        if name := QFileDialog.getExistingDirectory(self, "Folder for the result", start):
            self.folder.setText(name)


def save_model(parent: QWidget, workspace: Workspace) -> None:
    if file := ask_file(parent, "Save the model", "", {MODEL_FILES: "safetensors"}):
        workspace.submit(workspace.save_model(file))


def save_options(parent: QWidget, workspace: Workspace) -> None:
    if file := ask_file(parent, "Save the settings", "", {SETTINGS_FILES: "json"}):
        workspace.said.emit(f"Saved the settings as {save_settings(workspace.settings, file)}")


def _beside_movie(workspace: Workspace) -> Path:
    path = workspace.source.movie.stack.path
    if path and path != str(SAMPLE.resolve()):
        return Path(path).with_name(f"{title(workspace.source.movie)}-tracks")
    return Path.home() / "cdbn-tracks"
