"""Pick one of the movies that a file or a folder holds."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cdbn_tracker.errors import ChoiceError, TrackerError
from cdbn_tracker.wells import well_name

Position = int | str | None
SHOWN = 4  # names in a message


def choose(names: Sequence[str], position: Position, source: str) -> int:
    """A position is a number from 0, a whole name, or a well or other word that only one has."""
    listed = ", ".join(names[:SHOWN]) + ", …" * (len(names) > SHOWN)
    if position is None and len(names) > 1:
        raise ChoiceError(
            f"{source} holds {len(names)} positions ({listed}). Pick one with --position, by its "
            "name or its number from 0, or run them all with batch.",
            "position",
            tuple(names),
        )
    if not isinstance(position, str):
        found = [n for n in range(len(names)) if n == (position or 0)]
    else:
        found = [n for n, name in enumerate(names) if name == position]
        found = found or [n for n, name in enumerate(names) if _words(position) <= _words(name)]
    if len(found) != 1:
        fault = "more than one" if found else "no"
        raise TrackerError(
            f"{source} has {fault} position {position}: it has {len(names)} ({listed}), "
            "counted from 0."
        )
    return found[0]


def distinct(names: Sequence[str]) -> tuple[str, ...]:
    """Numbered, if that is needed to tell them apart."""
    if all(names) and len({name.casefold() for name in names}) == len(names):
        return tuple(names)
    return tuple(f"{name or 'position'} {n}" for n, name in enumerate(names))


def _words(name: str) -> set[str]:
    return {well_name(word) or word.casefold() for word in re.findall(r"[^\W_]+", name)}
