"""Run jobs one after another, off the viewer's thread."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor

from qtpy.QtCore import QObject, Signal

Update = Callable[[], object]
Job = Generator[Update | None, None, None]


class Runner(QObject):
    """A job is a generator. What it yields is called on the viewer's thread.

    A job can be cancelled at each None that it yields. One that yields none always finishes.
    """

    failed = Signal(object)
    idle = Signal()
    _update = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.waiting = 0
        self._thread = ThreadPoolExecutor(1, "cdbn-tracker")
        self._cancelled = threading.Event()
        self._closed = False
        self._update.connect(self._call)

    def submit(self, job: Job) -> None:
        self.waiting += 1
        self._thread.submit(self._run, job, self._cancelled)

    def cancel(self) -> None:
        """Stop each job that is running or waiting, at its next chance."""
        self._cancelled.set()
        self._cancelled = threading.Event()

    def close(self) -> None:
        self._closed = True
        self.cancel()
        self._thread.shutdown()

    def _run(self, job: Job, cancelled: threading.Event) -> None:
        try:
            for update in job:
                if update:
                    self._update.emit(update)
                elif cancelled.is_set():
                    break
        except Exception as error:
            self._update.emit(lambda error=error: self.failed.emit(error))
        finally:
            job.close()
            self._update.emit(self._finish)

    def _call(self, update: Update) -> None:
        if not self._closed:
            update()

    def _finish(self) -> None:
        self.waiting -= 1
        if not self.waiting:
            self.idle.emit()
