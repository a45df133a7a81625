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
def claimed(out: Path, jobs: list[Job], *, overwrite: bool) -> Iterator[None]:
    """Keep other batches out, and refuse a folder in which something would be lost."""
    check_destination(out, overwrite=True, names=(*TOP, RECORD))
    if result_folder(out):
        raise TrackerError(f"{out} is the result of one movie. Choose another place.")
    lock = FileLock(out / ".batch.lock", timeout=0)
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise TrackerError(f"Another batch is writing to {out}.") from None
    try:
        if not overwrite:
            _check_nothing_is_lost(out, jobs)
        yield
    finally:
        lock.release()


def write(out: Path, plan: Plan, outcomes: list[Outcome]) -> pd.DataFrame:
    """The plate's tables and report, unless they are up to date. Return the table of wells."""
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
        return wells.table
    with staged(out, (*TOP, RECORD)) as stage:
        staging = stage.path
        merge(staging, outcomes, wells.layout)
        write_table(staging / WELLS, wells.table)
        write_report(staging / REPORT, plan.plate.name, wells)
        failed = [one.place.movie for one in outcomes if one.status is Status.FAILED]
        write_record(staging, {"key": key, "written": digests(staging, TOP), "failed": failed})
    return wells.table


def _check_nothing_is_lost(out: Path, jobs: list[Job]) -> None:
    advice = "Choose another place, or use --overwrite."
    written = read_record(out).get("written", {})
    for name, found in digests(out, TOP).items():
        if found != written.get(name):
            raise ResultExistsError(
                f"{out / name} was written or changed by another program. {advice}"
            )
    for job in jobs:
        record = read_record(job.folder)
        if record.get("source", job.source) != job.source and record["inputs"] != job.inputs:
            raise ResultExistsError(f"{out} holds the results of {record['source']}. {advice}")
