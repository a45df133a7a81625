"""Rebuild the state network's weights from the training sets and the simulator."""

from __future__ import annotations

import argparse
import logging
from pathlib import Path

import numpy as np
import torch

from cdbn_tracker.network import SHIPPED_STATES
from cdbn_tracker.network.weights import network_bytes
from training.states.examples import bowl, mitocheck, simulated
from training.states.supervise import train


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.states", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the training sets")
    parser.add_argument("--out", type=Path, default=SHIPPED_STATES)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=30_000)
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    rng, _ = np.random.default_rng(args.seed), torch.manual_seed(args.seed)
    with np.load(args.data / "mitocheck-nuclei.npz") as data:
        real, doubtful = mitocheck(data["images"][~data["test"]], data["labels"][~data["test"]])
    others = bowl(args.data / "dsb2018-fluorescence.npz", rng), simulated(16_000, rng)
    sets = [(real, 44), (doubtful, 4), (others[0], 6), (others[1], 18)]
    args.out.write_bytes(network_bytes(train(sets, args.steps, rng)))


if __name__ == "__main__":
    main()
