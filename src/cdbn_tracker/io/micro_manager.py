"""Open a Micro-Manager image stack by its index, without the files of the other positions."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io import calibration
from cdbn_tracker.io.series import Part, Series, assemble
from cdbn_tracker.io.tiff import blaming, labels_of
from cdbn_tracker.movie import Reading, Stack
from cdbn_tracker.positions import Position, choose

CONTINUED = re.compile(r"(.*_MMStack.*)_\d+(\.ome\.tif)")


def continued_from(file: Path) -> Path | None:
    """A stack that passes 4 GB goes on in files that add _1, _2 and so on to its name."""
    match = CONTINUED.fullmatch(file.name)
    return first if match and (first := file.with_name(match[1] + match[2])).exists() else None


def continuations(file: Path) -> list[Path]:
    if "_MMStack" not in file.name:
        return []
    others = file.parent.glob(f"{glob.escape(file.name.removesuffix('.ome.tif'))}_*.ome.tif")
    return sorted(other for other in others if continued_from(other) == file)


def open_micro_manager(path: Path, position: Position) -> Stack | None:
    """None if the file is another kind of TIFF."""
    with blaming(path), tifffile.TiffFile(path) as tiff:
        if not tiff.is_mmstack:
            return None
        page, summary = tiff.pages.first, (tiff.micromanager_metadata or {})["Summary"]
        blank = np.broadcast_to(np.zeros((), page.dtype), page.shape)
        image = Stack(blank, labels_of(page), str(path), str(path.resolve()))
        image = replace(image, **calibration.read_calibration(tiff)._asdict())
    parts: dict[int, list[Part]] = {}
    for file in (path, *continuations(path)):
        for channel, plane, time, place, offset in _index(file, blank.nbytes):
            parts.setdefault(place, []).append(Part(file, time, str(channel), plane, offset))
    stages = summary.get("StagePositions") or summary.get("InitialPositionList") or []
    labels = {place: stage.get("Label") for place, stage in enumerate(stages)}
    places = sorted(parts)
    names = tuple(labels.get(place) or f"Pos{place}" for place in places)
    chosen = choose(names, position, str(path))
    own = sorted(parts[places[chosen]], key=lambda part: part[1:4])
    image = replace(image, interval=_interval(own))
    stack = assemble(Series(tuple(own), 0), image, _decode)
    named = tuple(summary.get("ChNames", ()))
    return replace(stack, channel_names=named, positions=names, position=chosen)


def _index(file: Path, image_bytes: int) -> list[list[int]]:
    with blaming(file), file.open("rb") as stream:
        index = tifffile.read_micromanager_metadata(stream, {"IndexMap"})["IndexMap"]
    if int(index[:, 4].max()) + image_bytes > file.stat().st_size:
        raise TrackerError(f"{file} is cut off: it ends before its last image does.")
    return index[index[:, 4] > 0].tolist()


def _interval(parts: list[Part]) -> Reading:
    """The steps that were taken, which are longer than planned if there are many positions."""
    alike = [part for part in parts if part[2:4] == parts[0][2:4]]
    stamps = []
    for part in (alike[0], alike[-1]):
        with _page(part) as page:
            stamps.append(
                (part.time, page.tags.valueof("MicroManagerMetadata", {}).get("ElapsedTime-ms", 0))
            )
    frames, elapsed = np.diff(np.array(stamps, float), axis=0)[0]
    return calibration.interval(frames and elapsed / frames, "ms", "Micro-Manager's time stamps")


def _decode(part: Part) -> np.ndarray:
    with _page(part) as page:
        return page.asarray()


@contextmanager
def _page(part: Part) -> Iterator[tifffile.TiffPage]:
    with blaming(part.file), tifffile.TiffFile(part.file) as tiff:
        tiff.filehandle.seek(part.offset)
        yield tifffile.TiffPage(tiff, 0)
