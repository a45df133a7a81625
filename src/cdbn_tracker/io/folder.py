"""Sort freely named files into movies, by the numbers and the dyes in their names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, pairwise
from pathlib import Path
from typing import NamedTuple

from cdbn_tracker.axes import MOST_CHANNELS, UNKNOWN
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.series import Part
from cdbn_tracker.io.template import WELL, Template, templates
from cdbn_tracker.io.tiff import first_axes
from cdbn_tracker.io.tokens import FREE, PREFIXES, prefix

Roles = dict[int, str]  # of the columns that vary
ECHO = "="  # the role of a column that only repeats what others say
NO_TIME = "which number counts time"
STACKS = "whether each file is a movie or a time point, as its stack of images has no label"


class Group(NamedTuple):
    """The files of one movie."""

    label: str  # what their names have in common
    site: str
    parts: tuple[Part, ...]
    doubt: str = ""  # what the names leave open, so that the group is only a guess
    is_timed: bool = True  # whether its files or their names say what time is
    is_clocked: bool = False  # whether its times are a clock's


def named_alike(files: list[Path]) -> list[Template]:
    return templates({file: stem(file) for file in files})


def examined(
    template: Template, *, doubtful: bool
) -> tuple[dict[str, int] | None, Iterator[Group]]:
    """The axes of a few of the files, or None if none can be read, and the movies.

    Numbered files are frames, unless that is `doubtful` and each is longer than they are many.
    """
    found, files = [], template.files
    for file in files[:: len(files) // 3 + 1]:
        with suppress(TrackerError):
            found.append(first_axes(file))
    axes = max(found, key=len, default={})
    longer = max(axes.values(), default=0) > len(files) and (doubtful or not template.having(FREE))
    likely = not template.having("T") and (longer or axes.get(UNKNOWN, 0) > MOST_CHANNELS)
    if "T" in axes or likely:
        return axes, _groups(template, *_as_stacks(template), is_timed=True)
    if _may_be_movies(template, axes):
        return axes, _groups(template, _as_stacks(template)[0], STACKS, is_timed=True)
    return axes if found else None, _groups(template, *_as_frames(template))


def time_columns(template: Template) -> list[int]:
    """Those that count time if the files are frames."""
    return [n for n, role in _as_frames(template)[0].items() if role == "T"]


def frames_of(files: list[Path]) -> list[Group]:
    """Of files that are known to be frames, so that any lone number counts time."""
    return [
        group
        for template in named_alike(files)
        for group in _groups(template, *_as_frames(template, known=True))
    ]


def stem(path: Path) -> str:
    return re.sub(r"(\.ome)?\.(tiff?|stk|png|jpe?g|nd2|lif|czi|zarr)$", "", path.name, flags=re.I)


def _may_be_movies(template: Template, axes: dict[str, int]) -> bool:
    """Whether what passes for time points are a few unlabelled stacks, which no name calls frames.

    A clock or a date names an experiment as well as a frame. Writers store three or four grey
    images as planes of colour, so that label says nothing.
    """
    planes = axes.get(UNKNOWN) or axes.get("S")
    if not planes or any(prefix("T").search(template.words[n]) for n in template.varying):
        return False
    return 1 < template.count(time_columns(template)) < 2 * min(planes, MOST_CHANNELS)


def _as_stacks(template: Template) -> tuple[Roles, str]:
    """Each file has all the frames of a movie, or of one of its channels or planes."""
    roles = {n: template.roles[n] for n in template.varying}
    return {n: role if role in "CZ" else "P" for n, role in roles.items()}, _channel_doubt(template)


def _as_frames(template: Template, known: bool = False) -> tuple[Roles, str]:
    roles = {
        n: "P" if (role := template.roles[n]) in ("M", WELL) else role for n in template.varying
    }
    numbers = [n for n in roles if template.kinds[n] != "dye"]
    if len(numbers) == 1 and (known or _may_count_frames(template, numbers[0])):
        roles[numbers[0]] = "T"
    fixed = [n for n in roles if roles[n] in "CZP"]
    series = template.count(fixed)
    moving = [n for n in roles if n not in fixed and template.count([*fixed, n]) > series]
    roles |= {n: ECHO for n in roles if n not in (*fixed, *moving)}
    whole = template.count([*fixed, *moving])
    counters = [n for n in moving if template.count([*fixed, n]) == whole]
    stated = [n for n in moving if roles[n] == "T"]
    coarse = [n for n in moving if template.is_date(n) or template.kinds[n] == "clock"]
    if moving and not (set(stated or moving) & set(counters) and {*counters, *coarse} == {*moving}):
        # A grid of two numbers. If one counts time, the other may count movies, but need not.
        if len(stated) == 1:
            return roles | {n: "P" for n in moving if n not in stated}, "what each number counts"
        return roles | dict.fromkeys(moving, "T"), NO_TIME
    if stated:
        time = min(set(counters) & set(stated), key=lambda n: (n in coarse, template.count([n])))
        roles |= dict.fromkeys(moving, ECHO) | {time: "T"}
        is_clear = _keep_step(template, fixed, time, moving)
    else:
        roles |= dict.fromkeys(moving, "T")
        is_clear = known or len(moving) != 1 or _passes_for_time(template, moving[0])
    return roles, _channel_doubt(template, roles) if is_clear else NO_TIME


def _may_count_frames(template: Template, n: int) -> bool:
    """Whether the only number that varies does, though its letters say otherwise.

    Frames are saved as movie001, slice001 or plain c1, but wells and sites are not frames.
    """
    role, word = template.roles[n], template.words[n]
    if role == "M":
        return not re.search(r"(well|row|col|column|(?<![a-z])[rc])[ _-]?$", word, re.IGNORECASE)
    is_bare = len(template.kinds) == len(word) == 1 and len(template.files) > MOST_CHANNELS
    return (role == "Z" and WELL not in template.roles) or (role in "CP" and is_bare)


def _passes_for_time(template: Template, n: int) -> bool:
    """Whether the one number without a known meaning is beyond doubt the frame's."""
    has_well = WELL in template.roles
    others = [m for m in template.varying if m != n and template.kinds[m] != "dye"]
    if re.search(r"(?<![a-z])[a-eg-z]$", template.words[n], re.IGNORECASE) and (has_well or others):
        return False  # a vendor's letter for something
    kinds = zip(template.roles, template.kinds, strict=True)
    if has_well and ("T", "number") in kinds:
        return False  # one time point
    sites = max((len(template.values[m]) for m in template.having("PM")), default=0)
    count = len(template.values[n])
    return count > MOST_CHANNELS or not (has_well or sites > count)


