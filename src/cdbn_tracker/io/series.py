"""Make one movie of the files that hold its frames, channels and planes."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import imagecodecs
import numpy as np
import tifffile

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.faults import blaming
from cdbn_tracker.io.stamps import calibrated, stamped
from cdbn_tracker.io.tiff import files_of_set, labels_of, open_tiff, reading, whole_series
from cdbn_tracker.io.tiff_metadata import read_calibration
from cdbn_tracker.io.tokens import natural
from cdbn_tracker.lazy import LazyArray
from cdbn_tracker.movie import Stack, some

JITTER = 0.25  # of a step, by which a time point may be early or late
SHORTEST_STEP_MIN = 1 / 6000  # of a camera that writes a file for each frame
LONGEST_GAP = 3  # missing time points in a row. A longer wait on a clock is a pause
MOST_BLANK = 0.8  # the share of a movie beyond which its numbers cannot be a count of frames


class Part(NamedTuple):
    """A file, and its place in the movie."""

    file: Path
    time: int | str | None = None
    channel: str = ""
    plane: int | None = None
    offset: int = 0  # of its page, where a file holds several parts
    stamp: float | None = None  # when it was taken, in minutes on any clock


class Series(NamedTuple):
    parts: tuple[Part, ...]
    first_time: int | None = None  # the number that the first time point should have
    is_clocked: bool = False  # whether the times are a clock's
    maker: str = "file names'"  # whose time stamps the parts have

    @property
    def channels(self) -> list[str]:
        return sorted({part.channel for part in self.parts}, key=natural)

    @property
    def channel_names(self) -> tuple[str, ...]:
        """A number is no name, and would be mistaken for the count from 0."""
        numbers = re.compile(r"^((c|ch|w)?\d+(-|$))+", re.IGNORECASE)
        names = tuple(numbers.sub("", name) for name in self.channels)
        return names if any(names) else ()

    def without_projections(self) -> Series:
        """Without those that were saved beside their planes."""
        deep = {part.channel for part in self.parts if part.plane is not None}
        kept = (part for part in self.parts if part.plane is not None or part.channel not in deep)
        return self._replace(parts=tuple(kept))

    def step(self) -> int:
        """The usual difference between numbered time points."""
        times = sorted({part.time for part in self.parts if isinstance(part.time, int)})
        return median_low([b - a for a, b in pairwise(times)] or [0])

    def frames(self) -> tuple[dict[int | str | None, int], bool]:
        """Each time point's frame, and whether they are evenly spaced but for missing ones."""
        times = sorted({part.time for part in self.parts}, key=lambda time: natural(str(time)))
        ranks = {time: rank for rank, time in enumerate(times)}
        numbers = [time for time in times if isinstance(time, int)]
        if len(numbers) < len(times) or not (step := self.step()):
            return ranks, True
        steps = [(later - earlier) / step for earlier, later in pairwise(numbers)]
        steps = [1 if self.is_clocked and size > LONGEST_GAP + 1.5 else size for size in steps]
        late = 0 if self.first_time is None else max(numbers[0] - self.first_time, 0) // step
        frames = list(accumulate(map(round, steps), initial=late * (late <= len(times) / 4)))
        even = all(abs(size - max(round(size), 1)) <= JITTER for size in steps)
        if even and len(times) >= (1 - MOST_BLANK) * frames[-1]:
            return dict(zip(times, frames, strict=True)), True
        return ranks, False


def open_series(series: Series, name: str) -> Stack:
    """The files hold a frame each if they are numbered by time, and else a whole channel each."""
    series = series.without_projections()
    files = [part.file for part in series.parts]
    if {file.name for file in files} <= files_of_set(files[0]):  # its metadata orders them
        return replace(open_tiff(files[0]), name=name)
    if len({part.time for part in series.parts}) == 1:
        return _joined(series, name)
    with reading(files[0]) as tiff:
        first = tiff.series[0]
        pages, labels = slice(len(first)), labels_of(first)
    facts = []
    for file in files:
        with reading(file) as tiff:
            own, *others = whole_series(tiff, file)
            is_movie = others or "T" in labels_of(own)
            facts.append(read_calibration(tiff, [own]))
        if is_movie:
            raise TrackerError(f"{file} holds a movie of its own. Open that file, not the folder.")
        check_alike(file, (own.shape, own.dtype), files[0], (first.shape, first.dtype))

    def decode(part: Part) -> np.ndarray:
        if first.is_truncated:
            return tifffile.imread(part.file)
        # Twice as quick as tifffile on compressed strips, and leaves other threads running.
        return imagecodecs.tiff_decode(part.file.read_bytes(), pages).reshape(first.shape)

    image = Stack(np.broadcast_to(np.zeros((), first.dtype), first.shape), labels, name)
    said = {
        part.channel: read.channel_names for part, read in zip(series.parts, facts, strict=True)
    }
    names = _channel_names(series, said)
    image = calibrated(image, facts[0]._replace(times=np.zeros(0), channel_names=names))
    stamps = [np.fmin.reduce(read.times, initial=math.nan) for read in facts]
    if _tell_time(series.parts, stamps):
        parts = (part._replace(stamp=at) for part, at in zip(series.parts, stamps, strict=True))
        series = series._replace(parts=tuple(parts), maker=facts[0].maker)
    return assemble(series, image, decode)


