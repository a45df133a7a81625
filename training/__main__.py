"""Rebuild the shipped weights from the training sets and the simulator."""

from __future__ import annotations

import argparse
import logging
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch

from cdbn_tracker.network import SHIPPED
from cdbn_tracker.network.cdbn import CDBN
from cdbn_tracker.network.weights import network_bytes
from training.cutouts import bowl_images, mitocheck_cutouts
from training.pretrain import pretrain, transfer, whiten
from training.scenes import bowl_scene, simulated_scene
from training.supervise import random_batch, supervise

BOWL_EVERY = 8  # one scene in so many is cut from a real image
PARTS = 8  # that are made side by side


def make_scenes(data: Path, count: int, rng: np.random.Generator) -> torch.Tensor:
    with ProcessPoolExecutor(initializer=torch.set_num_threads, initargs=(1,)) as pool:
        parts = pool.map(partial(_some_scenes, data, count // PARTS), rng.spawn(PARTS))
        return torch.from_numpy(np.concatenate(list(parts)))


def _some_scenes(data: Path, count: int, rng: np.random.Generator) -> np.ndarray:
    cutouts = mitocheck_cutouts(data / "mitocheck-nuclei.npz")
    bowl = bowl_images(data / "dsb2018-fluorescence.npz")
    scenes = [
        simulated_scene(cutouts, rng) if n % BOWL_EVERY else bowl_scene(*bowl[pick], rng)
        for n, pick in enumerate(rng.integers(len(bowl), size=count))
    ]
    return np.stack(scenes)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the three training sets")
    parser.add_argument("--out", type=Path, default=SHIPPED)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scenes", type=int, default=16_000)
    parser.add_argument("--crbm-steps", type=int, default=2_000, help="0: random filters")
    parser.add_argument("--steps", type=int, default=120_000)
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    rng, generator = np.random.default_rng(args.seed), torch.manual_seed(args.seed)
    scenes, network = make_scenes(args.data, args.scenes, rng), CDBN()
    with np.load(args.data / "cifar10-gray.npz") as cifar:
        pretrain(network.crbms, whiten(cifar["train_images"]), args.crbm_steps, generator)
    transfer(network.crbms, torch.cat([random_batch(scenes, rng)[0] for _ in range(8)]))
    supervise(network, scenes, args.steps, rng)
    args.out.write_bytes(network_bytes(network))


if __name__ == "__main__":
    main()