def _keep_step(template: Template, fixed: list[int], time: int, moving: list[int]) -> bool:
    """Whether all the numbers that change within a movie put its frames in one order."""
    for numbers in template.split(fixed).values():
        rows = sorted((template.rows[number] for number in numbers), key=lambda row: row[time])
        if any([a[n] for n in moving] > [b[n] for n in moving] for a, b in pairwise(rows)):
            return False
    return True


def _channel_doubt(template: Template, roles: Roles | None = None) -> str:
    """Two things that vary apart from each other cannot both be the channel."""
    columns = [n for n in template.having("C") if not roles or roles[n] == "C"]
    for pair in combinations(columns, 2):
        if template.count(pair) > max(len(template.values[n]) for n in pair):
            return "which part names the channel"
    return ""


def _groups(
    template: Template, roles: Roles, doubt: str, is_timed: bool = False
) -> Iterator[Group]:
    columns = {role: [n for n in roles if roles[n] == role] for role in PREFIXES}
    planes = {key: z for z, key in enumerate(sorted(template.split(columns["Z"])))}
    places = sorted(columns["C"], key=lambda n: template.kinds[n] == "dye")
    clocks = [n for n in roles if template.kinds[n] == "clock" and roles[n] in ("T", ECHO)]
    fixed = [*columns["C"], *columns["Z"], *columns["P"]]
    clocks = [n for n in clocks if template.count([*fixed, n]) == len(template.rows)][:1]
    sites = [n for n in columns["P"] if template.roles[n] == "P"]
    is_timed |= any(template.roles[n] == "T" for n in columns["T"])

    def part(number: int) -> Part:
        row, texts = template.rows[number], template.names[number].values
        times = [row[n] for n in columns["T"]]
        return Part(
            template.files[number],
            times[0] if len(times) == 1 else "-".join(map(str, times)) or None,
            "-".join(texts[n] if template.kinds[n] == "dye" else str(row[n]) for n in places),
            planes[tuple(row[n] for n in columns["Z"])],
            stamp=row[clocks[0]] / 60_000 if clocks else None,
        )

    for position, numbers in template.split(columns["P"]).items():
        site = str(position[0]) if len(sites) == len(position) == 1 else ""
        label, parts = _label(template, numbers, roles), tuple(map(part, numbers))
        yield Group(label, site, parts, doubt, is_timed, bool(clocks) and clocks == columns["T"])


def _label(template: Template, numbers: list[int], roles: Roles) -> str:
    if len(numbers) == 1:
        return stem(template.files[numbers[0]])
    words, values, kinds = template.names[numbers[0]]
    text = ""
    for n, (word, value) in enumerate(zip(words, values, strict=False)):
        if kinds[n] == "dye" or roles.get(n) == ECHO:
            text += word
        else:
            text += word + value if roles.get(n, "P") == "P" else prefix(roles[n]).sub("", word)
    return "_".join(re.findall(r"[^\s_-]+", text + words[-1]))
