"""Load and save the network, as tensors only."""

from __future__ import annotations

import hashlib
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.network.cdbn import CDBN

SHIPPED = Path(__file__).with_name("nuclei.safetensors")


def load_network(file: Path, device: torch.device) -> CDBN:
    network = CDBN()
    try:
        network.load_state_dict(load_file(file))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise TrackerError(f"{file} is not a model file of this tracker.") from error
    if not all(weight.isfinite().all() for weight in network.parameters()):
        raise TrackerError(f"{file} is damaged: some of its weights are not numbers.")
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def network_bytes(network: CDBN) -> bytes:
    """The content of a model file."""
    return save({name: value.cpu().contiguous() for name, value in network.state_dict().items()})


def fingerprint(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
