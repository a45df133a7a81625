"""What the linker is given, and what it answers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

NONE = -1


class Habits(NamedTuple):
    """How much the nuclei of this movie usually change from one frame to the next."""

    step: float  # diameters
    signal: float  # as a log ratio
    area: float  # likewise
    stretch: float


class Problem(NamedTuple):
    """Spots, and for each what is known beside the image. Lengths are in diameters."""

    spots: np.ndarray
    positions: np.ndarray  # with stage jumps taken out
    margins: np.ndarray  # to the edge of what was seen
    has_past: np.ndarray  # tracked already, with a predecessor that is settled
    has_future: np.ndarray  # tracked already, with successors that are settled
    clicked: np.ndarray  # the numbers of spots of which one must be chosen, if any
    frames: range
    last_frame: int  # of the movie
    longest_gap: int
    habits: Habits


class Solution(NamedTuple):
    """For each spot: whether it is a nucleus, where it came from and where it goes."""

    chosen: np.ndarray
    before: np.ndarray
    after: np.ndarray  # (N, 2)
    confidence: np.ndarray


def piece_keys(spots: np.ndarray) -> np.ndarray:
    """The pieces of each spot, as numbers that no other frame uses. 0 is none."""
    return np.where(spots["pieces"], spots["pieces"] + (spots["frame"][:, None] << 24), 0)
