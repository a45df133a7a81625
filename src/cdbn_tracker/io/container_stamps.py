"""The time stamps of ND2, LIF and CZI files, which bioio's readers do not pass on.

Each function takes a file, a scene and a tile, and gives (frames,) minutes on any clock, with NaN
for a frame that has no stamp. It is empty if the file has none.
"""

from __future__ import annotations

import math
import struct
import warnings
from functools import lru_cache
from importlib import import_module
from pathlib import Path

import numpy as np

from cdbn_tracker.io.stamps import earliest

CZI_HEADER = struct.Struct("<104xq")  # up to where the directory of attachments lies
CZI_DIRECTORY = struct.Struct("<32xi252x")  # up to its entries, with their count
CZI_ENTRY = struct.Struct("<12xq20x8s80x")  # where an attachment lies, and its type
CZI_STAMPS = struct.Struct("<292xi")  # up to the seconds, with their count


def nd2_times(path: Path, scene: int, tile: int) -> np.ndarray:
    return _nd2_table(path.resolve(), path.stat().st_mtime_ns)[:, scene]


def lif_times(path: Path, scene: int, tile: int) -> np.ndarray:
    """There is a stamp for each image, in the order in which they are stored."""
    with import_module("liffile").LifFile(path) as file:
        image = file.images[scene]
        stamps, sizes = image.timestamps, dict(image.sizes)
    sizes = {axis: side for axis, side in sizes.items() if axis not in ("Y", "X", "S")}
    if stamps is not None and len(stamps) < math.prod(sizes.values()):
        sizes.pop("C", None)  # channels that are taken at once may share one
    if stamps is None or "T" not in sizes or len(stamps) != math.prod(sizes.values()):
        return np.zeros(0)
    is_set = stamps < np.datetime64("2200")  # a stamp of 0 wraps around
    minutes = np.where(is_set, stamps.astype(np.int64) / 60_000, np.nan).reshape(*sizes.values())
    if "M" in sizes:
        minutes = minutes.take([tile], list(sizes).index("M"))
    return earliest(minutes, list(sizes).index("T"))


def czi_times(path: Path, scene: int, tile: int) -> np.ndarray:
    """All scenes share one list, which is an attachment of the type CZTIMS."""
    with path.open("rb") as stream:

        def read(layout: struct.Struct) -> tuple:
            return layout.unpack(stream.read(layout.size))

        if not stream.seek(*read(CZI_HEADER)):
            return np.zeros(0)
        for start, kind in [read(CZI_ENTRY) for _ in range(*read(CZI_DIRECTORY))]:
            if kind.startswith(b"CZTIMS"):
                stream.seek(start)
                (count,) = read(CZI_STAMPS)
                return np.frombuffer(stream.read(8 * count), "<f8") / 60
    return np.zeros(0)


@lru_cache(2)
def _nd2_table(path: Path, changed: int) -> np.ndarray:
    """(frames, positions). A worker may ask for each position of a plate in turn."""
    with import_module("nd2").ND2File(path) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a file without stamps
        times = np.full([file.sizes.get(axis, 1) for axis in "TP"], np.nan)
        if file.is_legacy:
            images = range(len(file.loop_indices))
            seconds = {n: file.frame_metadata(n).get("TimeMSec", 0) / 1000 for n in images}
        else:
            seconds = {row.get("Index"): row.get("Time [s]", 0) for row in file.events()}
        for n, loops in enumerate(file.loop_indices):
            at = loops.get("T", 0), loops.get("P", 0)
            if seconds.get(n, 0) > 0 or (at[0] == 0 and n in seconds):
                times[at] = np.fmin(times[at], seconds[n] / 60)
    return times
