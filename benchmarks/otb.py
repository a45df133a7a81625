"""Precision and success plots of the box methods and CSRT, for any folder in the OTB format."""

from __future__ import annotations

import argparse
from pathlib import Path
from time import perf_counter

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.followers import follow, scored, side_by_side
from benchmarks.judge import show
from benchmarks.otb_data import DISTANCES, OVERLAPS, PROTOCOLS, Curves, Target, mean, targets_in

TRACKERS = ("particle", "sparse", "CSRT")
Scores = dict[str, dict[str, Curves]]  # by tracker and target


def one_pass(targets: list[Target], trackers: list[str], seeds: int, device: str) -> Scores:
    """One run at a time, with all the cores, and the trackers in turns. Frames are in memory."""
    scores: Scores = {name: {} for name in trackers}
    seconds, frames = dict.fromkeys(trackers, 0.0), dict.fromkeys(trackers, 0)
    by_seed = {name: [[] for _ in range(1 if name == "CSRT" else seeds)] for name in trackers}
    (first,) = PROTOCOLS["OPE"](targets[0]._replace(truth=targets[0].truth[:5]))
    for name in trackers:
        follow(first, {"method": name, "device": device})  # the libraries finish loading
    for target in targets:
        trials, length = PROTOCOLS["OPE"](target), len(target.frames)
        for name, runs in by_seed.items():
            for seed, run in enumerate(runs):
                start = perf_counter()
                run += scored(trials, {"method": name, "seed": seed, "device": device}).values()
                seconds[name] += perf_counter() - start
                frames[name] += length
            scores[name][target.name] = mean([run[-1] for run in runs])
    seeded = {
        (name, n): mean(run).scores for name in trackers for n, run in enumerate(by_seed[name])
    }
    show("OPE, by seed", seeded)
    show("Speed", {name: {"frames/s": frames[name] / seconds[name]} for name in trackers})
    return scores


def report(protocol: str, scores: Scores, targets: list[Target], out: Path) -> None:
    """A table of each target, and plots of all of them and of those with each attribute."""
    groups = {"all": [target.name for target in targets]}
    for attribute in sorted({one for target in targets for one in target.attributes}):
        groups[attribute] = [target.name for target in targets if attribute in target.attributes]
    rows = {}
    for group, names in (groups | {name: [name] for name in groups["all"]}).items():
        curves = {tracker: mean([own[name] for name in names]) for tracker, own in scores.items()}
        rows[group] = {
            f"{tracker} {score}": value
            for tracker, one in curves.items()
            for score, value in one.scores.items()
        }
        if group in groups:
            title = f"{protocol}, {group} ({len(names)})"
            plots(title, curves).savefig(out / f"{protocol}-{group}.png")
    pd.DataFrame(rows).T.round(4).to_csv(out / f"{protocol}.csv", index_label="targets")
    show(protocol, rows)


def plots(title: str, curves: dict[str, Curves]) -> Figure:
    figure = Figure((10, 4), layout="constrained")
    precision, success = figure.suptitle(title).figure.subplots(1, 2)
    for name, one in curves.items():
        precision.plot(DISTANCES, one.precision, label=f"{name} [{one.scores['precision']:.3f}]")
        success.plot(OVERLAPS, one.success, label=f"{name} [{one.scores['AUC']:.3f}]")
    precision.set(xlabel="Location error threshold (px)", ylabel="Precision", ylim=(0, 1))
    success.set(xlabel="Overlap threshold", ylabel="Success rate", ylim=(0, 1))
    precision.legend(title="At 20 px")
    success.legend(title="Area under the curve")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.otb", description=__doc__)
    parser.add_argument("folder", type=Path, help="with a folder for each sequence")
    parser.add_argument("--out", type=Path, required=True, help="for the plots and tables")
    parser.add_argument("--protocols", nargs="+", choices=PROTOCOLS, default=[*PROTOCOLS])
    parser.add_argument("--trackers", nargs="+", choices=TRACKERS, default=TRACKERS)
    parser.add_argument("--seeds", type=int, default=3, help="of the one-pass protocol")
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()
    targets = targets_in(args.folder)
    args.out.mkdir(parents=True, exist_ok=True)
    for protocol in args.protocols:
        if protocol == "OPE":
            scores = one_pass(targets, args.trackers, args.seeds, args.device)
        else:
            trials = [trial for target in targets for trial in PROTOCOLS[protocol](target)]
            with side_by_side() as pool:
                scores = {
                    name: scored(trials, {"method": name, "device": args.device}, pool.map)
                    for name in args.trackers
                }
        report(protocol, scores, targets, args.out)


if __name__ == "__main__":
    main()
