"""A batch from start to end, for every interface."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.destination import read_record
from cdbn_tracker.io.staging import sweep
from cdbn_tracker.io.tokens import natural
from cdbn_tracker.plates import output
from cdbn_tracker.plates.earlier import GONE
from cdbn_tracker.plates.job import Job, Standing
from cdbn_tracker.plates.outcome import Outcome, Status, earlier_outcome, outcome_of, with_exports
from cdbn_tracker.plates.plan import Plan, Request

if TYPE_CHECKING:
    import pandas as pd

ESTIMATE_AFTER = 3.0  # seconds of work


class Update(NamedTuple):
    done: float  # the share of the tracking
    seconds_left: float | None = None
    outcome: Outcome | None = None  # of a movie that has just ended, or had before

    def time_left(self) -> str:
        if self.seconds_left is None:
            return "Starting…" if self.done < 1 else "Writing the tables…"
        minutes, seconds = divmod(round(self.seconds_left), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02} left"


class Finished(NamedTuple):
    outcomes: list[Outcome]
    wells: pd.DataFrame
    tracked: int  # movies, in this run
    kept: Path | None  # the plate's earlier tables, if another program had changed them

    @property
    def note(self) -> str:
        """What the user must be told, if anything."""
        return f"The tables that another program had changed are kept in {self.kept}" * bool(
            self.kept
        )

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status is Status.FAILED]

    def line(self) -> str:
        statuses = [outcome.status for outcome in self.outcomes]
        counts = ", ".join(f"{statuses.count(s)} {s}" for s in Status if s in statuses)
        summaries = [outcome.summary for outcome in self.outcomes if outcome.summary]
        channels = {one["channel"] for one in summaries if one["channels"] > 1 and one["cells"]}
        listed = ", ".join(map(str, sorted(channels)))
        where = listed and f" Tracked channel: {listed}."
        return f"Movies: {counts}. Tracked in this run: {self.tracked}.{where}"


def run(request: Request, plan: Plan) -> Generator[Update, None, Finished]:
    """Closing it cancels: finished movies stay, and the plate's tables are left as they were."""
    out, faults, waiting = plan.jobs[0].folder.parent, dict[str, str](), list[Job]()
    with output.claimed(out, plan, overwrite=request.overwrite):
        last_run = read_record(out)
        failed_before = last_run.get("failed", [])
        for job in plan.jobs:
            name, standing = job.place.movie, job.standing(job.found())
            due = standing is Standing.TO_DO or (request.overwrite and standing is Standing.DONE)
            faults[name] = job.entry.fault or (due and name in failed_before and _fault(job)) or ""
            if due and job.clicks != () and not faults[name]:
                waiting.append(job)
            else:
                yield Update(0, outcome=outcome_of(job, faults[name]))
        try:
            yield from _track(waiting, [*plan.jobs, *plan.others], request, faults)
        finally:
            for folder in (out, *(job.folder for job in waiting)):
                sweep(folder)
        yield Update(1)
        outcomes = [
            with_exports(job, outcome_of(job, faults[job.place.movie])) for job in plan.jobs
        ]
        earlier = list(_earlier_outcomes(plan, last_run))
        for outcome in earlier:
            if outcome.message.startswith(GONE):
                yield Update(1, outcome=outcome)
        whole = sorted(outcomes + earlier, key=lambda outcome: natural(outcome.place.movie))
        wells, kept = output.write(out, plan, whole)
    return Finished(outcomes, wells, sum(not faults[job.place.movie] for job in waiting), kept)


def to_the_end(
    updates: Generator[Update, None, Finished], show: Callable[[Update], object]
) -> Finished:
    with closing(updates):
        while True:
            try:
                update = next(updates)
            except StopIteration as end:
                return end.value
            show(update)


def _earlier_outcomes(plan: Plan, last_run: dict[str, Any]) -> Iterator[Outcome]:
    present = (job for job in (*plan.jobs, *plan.others) if job.entry.fault != GONE)
    tracked = {read_record(job.folder).get("written", {}).get("tracks.csv") for job in present}
    for job in plan.others:
        if outcome := earlier_outcome(job, last_run, tracked):
            yield with_exports(job, outcome)


def _track(
    jobs: list[Job], plate: list[Job], request: Request, faults: dict[str, str]
) -> Iterator[Update]:
    if not jobs:
        return
    from cdbn_tracker.plates.cluster import local_cluster, remote_cluster
    from cdbn_tracker.plates.dispatch import dispatch

    if request.settings.model:  # or each movie would fail on it
        from cdbn_tracker.network.device import choose_device
        from cdbn_tracker.network.weights import starting_network

        starting_network(request.settings, choose_device("cpu"))
    start = None
    with (
        remote_cluster(request.scheduler)
        if request.scheduler
        else local_cluster(len(jobs), request.workers, request.settings.device) as (client, share),
        closing(dispatch(jobs, plate, client, share)) as pulses,
    ):
        for done, job, fault in pulses:
            now, left = time.monotonic(), None
            start = start or (done and (now, done))  # the wait for workers says nothing of the pace
            if start and now > start[0] + ESTIMATE_AFTER and done > start[1]:
                left = (1 - done) * (now - start[0]) / (done - start[1])
            if job:
                faults[job.place.movie] = fault
            yield Update(done, left, outcome_of(job, fault) if job else None)


def _fault(job: Job) -> str:
    """Why a movie cannot be read, if it cannot. That is found without starting a cluster."""
    with suppress(MemoryError):
        try:
            movie = job.open()
            for frame in range(movie.frames):
                movie.frame(frame)
        except TrackerError as error:
            return str(error)
    return ""
