"""Run a plate, watch its movies finish, and open one for review."""

from contextlib import closing
from functools import partial
from pathlib import Path

import napari
from qtpy.QtCore import QUrl
from qtpy.QtGui import QColor, QDesktopServices
from qtpy.QtWidgets import QProgressBar, QTreeWidget, QTreeWidgetItem

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.gui.batch.form import Form
from cdbn_tracker.gui.controls import button, plain_label, report, row
from cdbn_tracker.gui.docked import Docked
from cdbn_tracker.gui.reader import read_result
from cdbn_tracker.gui.runner import Job
from cdbn_tracker.io.destination import result_folder
from cdbn_tracker.plates.outcome import Outcome, Status
from cdbn_tracker.plates.output import REPORT
from cdbn_tracker.plates.plan import Plan, Request, plan
from cdbn_tracker.plates.run import Finished, Update, run

RED = "#e5534b"
MOST_LEFT_OUT = 200  # files in the list


class BatchWidget(Docked):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.form = Form()
        self._out: Path | None = None
        self._items: dict[str, QTreeWidgetItem] = {}
        self.more = button("More options", "", self._toggle)
        self.preview = button(
            "Preview",
            "List the movies, and the files left out",
            partial(self._submit, dry_run=True),
        )
        self.start = button(
            "Run", "Track what is missing or out of date", partial(self._submit, dry_run=False)
        )
        self.cancel = button("Cancel", "Finished movies are kept", self._cancel)
        self.review = button("Review", "Open the selected movie with its tracks", self._review)
        self.report = button("Report", "Open report.html in the browser", self._open_report)
        self.status, self.note, self.progress = plain_label(), plain_label(), QProgressBar()
        self.movies = QTreeWidget()
        self.movies.setHeaderLabels(["Movie", "Status", "Note"])
        self.movies.setRootIsDecorated(False)
        self.movies.itemDoubleClicked.connect(lambda *_: self._review())
        self.movies.itemSelectionChanged.connect(self._refresh_selection)
        self._results = [self.movies, self.note, row(self.review, self.report)]
        actions = row(self.more, self.preview, self.start, self.cancel)
        parts = self.form.main.native, self.form.more.native, actions, self.progress, self.status
        for widget in (*parts, *self._results):
            self.rows.addWidget(widget, 100 * (widget is self.movies))
        self.rows.addStretch(1)
        self.runner.failed.connect(self._fail)
        self.runner.idle.connect(self._refresh)
        self._show_more(False)
        self._refresh()

    def _toggle(self) -> None:
        self._show_more(not self.form.more.native.isVisibleTo(self))

    def _show_more(self, more: bool) -> None:
        """In place of the list, and each hidden first, or the window would grow."""
        rare = [self.form.more.native]
        for widget in self._results if more else rare:
            widget.hide()
        for widget in rare if more else self._results:
            widget.show()
        self.more.setText("Fewer options" if more else "More options")

    def _submit(self, *, dry_run: bool) -> None:
        try:
            request = self.form.read()
        except TrackerError as error:
            return self._fail(error)
        self.status.setText("Looking through the plate…")
        self.progress.setValue(0)
        self.runner.submit(self._job(request, dry_run))
        self._show_more(False)
        self._refresh()

    def _job(self, request: Request, dry_run: bool) -> Job:
        planned = plan(request)
        yield None
        yield partial(self._list, planned, "found" if dry_run else "waiting")
        if dry_run:
            for job in planned.jobs:
                yield partial(self._annotate, job.place.movie, job.preview.text)
                yield None
            return
        with closing(updates := run(request, planned)):
            while True:
                try:
                    yield partial(self._advance, next(updates))
                except StopIteration as end:
                    yield partial(self._finish, end.value)
                    return
                yield None

    def _list(self, planned: Plan, status: str) -> None:
        self._out, plate = planned.jobs[0].folder.parent, planned.plate
        self.movies.clear()
        names = (job.place.movie for job in planned.jobs)
        self._items = {name: QTreeWidgetItem(self.movies, [name, status]) for name in names}
        for column, texts in enumerate((list(self._items), list(map(str, Status)))):
            widest = max(map(self.fontMetrics().horizontalAdvance, texts))
            self.movies.setColumnWidth(column, min(widest + 16, self.width() // 2))
        for file, why in list(plate.left_out.items())[:MOST_LEFT_OUT]:
            QTreeWidgetItem(
                self.movies, [file.name, "left out", f"{file.relative_to(plate.root)}: {why}."]
            )
        self.status.setText(planned.headline())

    def _annotate(self, movie: str, note: str) -> None:
        self._items[movie].setText(2, note)

    def _advance(self, update: Update) -> None:
        self.progress.setValue(round(100 * update.done))
        if self.cancel.isEnabled():
            self.status.setText(update.time_left())
        if update.outcome:
            self._show_outcome(update.outcome)

    def _show_outcome(self, outcome: Outcome) -> None:
        name, summary = outcome.place.movie, outcome.summary
        item = self._items.get(name) or QTreeWidgetItem(self.movies, [name])
        counts = f"Cells: {summary['cells']}. Divisions: {summary['divisions']}." if summary else ""
        flags = [f"{flag.capitalize()}." for flag in (summary["flags"] if summary else ())]
        item.setText(1, outcome.status)
        item.setText(2, " ".join([counts, *flags, outcome.message]).strip())
        if outcome.status is Status.FAILED:
            item.setForeground(1, QColor(RED))
        self._refresh_selection()

    def _finish(self, finished: Finished) -> None:
        line = f"{finished.line()} The tables are in {self._out}"
        self.status.setText(f"{line}. {finished.note}" if finished.note else line)

    def _cancel(self) -> None:
        self.runner.cancel()
        self.cancel.setEnabled(False)
        self.status.setText("Cancelled. Finished movies are kept, and Run goes on from there.")

    def _selected(self) -> Path | None:
        item = self.movies.currentItem()
        return result_folder(self._out / item.text(0)) if item and self._out else None

    def _review(self) -> None:
        if folder := self._selected():
            for layer in self.viewer.layers:  # those of the well before
                layer.visible = False
            read_result(folder)

    def _open_report(self) -> None:
        if self._out:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._out / REPORT)))

    def _refresh(self) -> None:
        busy = self.runner.waiting > 0
        for widget in (self.preview, self.start, self.form.main.native, self.form.more.native):
            widget.setEnabled(not busy)
        self.cancel.setEnabled(busy)
        self.progress.setVisible(busy)
        self.report.setEnabled(bool(self._out and (self._out / REPORT).exists()))
        self._refresh_selection()

    def _refresh_selection(self) -> None:
        item = self.movies.currentItem()
        self.note.setText(item.text(2) if item else "")
        self.review.setEnabled(self._selected() is not None)

    def _fail(self, error: Exception) -> None:
        report(self.status, error)
