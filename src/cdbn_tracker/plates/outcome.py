"""How each movie of a batch has ended."""

from __future__ import annotations

import os
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from cdbn_tracker.errors import DiskFullError, TrackerError
from cdbn_tracker.plates.job import Job, Standing
from cdbn_tracker.wells import Place

KEPT = "It was changed outside the batch, so it is kept. Remove its folder to have it done again."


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
    outcome = _outcome(job, fault)
    # Tables and reports are passed on, and need not tell where the user keeps the data.
    message = outcome.message.replace(f" in {job.root}", "")
    for folder in sorted((job.root, job.folder.parent), reverse=True):
        message = message.replace(f"{folder}{os.sep}", "")
    return outcome._replace(message=message)


def _outcome(job: Job, fault: str) -> Outcome:
    found = job.found()
    standing, own = job.standing(found), (job.place, job.folder)
    if standing is not Standing.CORRECTED:
        if job.clicks == ():
            return Outcome(*own, Status.SKIPPED, "The list has no clicks for it.")
        if fault or standing is Standing.TO_DO:
            return Outcome(*own, Status.FAILED, fault or f"{job.folder} lacks its result.")
    try:
        record = job.described(found)
    except DiskFullError:
        raise
    except TrackerError as error:
        return Outcome(*own, Status.FAILED, f"{error} {KEPT}")
    summary, stamp = record["summary"], str(record["described"])
    if standing is Standing.DONE:
        return Outcome(*own, Status.OK if summary["cells"] else Status.EMPTY, "", summary, stamp)
    if record.get("key") == job.key:
        return Outcome(*own, Status.CORRECTED, "", summary, stamp)
    summary["flags"].append("outdated")
    return Outcome(
        *own, Status.CORRECTED, f"It was made from other input or settings. {KEPT}", summary, stamp
    )
