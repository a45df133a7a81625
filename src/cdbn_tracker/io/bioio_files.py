"""Open ND2, LIF, CZI and OME-Zarr through bioio's readers, which are optional."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cdbn_tracker.axes import letters
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io import container_stamps
from cdbn_tracker.io.calibration import Calibration, interval, pixel_size
from cdbn_tracker.io.faults import Watch, blaming
from cdbn_tracker.io.stamps import calibrated
from cdbn_tracker.lazy import LazyArray
from cdbn_tracker.limits import check_sizes
from cdbn_tracker.movie import Reading, Stack
from cdbn_tracker.positions import Position, choose, distinct

TILE = "M"  # bioio's axis for the fields of a tile scan, each of which is a position here


class Format(NamedTuple):
    name: str
    package: str
    calibrate: Callable[[Any, str], tuple[Reading, Reading]]  # from a reader, and a source's name
    claims: Callable[[Path], list[dict[str, int]]] = lambda path: []  # each image's sizes
    times: Callable[[Path, int, int], np.ndarray] = lambda *_: np.zeros(0)  # of a scene and tile


def zarr_attributes(path: Path) -> dict[str, Any] | None:
    """The OME attributes of a Zarr group of either version. None for any other folder."""
    for name in ("zarr.json", ".zattrs", ".zgroup"):
        if (path / name).is_file():
            with blaming(path / name, "Zarr metadata"):
                found = json.loads((path / name).read_bytes())
                found = found.get("attributes", found)
                return dict(found.get("ome", found))
    return None


def is_zarr_image(path: Path) -> bool:
    return "multiscales" in (zarr_attributes(path) or {})


def open_with_bioio(path: Path, position: Position) -> Stack:
    kind = FORMATS[".zarr" if path.is_dir() else path.suffix.lower()]
    try:
        module = import_module(kind.package.replace("-", "_"))
    except ImportError as error:
        raise TrackerError(
            f"{path} needs bioio's {kind.name} reader ({error}). "
            f"Install it with: pip install {kind.package}"
        ) from error
    with blaming(path, kind.name):
        guard = (
            partial(blaming, path, kind.name) if path.is_dir() else Watch(path, kind.name).reading
        )
        found = _time_lapses(kind, module.Reader, path.resolve(), path.stat().st_mtime_ns)
        reader = module.Reader(path)
        names = distinct([name for name, _, _ in found])
        _, scene, tile = found[chosen := choose(names, position, str(path))]
        reader.set_scene(scene)
        array = reader.xarray_dask_data.isel({TILE: tile}, missing_dims="ignore")
        channels = tuple(map(str, reader.channel_names or ()))
        size, step = kind.calibrate(reader, f"{kind.name} metadata")
        read = Calibration(size, step, channels, kind.times(path, scene, tile), kind.name)
    labels, data, lock = letters(array.dims), array.data, threading.Lock()

    def block(*index: int) -> np.ndarray:
        # An ND2 file is closed after each read. In a Dask worker, the default is the cluster.
        with lock, guard():
            return data[index].compute(scheduler="synchronous")

    pixels = LazyArray(data.shape, data.dtype, labels.find("T") + 1, block)
    where = str(path), str(path.resolve())
    stack = Stack(pixels, labels, *where, labels_hold=True, positions=names, position=chosen)
    return calibrated(stack, read)


@lru_cache(8)
def _time_lapses(
    kind: Format, read: Callable[[Path], Any], path: Path, changed: int
) -> list[tuple[str, int, int]]:
    """The name, scene and tile of each. Snapshots beside them do not count.

    Opening a scene is slow, and a worker may ask for each of a plate's.
    """
    for claim in kind.claims(path):  # bioio makes a task for each image before it reads any
        check_sizes(path, (), (side for axis, side in claim.items() if axis not in ("Y", "X")))
    reader = read(path)
    names, sizes = distinct(reader.scenes), []
    for scene in range(len(names)):
        reader.set_scene(scene)
        sizes.append(dict(reader.dims.items()))
    scenes = [n for n, size in enumerate(sizes) if size.get("T", 1) > 1] or range(len(sizes))
    return [
        (names[scene] + f" tile {tile}" * (sizes[scene].get(TILE, 1) > 1), scene, tile)
        for scene in scenes
        for tile in range(sizes[scene].get(TILE, 1))
    ]


def _nd2(reader: Any, source: str) -> tuple[Reading, Reading]:
    """An uncalibrated file states a pixel of 1 µm."""
    volume = reader.xarray_dask_data.attrs["unprocessed"]["metadata"].channels[0].volume
    width, height = np.multiply(volume.axesCalibration, volume.axesCalibrated)[:2]
    return pixel_size(width, "µm", source, height), _planned(reader, source)


def _lif(reader: Any, source: str) -> tuple[Reading, Reading]:
    return _microns(reader, source), interval(_step(reader), "s", source)


def _czi(reader: Any, source: str) -> tuple[Reading, Reading]:
    return _microns(reader, source), _planned(reader, source)


def _microns(reader: Any, source: str) -> Reading:
    sizes = reader.physical_pixel_sizes
    return pixel_size(sizes.X, "µm", source, sizes.Y)


def _planned(reader: Any, source: str) -> Reading:
    return interval(reader.time_interval and reader.time_interval.total_seconds(), "s", source)


def _step(reader: Any) -> float:
    """In seconds, or 0 if the frames are only counted."""
    times = np.asarray(reader.xarray_dask_data.coords.get("T", ()))
    return float(np.median(np.diff(times))) if len(times) > 1 and times.dtype.kind == "f" else 0


def _zarr(reader: Any, source: str) -> tuple[Reading, Reading]:
    """bioio gives the scales without their units. Writers put 1 for a scale that they lack."""
    scale, axes = reader.scale, reader.dimension_properties
    width, height = (None if side == 1 else side for side in (scale.X, scale.Y))
    step = None if scale.T == 1 and "second" in str(axes.T.unit) else scale.T
    return pixel_size(width, axes.X.unit, source, height), interval(step, axes.T.unit, source)


def _nd2_claims(path: Path) -> list[dict[str, int]]:
    with import_module("nd2").ND2File(path) as file:
        return [dict(file.sizes)]


def _lif_claims(path: Path) -> list[dict[str, int]]:
    with import_module("liffile").LifFile(path) as file:
        return [image.sizes for image in file.images]


def _zarr_claims(path: Path) -> list[dict[str, int]]:
    group, claims = import_module("zarr").open_group(path, mode="r"), []
    for image in (zarr_attributes(path) or {})["multiscales"]:
        shape = group[image["datasets"][0]["path"]].shape
        check_sizes(path, shape[-2:])  # and one for each of an image's chunks
        claims.append({f"axis {n}": side for n, side in enumerate(shape[:-2])})
    return claims


FORMATS = {
    ".nd2": Format("ND2", "bioio-nd2", _nd2, _nd2_claims, container_stamps.nd2_times),
    ".lif": Format("LIF", "bioio-lif", _lif, _lif_claims, container_stamps.lif_times),
    ".czi": Format("CZI", "bioio-czi", _czi, times=container_stamps.czi_times),
    ".zarr": Format("OME-Zarr", "bioio-ome-zarr", _zarr, _zarr_claims),
}
