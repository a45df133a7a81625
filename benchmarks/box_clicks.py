"""How far each method and CSRT follow the nuclei that are clicked in frame 0 of HeLa 01."""

from __future__ import annotations

import argparse
from functools import cache
from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd

import cdbn_tracker
from benchmarks.challenge import HELA, first_frame_clicks, pixels
from benchmarks.followers import CSRT_BOX, csrt, for_csrt, side_by_side
from benchmarks.judge import Judge, show
from cdbn_tracker.settings import Click

SEEDS = (0, 1)
movie = cache(lambda: pixels(HELA))


def one_click(click: Click, method: str, seed: int) -> pd.DataFrame:
    """The box methods learn each object by itself, so the clicks can be run apart."""
    if method != "CSRT":
        return cdbn_tracker.track(movie(), [click], method=method, seed=seed).tracks
    frames = map(for_csrt(movie()[0]), movie())
    boxes = np.array(list(csrt(frames, np.r_[click[1:], CSRT_BOX, CSRT_BOX], hold=False)))
    return pd.DataFrame({"frame": range(len(boxes)), "y": boxes[:, 0], "x": boxes[:, 1]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path, help="the folder with score_tracks.py")
    judge, clicks = Judge(parser.parse_args().tools), first_frame_clicks(HELA)
    runs = {("lineage", 0): cdbn_tracker.track(movie(), clicks).tracks}
    with side_by_side() as pool:
        for run in [("CSRT", 0), *((name, s) for name in ("particle", "sparse") for s in SEEDS)]:
            tracks = pool.map(one_click, clicks, *map(repeat, run))
            numbered = (one.assign(track_id=n, parent_id=0) for n, one in enumerate(tracks, 1))
            runs[run] = pd.concat(numbered)[["track_id", "parent_id", "frame", "y", "x"]]
    scores = {run: judge.real(HELA, tracks, clicked=True).scores() for run, tracks in runs.items()}
    show(f"{len(clicks)} clicks, by method and seed", scores)


if __name__ == "__main__":
    main()
