"""The batch's folder: who may write there, and the files at its top."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from cdbn_tracker.errors import ResultExistsError, TrackerError
from cdbn_tracker.io.destination import (
    RECORD,
    TABLES,
    check_destination,
    digests,
    read_record,
    result_folder,
)
from cdbn_tracker.io.staging import staged, writing
from cdbn_tracker.plates.job import Job, hashed, write_record
from cdbn_tracker.plates.outcome import Outcome, Status
from cdbn_tracker.plates.plan import Plan

if TYPE_CHECKING:
    import pandas as pd

WELLS, REPORT = "wells.csv", "report.html"
TOP = (*TABLES, WELLS, REPORT)


@contextmanager
def claimed(out: Path, plan: Plan, *, overwrite: bool) -> Iterator[None]:
    """Keep other batches out, and refuse a folder in which something would be lost."""
    check_destination(out, overwrite=True, names=(*TOP, RECORD))
    if result_folder(out):
        raise TrackerError(f"{out} is the result of one movie. Choose another place.")
    _check_apart_from_input(out, [*plan.jobs, *plan.others])
    lock = FileLock(out / ".batch.lock", timeout=0)
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise TrackerError(f"Another batch is writing to {out}.") from None
    try:
        if not overwrite:
            _check_nothing_is_lost(out, plan.jobs)
        yield
    finally:
        lock.release()


def write(out: Path, plan: Plan, outcomes: list[Outcome]) -> tuple[pd.DataFrame, Path | None]:
    """The plate's tables and report, unless they are up to date.

    Return the table of wells, and where the old files are kept if another program changed them.
    """
    from cdbn_tracker.io.table_file import write_table
    from cdbn_tracker.plates.merge import merge
    from cdbn_tracker.plates.report import write_report
    from cdbn_tracker.plates.well_table import wells_of

    wells, record = wells_of(outcomes, plan.layout), read_record(out)
    rows = [
        (one.place, one.status, one.message, one.stamp, plan.layout.of(one.place))
        for one in outcomes
    ]
    key = hashed([plan.layout.columns, rows])
    if record.get("key") == key and record.get("written") == digests(out, TOP):
        return wells.table, None
    with staged(out, (*TOP, RECORD), lambda: bool(_changed_files(out))) as stage:
        staging = stage.path
        merge(staging, outcomes, wells.layout)
        write_table(staging / WELLS, wells.table)
        write_report(staging / REPORT, plan.plate.name, wells)
        failed = [one.place.movie for one in outcomes if one.status is Status.FAILED]
        unfinished = {
            one.place.movie: (one.status, one.message) for one in outcomes if not one.summary
        }
        written = digests(staging, TOP)
        write_record(
            staging, {"key": key, "written": written, "failed": failed, "unfinished": unfinished}
        )
    return wells.table, stage.kept


def _changed_files(out: Path) -> list[str]:
    """Those at the top that are not as a batch wrote them."""
    written = read_record(out).get("written", {})
    return [name for name, found in digests(out, TOP).items() if found != written.get(name)]


def _check_apart_from_input(out: Path, jobs: list[Job]) -> None:
    """A result's folder is the user's to rename or delete, so no images may lie in it."""
    images = {part.file for job in jobs for part in job.entry.series.parts}
    images |= {job.masks for job in jobs if job.masks}
    inside = (path.relative_to(out).parts for path in images if out in path.parents)
    taken = {parts[0].casefold() for parts in inside}  # as on Windows and macOS
    for job in jobs:
        if job.place.movie.casefold() in taken:
            raise TrackerError(
                f"The result of {job.place.movie} would go in {job.folder}, among the images. "
                f"Choose another place, such as {out / 'results'}"
            )


def _check_nothing_is_lost(out: Path, jobs: list[Job]) -> None:
    advice = "Choose another place, or use --overwrite."
    if changed := _changed_files(out):
        raise ResultExistsError(
            f"{out / changed[0]} was written or changed by another program. {advice}"
        )
    for job in jobs:
        record = read_record(job.folder)
        if record.get("source", job.source) != job.source and record["inputs"] != job.inputs:
            raise ResultExistsError(f"{out} holds the results of {record['source']}. {advice}")
