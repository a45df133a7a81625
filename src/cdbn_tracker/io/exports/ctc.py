"""The Cell Tracking Challenge's folder: a label image for each frame, and res_track.txt."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tifffile

from cdbn_tracker.analysis.sequences import Spans
from cdbn_tracker.io.exports.graph import graph
from cdbn_tracker.io.results import Result


def write(result: Result, folder: Path) -> None:
    """The format has no gaps, so after one a cell goes on as its own only child."""
    (nodes, links), movie = graph(result), result.run["movie"]
    ids, frames = nodes["track_id"].to_numpy(), nodes["frame"].to_numpy()
    parts = Spans.of(ids, frames - np.arange(len(frames)))
    again = np.diff(ids[parts.first], prepend=0) == 0
    names = np.where(again, ids.max(initial=0) + again.cumsum(), ids[parts.first])
    labels, parents = names.repeat(parts.lengths), np.zeros(len(ids), int)
    parents[links[:, 1]] = labels[links[:, 0]]
    rows = np.column_stack([names, frames[parts.first], frames[parts.last], parents[parts.first]])
    folder.mkdir()
    np.savetxt(folder / "res_track.txt", rows[names.argsort()], "%d")
    dtype = np.promote_types(np.uint16, np.min_scalar_type(names.max(initial=0)))
    digits, by_frame = max(len(str(movie["frames"] - 1)), 3), nodes.groupby("frame").indices

    def write_mask(frame: int) -> None:
        image = np.zeros((movie["height"], movie["width"]), dtype)
        outlines = [(result.outlines[ids[n], frame], labels[n]) for n in by_frame.get(frame, ())]
        for outline, label in outlines:
            image[outline.box][outline.mask] = label
        if "height" in result.tracks:  # a box that others cover must keep a pixel of its own
            kept = np.zeros(image.shape, bool)
            for outline, label in outlines:
                at = np.unravel_index(kept[outline.box].argmin(), outline.mask.shape)
                image[outline.box][at], kept[outline.box][at] = label, True
        file = folder / f"mask{frame:0{digits}}.tif"
        tifffile.imwrite(file, image, compression="zlib", compressionargs={"level": 1})

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write_mask, range(movie["frames"])))
