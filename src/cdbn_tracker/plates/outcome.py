"""How each movie of a batch has ended."""

from __future__ import annotations

import os
from collections.abc import Container
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from cdbn_tracker.errors import DiskFullError, TrackerError, failure_line
from cdbn_tracker.io.destination import read_record
from cdbn_tracker.plates.earlier import GONE
from cdbn_tracker.plates.job import Job, Standing
from cdbn_tracker.wells import Place

KEPT = "It was changed outside the batch, so it is kept. To have it done again, rename its folder."
OUTDATED = "It was made from other input or settings."


class Status(StrEnum):
    """A well has the first that any of its movies has."""

    FAILED = "failed"
    CORRECTED = "corrected"
    OK = "ok"
    EMPTY = "empty"
    SKIPPED = "skipped"


class Outcome(NamedTuple):
    place: Place
    folder: Path
    status: Status
    message: str = ""
    summary: dict[str, Any] | None = None  # if it has a result
    stamp: str = ""  # it changes with that result


def outcome_of(job: Job, fault: str = "") -> Outcome:
    """From its folder as that is now. A corrected result stands, whatever else has happened."""
    found = job.found()
    standing, own = job.standing(found), (job.place, job.folder)
    if standing is not Standing.CORRECTED:
        if job.clicks == ():
            return Outcome(*own, Status.SKIPPED, "The list has no clicks for it.")
        if fault or standing is Standing.TO_DO:
            failure = Outcome(*own, Status.FAILED, fault or f"{job.folder} lacks its result.")
            return _without_paths(failure, job)
    return _without_paths(_of_result(job, found), job)


def earlier_outcome(job: Job, last_run: dict[str, Any], tracked: Container[str]) -> Outcome | None:
    """How a movie that is no part of this run stays in the plate's tables, if it does.

    Parameters
    ----------
    last_run
        The record of the batch's folder.
    tracked
        The digests of the tracks.csv of the plate's present movies.
    """
    found, record, name = job.found(), read_record(job.folder), job.place.movie
    standing = job.standing(found)
    is_corrected = standing is Standing.CORRECTED
    is_whole = bool(found) and found == record.get("written")
    if job.entry.fault == GONE:
        # A movie that still exists, or was only renamed, is another plate's or is counted already.
        exists = Path(record.get("file") or record.get("source", "")).exists()
        is_twin = is_whole and record["summary"]["cells"] and found["tracks.csv"] in tracked
        if not is_corrected and (exists or is_twin or not is_whole):
            return None
    elif standing is Standing.TO_DO and name in last_run.get("unfinished", {}):
        status, message = last_run["unfinished"][name]
        return Outcome(job.place, job.folder, Status(status), message)
    if is_corrected or is_whole:
        return _without_paths(_of_result(job, found), job)
    return outcome_of(job) if found else None


def with_exports(job: Job, outcome: Outcome) -> Outcome:
    """Add the exports of a result that is not tracked again. If that fails, its rows stay."""
    try:
        if outcome.summary and (outcome.status is Status.CORRECTED or job.entry.fault == GONE):
            job.add_exports()
    except DiskFullError:
        raise
    except Exception as error:  # a table that was changed by hand may hold anything
        message = f"It could not be exported. {failure_line(error)}"
        return _without_paths(outcome._replace(status=Status.FAILED, message=message), job)
    return outcome


def _without_paths(outcome: Outcome, job: Job) -> Outcome:
    """Tables and reports are passed on, and need not tell where the user keeps the data."""
    message = outcome.message.replace(f" in {job.root}", "")
    for folder in sorted((job.root, job.folder.parent), reverse=True):
        message = message.replace(f"{folder}{os.sep}", "")
    return outcome._replace(message=message)


def _of_result(job: Job, found: dict[str, str]) -> Outcome:
    is_corrected, own = job.standing(found) is Standing.CORRECTED, (job.place, job.folder)
    try:
        record = job.described(found)
    except DiskFullError:
        raise
    except TrackerError as error:
        return Outcome(*own, Status.FAILED, f"{error} {KEPT}" if is_corrected else str(error))
    summary, message = record["summary"], ""
    if job.entry.fault == GONE:
        summary["flags"].append("movie missing")
        message = f"{GONE} To leave its result out of the tables, rename its folder."
    elif record.get("key") != job.key:
        summary["flags"].append("outdated")
        message = f"{OUTDATED} {KEPT}" if is_corrected else OUTDATED
    status = Status.OK if summary["cells"] else Status.EMPTY
    status = Status.CORRECTED if is_corrected else status
    return Outcome(*own, status, message, summary, str(record["described"]))
