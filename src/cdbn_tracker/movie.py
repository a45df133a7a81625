"""A time-lapse, whatever it came from, as frames of (channel, y, x)."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from cdbn_tracker.acquired import Box, bounding_box, with_missing
from cdbn_tracker.axes import UNKNOWN, check_axes, infer_axes, letters
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.limits import MAX_BYTES, MAX_CHANNELS, MIN_SIDE, check_count, check_sizes
from cdbn_tracker.positions import choose
from cdbn_tracker.recording import recorded_frames, recorded_span
from cdbn_tracker.settings import Settings

CACHE_BYTES = 1 << 29
SCANR_OFFSET = 32768
LUMA = (0.299, 0.587, 0.114)  # of ITU-R BT.601
RAREST = 12  # frames: how far from a sample frame a channel that it lacks is looked for

Mix = dict[int, float]  # the weight of each channel in a sum


class Reading(NamedTuple):
    """A calibration value, or None if it is unknown, and where it came from."""

    value: float | None = None
    source: str = "unknown"


class Frame(NamedTuple):
    """What is cached of one time point. See the methods of `Movie` with these names."""

    stored: np.ndarray
    pixels: np.ndarray


@dataclass(frozen=True, eq=False)
class Stack:
    """Pixels as they are stored, and what the storage says about them."""

    pixels: Any  # anything with a shape, a dtype and NumPy indexing
    labels: str  # a letter for each axis, or UNKNOWN
    name: str = "The array"
    path: str | None = None
    pixel_size: Reading = Reading()  # noqa: RUF009 (immutable)
    interval: Reading = Reading()  # noqa: RUF009 (immutable)
    channel_names: tuple[str, ...] = ()
    stamps: tuple[float, ...] = ()  # when each frame was taken, in minutes after the first
    notes: tuple[str, ...] = ()
    labels_hold: bool = False  # or else slices or channels may really be frames
    missing: tuple[int, ...] = ()  # the frames for which nothing was saved
    positions: tuple[str, ...] = ()  # the names of the movies in its file or folder, if it has any
    position: int = 0  # which of those it is
    is_light: bool = True  # or else it holds labels, whose zeros are never missing pixels

    @classmethod
    def of(cls, array: Any) -> Stack:
        """Wrap a NumPy, Dask or xarray array."""
        if not hasattr(array, "shape"):
            raise TrackerError(f"A movie is a path or an array, not a {type(array).__name__}.")
        if hasattr(array, "dims"):
            return cls(array.data, letters(array.dims))
        return cls(array, UNKNOWN * len(array.shape))


class Movie:
    """A stack, read as the settings say. Frames are read on demand and cached."""

    def __init__(self, stack: Stack, settings: Settings) -> None:
        self.stack, self.settings = stack, settings
        shape, name = tuple(stack.pixels.shape), stack.name
        if settings.axes:
            picked = stack.positions and "P" not in stack.labels and len(stack.positions) > 1
            axes = settings.axes.upper().replace("P", "") if picked else settings.axes
            self.axes, assumed = check_axes(axes, shape, name), list[str]()
        else:
            self.axes, assumed = infer_axes(stack.labels, shape, name, stack.labels_hold)
        self.notes = [*stack.notes, *assumed]
        if stack.missing:
            self.notes.append(
                f"Nothing was saved for frames {some(stack.missing)}, so they are blank."
            )
        self._sizes = dict(zip(self.axes, shape, strict=True))
        self.frames, self.channels = self._sizes["T"], self._sizes.get("C", 1)
        self.shape = (self._sizes["Y"], self._sizes["X"])
        self._check_size()
        self.positions, self.position = stack.positions, stack.position
        if "P" in self.axes or not stack.positions:
            self.positions = tuple(f"position {n}" for n in range(self._sizes.get("P", 1)))
            self.position = choose(self.positions, settings.position, name)
        self._check()
        if len(self.positions) > 1:
            self.notes.append(
                f"Of {len(self.positions)} positions, {self.positions[self.position]} is used."
            )
        if "Z" in self.axes:
            plane = "maximum projection" if settings.z == "max" else f"plane {settings.z}"
            self.notes.append(f"The {plane} of {self._sizes['Z']} z planes is used.")
        if "S" in self.axes:
            grey = "its luma" if settings.has_boxes else "the brightest of red, green and blue"
            self.notes.append(f"Colour is read as grey: {grey}.")
        named = len(stack.channel_names) == self.channels
        self.channel_names = stack.channel_names if named else ("",) * self.channels
        self.channel_is_named = settings.channel is not None  # or else it is chosen for the user
        if settings.channel is not None:
            self.notes += self._channel_note()
        self.pixel_size = _given(settings.pixel_size) or stack.pixel_size
        self.interval = _given(settings.interval) or stack.interval
        frame_bytes = self.channels * np.prod(self.shape) * np.dtype(stack.pixels.dtype).itemsize
        self._capacity = max(int(CACHE_BYTES // frame_bytes), 2)
        self._in_memory = isinstance(stack.pixels, np.ndarray)
        self._readers = ThreadPoolExecutor(2, "cdbn-tracker-read")
        self._request = lru_cache(self._capacity)(self._start_reading)
        self._fields: dict[int, np.ndarray] = {}
        self.numbers = np.arange(self.frames)  # what each frame is numbered in the stack

    @cached_property
    def times(self) -> np.ndarray:
        """When each frame was taken: (frames,) minutes after the first, or NaN if that is unknown.

        The frames' own time stamps hold, unless the user gives an interval.
        """
        if len(self.stack.stamps) == self.frames and self.settings.interval is None:
            return np.array(self.stack.stamps, float)
        return np.arange(self.frames) * (self.interval.value or math.nan)

    @cached_property
    def span(self) -> range:
        """The frames from the first to the last in which the tracked light was recorded."""
        return recorded_span(self._tracked_planes, self.frames, self.sample_frames)

    @cached_property
    def recorded(self) -> Movie:
        """Those frames alone, but for any in which the tracked light was regularly skipped.

        They are counted anew from 0, and their `numbers` lead back.
        """
        numbers = recorded_frames(self._tracked_planes, self.span)
        if len(numbers) == self.frames:
            return self
        part = copy.copy(self)
        part.frames, part.numbers, part.times = len(numbers), numbers, self.times[numbers]
        part.span, part.offset, part._range = range(len(numbers)), self.offset, self._range
        return part

    def in_channel(self, channel: int) -> Movie:
        """The same movie with another channel to track in. They share the frames that are read."""
        other = Movie(self.stack, replace(self.settings, channel=channel))
        other._request, other.channel_is_named = self._request, False
        return other

    def nearest(self, number: int) -> int:
        """The frame that is closest to one of the stack's."""
        return int(abs(self.numbers - number).argmin())

    def stored(self, frame: int) -> np.ndarray:
        """The (channel, y, x) pixels of a frame as the file has them."""
        return self._frame(frame).stored

    def frame(self, frame: int) -> np.ndarray:
        """The same, with NaN for the pixels that were never acquired."""
        return self._frame(frame).pixels

    def fields(self, frames: Sequence[int] | np.ndarray) -> np.ndarray:
        """The box in which each frame's tracked light was acquired.

        Returns
        -------
        (len(frames), 2, 2) ndarray
            The (y, x) of its first pixel, and of the one beyond its last.
        """
        if not (len(frames) and self.has_margins):
            return np.broadcast_to([(0, 0), self.shape], (len(frames), 2, 2))
        distinct, order = np.unique(frames, return_inverse=True)
        return np.array([self._field(frame) for frame in distinct])[order]

    @cached_property
    def has_margins(self) -> bool:
        """Whether a sample of the frames has strips that were not acquired."""
        sample = (*self.sample_frames, 0, self.frames - 1)
        return any(np.any(self._field(frame) != [(0, 0), self.shape]) for frame in sample)

    def light(self, frame: int, mix: Mix, box: Box) -> np.ndarray:
        """Part of one channel as it is, or of the weighted sum of those that the frame has."""
        parts = self.frame(frame)[:, *box]
        if len(mix) == 1:
            return parts[next(iter(mix))]
        terms = [np.float64(weight) * parts[channel] for channel, weight in mix.items()]
        return np.sum([term for term in terms if not np.isnan(term).all()] or terms, 0)

    def samples_of(self, channel: int) -> list[int]:
        """The sample frames, or for each that lacks the channel, a nearby frame that has it."""

        def has_it(frame: int) -> bool:
            return bool(np.isfinite(self.frame(frame)[channel, ::8, ::8]).any())

        found = set[int]()
        for sample in self.sample_frames:
            reach = RAREST if found or sample == self.sample_frames[0] else 0
            nearby = range(max(sample - reach, 0), min(sample + reach + 1, self.frames))
            ordered = (*sorted(nearby, key=lambda t: abs(t - sample)), 0, self.frames - 1)
            found.update(islice(filter(has_it, ordered), 1))
        return sorted(found)

    def read_ahead(self, frames: Sequence[int]) -> None:
        """Start decoding frames that will be wanted soon, if the cache has room for them."""
        if not self._in_memory and 3 * len(frames) <= self._capacity:
            for frame in frames:
                if frame in range(self.frames):
                    self._request(int(self.numbers[frame]))

    def read_early(self, *, whole: bool) -> None:
        """Start on the sample and, for a run over the `whole` movie, on its first part."""
        self.read_ahead(self.sample_frames)
        self.read_ahead(range(whole * min(self.frames, self._capacity // 3)))

    @cached_property
    def offset(self) -> Reading:
        """The constant that the camera software added to every pixel."""
        low, high = self._range
        if SCANR_OFFSET <= low <= high < 2 * SCANR_OFFSET:
            found = Reading(SCANR_OFFSET, "assumed, since no pixel is lower")
        else:
            found = Reading(0, "assumed")
        return _given(self.settings.offset) or found

    def ceiling(self, at_least: np.ndarray) -> np.ndarray:
        """The value at which the camera saturates, given that a pixel reached `at_least`."""
        offset, top = self.offset.value or 0, np.maximum(at_least, self._range[1])
        ceilings = np.r_[offset + 2 ** np.arange(8, 17, 2) - 1, np.inf].clip(None, 65535)
        fitting = ceilings[ceilings[:-1].searchsorted(top)]
        return np.where((top == top.round()) & (top > 1), fitting, np.nan)

    @cached_property
    def _range(self) -> tuple[float, float]:
        """The lowest and highest values in a sample of the frames that are not blank."""
        stride = max(self.shape) // 256 + 1
        frames = {*self.sample_frames, *self.samples_of(self.settings.tracked_channels[0])}
        samples = [self.frame(t)[:, ::stride, ::stride] for t in frames]
        finite = [sample[np.isfinite(sample)] for sample in samples]
        ranges = [(float(v.min()), float(v.max())) for v in finite if v.size and v.max() > v.min()]
        lows, highs = zip(*ranges or [(0.0, 0.0)], strict=True)
        return min(lows), max(highs)

    @property
    def sample_frames(self) -> list[int]:
        """A few frames that stand for the whole movie."""
        return sorted({int(self.frames * share) for share in (0.1, 0.5, 0.9)})

    def _channel_note(self) -> list[str]:
        channel = self.settings.tracked_channel
        if not self.settings.has_marker:
            return [
                f"Channel {channel} is the sensor's, so nuclei are tracked in the sensor's light "
                "and get no state. If a channel marks them all the time, choose it."
            ]
        name = self.channel_names[channel]
        return [f"Channel {channel}{name and f' ({name})'} is tracked."] * (self.channels > 1)

    def _tracked_planes(self, frame: int) -> np.ndarray:
        return self.frame(frame)[self.settings.tracked_channels]

    def _frame(self, frame: int) -> Frame:
        try:
            return self._request(int(self.numbers[frame])).result()
        except Exception:
            self._request.cache_clear()  # a drive may come back, so keep no failure
            raise

    def _start_reading(self, frame: int) -> Future[Frame]:
        if not self._in_memory:
            return self._readers.submit(self._load, frame)
        done = Future[Frame]()
        done.set_result(self._load(frame))
        return done

    def _load(self, frame: int) -> Frame:
        stored = self._read(frame)
        return Frame(stored, with_missing(stored) if self.stack.is_light else stored)

    def _field(self, frame: int) -> np.ndarray:
        if (number := int(self.numbers[frame])) not in self._fields:
            field = np.array([(0, 0), self.shape])
            if self.frame(frame).dtype.kind == "f":
                rows, columns = bounding_box(np.isfinite(self._tracked_planes(frame)).any(0))
                field[:] = (rows.start, columns.start), (rows.stop, columns.stop)
            self._fields[number] = field
        return self._fields[number]

    def _read(self, frame: int) -> np.ndarray:
        z = self.settings.z
        picks = {"T": frame, "P": self.position, UNKNOWN: 0, "S": slice(3)}
        if z != "max":
            picks["Z"] = z
        key = tuple(picks.get(axis, slice(None)) for axis in self.axes)
        left = [axis for axis, part in zip(self.axes, key, strict=True) if isinstance(part, slice)]
        block = np.asarray(self.stack.pixels[key])
        block = block.transpose([left.index(axis) for axis in "ZSCYX" if axis in left])
        if "S" in left and self.settings.has_boxes:
            block = _luma(block, axis=int("Z" in left))
        if projected := sum(axis in left for axis in "ZS"):
            block = np.fmax.reduce(block, tuple(range(projected)))
        return block if "C" in left else block[None]

    def _check_size(self) -> None:
        name, sizes = self.stack.name, self._sizes
        check_sizes(name, self.shape, (side for axis, side in sizes.items() if axis not in "YX"))
        if min(self.shape) < MIN_SIDE:
            raise TrackerError(
                f"{name} has frames of {self.shape[0]} by {self.shape[1]} pixels. "
                f"Each side must be at least {MIN_SIDE}; if the axes were misread, use --axes."
            )
        check_count(name, self.channels, MAX_CHANNELS, "channels")
        read = math.prod(sizes.get(axis, 1) for axis in "CYXS" + "Z" * (self.settings.z == "max"))
        size = read * np.dtype(self.stack.pixels.dtype).itemsize
        check_count(name, size, MAX_BYTES, "bytes in each time point")

    def _check(self) -> None:
        name, settings = self.stack.name, self.settings
        if np.dtype(self.stack.pixels.dtype).kind not in "uif":
            raise TrackerError(f"{name} holds {self.stack.pixels.dtype} values, not intensities.")
        if self.frames < 2:
            raise TrackerError(f"{name} holds one frame, and tracking needs at least two.")
        reporters = settings.reporters.channels.values() if settings.reporters else ()
        picks = (
            *(("channel", "C", channel) for channel in (settings.tracked_channel, *reporters)),
            ("z plane", "Z", 0 if settings.z == "max" else settings.z),
        )
        for what, axis, pick in picks:
            if pick not in range(count := self._sizes.get(axis, 1)):
                raise TrackerError(f"{name} has no {what} {pick}: it has {count}, counted from 0.")


def some(frames: Sequence[int], most: int = 12) -> str:
    """A list of frames for a note."""
    return f"{list(frames[:most])}" + f" and {len(frames) - most} more" * (len(frames) > most)


def _luma(colours: np.ndarray, axis: int) -> np.ndarray:
    """The axis of red, green and blue is left with a length of 1."""
    parts = np.split(colours, colours.shape[axis], axis)
    grey = sum(np.float32(share) * part for share, part in zip(LUMA, parts, strict=False))
    return np.asarray(grey if colours.dtype.kind == "f" else np.rint(grey), colours.dtype)


def _given(value: float | None) -> Reading | None:
    return None if value is None else Reading(float(value), "given by the user")