def _tell_time(parts: tuple[Part, ...], stamps: list[float]) -> bool:
    """Whether the files' own stamps share a clock. Each may count from its own start instead."""
    spread = np.fmax.reduce(stamps) - np.fmin.reduce(stamps)
    return spread > SHORTEST_STEP_MIN * (len({part.time for part in parts}) - 1)


def _channel_names(series: Series, said: dict[str, tuple[str, ...]]) -> tuple[str, ...]:
    """Those in the files' names, or else those that each channel's files have inside."""
    inside = tuple(name for channel in series.channels for name in said.get(channel) or ("",))
    return series.channel_names or (inside if any(inside) else ())


def assemble(series: Series, image: Stack, decode: Callable[[Part], np.ndarray]) -> Stack:
    """`image` is like one part. A missing time point is blank, and any other missing part NaN."""
    (frames, even), channels = series.frames(), series.channels
    grid, planes = _grid(series, frames)
    counts = (max(frames.values()) + 1, len(channels), planes)
    present, shape = set(frames.values()), image.pixels.shape
    missing = [frame for frame in range(counts[0]) if frame not in present]
    patchy = [
        t for t in sorted(present) if any((t, *at) not in grid for at in np.ndindex(counts[1:]))
    ]
    if len(present) > 1 and len({(t, c) for t, c, _ in grid}) == len(present) and len(channels) > 1:
        raise TrackerError(
            f"No two channels of {image.name} share a time point, so its names were misread. "
            "Give a --pattern."
        )
    dtype = np.promote_types(image.pixels.dtype, "f4") if patchy else image.pixels.dtype
    axes = [n for n, count in enumerate(counts) if n == 0 or count > 1]

    def read(*index: int) -> np.ndarray:
        at = dict(zip(axes, index, strict=True))
        if not (part := grid.get((at[0], at.get(1, 0), at.get(2, 0)))):
            return np.full(shape, np.nan if at[0] in present else 0, dtype)
        with blaming(part.file):
            return decode(part).astype(dtype, copy=False)

    is_timed = series.parts[0].stamp is not None
    notes = [
        patchy and f"Frames {some(patchy)} lack a channel or a plane, which is left unmeasured.",
        not (even or is_timed)
        and "The time points are not evenly numbered, and were taken in their order.",
    ]
    stamps = np.full(counts[0], np.nan)
    for (frame, *_), part in grid.items():
        stamps[frame] = np.fmin(stamps[frame], np.nan if part.stamp is None else part.stamp)
    stack = replace(
        image,
        pixels=LazyArray((*(counts[n] for n in axes), *shape), dtype, len(axes), read),
        labels="".join("TCZ"[n] for n in axes) + image.labels,
        notes=tuple(note for note in notes if isinstance(note, str)),
        labels_hold=True,
        missing=tuple(missing),
    )
    return stamped(stack, stamps, series.maker)


def _grid(series: Series, frames: dict) -> tuple[dict[tuple[int, int, int], Part], int]:
    """The part at each frame, channel and plane. A channel with one plane has it at every depth."""
    planes: dict[str, set[int]] = defaultdict(set)
    for part in series.parts:
        planes[part.channel] |= {part.plane} if part.plane is not None else set()
    depths = sorted(set().union(*(own for own in planes.values() if len(own) > 1))) or [0]
    channels, grid = series.channels, dict[tuple[int, int, int], Part]()
    for part in series.parts:
        stacked = part.plane is not None and len(planes[part.channel]) > 1
        for z in [depths.index(part.plane or 0)] if stacked else range(len(depths)):
            other = grid.setdefault((frames[part.time], channels.index(part.channel), z), part)
            if other is not part:
                raise TrackerError(
                    f"{other.file} and {part.file.name} are two files for one time point."
                )
    return grid, len(depths)


def _joined(series: Series, name: str) -> Stack:
    grid, planes = _grid(series, series.frames()[0])
    channels, stacks = series.channels, {at[1:]: open_tiff(part.file) for at, part in grid.items()}
    first = next(iter(stacks.values()))
    if len(stacks) < len(channels) * planes:
        raise TrackerError(f"{name} lacks the file for one of its channels and planes.")
    for stack in stacks.values():
        check_alike(
            Path(stack.name), (stack.pixels.shape,), Path(first.name), (first.pixels.shape,)
        )
    files = ", ".join(Path(stack.name).name for stack in stacks.values())
    said = {channels[channel]: stack.channel_names for (channel, _), stack in stacks.items()}
    outer, inner = (len(channels), planes), first.pixels.shape
    dtype = np.result_type(*(stack.pixels.dtype for stack in stacks.values()))

    def read(channel: int, plane: int, *index: int) -> np.ndarray:
        return np.asarray(stacks[channel, plane].pixels[index], dtype)

    return replace(
        first,
        pixels=LazyArray(outer + inner, dtype, len(inner) - first.labels.endswith("S"), read),
        labels="CZ" + first.labels,
        labels_hold=planes == 1 and not first.labels.strip("YXS"),
        notes=(f"The files {files} were taken as its channels or planes.",),
        name=name,
        channel_names=_channel_names(series, said),
    )


def check_alike(file: Path, kind: tuple, first: Path, first_kind: tuple) -> None:
    if kind != first_kind:
        own, other = (" ".join(map(str, facts)) for facts in (kind, first_kind))
        raise TrackerError(
            f"{file} differs in size or type from {first.name}: {own} against {other}."
        )
