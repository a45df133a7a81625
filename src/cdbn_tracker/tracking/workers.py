"""Threads that share the cores, one each."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch

MOST_WORKERS = 8  # more would only wait for the interpreter
SWITCH_SECONDS = 2e-4  # or each small step of a worker waits 5 ms for the interpreter


@contextmanager
def workers() -> Iterator[ThreadPoolExecutor]:
    """As many as PyTorch would use threads. Work that has not begun is dropped at the end."""
    threads, switch = torch.get_num_threads(), sys.getswitchinterval()
    pool = ThreadPoolExecutor(min(threads, MOST_WORKERS), "cdbn-tracker-work")
    torch.set_num_threads(1)
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
        sys.setswitchinterval(switch)
