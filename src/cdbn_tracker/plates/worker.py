"""What runs in a Dask worker."""

from __future__ import annotations

import gc
import logging
import math
import os
import signal
import time
from functools import cache
from typing import NamedTuple

from distributed import Worker, WorkerPlugin, get_worker

from cdbn_tracker.errors import DiskFullError, TrackerError, failure_line
from cdbn_tracker.plates.channel import plate_channel
from cdbn_tracker.plates.job import Job

REPORT_SECONDS = 1.0
_cancelled: set[str] = set()  # batches


class Share(NamedTuple):
    """What one worker may use."""

    threads: int = 1
    gpus: tuple[str, ...] = ()  # the workers take them in turn; none leaves that to the cluster


class IgnoreInterrupts(WorkerPlugin):
    """Ctrl-C reaches all the processes of a terminal. The batch stops its workers itself."""

    def setup(self, worker: Worker) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def work(job: Job, batch: str, share: Share) -> str:
    """The cause if the movie fails, and else nothing. Progress is sent under the batch's name."""
    worker, due = get_worker(), -math.inf
    _prepare(share, worker.name)

    def report(done: float) -> None:
        nonlocal due
        if batch in _cancelled:
            raise TrackerError("It was cancelled.")
        if (now := time.monotonic()) >= due:
            worker.log_event(batch, (job.place.movie, done))
            due = now + REPORT_SECONDS

    try:
        job.run(report)
    except DiskFullError:
        raise
    except MemoryError as error:
        return f"{failure_line(error)} Try fewer --workers."
    except Exception as error:  # as text, since Dask cannot send every exception back
        return failure_line(error)
    finally:
        gc.collect()  # a movie's frames are held in a cycle
    return ""


def choose_channel(jobs: list[Job], share: Share) -> int | None:
    """Without jobs, it only loads the libraries."""
    _prepare(share, get_worker().name)
    return plate_channel(jobs) if jobs else None


def cancel(batch: str) -> None:
    _cancelled.add(batch)


@cache
def _prepare(share: Share, number: int) -> None:
    if share.gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = share.gpus[number % len(share.gpus)]
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # our own message names the fault
    import torch

    import cdbn_tracker.project  # noqa: F401

    torch.set_num_threads(share.threads)
    gc.freeze()  # so that collecting passes over the libraries no more
