"""A Dask cluster for a batch: the user's, or a private one that fits this machine."""

from __future__ import annotations

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec

import dask
import psutil
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Worker, WorkerPlugin
from distributed.deploy import Cluster
from distributed.system import MEMORY_LIMIT

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.network import DeviceWarning
from cdbn_tracker.plates.gpus import find_gpus
from cdbn_tracker.plates.worker import IgnoreInterrupts, Share

LOOPBACK = "127.0.0.1"
WORKER_BYTES, WORKER_GPU_BYTES = 3e9, 3e9
CONNECT_SECONDS = 15
WORKER_VARIABLES = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), 1)
LOCAL = {
    "distributed.scheduler.worker-saturation": 1.0,  # a movie goes to whichever is free first
    "distributed.scheduler.allowed-failures": 1,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.multiprocessing-method": "spawn",  # a fork would inherit threads and CUDA
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.limit": "1h",
    "distributed.nanny.pre-spawn-environ": WORKER_VARIABLES,
}


class _AlreadyWarned(WorkerPlugin):
    """The workers need not repeat why a GPU is not used."""

    def setup(self, worker: Worker) -> None:
        warnings.simplefilter("ignore", DeviceWarning)


def size(movies: int, cores: int, memory: float, gpu_memory: list[int]) -> int:
    """A worker for each core, as far as there are movies and room."""
    limits = [movies, cores, memory // WORKER_BYTES]
    if gpu_memory:
        limits.append(len(gpu_memory) * (min(gpu_memory) // WORKER_GPU_BYTES))
    return max(int(min(limits)), 1)


@contextmanager
def local_cluster(movies: int, workers: int | None, device: str) -> Iterator[tuple[Client, Share]]:
    """It listens on loopback only, with TLS keys made for the run: others on the machine could
    otherwise send it code. A warning says why a GPU is not used.
    """
    with _without_rerunning_the_script():
        gpus = find_gpus(device)
    if gpus.note:
        warnings.warn(gpus.note, DeviceWarning, stacklevel=1)
    memory = min(psutil.virtual_memory().available, MEMORY_LIMIT)
    count = min(workers or size(movies, CPU_COUNT, memory, list(gpus.memory.values())), movies)
    with dask.config.set(LOCAL), _without_rerunning_the_script(), _own_threads_kept():
        cluster = _start(count)
        with cluster, Client(cluster, set_as_default=False) as client:
            client.register_plugin(IgnoreInterrupts())
            if gpus.note:
                client.register_plugin(_AlreadyWarned())
            yield client, Share(max(CPU_COUNT // count, 1), gpus.visible)


@contextmanager
def remote_cluster(address: str | Cluster) -> Iterator[tuple[Client, Share]]:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise TrackerError(f"No Dask scheduler answers at {address} ({error}).") from error
    with client:
        yield client, Share()


def _start(workers: int) -> LocalCluster:
    try:
        with _own_threads_kept():
            return LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                processes=True,
                host=LOOPBACK,
                security=True,
                dashboard_address=f"{LOOPBACK}:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,  # a paused worker would never go on
                silence_logs=logging.CRITICAL + 1,
            )
    except (OSError, RuntimeError) as error:
        raise TrackerError(f"The workers could not start: {error.__cause__ or error}") from error


@contextmanager
def _without_rerunning_the_script() -> Iterator[None]:
    """A new process imports the user's script again, unless that is a module of this name."""
    main = sys.modules["__main__"]
    before, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = before


@contextmanager
def _own_threads_kept() -> Iterator[None]:
    """Each time that Dask starts a worker, it leaves the worker's variables in this process."""
    before = {name: os.environ[name] for name in WORKER_VARIABLES if name in os.environ}
    try:
        yield
    finally:
        for name in WORKER_VARIABLES:
            os.environ.pop(name, None)
        os.environ.update(before)
