"""The independent scorer and the peers' script, which are not part of this repository."""

from __future__ import annotations

import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.challenge import TOLERANCES, truth_folder
from cdbn_tracker.simulation.colony import Scenario


class Judge:
    """`tools` is the folder with score_tracks.py and baseline_tracker.py."""

    def __init__(self, tools: Path) -> None:
        sys.path.append(str(tools))
        self.tools, self.scorer = tools, import_module("score_tracks")
        self._truth = cache(lambda name: self.scorer.read_truth(truth_folder(name)))

    def real(self, name: str, tracks: pd.DataFrame, every: int = 1, clicked: bool = False) -> Any:
        """The scorer's comparison with a challenge movie's truth."""
        truth, shape = self._truth(name)
        truth = self.scorer.thin_out(truth, every)
        return self.scorer.Comparison(truth, tracks, shape, *TOLERANCES[name], clicked)

    def doubled(self, name: str, tracks: pd.DataFrame) -> Any:
        """The same, for the sum of the movie and itself turned by half a circle."""
        truth, shape = self._truth(name)
        twin, more = truth.copy(), truth["track_id"].max()
        twin[["y", "x"]] = (shape[0] - 1, shape[1] - 1) - truth[["y", "x"]]
        twin["track_id"] += more
        twin["parent_id"] += more * (truth["parent_id"] > 0)
        return self.scorer.Comparison(pd.concat([truth, twin]), tracks, shape, *TOLERANCES[name])

    def simulated(self, scenario: Scenario, truth: pd.DataFrame, tracks: pd.DataFrame) -> Any:
        radius, border = 0.6 * scenario.diameter, scenario.diameter
        return self.scorer.Comparison(truth, tracks, scenario.shape, radius, border)


def show(title: str, rows: dict[Any, dict[str, Any]]) -> None:
    table = pd.DataFrame(rows).T.filter(regex="^(?!true_)").astype(float).round(3)
    print(f"\n{title}\n{table.to_string(na_rep='')}", flush=True)
