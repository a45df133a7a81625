"""Load and save the network, as tensors only."""

from __future__ import annotations

import hashlib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load, load_file, save
from torch import nn

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.network import SHIPPED_STATES
from cdbn_tracker.network.cdbn import CDBN
from cdbn_tracker.network.learning import Network
from cdbn_tracker.network.patch_cdbn import PatchCDBN
from cdbn_tracker.network.states import StateCDBN


def load_network(file: Path, device: torch.device, content: bytes | None = None) -> CDBN:
    """`content` is that of the file, if it has been read already."""
    return _load(CDBN(), file, device, content)


def starting_network(file: Path, device: torch.device) -> tuple[CDBN, str]:
    """The network and the SHA-256 of its file. Projects share it, and change only copies."""
    return _starting(file, device, CDBN)


def starting_patch_network(file: Path, depth: int, device: torch.device) -> tuple[PatchCDBN, str]:
    return _starting(file, device, PatchCDBN, depth)


def _starting(file: Path, *how: Any) -> Any:
    return _unchanged(file.resolve(), file.stat().st_mtime_ns if file.exists() else 0, *how)


@lru_cache(4)
def _unchanged(file: Path, changed: int, device: torch.device, kind: type, *shape: int) -> Any:
    return _load(kind(*shape), file, device, None), hashlib.sha256(file.read_bytes()).hexdigest()


@cache
def load_state_network(device: torch.device) -> StateCDBN:
    return _load(StateCDBN(), SHIPPED_STATES, device, None)


def _load(network: Network, file: Path, device: torch.device, content: bytes | None) -> Network:
    try:
        network.load_state_dict(load_file(file) if content is None else load(content))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise TrackerError(
            f"{file} is not a model file of this tracker, for this method and depth."
        ) from error
    if not all(weight.isfinite().all() for weight in network.parameters()):
        raise TrackerError(f"{file} is damaged: some of its weights are not numbers.")
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def network_bytes(network: nn.Module) -> bytes:
    """The content of a model file."""
    return save({name: value.cpu().contiguous() for name, value in network.state_dict().items()})
