"""Where the network runs."""

from __future__ import annotations

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import torch

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.network import DeviceWarning

# MPS has no float64. Depending on the release, it also fails or errs in convolutions with channels
# last, and lacks antialiasing and the border mode of `grid_sample`.
LIMITED = {"mps"}
_GPU_TURN = threading.Lock()  # the settings of cuDNN are shared by all threads


def choose_device(name: str) -> torch.device:
    """The named device, or for "auto" the first GPU that can run, or else the CPU.

    A warning says why any GPU is passed over.
    """
    gpus, note = working_gpus(name, most=1)
    if note:
        warnings.warn(note, DeviceWarning, stacklevel=2)
    return gpus[0] if gpus else torch.device("cpu")


def working_gpus(name: str, *, most: int | None = None) -> tuple[list[torch.device], str]:
    """Try the GPUs that a device's name allows, until `most` of them have run a convolution.

    Return those, and a line on any that failed. If a named kind has none, that is an error.
    Each CUDA card that is tried keeps some of its memory until this process ends.
    """
    working, faults = list[torch.device](), list[str]()
    for gpu in _present_gpus(name, faults):
        if fault := _fault(gpu):
            faults.append(fault)
        else:
            working.append(gpu)
        if len(working) == most:
            break
    reason = " ".join(dict.fromkeys(faults))
    if working or name in ("auto", "cpu"):
        outcome = (
            "A GPU cannot run and is left out"
            if working
            else "The CPU is used, since the GPU cannot run"
        )
        return working, reason and f"{outcome}. {reason}"
    cause = (
        f"The {name} device cannot run. {reason}"
        if reason
        else f"PyTorch finds no {name} device here."
    )
    raise TrackerError(f"{cause} Use --device auto or cpu.")


def _present_gpus(name: str, faults: list[str]) -> Iterator[torch.device]:
    """Those that PyTorch knows of. Why it cannot start CUDA is added to `faults`."""
    if name in ("auto", "cuda"):
        with warnings.catch_warnings(record=True, action="always") as warned:
            available = torch.cuda.is_available()
        if warned and not available:
            faults.append(_first_sentence(warned[0].message))
        else:
            # PyTorch warns of an old driver only once, but goes on counting the cards.
            with warnings.catch_warnings(action="ignore"):
                count = max(torch.cuda.device_count(), available)
            # Without a number, it is the card that the user's program has made current.
            yield from (torch.device(f"cuda:{n}" if n else "cuda") for n in range(count))
    if name in ("auto", "mps") and torch.backends.mps.is_available():
        yield torch.device("mps")


def _fault(gpu: torch.device) -> str:
    """Why a device cannot train a convolution, or nothing if it can."""
    with warnings.catch_warnings(record=True, action="always") as warned:
        try:
            return "" if _convolves(gpu) else "A test convolution gave wrong values."
        except Exception as error:  # PyTorch raises many kinds, among them AssertionError
            # That a card is too old or too new is said only by a warning.
            causes = [warning.message for warning in warned[:1]]
            return " ".join(map(_first_sentence, [*causes, error]))


def _convolves(device: torch.device) -> bool:
    """Whether a convolution and its gradient come back right. A GPU fails only when it is read."""
    image = torch.ones((1, 4, 8, 8), device=device).contiguous(memory_format=layout(device))
    filters = torch.ones((4, 4, 3, 3), device=device, requires_grad=True)
    with repeatable(device), torch.enable_grad():
        response = torch.nn.functional.conv2d(image, filters)
        (gradient,) = torch.autograd.grad(response.sum(), filters)
    # A filter has 36 weights, and fits the image in 36 places.
    return all(
        torch.allclose(part.cpu(), torch.tensor(36.0), 0.01) for part in (response, gradient)
    )


def _first_sentence(message: object) -> str:
    return re.split(r"\.\s|\n", str(message).strip() or repr(message))[0].rstrip(".") + "."


def layout(device: torch.device) -> torch.memory_format:
    """The order in memory of images and filters. Channels last is the quicker."""
    return torch.contiguous_format if device.type in LIMITED else torch.channels_last


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """Within this, a GPU serves one thread, and gives the same answer each time."""
    if device.type == "cpu":
        yield
        return
    with _GPU_TURN, torch.backends.cudnn.flags(True, deterministic=True, allow_tf32=False):
        yield


@contextmanager
def one_thread() -> Iterator[int]:
    """Within this, PyTorch uses one thread. It yields how many it had."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield threads
    finally:
        torch.set_num_threads(threads)


def quick_precision(device: torch.device) -> AbstractContextManager:
    """Within this, a CPU with bfloat16 instructions uses them, which doubles its speed."""
    abilities: dict = getattr(torch.cpu, "get_capabilities", dict)()  # new in PyTorch
    able = device.type == "cpu" and abilities.get("avx512_bf16", False)
    return torch.autocast("cpu", torch.bfloat16, enabled=able)
