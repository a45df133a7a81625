"""One movie of a batch: whether it is still to be done, and doing it."""

from __future__ import annotations

import hashlib
import json
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from enum import Enum, auto
from functools import cached_property, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cdbn_tracker.account import summary
from cdbn_tracker.api import track_movie
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.continued import continuations
from cdbn_tracker.io.destination import (
    EXPORTS,
    FILES,
    PRODUCT,
    RECORD,
    TABLES,
    check_result,
    digest,
    digests,
    is_untouched,
    read_record,
)
from cdbn_tracker.io.masks import open_masks
from cdbn_tracker.io.movies import open_entry
from cdbn_tracker.io.plates import Entry
from cdbn_tracker.io.staging import settle, staged
from cdbn_tracker.movie import Movie
from cdbn_tracker.network import SHIPPED_STATES, starting_file
from cdbn_tracker.settings import FOR_BOXES, Settings, Start
from cdbn_tracker.wells import Place

if TYPE_CHECKING:
    from cdbn_tracker.io.results import Result

SUMMARY_FORM = 4  # a summary that was saved in another form is made anew
WITHOUT_EFFECT = {"device": None, "pattern": None}  # on what a movie's result should be


class Standing(Enum):
    TO_DO = auto()
    DONE = auto()
    CORRECTED = auto()  # saved or changed by anything but a batch


class Preview(NamedTuple):
    """What a dry run says about a movie."""

    text: str
    is_fault: bool = False


