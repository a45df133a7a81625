"""Which of this machine's GPUs the workers of a batch can use."""

from __future__ import annotations

import os
import shutil
import signal
import sys
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

from cdbn_tracker.errors import TrackerError

NO_CARD = "-1"  # as CUDA_VISIBLE_DEVICES. Windows would drop an empty value
CRASHED = "PyTorch crashed when it tried the GPU."


class Gpus(NamedTuple):
    memory: dict[str, int]  # bytes of each CUDA card that runs, by its name in CUDA_VISIBLE_DEVICES
    note: str = ""  # why any GPU is not used

    @property
    def visible(self) -> tuple[str, ...]:
        """The values of CUDA_VISIBLE_DEVICES for the workers to take in turn, if they need any."""
        return tuple(self.memory) or (NO_CARD,) * bool(self.note)


def find_gpus(device: str) -> Gpus:
    """Try the GPUs in a process of its own, which gives their memory back when it ends."""
    may_have_gpu = shutil.which("nvidia-smi") or sys.platform == "darwin"
    if device == "cpu" or (device == "auto" and not may_have_gpu):
        return Gpus({})
    deaf = signal.SIGINT, signal.SIG_IGN  # Ctrl-C reaches all the processes of a terminal
    try:
        with ProcessPoolExecutor(1, get_context("spawn"), signal.signal, deaf) as process:
            return process.submit(try_gpus, device).result()
    except BrokenExecutor:
        if device != "auto":
            raise TrackerError(f"{CRASHED} Use --device auto or cpu.") from None
        return Gpus({}, f"The CPU is used. {CRASHED}")


def try_gpus(device: str) -> Gpus:
    """As `find_gpus`, in this process."""
    from torch import cuda

    from cdbn_tracker.network.device import working_gpus

    working, note = working_gpus(device)
    numbers = [gpu.index or 0 for gpu in working if gpu.type == "cuda"]
    visible = os.getenv("CUDA_VISIBLE_DEVICES")
    names = [visible.split(",")[number] if visible else str(number) for number in numbers]
    sizes = [cuda.get_device_properties(number).total_memory for number in numbers]
    return Gpus(dict(zip(names, sizes, strict=True)), note)
