"""Say how a movie was read, to a user and in `run.json`."""

from __future__ import annotations

from typing import Any

import numpy as np

from cdbn_tracker.axes import UNKNOWN
from cdbn_tracker.movie import Movie, some


def summary(movie: Movie) -> str:
    channels = f"{movie.channels} channels" if movie.channels > 1 else "1 channel"
    size, axes = f"{movie.shape[0]} by {movie.shape[1]} px", movie.axes.replace(UNKNOWN, "")
    return f"{movie.frames} frames of {size}, {channels}, read as {axes}."


def account(movie: Movie) -> list[str]:
    """What was read and what was assumed, in lines for a user."""
    lines = [summary(movie)]
    if any(movie.channel_names):
        lines.append(
            "Channels: "
            + ", ".join(f"{n} is {name or 'unnamed'}" for n, name in enumerate(movie.channel_names))
            + "."
        )
    for label, (value, source), unit in (
        ("Pixel size", movie.pixel_size, "µm"),
        ("Interval", movie.interval, "min"),
        ("Offset", movie.offset, "counts"),
    ):
        lines.append(
            f"{label}: {source}." if value is None else f"{label}: {value:g} {unit} ({source})."
        )
    return lines + movie.notes + _missing_notes(movie)


def describe(movie: Movie) -> dict[str, Any]:
    """The same, as `run.json` records it."""
    calibration = {
        "pixel_size_um": movie.pixel_size,
        "interval_min": movie.interval,
        "offset_counts": movie.offset,
    }
    return {
        "movie": {
            "path": movie.stack.path,
            "axes": movie.axes.replace(UNKNOWN, ""),
            "frames": movie.frames,
            "height": movie.shape[0],
            "width": movie.shape[1],
            "dtype": np.dtype(movie.stack.pixels.dtype).name,
            "assumed": movie.notes + _missing_notes(movie),
            "missing_frames": list(movie.stack.missing),
            "skipped_frames": _skipped(movie),
            "stamps_min": list(movie.stack.stamps),
        },
        "channel_names": list(movie.channel_names),
        "calibration": {name: reading._asdict() for name, reading in calibration.items()},
    }


def _skipped(movie: Movie) -> list[int]:
    """The frames of the span in which the tracked light was regularly left out."""
    return np.setdiff1d(movie.span, movie.recorded.numbers).tolist()


def _missing_notes(movie: Movie) -> list[str]:
    span, skipped = movie.span, _skipped(movie)
    notes = {
        "Margins that were never acquired are left out.": movie.has_margins,
        f"Only frames {span[0]} to {span[-1]} show anything.": len(span) < movie.frames,
        f"The tracked channel was not taken in frames {some(skipped)}.": skipped,
    }
    return [note for note, holds in notes.items() if holds]
