"""Keep unsaved work on disk, so that a crash or a closed window loses none of it.

Each piece of work has an SQLite file of its own. A change is one transaction, which writes only
the tracks that changed.
"""

from __future__ import annotations

import hashlib
import io
import json
import os
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import repack_fields
from platformdirs import user_data_path

from cdbn_tracker.added import AddedColumns
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.destination import PRODUCT
from cdbn_tracker.lineage import Fate, Lineage, Track, nucleus_type
from cdbn_tracker.movie import Movie
from cdbn_tracker.settings import READING, Settings
from cdbn_tracker.work import Snapshot

TABLES = (
    "track (kind, id, parent, verdict, nuclei, masks, PRIMARY KEY (kind, id))",
    "part (name PRIMARY KEY, content)",
)
KINDS = ("lineage", "deleted")


def recovery_folder() -> Path:
    return Path(os.getenv("CDBN_TRACKER_UNSAVED") or user_data_path(PRODUCT, False) / "unsaved")


def unsaved(movie: Movie) -> list[Path]:
    """The files of unsaved work on a movie, wherever that lies now, the newest first."""
    files = recovery_folder().glob(f"{_fingerprint(movie)}-*.sqlite")
    return sorted(files, key=lambda file: -file.stat().st_mtime)


def recover(file: Path) -> Snapshot:
    try:
        with _opened(file, "rw") as database:
            parts = dict(database.execute("SELECT name, content FROM part"))
            query = "SELECT id, parent, verdict, nuclei, masks FROM track WHERE kind = ?"
            lineage, deleted = (
                Lineage(_track(*row) for row in database.execute(query, [kind])) for kind in KINDS
            )
        samples = np.load(io.BytesIO(parts["samples"]))
        added = AddedColumns.unpack(parts["added"]) if parts.get("added") else None
        return Snapshot(lineage, deleted, json.loads(parts["run"]), parts["model"], samples, added)
    except (sqlite3.Error, KeyError, ValueError) as error:
        raise TrackerError(f"{file} is missing or damaged ({error}).") from error


class Journal:
    def __init__(self, movie: Movie, recovered: Path | None = None) -> None:
        """It takes over the file that the work was `recovered` from, under a new name.

        A window that still uses that file then starts it anew, and the two do not mix.
        """
        self.file = recovery_folder() / f"{_fingerprint(movie)}-{uuid.uuid4().hex[:12]}.sqlite"
        if recovered:
            recovered.rename(self.file)
        self._tracks: dict[tuple[str, int], Track] = {}
        self._parts: dict[str, Any] = {}

    def keep(self, snapshot: Snapshot) -> None:
        if not (snapshot.lineage.tracks or snapshot.deleted.tracks):
            self.discard()
            return
        if not self.file.exists():
            self._tracks, self._parts = {}, {}
        tracks = {
            (kind, track_id): track
            for kind in KINDS
            for track_id, track in getattr(snapshot, kind).tracks.items()
        }
        run = json.dumps(snapshot.run, default=np.generic.item)
        parts = {"run": run, "model": snapshot.model, "samples": _packed(snapshot.samples)}
        parts["added"] = snapshot.added.packed if snapshot.added else None
        try:
            self.file.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._write(tracks, parts)
        except (OSError, sqlite3.Error) as error:
            raise TrackerError(
                f"Your work could not be backed up in {self.file.parent} ({error}). Save it soon."
            ) from error
        self._tracks, self._parts = tracks, parts

    def discard(self) -> None:
        self.file.unlink(missing_ok=True)

    def _write(self, tracks: dict[tuple[str, int], Track], parts: dict[str, Any]) -> None:
        changed = (key for key, track in tracks.items() if self._tracks.get(key) is not track)
        with _opened(self.file, "rwc") as database:
            for table in TABLES:
                database.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            gone = set(database.execute("SELECT kind, id FROM track")) - tracks.keys()
            database.executemany("DELETE FROM track WHERE kind = ? AND id = ?", gone)
            rows = ((*key, *_row(tracks[key])) for key in changed)
            database.executemany("REPLACE INTO track VALUES (?, ?, ?, ?, ?, ?)", rows)
            database.executemany(
                "REPLACE INTO part VALUES (?, ?)", parts.items() - self._parts.items()
            )


@contextmanager
def _opened(file: Path, mode: str) -> Iterator[sqlite3.Connection]:
    """All that is done within this is one transaction."""
    address = f"{file.resolve().as_uri()}?mode={mode}"
    with closing(sqlite3.connect(address, uri=True)) as database, database:
        database.execute("BEGIN")
        yield database


def _fingerprint(movie: Movie) -> str:
    if movie.settings.has_boxes:  # it must not depend on how a method turns colour to grey
        movie = Movie(movie.stack, Settings(**{n: getattr(movie.settings, n) for n in READING}))
    digest = hashlib.sha256(repr((movie.frames, movie.shape)).encode())
    for frame in movie.sample_frames:
        digest.update(movie.stored(frame)[:, ::4, ::4].astype("<f8").tobytes())
    return digest.hexdigest()[:20]


def _packed(array: np.ndarray) -> bytes:
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def _row(track: Track) -> tuple[int, str | None, bytes, bytes]:
    nuclei = track.nuclei
    numbers = repack_fields(nuclei[[name for name in nuclei.dtype.names or () if name != "bits"]])
    verdict = track.verdict and track.verdict.value
    return int(track.parent_id), verdict, _packed(numbers), b"".join(nuclei["bits"])


def _track(track_id: int, parent: int, verdict: str | None, packed: bytes, masks: bytes) -> Track:
    numbers = np.load(io.BytesIO(packed))
    nuclei = np.zeros(len(numbers), nucleus_type(numbers["intensity"].shape[1]))
    for name in numbers.dtype.names:
        nuclei[name] = numbers[name]
    stops = ((nuclei["box"][:, 2:].prod(1) + 7) // 8).cumsum().tolist()
    nuclei["bits"] = np.array(
        [masks[a:b] for a, b in zip([0, *stops], stops, strict=False)], object
    )
    return Track(track_id, parent, nuclei, Fate(verdict) if verdict else None)
