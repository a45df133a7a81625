"""The speed of one click, beside OpenCV's CSRT tracker on the same clicks in the same run."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import cv2
import numpy as np
import pandas as pd

from benchmarks.challenge import HELA, first_frame_clicks, frames_folder, pixels
from benchmarks.followers import CSRT_BOX, csrt, for_csrt
from benchmarks.process import run_tracker
from cdbn_tracker.io.movies import open_movie
from cdbn_tracker.project import open_project
from cdbn_tracker.settings import Click, Settings


def time_click(source: object, click: Click) -> tuple[int, float, float]:
    """Rows, seconds to the first points, and seconds in all, with nothing but the model loaded."""
    project = open_project(open_movie(source, Settings()))
    start = perf_counter()
    moments = [perf_counter() - start for _ in project.track_click(click)]
    return len(project.result().tracks), moments[0], perf_counter() - start


def time_csrt(frames: Iterable[np.ndarray], click: Click) -> tuple[int, float, float]:
    start, box = perf_counter(), np.r_[click[1:], CSRT_BOX, CSRT_BOX]
    moments = [perf_counter() - start for _ in csrt(frames, box, hold=False)]
    return len(moments), moments[0], perf_counter() - start


def main() -> None:
    movie, clicks = pixels(HELA), first_frame_clicks(HELA)
    convert = for_csrt(movie[0])

    def from_files() -> Iterable[np.ndarray]:
        files = sorted(frames_folder(HELA).glob("*.tif"))
        return (convert(cv2.imread(str(file), cv2.IMREAD_UNCHANGED)) for file in files)

    colour = [convert(frame) for frame in movie]
    large = np.pad(movie, ((0, 0), (0, movie.shape[1]), (0, movie.shape[2])), "symmetric")
    trials = {
        "CSRT, in memory": lambda click: time_csrt(colour, click),
        "ours, in memory": lambda click: time_click(movie, click),
        "ours, four times the field": lambda click: time_click(large, click),
        "CSRT, from LZW files": lambda click: time_csrt(from_files(), click),
        "ours, from LZW files": lambda click: time_click(frames_folder(HELA), click),
    }
    time_click(movie[:5], clicks[0])  # the libraries finish loading on their first use
    runs = [(name, *trial(click)) for click in clicks for name, trial in trials.items()]
    by_trial = pd.DataFrame(runs, columns=["", "rows", "first", "all"]).groupby("", sort=False)
    report = {
        "nucleus-frames/s": by_trial["rows"].sum() / by_trial["all"].sum(),
        "median click, s": by_trial["all"].median(),
        "median first points, s": by_trial["first"].median(),
        "slowest first points, s": by_trial["first"].max(),
    }
    print(pd.DataFrame(report).round(2).to_string())
    one_click = ("--click", ",".join(map(str, clicks[0])))
    with TemporaryDirectory() as out:
        cost = run_tracker(frames_folder(HELA), Path(out), *one_click)
    print(f"Command, one click: {cost.seconds:.1f} s")


if __name__ == "__main__":
    main()
