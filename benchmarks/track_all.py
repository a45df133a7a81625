"""Every figure for tracking all nuclei, beside the peers'."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from subprocess import CalledProcessError
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd

from benchmarks.challenge import HELA, TOLERANCES, frames_folder, masks_folder, pixels
from benchmarks.challenge_scores import challenge_scores
from benchmarks.judge import Judge, show
from benchmarks.long_movie import long_movie_costs
from benchmarks.peers import Peers
from benchmarks.process import run, run_tracker
from cdbn_tracker import Result, Settings, track
from cdbn_tracker.movie import Movie, Stack
from cdbn_tracker.project import open_project
from cdbn_tracker.simulation.colony import Scenario
from cdbn_tracker.simulation.filming import simulate
from cdbn_tracker.simulation.stains import Stain

field = partial(Scenario, shape=(480, 480), frames=50, cells=35, seed=21)
STRANGE = {stain.value: field(stain=stain) for stain in Stain if stain is not Stain.HISTONE}
HARD = {
    "crowded, dim and dying": field(cells=55, spacing=0.8, dim_share=0.3, death_share=0.15),
    "near the noise": field(brightness=15, dim_share=0),
    "10 px nuclei": field(shape=(200, 200), diameter=10),
    "100 px nuclei": field(shape=(1100, 1100), diameter=100, cells=12),
    "2 min steps": field(shape=(360, 360), interval_min=2, frames=200),
    "60 min steps": field(interval_min=60, frames=30, speed=0.15),
}
TIMED = [(HELA, "01"), (f"{HELA}-test", "01"), (f"{HELA}-test", "02")]
REPEATS = 5
COARSE = 37  # a diameter at which the network sees half as many of HeLa's pixels


def accuracy(judge: Judge, peers: Peers) -> None:
    rows = {}
    for name in TOLERANCES:
        frames, masks = frames_folder(name), masks_folder(name)
        ours = {"ours": track(frames), "masks + ours": track(frames, masks=masks)}
        runs = {label: (r.tracks, partial(_labels, r)) for label, r in ours.items()}
        try:
            runs["masks + laptrack"] = peers.track(frames, "laptrack", masks)
        except CalledProcessError as error:  # as it does when laptrack finds no division
            print(f"The peer failed on {name}: {error.stderr.decode().splitlines()[-1]}")
        for linker in ("laptrack", "btrack") * (name == HELA):  # the watershed suits only HeLa
            runs[f"watershed + {linker}"] = peers.track(frames, linker)
        for label, (tracks, labels) in runs.items():
            scores = judge.real(name, tracks).scores()
            rows[name, label] = scores | challenge_scores(name, tracks, labels)
    hela = pixels(HELA)
    rows[HELA, "ours, every 2nd frame"] = judge.real(HELA, track(hela[::2]).tracks, 2).scores()
    coarse = track(hela, diameter=COARSE).tracks
    rows[HELA, f"ours, diameter {COARSE}"] = judge.real(HELA, coarse).scores()
    doubled = track(hela.astype(np.float32) + hela[:, ::-1, ::-1]).tracks
    rows[HELA, "ours, doubled"] = judge.doubled(HELA, doubled).scores()
    for name, scenario in HARD.items():
        movie, truth = simulate(scenario)
        rows["simulated", name] = judge.simulated(scenario, truth, track(movie).tracks).scores()
    show("Accuracy", rows)


def fine_tuning(judge: Judge, models: list[Path]) -> None:
    trials = {"on": {}, "off": {"fine_tune": False}}
    trials |= {f"off, {file.stem}": {"fine_tune": False, "model": file} for file in models}
    cases = {name: (pixels(name), partial(judge.real, name)) for name in TOLERANCES}
    for name, scenario in STRANGE.items():
        movie, truth = simulate(scenario)
        cases[f"simulated {name}"] = movie, partial(judge.simulated, scenario, truth)
    rows = {
        (name, trial): compare(track(movie, **settings).tracks).scores()
        for name, (movie, compare) in cases.items()
        for trial, settings in trials.items()
    }
    show("Fine-tuning", rows)


def confidence(judge: Judge) -> None:
    """How many of the scorer's errors lie within two frames and its radius of a doubtful row."""
    rows = {}
    for name, (radius, _) in TOLERANCES.items():
        tracks = track(frames_folder(name)).tracks
        errors = judge.real(name, tracks).errors()[["frame", "y", "x"]].to_numpy(float)
        rows[name] = {"errors": len(errors)}
        for share in (0.01, 0.02, 0.05):
            doubts = tracks.nsmallest(int(share * len(tracks)), "confidence")
            apart = abs(errors[:, None] - doubts[["frame", "y", "x"]].to_numpy())
            near = (apart[..., 0] <= 2) & (np.hypot(apart[..., 1], apart[..., 2]) <= radius)
            rows[name][f"near the least confident {share:.0%}"] = near.any(1).sum()
    show("Confidence", rows)


def speed(peers: Peers) -> None:
    rows = {}
    for name, sequence in TIMED:
        frames, movie, trials = frames_folder(name, sequence), pixels(name, sequence), []
        for _ in range(REPEATS):
            project = open_project(Movie(Stack.of(movie), Settings()))
            start = perf_counter()
            list(project.track_all())
            project.result()
            trials.append({f"loaded, on {project.device.type}": perf_counter() - start})
            with TemporaryDirectory() as out:
                for label, options in (("ours", ()), ("coarse", ("--diameter", COARSE))):
                    trials[-1][label] = run_tracker(frames, Path(out), *options).seconds
                peer = peers.command(frames, Path(out, "peer.csv"), "btrack")
                trials[-1]["btrack"] = run(*peer).seconds
        seconds = pd.DataFrame(trials).median()
        rows[name, sequence] = {**seconds, "ratio": seconds["ours"] / seconds["btrack"]}
    show(f"Seconds, as medians of {REPEATS} runs", rows)


def _labels(result: Result, frame: int) -> np.ndarray:
    image = np.zeros([result.run["movie"][side] for side in ("height", "width")], int)
    for track_id in result.tracks.query("frame == @frame and not gap")["track_id"]:
        outline = result.outlines[track_id, frame]
        image[outline.box][outline.mask] = track_id
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path, help="the folder with the scorer and the peers' script")
    parser.add_argument("--peer-python", default="python", help="with laptrack and btrack")
    parser.add_argument("--model", type=Path, action="append", default=[], help="also try these")
    parts = {
        "accuracy": lambda: accuracy(judge, peers),
        "fine-tuning": lambda: fine_tuning(judge, args.model),
        "confidence": lambda: confidence(judge),
        "speed": lambda: speed(peers),
        "long": lambda: show("A long movie", long_movie_costs()),
    }
    parser.add_argument("--only", choices=parts, action="append")
    args = parser.parse_args()
    judge, peers = Judge(args.tools), Peers(args.tools, args.peer_python)
    for part in args.only or parts:
        parts[part]()


if __name__ == "__main__":
    main()
