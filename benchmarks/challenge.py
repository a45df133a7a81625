"""The Cell Tracking Challenge movies, found through the CTC_DIR environment variable."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile
from scipy import ndimage

from cdbn_tracker.settings import Click


class Tolerance(NamedTuple):
    radius: int  # pixels between a row and the true nucleus that it matches
    border: int  # pixels at the edge in which the truth leaves nuclei out


HELA = "Fluo-N2DL-HeLa"
TOLERANCES = {
    HELA: Tolerance(15, 25),
    "Fluo-N2DH-GOWT1": Tolerance(37, 50),
    "Fluo-N2DH-SIM+": Tolerance(29, 0),
}


def frames_folder(name: str, sequence: str = "01") -> Path:
    if "CTC_DIR" not in os.environ:
        raise SystemExit("Set CTC_DIR to the folder that holds Fluo-N2DL-HeLa and the others.")
    return Path(os.environ["CTC_DIR"], name, sequence)


def truth_folder(name: str) -> Path:
    return frames_folder(name).with_name("01_GT") / "TRA"


def masks_folder(name: str) -> Path:
    """Near-perfect masks for every frame: the silver truth, or a simulated movie's own."""
    silver = frames_folder(name).with_name("01_ST")
    return (silver if silver.exists() else truth_folder(name).parent) / "SEG"


def pixels(name: str, sequence: str = "01") -> np.ndarray:
    return tifffile.imread(sorted(frames_folder(name, sequence).glob("*.tif")))


def first_frame_clicks(name: str) -> list[Click]:
    """The centre of each true marker of frame 0, to a tenth of a pixel."""
    markers = tifffile.imread(truth_folder(name) / "man_track000.tif")
    centres = ndimage.center_of_mass(markers > 0, markers, np.unique(markers)[1:])
    return [Click(0, *centre) for centre in np.round(centres, 1).tolist()]
