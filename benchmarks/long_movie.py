"""A simulated movie of 1,000 frames at 2048 by 2048 pixels, with about 2,000 nuclei."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile

from benchmarks.process import run_tracker
from cdbn_tracker.simulation.colony import Scenario
from cdbn_tracker.simulation.filming import simulate

# Simulating the whole field would take longer than tracking it, so one part is mirrored. Its
# cycle is slow enough for the number of nuclei to stay about the same.
PART = Scenario(shape=(512, 512), frames=1000, cells=125, interval_min=2, cycle_min=12_000)
SIDE = 2048


def long_movie_costs() -> dict[str, dict[str, float]]:
    part, rows = simulate(PART).pixels[:, 0], {}
    for count in (100, len(part)):
        with TemporaryDirectory() as folder:
            movie, out = Path(folder, "movie.tif"), Path(folder, "out")
            frames = (np.pad(frame, (0, SIDE - len(frame)), "symmetric") for frame in part[:count])
            layout = {"shape": (count, SIDE, SIDE), "dtype": part.dtype, "bigtiff": True}
            tifffile.imwrite(movie, frames, metadata={"axes": "TYX"}, **layout)
            cost = run_tracker(movie, out)
            with (out / "tracks.csv").open() as table:
                nuclei = (sum(1 for _ in table) - 1) / count
        rows[f"{count} frames"] = {
            "nuclei a frame": nuclei,
            "seconds a frame": cost.seconds / count,
            "GB": cost.gigabytes,
        }
    return rows
