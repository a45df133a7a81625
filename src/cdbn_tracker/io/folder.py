"""Sort freely named TIFF files into movies, by the numbers and the dyes in their names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from cdbn_tracker.axes import MOST_CHANNELS, UNKNOWN
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.naming import DYES
from cdbn_tracker.io.series import Part
from cdbn_tracker.io.tiff import first_axes

# What a number in a file name counts, by the letters before it.
PREFIXES = {
    "T": "t|tp|time|timepoint|frame",
    "C": "c|ch|channel|w",
    "Z": "z|slice",
    "P": "s|p|xy|pos|position|site|field",
    "M": "well|dish|movie|exp|sample|series|scene",  # another movie, and no site
}
FREE = "?"  # any other number: time, unless the files are movies already or another number is
DYE = re.compile(rf"(?<![a-z\d])(?:{DYES})(?![a-z\d])", re.IGNORECASE)


class Group(NamedTuple):
    """The files of one movie."""

    label: str  # what their names have in common
    site: str
    parts: tuple[Part, ...]
    fault: str = ""


class Template:
    """Files whose names differ only in their numbers and dyes."""

    def __init__(self, files: list[Path]) -> None:
        self.files, pieces = files, [_pieces(file) for file in files]
        self._words = pieces[0][::2]
        scale = 1000 if any("." in digits for piece in pieces for digits in piece[1::2]) else 1
        self._numbers = [[int(Fraction(n) * scale) for n in piece[1::2]] for piece in pieces]
        columns = enumerate(zip(*self._numbers, strict=True))
        self._roles = {n: _role(self._words[n]) for n, column in columns if len(set(column)) > 1}

    def examined(self, *, doubtful: bool) -> tuple[dict[str, int] | None, Iterator[Group]]:
        """The axes of a few of the files, or None if none can be read, and the movies.

        Numbered files are frames, unless that is `doubtful` and each is longer than they are many.
        """
        found, roles = [], {*self._roles.values()}
        for file in self.files[:: len(self.files) // 3 + 1]:
            with suppress(TrackerError):
                found.append(first_axes(file))
        axes = max(found, key=len, default={})
        longer = max(axes.values(), default=0) > len(self.files) and (doubtful or FREE not in roles)
        likely = "T" not in roles and (longer or axes.get(UNKNOWN, 0) > MOST_CHANNELS)
        return axes if found else None, self.movies(stacks="T" in axes or likely)

    def movies(self, *, stacks: bool) -> Iterator[Group]:
        """`stacks` says that each file has all the frames of a movie or of one of its channels."""
        roles = self._as_stacks() if stacks else self._as_frames()
        if FREE in roles.values():
            yield Group(
                stem(self.files[0]), "", tuple(map(Part, self.files)), _unclear(self.files[0])
            )
            return
        dyes = ["-".join(DYE.findall(file.name)) for file in self.files]
        fields = [
            {role: [row[n] for n in roles if roles[n] == role] for role in PREFIXES}
            for row in self._numbers
        ]
        planes = sorted({tuple(field["Z"]) for field in fields})
        groups = defaultdict(list)
        for file, dye, field in zip(self.files, dyes, fields, strict=True):
            time = field["T"][0] if len(field["T"]) == 1 else _text(field["T"]) or None
            channel = f"{_text(field['C'])} {dye * (len(set(dyes)) > 1)}".strip()
            groups[_text(field["P"])].append(
                Part(file, time, channel, planes.index(tuple(field["Z"])))
            )
        for position, parts in groups.items():
            sites = [n for n, role in self._roles.items() if role == roles[n] == "P"]
            site = position if len(sites) == 1 and position.isdecimal() else ""
            yield Group(self._label(parts, roles), site, tuple(parts))

    def _as_stacks(self) -> dict[int, str]:
        return {n: role if role in "CZ" else "P" for n, role in self._roles.items()}

    def _as_frames(self) -> dict[int, str]:
        roles = {n: role.replace("M", "P") for n, role in self._roles.items()}
        if len(roles) == 1 and len({DYE.sub("", file.name) for file in self.files}) > 1:
            return dict.fromkeys(roles, "T")
        free = [n for n, role in roles.items() if role in ("T", FREE)]
        times = {tuple(row[n] for n in free) for row in self._numbers}
        longest = max((len(set(column)) for column in zip(*times, strict=True)), default=0)
        clock = any(self._words[n + 1][:1].lower() in ("h", "m") for n in free)  # as in 1d06h30m
        if len(free) > 1 and len(times) > 1.5 * longest and not clock:  # a grid: movies by frames
            timed = [n for n in free if roles[n] == "T"]
            return roles | {n: "P" for n in free if n not in timed and len(timed) == 1}
        return roles | dict.fromkeys(free, "T")

    def _label(self, parts: list[Part], roles: dict[int, str]) -> str:
        if len(parts) == 1:
            return stem(parts[0].file)
        pieces = _pieces(parts[0].file)
        for n in (n for n, role in roles.items() if role != "P"):
            prefix = rf"(?<![a-z])({PREFIXES[roles[n]]})[_-]?$"
            pieces[2 * n : 2 * n + 2] = re.sub(prefix, "", pieces[2 * n], flags=re.I), ""
        return "_".join(re.findall(r"[^\s_-]+", "".join(pieces)))


def templates(files: list[Path]) -> list[Template]:
    alike = defaultdict(list)
    for file in files:
        alike[tuple(word.lower() for word in _pieces(file)[::2])].append(file)
    return [Template(group) for group in alike.values()]


def stem(path: Path) -> str:
    return re.sub(
        r"(\.ome)?\.(tiff?|png|jpe?g|nd2|lif|czi|zarr)$", "", path.name, flags=re.IGNORECASE
    )


def _unclear(file: Path) -> str:
    return (
        f"In the names of files like {file}, it is not clear which number counts time. "
        "Name them like t001.tif, or give a --pattern."
    )


def _pieces(file: Path) -> list[str]:
    """Words and numbers in turn."""
    return re.split(r"(\d+(?:\.\d+(?=h|min))?)", DYE.sub("", stem(file)))


def _role(word: str) -> str:
    ends = (r for r, p in PREFIXES.items() if re.search(f"(?<![a-z])({p})[_-]?$", word, re.I))
    return next(ends, FREE)


def _text(numbers: list[int]) -> str:
    return "-".join(map(str, numbers))
