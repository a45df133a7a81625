"""Rebuild the weights that the particle method starts from: a CDBN that classifies CIFAR-10."""

from __future__ import annotations

import argparse
import logging
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cdbn_tracker.network import shipped_for_objects
from cdbn_tracker.network.device import quick_precision
from cdbn_tracker.network.patch_cdbn import PatchCDBN
from cdbn_tracker.network.patches import SIDE, standardised
from cdbn_tracker.network.weights import network_bytes
from training.pretrain import pretrain, transfer, whiten

BATCH, SHIFT = 128, 3
log = logging.getLogger(__name__)


def classify(network: PatchCDBN, images: Tensor, labels: Tensor, steps: int) -> None:
    """Teach the ten-way output and all below it, on shifted and mirrored images."""
    padded = F.pad(images, (SHIFT,) * 4, "reflect")
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, max(steps, 1))
    for step in range(steps):
        picks, (top, left) = (
            torch.randint(len(images), (BATCH,)),
            torch.randint(2 * SHIFT + 1, (2,)),
        )
        batch = padded[picks, top : top + SIDE, left : left + SIDE]
        with quick_precision(images.device):
            logits = network(batch.flip(2) if step % 2 else batch)
        optimiser.zero_grad()
        F.cross_entropy(logits.float(), labels[picks]).backward()
        optimiser.step()
        schedule.step()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.objects", description=__doc__)
    parser.add_argument("cifar", type=Path, help="cifar10-gray.npz")
    parser.add_argument("--depth", type=int, default=2, choices=(2, 3))
    parser.add_argument("--out", type=Path)
    parser.add_argument("--images", type=int, default=50_000, help="how many to learn from")
    parser.add_argument("--crbm-steps", type=int, default=2_000, help="0: random filters")
    parser.add_argument("--steps", type=int, default=10_000, help="0: no labels are used")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    generator, network = torch.manual_seed(args.seed), PatchCDBN(args.depth)
    with np.load(args.cifar) as cifar:
        picks = torch.randperm(len(cifar["train_labels"]))[: args.images].numpy()
        raw, labels = cifar["train_images"][picks], cifar["train_labels"][picks]
        unseen, answers = cifar["test_images"], cifar["test_labels"]
    images, unseen = (standardised(torch.from_numpy(part).float()) for part in (raw, unseen))
    pretrain(network.crbms, whiten(raw), args.crbm_steps, generator)
    transfer(network.crbms, images[:1024, None])
    classify(network, images, torch.from_numpy(labels).long(), args.steps)
    with torch.no_grad():
        guesses = torch.cat([network(batch).argmax(1) for batch in unseen.split(BATCH)])
    log.info("%.3f of the test images are classified rightly", (guesses.numpy() == answers).mean())
    (args.out or shipped_for_objects(args.depth)).write_bytes(network_bytes(network))


if __name__ == "__main__":
    main()
