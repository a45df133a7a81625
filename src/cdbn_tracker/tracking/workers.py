"""Threads that share the cores, one each."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from cdbn_tracker.network.device import one_thread

MOST_WORKERS = 8  # more would only wait for the interpreter
SWITCH_SECONDS = 2e-4  # or each small step of a worker waits 5 ms for the interpreter


@contextmanager
def workers() -> Iterator[ThreadPoolExecutor]:
    """As many as PyTorch would use threads. Work that has not begun is dropped at the end."""
    with one_thread() as threads:
        pool = ThreadPoolExecutor(min(threads, MOST_WORKERS), "cdbn-tracker-work")
        switch = sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_SECONDS if threads > 1 else switch)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
            sys.setswitchinterval(switch)
