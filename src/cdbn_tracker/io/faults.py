"""Name the file when reading fails, or when it is no longer the one that was opened."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cdbn_tracker.errors import TrackerError


@contextmanager
def blaming(path: Path, kind: str = "a TIFF image") -> Iterator[None]:
    """Turn the many ways in which decoding fails into one message that names the file."""
    try:
        yield
    except (TrackerError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())
        raise TrackerError(f"{path} cannot be read as {kind} ({cause}).") from error


class Watch:
    """Around each read from a file whose layout was taken once, when it was opened.

    With the `descriptor` of a file that is kept open, it may be moved or replaced meanwhile.
    """

    def __init__(
        self, path: Path, kind: str = "a TIFF image", descriptor: int | None = None
    ) -> None:
        self._path, self._kind, self._file = path, kind, path if descriptor is None else descriptor
        self._opened = self._state()

    @contextmanager
    def reading(self) -> Iterator[None]:
        with blaming(self._path, self._kind):
            self._check()  # a reader that maps a shortened file would kill the process
            try:
                yield
            finally:  # some readers give zeros, or other images, in place of an error
                self._check()

    def _check(self) -> None:
        if self._state() != self._opened:
            raise TrackerError(f"{self._path} has changed since it was opened. Open it again.")

    def _state(self) -> tuple[int, int]:
        status = os.fstat(self._file) if isinstance(self._file, int) else self._file.stat()
        return status.st_size, status.st_mtime_ns
