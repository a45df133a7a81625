"""What the figures and the dock's plots have in common."""

from __future__ import annotations

import pandas as pd

from cdbn_tracker.lineage import State
from cdbn_tracker.sensors import GEMININ
from cdbn_tracker.settings import Settings

COLOURS = {  # of states and phases
    State.INTERPHASE.value: "#56b4e9",
    State.MITOTIC.value: "#e69f00",
    State.DEAD.value: "#d03030",
    State.MULTINUCLEATE.value: "#cc79a7",
    "G1": "#d55e00",
    "G1/S": "#e6c700",
    "S": "#009e73",
    "S/G2/M": "#009e73",
    "G2/M": "#e6c700",
}


def measures(tracks: pd.DataFrame) -> list[str]:
    """The columns that are worth a plot."""
    return [name for name in tracks if name.startswith("ch") and name != "checked"] + ["area_px"]


def default_measure(settings: Settings) -> str:
    sensor = settings.reporters
    return f"ch{sensor.channels[GEMININ] if sensor else settings.tracked_channel}_mean_corrected"
