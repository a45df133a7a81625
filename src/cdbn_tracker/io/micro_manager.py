"""Open Micro-Manager's image stacks and NDTiff files by their indices, one position at a time."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.continued import continuations
from cdbn_tracker.io.faults import Watch, blaming
from cdbn_tracker.io.series import Part, Series, assemble
from cdbn_tracker.io.stamps import calibrated
from cdbn_tracker.io.tiff import labels_of
from cdbn_tracker.io.tiff_metadata import RECORD_TAG, Record, elapsed, from_micro_manager
from cdbn_tracker.movie import Stack
from cdbn_tracker.positions import Position, choose, distinct

NDTIFF_AXES = ("time", "channel", "z")  # any other tells positions apart


class Index(NamedTuple):
    """The images of each position, and how to find one's pixels and record from its offset."""

    positions: dict[str, list[Part]]
    look_up: Callable[[tifffile.TiffFile, int], tuple[int, Record]]
    channel_names: tuple[str, ...] = ()


def open_micro_manager(path: Path, position: Position) -> Stack | None:
    """None if the file is another kind of TIFF."""
    with blaming(path), tifffile.TiffFile(path) as tiff:
        if not (tiff.is_ndtiff or tiff.is_mmstack):
            return None
        page, summary = tiff.pages.first, (tiff.micromanager_metadata or {}).get("Summary", {})
        blank, labels = np.broadcast_to(np.zeros((), page.dtype), page.shape), labels_of(page)
        stored = np.dtype(tiff.byteorder + blank.dtype.char)
        index = _ndtiff_index(path) if tiff.is_ndtiff else _stack_index(path, summary)
    names = tuple(index.positions)
    chosen = choose(names, position, str(path))
    parts, first = _looked_up(index, names[chosen], blank.nbytes)
    watches = {file: Watch(file) for file in {part.file for part in parts}}

    def decode(part: Part) -> np.ndarray:
        with watches[part.file].reading():
            pixels = np.fromfile(part.file, stored, blank.size, offset=part.offset)
            return pixels.reshape(blank.shape)

    read = from_micro_manager(first, summary)
    series = Series(tuple(parts), 0, maker=read.maker)
    listed = dict(enumerate(index.channel_names or read.channel_names))
    channels = tuple(listed.get(int(number), "") for number in series.channels)
    image = Stack(blank, labels, str(path), str(path.resolve()))
    image = calibrated(image, read._replace(channel_names=channels if any(channels) else ()))
    return replace(assemble(series, image, decode), positions=names, position=chosen)


def _looked_up(index: Index, position: str, image_bytes: int) -> tuple[list[Part], Record]:
    """Its parts, each with its time stamp and the offset of its pixels, and the first's record."""
    parts, first = [], Record()
    for file, own in groupby(index.positions[position], lambda part: part.file):
        with blaming(file), tifffile.TiffFile(file) as tiff:
            for part in own:
                if part.offset + image_bytes > tiff.filehandle.size:
                    raise TrackerError(f"{file} is cut off: it ends before its last image does.")
                offset, record = index.look_up(tiff, part.offset)
                parts.append(part._replace(offset=offset, stamp=elapsed(record)))
                first = first or record
    return parts, first


def _stack_index(path: Path, summary: Record) -> Index:
    parts = defaultdict(list)
    for file in (path, *continuations(path)):
        with blaming(file), file.open("rb") as stream:
            rows = tifffile.read_micromanager_metadata(stream, {"IndexMap"})["IndexMap"]
        for channel, plane, time, place, offset in rows[rows[:, 4] > 0].tolist():
            parts[place].append(Part(file, time, str(channel), plane, offset))
    stages = summary.get("StagePositions") or summary.get("InitialPositionList") or []
    labels = {place: stage.get("Label") for place, stage in enumerate(stages)}
    names = distinct([labels.get(place) or f"Pos{place}" for place in sorted(parts)])
    return Index(dict(zip(names, map(parts.__getitem__, sorted(parts)), strict=True)), _page_at)


def _page_at(tiff: tifffile.TiffFile, offset: int) -> tuple[int, Record]:
    tiff.filehandle.seek(offset)
    page = tifffile.TiffPage(tiff, 0)
    return page.dataoffsets[0], page.tags.valueof(RECORD_TAG, {})


def _ndtiff_index(path: Path) -> Index:
    """Channels that have names are numbered in the order in which they were first taken."""
    parts, channels, records = defaultdict(list), dict[int | str, int](), {}
    rows = tifffile.read_ndtiff_index(path.with_name("NDTiff.index"))
    for axes, file, offset, *_, record, length, _ in rows:
        time, channel, plane = (axes.get(axis, 0) for axis in NDTIFF_AXES)
        number = channels.setdefault(
            channel, len(channels) if isinstance(channel, str) else channel
        )
        places = sorted((axis, at) for axis, at in axes.items() if axis not in NDTIFF_AXES)
        name = " ".join(at if isinstance(at, str) else f"{axis} {at}" for axis, at in places)
        records[file, offset] = record, length
        parts[name or "position 0"].append(
            Part(path.with_name(file), time, str(number), int(plane), offset)
        )

    def look_up(tiff: tifffile.TiffFile, offset: int) -> tuple[int, Record]:
        start, length = records[tiff.filename, offset]
        tiff.filehandle.seek(start)
        return offset, json.loads(tiff.filehandle.read(length).rstrip(b"\0") or "{}")

    return Index(dict(parts), look_up, tuple(name for name in channels if isinstance(name, str)))
