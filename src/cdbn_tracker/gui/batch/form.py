"""The form in which a user describes a batch."""

from __future__ import annotations

from pathlib import Path

from magicgui.widgets import CheckBox, Container, FileEdit, LineEdit, Widget

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.gui.controls import typed_path
from cdbn_tracker.gui.options import MODEL_FILES, SETTINGS_FILES, number
from cdbn_tracker.io.settings_file import settings_from
from cdbn_tracker.plates.plan import Request
from cdbn_tracker.settings import whole_number

SHEETS = "Tables (*.csv *.tsv *.txt)"


class Form:
    """`more` holds what most batches do without."""

    def __init__(self) -> None:
        self.plate = _file("Plate", "a folder, or one file's path", mode="d")
        self.out = _file("Results", "beside the plate", mode="d")
        self.layout = _file("Layout", "what is in each well", filter=SHEETS)
        self.settings = _file("Settings", "saved from the dock", filter=SETTINGS_FILES)
        self.model = _file("Model", "saved from the dock", filter=MODEL_FILES)
        self.clicks = _file("Clicks", "none: every nucleus", filter=SHEETS)
        self.masks = _file("Masks", "a folder of label images", mode="d")
        self.channel = _line("Channel", "from 0; none: the first with nuclei")
        self.interval = _line("Step (min)", "from the files")
        self.pattern = _line("Pattern", "for file names of your own")
        self.export = _line("Export", "such as trackmate, png")
        self.scheduler = _line("Scheduler", "none: this computer")
        self.workers = _line("Workers", "as many as fit")
        self.overwrite = CheckBox(text="Redo all but corrected wells")
        usual: list[Widget] = [self.plate, self.out, self.layout, self.settings, self.model]
        rare: list[Widget] = [self.channel, self.interval, self.clicks, self.masks, self.pattern]
        rare += [self.export, self.workers, self.scheduler, self.overwrite]
        self.main, self.more = (Container[Widget](widgets=fields) for fields in (usual, rare))
        self.main.margins = self.more.margins = (0, 0, 0, 0)
        for container in (self.main, self.more):
            container.native.layout().setSpacing(3)

    def read(self) -> Request:
        if not (plate := _path(self.plate)):
            raise TrackerError("Choose the plate's folder.")
        changes = {
            "model": _path(self.model),
            "channel": number(self.channel),
            "interval": number(self.interval),
            "pattern": self.pattern.value.strip() or None,
        }
        workers = number(self.workers)
        given = {name: value for name, value in changes.items() if value is not None}
        return Request(
            plate,
            _path(self.out) or plate.with_name(f"{plate.name}-tracks"),
            settings_from(_path(self.settings), **given),
            click_list=_path(self.clicks),
            layout=_path(self.layout),
            masks=_path(self.masks),
            export=self.export.value,
            overwrite=self.overwrite.value,
            workers=None if workers is None else whole_number(workers, "Workers"),
            scheduler=self.scheduler.value.strip() or None,
        )


def _file(label: str, hint: str, **how: str) -> FileEdit:
    field = FileEdit(label=label, **how)  # type: ignore[arg-type]
    field.line_edit.value, field.choose_btn.text = "", "Browse…"
    field.line_edit.native.setPlaceholderText(hint)
    return field


def _line(label: str, hint: str) -> LineEdit:
    field = LineEdit(label=label)
    field.native.setPlaceholderText(hint)
    return field


def _path(field: FileEdit) -> Path | None:
    return typed_path(field.line_edit.value)