@dataclass(frozen=True)
class Job:
    entry: Entry
    root: Path
    folder: Path
    settings: Settings
    clicks: tuple[Start, ...] | None
    masks: Path | None
    exports: tuple[str, ...]
    overwrite: bool
    channel: int | None = None  # the plate's, if the settings name none

    @property
    def place(self) -> Place:
        return self.entry.place

    @property
    def source(self) -> str:
        return str(self.entry.file or self.root)

    @property
    def size(self) -> int:
        return sum(size for _, size, _ in self._files)

    @cached_property
    def inputs(self) -> str:
        """It changes with the name, size or time of any of the movie's files."""
        return hashed(self._files)

    @cached_property
    def _files(self) -> list[tuple[str, int, int]]:
        files = [part.file for part in self.entry.series.parts]
        return list(_stamps(files + (continuations(files[0]) if self.entry.file else [])))

    @cached_property
    def key(self) -> str:
        """It changes with anything that the result depends on."""
        settings = self.settings
        chosen = asdict(settings) | WITHOUT_EFFECT
        if settings.has_boxes:
            chosen["constants"] = asdict(settings.recipe)
        else:
            chosen = {name: chosen[name] for name in chosen if name not in ("method", *FOR_BOXES)}
        models = starting_file(settings), None if settings.has_boxes else SHIPPED_STATES
        chosen["model"] = [_model_digest(file, *_stamps([file])) for file in models if file]
        chosen = {name: float(v) if isinstance(v, int) else v for name, v in chosen.items()}
        order = [part[1:] for part in self.entry.series.parts]
        masks = list(_stamps([self.masks])) if self.masks else None
        return hashed([_version(), self.inputs, order, chosen, self.clicks, masks])

    def open(self) -> Movie:
        return Movie(open_entry(self.entry, self.root), self.settings)

    @cached_property
    def preview(self) -> Preview:
        """How the movie reads, or why it does not."""
        try:
            movie = self.open()
        except TrackerError as error:
            return Preview(f"FAULT. {error}", is_fault=True)
        channels = [f"Channels: {', '.join(movie.channel_names)}."] * any(movie.channel_names)
        return Preview(" ".join([summary(movie), *channels, *movie.notes]))

    def found(self) -> dict[str, str]:
        """The digests of the result's files, as they are now."""
        settle(self.folder)
        return digests(self.folder, FILES)

    def standing(self, found: dict[str, str]) -> Standing:
        written = read_record(self.folder).get("written", {})
        if any(found[name] != written.get(name) for name in found.keys() & {*TABLES, "run.json"}):
            return Standing.CORRECTED
        exported = all((self.folder / EXPORTS[kind]).exists() for kind in self.exports)
        return Standing.DONE if exported and self._is_whole(found) else Standing.TO_DO

    def run(self, on_progress: Callable[[float], object]) -> None:
        """Track the movie and save it, unless someone has corrected it by then."""
        from cdbn_tracker.io.loading import load

        key, movie = self.key, self.open()  # the key is of the files before they are read
        if self.channel is not None:
            movie = movie.in_channel(self.channel)
        if self._is_whole(self.found()) and not self.overwrite:
            result = load(self.folder)  # only an export is missing
        else:
            masks = open_masks(self.masks, movie) if self.masks else None
            result = track_movie(movie, self.clicks, masks, on_progress, lambda miss: None)
        _, exports = check_result(self.folder, overwrite=True, export=self.exports)
        names = (RECORD, *(EXPORTS[kind] for kind in exports), *FILES)

        def keep_old() -> bool:
            if self.standing(digests(self.folder, FILES)) is Standing.CORRECTED:
                raise _CorrectedError
            return False

        with suppress(_CorrectedError), staged(self.folder, names, keep_old) as stage:
            result.write(stage.path, self.folder, exports)
            written = digests(stage.path, FILES)
            origin = {
                "source": self.source,
                "inputs": self.inputs,
                "key": key,
                "written": written,
                "file": str(self.entry.series.parts[0].file),
                "channel": result.run["settings"]["channel"] if len(result.cells) else None,
            }
            write_record(stage.path, origin | self._description(result, movie, written))

    def add_exports(self) -> None:
        """Bring the wanted exports of a result up to date, and touch nothing else of it."""
        from cdbn_tracker.io.exports import write_export
        from cdbn_tracker.io.loading import load

        found, record = self.found(), read_record(self.folder)
        is_stale = record.get("exported_from") != found and not all(
            is_untouched(self.folder, table) for table in TABLES
        )
        due = {
            EXPORTS[kind]: kind
            for kind in self.exports
            if not (self.folder / EXPORTS[kind]).exists()
            or (is_stale and is_untouched(self.folder, EXPORTS[kind]))
        }
        if due:
            result = load(self.folder)
            with staged(self.folder, (*due, RECORD)) as stage:
                for name, kind in due.items():
                    write_export(kind, result, stage.path / name)
                exported = record.get("sha256", {}) | digests(stage.path, due)
                write_record(stage.path, record | {"sha256": exported, "exported_from": found})

    def described(self, found: dict[str, str]) -> dict[str, Any]:
        """The folder's record, with a summary of the result as it is now."""
        from cdbn_tracker.io.loading import check_tables_agree, load

        record = read_record(self.folder)
        if record.get("described") != found or record.get("form") != SUMMARY_FORM:
            movie = None
            with suppress(TrackerError):
                movie = self.open()
            check_tables_agree(result := load(self.folder), self.folder)
            record |= self._description(result, movie, found)
            with staged(self.folder, (RECORD,)) as stage:
                write_record(stage.path, record)
        return record

    def _description(self, result: Result, movie: Movie | None, files: dict) -> dict[str, Any]:
        from cdbn_tracker.plates.summary import summarise
        from cdbn_tracker.plates.thumbnail import thumbnail

        counts = summarise(result, movie, self.clicks or ())
        picture = thumbnail(result, movie, counts["last_frame"])
        return {
            "described": files,
            "form": SUMMARY_FORM,
            "place": self.place,
            "summary": counts,
            "thumbnail": picture,
        }

    def _is_whole(self, found: dict[str, str]) -> bool:
        record = read_record(self.folder)
        return record.get("key") == self.key and record.get("written") == found


class _CorrectedError(Exception):
    """Someone saved the result while it was being made anew."""


def write_record(folder: Path, record: dict[str, Any]) -> None:
    (folder / RECORD).write_text(json.dumps(record) + "\n")


def _stamps(paths: Iterable[Path]) -> Iterator[tuple[str, int, int]]:
    for path in paths:
        with suppress(OSError):  # reading it will say what is wrong
            facts = path.stat()
            if stat.S_ISDIR(facts.st_mode):
                yield from _stamps(sorted(path.iterdir()))
            else:
                yield path.name, facts.st_size, facts.st_mtime_ns


def hashed(facts: list) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


@lru_cache
def _model_digest(file: Path, *stamp: object) -> str:
    return digest(file)


@lru_cache
def _version() -> str:
    return version(PRODUCT)
