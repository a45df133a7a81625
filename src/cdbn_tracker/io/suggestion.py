"""A pattern for names that cannot be read without guessing. The user checks the guesses."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from cdbn_tracker.axes import MOST_CHANNELS
from cdbn_tracker.io.template import ROW, WELL, Template
from cdbn_tracker.io.tokens import FREE

GROUPS = {"T": "time", "C": "channel", "Z": "z", "P": "site", "M": "site", WELL: "well"}


def refusal(file: Path, doubt: str, pattern: str) -> str:
    return (
        f"In names like {file}, it is not clear {doubt}. Check what the groups of this pattern "
        f"stand for, and try it: --pattern '{pattern}'"
    )


def refusal_of_stills(template: Template, doubt: str) -> str:
    """For single images, of which no number passes for time."""
    if template.having(WELL) and not _likely_time(template):
        doubt = (
            "whether the files are wells of one frame each, which cannot be tracked, or frames, "
            "for which the group well must be renamed time"
        )
    return refusal(template.files[0], doubt, suggested(template))


def suggested(template: Template, times: Sequence[int] | None = None) -> str:
    """A regular expression for the template's names.

    `times` are the columns that count time, if that is known. Stacks of frames have none.
    """
    times = _likely_time(template) if times is None else times
    groups, seen, text = _groups(template, times), Counter[str](), "^"
    for n, word in enumerate(template.words[:-1]):
        form = r"\d+" if template.kinds[n] == "number" else "[^/]+?"
        if template.kinds[n] == "clock":
            form = r"\d[^/]*?[\dhmnrsc]"
        if groups.get(n) == "well" and (row := ROW.search(word)):
            word, form = word[: row.start()], rf"[A-P]{_literal(row[2])}\d+"
        if name := groups.get(n):
            seen[name] += 1
            form = f"(?P<{name}{seen[name] if seen[name] > 1 else ''}>{form})"
        text += _literal(word) + form
    return text + _literal(template.words[-1]) + r"(?:\.ome)?\.\w+$"


def _groups(template: Template, times: Sequence[int]) -> dict[int, str]:
    """By column. One that is needed to tell files apart always gets a name."""
    roles = template.roles.copy()
    if not times and WELL not in roles and (well := _likely_well(template)) is not None:
        roles[well] = WELL
    groups = dict.fromkeys(times, "time")
    channels = [n for n in template.varying if roles[n] == "C"]
    channels = sorted(channels, key=lambda n: (template.kinds[n] == "dye", n))[-1:]
    for n, role in enumerate(roles):
        is_only = roles.count(role) == 1 and role != "M"
        if n in channels or (role in ("Z", "P", "M", WELL) and (is_only or n in template.varying)):
            groups.setdefault(n, "plate" if role == "M" and WELL in roles else GROUPS[role])
        is_column = (
            role == "M" and n and re.fullmatch(r"[ _-]?c(ol|olumn)?", template.words[n], re.I)
        )
        if is_column and roles[n - 1] == "M" and WELL not in roles:
            groups |= {n - 1: "row", n: "column"}
    unknown = [n for n in template.varying if n not in groups]
    for n in reversed(unknown.copy()):
        others = [m for m in (*groups, *unknown) if m != n]
        if template.count([n]) < template.count(times):  # or else it may count along with time
            others = [m for m in others if m not in times]
        if template.count([*others, n]) == template.count(others):
            unknown.remove(n)
    for n in reversed(unknown):
        is_last = n > min(times, default=n) or len(groups) > len(times) or len(unknown) > 1
        is_few = bool(times) and len(template.values[n]) <= MOST_CHANNELS
        groups[n] = "channel" if is_few and is_last and "channel" not in groups.values() else "site"
    return groups


def _likely_well(template: Template) -> int | None:
    """In the names of stacks, where b02 or K5 cannot count frames, and C01 seldom a channel."""
    for n, value in enumerate(template.names[0].values):
        is_spare = template.roles[n] == FREE or (len(value) == 2 and template.roles[n] in "CP")
        if is_spare and template.may_be_a_well(n) and template.having("C") != [n]:
            return n
    return None


def _likely_time(template: Template) -> list[int]:
    """The stated or else the longest count. A date goes with the time of day that follows it."""
    for n in template.having(FREE):
        if template.is_date(n) and n + 1 in template.varying:
            return [n, n + 1] if not template.having("T") else template.having("T")[-1:]
    for roles in ("T", FREE, "PZM", "C"):
        if numbers := [n for n in template.having(roles) if template.kinds[n] != "dye"]:
            counts = [n for n in numbers if min(template.values[n]) <= 1] or numbers
            most = max(len(template.values[n]) for n in numbers)
            long = [
                n for n in numbers if n in counts or len(template.values[n]) == most > MOST_CHANNELS
            ]
            return [max(long, key=lambda n: (len(template.values[n]), n))]
    return []


def _literal(word: str) -> str:
    """As one word of a command line, in single quotes."""
    escaped = re.sub(r"([.^$*+?{}\[\]\\|()])", r"\\\1", word)
    return escaped.replace(" ", r"\s").replace("'", ".")
