"""Hand jobs to a cluster, and follow them."""

from __future__ import annotations

import uuid
from collections.abc import Generator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from distributed import Client, Future, KilledWorker, LocalCluster

from cdbn_tracker.errors import DiskFullError, TrackerError, failure_line
from cdbn_tracker.plates import worker
from cdbn_tracker.plates.job import Job

PULSE_SECONDS, RESTART_SECONDS = 0.2, 60
DIED = "Its worker died each time. If memory ran out, try fewer --workers."


class Pulse(NamedTuple):
    """The share of the work that is done, and perhaps a job that has ended, with its fault."""

    done: float
    job: Job | None = None
    fault: str = ""


def dispatch(jobs: list[Job], client: Client, share: worker.Share) -> Generator[Pulse, None, None]:
    """It yields several times a second. Closing it stops the jobs."""
    batch, ended = f"cdbn-tracker-{uuid.uuid4().hex}", SimpleQueue[Future]()
    done = {job.place.movie: 0.0 for job in jobs}
    running, suspects = dict[Future, Job](), list[Job]()

    def submit(job: Job) -> None:
        future = client.submit(worker.work, job, batch, share, pure=False)
        running[future] = job
        future.add_done_callback(ended.put)

    def hear(event: tuple[float, tuple[str, float]]) -> None:
        _, (movie, share) = event
        done[movie] = max(done[movie], share)

    client.subscribe_topic(batch, hear)
    try:
        for job in sorted(jobs, key=lambda job: -job.size):  # so that none is left running alone
            submit(job)
        retried = set()
        while running or suspects:
            if not running:  # alone, since another movie may have killed its worker
                retried.add(suspects[0].place)
                submit(suspects.pop(0))
            try:
                future = ended.get(timeout=PULSE_SECONDS)
            except Empty:
                if (
                    isinstance(client.cluster, LocalCluster)
                    and not client.cluster.scheduler.workers
                ):
                    _await_restart(client)
                yield Pulse(sum(done.values()) / len(jobs))
                continue
            job = running.pop(future)
            if (fault := _fault(future)) == DIED and job.place not in retried:
                suspects.append(job)
            else:
                done[job.place.movie] = 1
                yield Pulse(sum(done.values()) / len(jobs), job, fault)
    finally:
        if running and client.status == "running":
            with suppress(OSError):
                client.cancel(list(running))
                client.run(worker.cancel, batch, on_error="ignore")


def _await_restart(client: Client) -> None:
    """Another cluster's workers may wait in a queue for hours, but these come back at once."""
    try:
        client.wait_for_workers(1, RESTART_SECONDS)
    except TimeoutError:
        raise TrackerError(
            "The workers have died and do not restart. Run again to go on."
        ) from None


def _fault(future: Future) -> str:
    if future.cancelled():
        raise TrackerError("The cluster's scheduler was lost. Run again to go on.")
    try:
        return future.result()
    except DiskFullError:
        raise
    except KilledWorker:
        return DIED
    except Exception as error:  # such as a worker that lacks this package
        return failure_line(error)
