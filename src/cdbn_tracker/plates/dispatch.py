"""Hand jobs to a cluster, and follow them."""

from __future__ import annotations

import time
import uuid
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import NamedTuple

from distributed import Client, Future, KilledWorker, LocalCluster, fire_and_forget

from cdbn_tracker.errors import DiskFullError, NoNuclearChannelError, TrackerError, failure_line
from cdbn_tracker.plates import worker
from cdbn_tracker.plates.channel import earlier_channel
from cdbn_tracker.plates.job import Job

PULSE_SECONDS, RESTART_SECONDS = 0.2, 60
DIED = "Its worker died each time. If memory ran out, try fewer --workers."


class Pulse(NamedTuple):
    """The share of the work that is done, and perhaps a job that has ended, with its fault."""

    done: float
    job: Job | None = None
    fault: str = ""


def dispatch(
    jobs: list[Job], plate: list[Job], client: Client, share: worker.Share
) -> Generator[Pulse, None, None]:
    """Run `jobs`, which are among those of the `plate`.

    It yields several times a second. Closing it stops the jobs.
    """
    if jobs[0].settings.channel is None and not jobs[0].settings.has_boxes:
        if (channel := earlier_channel(plate)) is None:
            channel = yield from _choose_channel(plate, client, share)
        jobs = [replace(job, channel=channel) for job in jobs]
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
                _check_workers(client)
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


def _choose_channel(
    jobs: list[Job], client: Client, share: worker.Share
) -> Generator[Pulse, None, int | None]:
    """Let one worker look at the movies while the others get ready. It yields as it waits."""
    tasks = [jobs] + [[] for _ in range(len(client.nthreads()) - 1)]
    choice, *others = (client.submit(worker.choose_channel, t, share, pure=False) for t in tasks)
    fire_and_forget(others)
    while not choice.done():
        time.sleep(PULSE_SECONDS / 4)
        _check_workers(client)
        yield Pulse(0)
    error = None if choice.cancelled() else choice.exception()
    if isinstance(error, NoNuclearChannelError):
        raise error
    # Any other fault is met again, and reported, by the movie that has it.
    return choice.result() if choice.status == "finished" else None


def _check_workers(client: Client) -> None:
    """Another cluster's workers may wait in a queue for hours, but ours come back at once."""
    if not isinstance(client.cluster, LocalCluster) or client.cluster.scheduler.workers:
        return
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
