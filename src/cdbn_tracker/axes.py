"""Decide which axis of an array is time, which the channel, and so on."""

from __future__ import annotations

from collections.abc import Sequence

from cdbn_tracker.errors import ChoiceError, TrackerError

KNOWN = "TCZPYXS"  # P: stage position. S: the colour samples of an RGB image
UNKNOWN = "?"
MOST_CHANNELS = 5  # an unnamed axis up to this long, beside a longer one, is taken as channels
NAMES = {"time": "T", "frame": "T", "frames": "T", "channel": "C", "position": "P"}


def letters(names: Sequence[object]) -> str:
    """Axis letters for the dimension names of an xarray or a napari layer."""
    found = (NAMES.get(str(name).lower(), str(name).upper()) for name in names)
    return "".join(letter if letter in set(KNOWN) else UNKNOWN for letter in found)


def check_axes(axes: str, shape: tuple[int, ...], name: str) -> str:
    """Axes as the user gave them, for all of `shape` or for the axes longer than 1."""
    axes = axes.strip().upper()
    fits = len(axes) in (len(shape), sum(side > 1 for side in shape))
    if not fits or len(set(axes)) < len(axes) or not set("TYX") <= set(axes) <= set(KNOWN):
        raise TrackerError(
            f"{name} has shape {shape}, which the axes {axes!r} do not fit. Give one letter of "
            f"{KNOWN} for each axis, with T, Y and X among them."
        )
    if len(axes) == len(shape):
        return axes
    given = iter(axes)
    return "".join(next(given) if side > 1 else UNKNOWN for side in shape)


def infer_axes(
    labels: str, shape: tuple[int, ...], name: str, labels_hold: bool
) -> tuple[str, list[str]]:
    """Complete the `labels` that a file gives, and say what was assumed.

    Axes of length 1 come back as UNKNOWN. What cannot be told apart is an error.
    """
    axes = [label if side > 1 else UNKNOWN for label, side in zip(labels, shape, strict=True)]
    unnamed = [n for n, side in enumerate(shape) if side > 1 and axes[n] == UNKNOWN]
    unclear = ChoiceError(
        f"{name} has shape {shape}, and its axes cannot be told apart. "
        "Name them with --axes, such as TYX or TCYX.",
        "axes",
    )
    notes = []
    if not {"Y", "X"} & set(axes):
        if len(unnamed) > 2 and shape[unnamed[-1]] <= MOST_CHANNELS:
            last = unnamed.pop()
            axes[last] = "S" if shape[last] == 3 else "C"
        for letter in "XY"[: len(unnamed)]:
            axes[unnamed.pop()] = letter
    if not {"Y", "X"} <= set(axes):
        raise TrackerError(f"{name} has shape {shape}, which is not a series of images.")
    if "T" not in axes:
        spare = unnamed or [n for n, axis in enumerate(axes) if axis in "ZC" and not labels_hold]
        long = [n for n in spare if shape[n] > MOST_CHANNELS]
        if not spare and (labels_hold or "S" not in axes):
            raise TrackerError(f"{name} holds one frame, and tracking needs at least two.")
        if len(spare) != 1 and len(long) != 1:
            raise unclear
        (time,) = long or spare
        was = {"Z": "labelled as slices", "C": "labelled as channels"}.get(axes[time], "unlabelled")
        notes.append(f"The axis of length {shape[time]}, {was}, was taken as time.")
        axes[time], unnamed = "T", [n for n in unnamed if n != time]
    for n in unnamed:
        if "C" in axes or shape[n] > MOST_CHANNELS:
            raise unclear
        notes.append(f"The axis of length {shape[n]}, unlabelled, was taken as channels.")
        axes[n] = "C"
    if any(axes.count(letter) > 1 for letter in KNOWN):
        raise unclear
    return "".join(axes), notes
