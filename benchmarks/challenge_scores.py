"""The challenge's own DET, TRA and SEG, from py-ctcmetrics."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import tifffile
from ctc_metrics import evaluate_sequence

from benchmarks.challenge import TOLERANCES, frames_folder, truth_folder

MEASURES = ["DET", "TRA", "SEG"]


def challenge_scores(
    name: str, tracks: pd.DataFrame, labels: Callable[[int], np.ndarray]
) -> dict[str, float]:
    """`labels` gives a frame with each nucleus filled with its track id.

    Nuclei that lie wholly in the border which the truth leaves out are left out too.
    """
    mothers = tracks.groupby("track_id")["parent_id"].first().fillna(0).astype(int)
    border, spans, latest = TOLERANCES[name].border, [], {}
    with TemporaryDirectory() as folder:
        for frame in range(len(list(frames_folder(name).glob("*.tif")))):
            image = labels(frame)
            inner = image[border : len(image) - border, border : image.shape[1] - border]
            numbers = np.zeros(image.max() + 1, np.uint16)
            for track in np.unique(inner[inner > 0]).tolist():
                # The format has no gaps: a track goes on as its own only child.
                if track not in latest or latest[track][2] < frame - 1:
                    before = latest.get(track) or latest.get(mothers[track], [0])
                    latest[track] = [len(spans) + 1, frame, frame, before[0]]
                    spans.append(latest[track])
                latest[track][2], numbers[track] = frame, latest[track][0]
            tifffile.imwrite(Path(folder, f"mask{frame:03}.tif"), numbers[image])
        np.savetxt(Path(folder, "res_track.txt"), spans, "%d")
        with contextlib.redirect_stdout(io.StringIO()):
            scores = evaluate_sequence(folder, str(truth_folder(name).parent), MEASURES, threads=1)
    return {measure: scores[measure] for measure in MEASURES}
