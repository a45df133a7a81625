"""A watershed, or given masks, linked by laptrack or btrack."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import tifffile
from scipy import ndimage
from scipy.spatial import KDTree


class Peers:
    """`python` is the command line of a Python that has laptrack and btrack."""

    def __init__(self, tools: Path, python: str) -> None:
        self._script = [*shlex.split(python), str(tools / "baseline_tracker.py")]

    def command(self, frames: Path, out: Path, linker: str) -> list[str]:
        return [*self._script, str(frames), str(out), "--linker", linker]

    def track(
        self, frames: Path, linker: str, masks: Path | None = None
    ) -> tuple[pd.DataFrame, Callable[[int], np.ndarray]]:
        """The tracks, and a call that gives a frame's nuclei filled with their track ids."""
        with TemporaryDirectory() as folder:
            table, given = Path(folder, "tracks.csv"), ["--masks", str(masks)] if masks else []
            command = self.command(frames, table, linker) + given
            subprocess.run(command, check=True, capture_output=True)
            tracks = pd.read_csv(table)
        tracks["track_id"] = tracks["track_id"].astype(int)
        files = sorted((masks or frames).glob("*.tif"))

        def labels(frame: int) -> np.ndarray:
            image = tifffile.imread(files[frame])
            image = image if masks else import_module("baseline_tracker").segment(image)
            objects, rows = np.unique(image[image > 0]), tracks[tracks["frame"] == frame]
            centres = ndimage.center_of_mass(image > 0, image, objects)
            distance, nearest = KDTree(rows[["y", "x"]]).query(centres)
            ids = np.zeros(image.max() + 1, int)
            ids[objects] = rows["track_id"].to_numpy()[nearest] * (distance < 0.5)
            return ids[image]

        return tracks, labels
