"""Click the first frame's nuclei in the challenge movies, and have the scorer judge the tracks."""

from __future__ import annotations

import argparse
from pathlib import Path

from benchmarks.challenge import HELA, TOLERANCES, first_frame_clicks, pixels
from benchmarks.judge import Judge, show
from cdbn_tracker import track


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path, help="the folder with score_tracks.py")
    judge, rows = Judge(parser.parse_args().tools), {}
    for name in TOLERANCES:
        movie, clicks = pixels(name), first_frame_clicks(name)
        trials = {"default": {}, "not fine-tuned": {"fine_tune": False}}
        trials |= {f"seed {seed}": {"seed": seed} for seed in (1, 2) if name == HELA}
        for trial, settings in trials.items():
            tracks = track(movie, clicks, **settings).tracks
            rows[name, trial] = judge.real(name, tracks, clicked=True).scores()
        if name == HELA:
            alone = [judge.real(name, track(movie, [c]).tracks, clicked=True) for c in clicks]
            rows[name, "each click alone"] = {"lineage_f1": judge.scorer.pooled_lineage_f1(alone)}
    show("The nuclei of frame 0, clicked", rows)


if __name__ == "__main__":
    main()
