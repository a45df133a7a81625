"""One-pass scores with the first paper's claims put to the test, and with published constants."""

from __future__ import annotations

import argparse
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from safetensors.numpy import load_file

from benchmarks.followers import scored, side_by_side
from benchmarks.otb_data import mean, one_pass, targets_in
from cdbn_tracker.network import shipped_for_objects
from cdbn_tracker.recipes import PUBLISHED

WEIGHTS = {
    "random": "--crbm-steps 0 --steps 0",
    "unlabelled": "--steps 0",
    "tenth": "--images 5000",
}
STEPS = {  # constants that are set back to the paper's together
    "view": "context shading brightness",
    "count": "particles centres",
    "search": "shift inertia nearness odds tether growth",
    "settling": "refinements best resizing size_memory unseen_below",
    "samples": "long_term short_term turning negatives hard_negatives",
    "updates": "update_below update_after epochs rate frozen",
}
Variants = dict[str, dict[str, Any]]


def claims(cifar: Path, out: Path) -> Variants:
    """Weights that `out` lacks are trained first."""
    files = {name: out / f"{name}.safetensors" for name in WEIGHTS}
    for name, file in files.items():
        if not file.exists():
            command = [sys.executable, "-m", "training.objects", cifar, "--out", file]
            subprocess.run([*command, *WEIGHTS[name].split()], check=True)
    shown = {"CRBM alone": files["unlabelled"], "After labels": shipped_for_objects(2)}
    filters(shown).savefig(out / "filters.png")
    sets = ("ground_truth", "long_term", "short_term")
    return {
        **{f"without {name}": {"constants": f"{name}=0"} for name in sets},
        **{f"{name} weights": {"model": file} for name, file in files.items()},
        "three layers": {"depth": 3},
    }


def constants(method: str) -> Variants:
    paper, variants = vars(PUBLISHED[method]), dict[str, Any](published={"published": True})
    for step, names in STEPS.items():
        text = ",".join(f"{name}={paper[name]}" for name in names.split() if name in paper)
        variants[f"published {step}"] = {"constants": text}
    return variants


def filters(files: dict[str, Path]) -> Figure:
    figure = Figure((9, 2), layout="constrained")
    for row, (title, file) in zip(figure.subfigures(len(files)), files.items(), strict=True):
        weights = load_file(file)["crbms.0.weight"][:, 0]
        row.suptitle(title, fontsize=10)
        for axes, weight in zip(row.subplots(1, len(weights)), weights, strict=True):
            axes.imshow(weight / abs(weight).max(), "gray", vmin=-1, vmax=1)
            axes.axis("off")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.otb_variants", description=__doc__)
    parser.add_argument("folder", type=Path, help="in the OTB format")
    parser.add_argument("cifar", type=Path, help="cifar10-gray.npz")
    parser.add_argument("--out", type=Path, required=True, help="for weights and filters.png")
    parser.add_argument("--only", choices=("claims", *PUBLISHED), help="or one method's constants")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    trials = [trial for target in targets_in(args.folder) for trial in one_pass(target)]
    print("Precision and AUC as the mean of the seeds, and the AUC of each")
    for part in [args.only] if args.only else ["claims", *PUBLISHED]:
        variants = claims(args.cifar, args.out) if part == "claims" else constants(part)
        method = "particle" if part == "claims" else part
        with side_by_side() as pool:
            for name, settings in variants.items():
                seeded = [{"method": method, "seed": n, **settings} for n in range(args.seeds)]
                runs = [mean([*scored(trials, one, pool.map).values()]) for one in seeded]
                means, each = [*mean(runs).scores.values()], [run.scores["AUC"] for run in runs]
                print(f"{method:9}{name:24}", np.round(means, 3), np.round(each, 3), flush=True)


if __name__ == "__main__":
    main()
