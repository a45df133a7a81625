"""Names that differ only in their numbers and dyes, as a table with a column for each of those."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from cdbn_tracker.axes import MOST_CHANNELS
from cdbn_tracker.io.tokens import (
    FREE,
    LASERS,
    PREFIXES,
    TOKEN,
    Tokens,
    milliseconds,
    prefix,
    tokens,
)

WELL = "W"  # the role of the number of a well's column, beside those of PREFIXES
ROW = re.compile(r"(?:(?<![a-z])|(?<=well))([a-p])([ _-]*)$", re.IGNORECASE)
LAST_COLUMN, LAST_CHANNEL = 24, 8


class Template:
    """`rows` has each file's values, and `roles` what the words of the names say of each column."""

    def __init__(self, names: dict[Path, Tokens], row_letters: Collection[int] = ()) -> None:
        """`row_letters` are the columns before which other files have another letter."""
        self.files, self.names = list(names), list(names.values())
        self.words, self.kinds = self.names[0].words, self.names[0].kinds
        self.rows = [tuple(map(_value, name.values, name.kinds)) for name in self.names]
        self.values = [set(column) for column in zip(*self.rows, strict=True)]
        self.varying = [n for n, values in enumerate(self.values) if len(values) > 1]
        self.roles = [self._stated(n) for n in range(len(self.kinds))]
        self._find_well(row_letters)

    def count(self, columns: Iterable[int]) -> int:
        """How many sets of values these columns take."""
        return len(self.split(columns))

    def split(self, columns: Iterable[int]) -> dict[tuple, list[int]]:
        """The numbers of the rows that have each set of values."""
        columns, groups = list(columns), defaultdict(list)
        for number, row in enumerate(self.rows):
            groups[tuple(row[n] for n in columns)].append(number)
        return groups

    def having(self, roles: str) -> list[int]:
        """The columns that vary and have one of these roles."""
        return [n for n in self.varying if self.roles[n] in roles]

    def is_date(self, n: int) -> bool:
        return bool(re.fullmatch(r"(19|20)\d{6}", self.names[0].values[n]))

    def _stated(self, n: int) -> str:
        if self.kinds[n] != "number":
            return "C" if self.kinds[n] == "dye" else "T"
        word, values = self.words[n], self.values[n]
        role = next((role for role in PREFIXES if prefix(role).search(word)), FREE)
        if role in ("C", FREE) and values <= LASERS and (role == "C" or len(values) > 1):
            return "C"
        if re.search(r"(?<![a-z])r$", word, re.I) and re.fullmatch(
            "[_-]?c", self.words[n + 1], re.I
        ):
            return "M"  # a row, and then a column
        if n and re.fullmatch("[_-]?c", word, re.I) and self.words[n - 1][-1:] in ("r", "R"):
            return "M"
        if letter := re.search(r"(?<![a-z])([cw])$", word, re.IGNORECASE):  # a well has them too
            is_long = letter[1] in "wW" and len(self.names[0].values[n]) > 2
            is_light = all(value in range(350, 800) for value in values)
            return FREE if (is_long or max(values) > LAST_CHANNEL) and not is_light else role
        return role

    def _find_well(self, row_letters: Collection[int]) -> None:
        """Beside a well, f is a field. Beside a field, p may be a plane or a time point."""
        wells = [n for n in range(len(self.kinds)) if self.may_be_a_well(n)]
        sure = [n for n in wells if n in row_letters] or [n for n in wells if self._is_a_well(n)]
        if sure:
            self.roles[sure[0]] = WELL
        letters = [[*map("".join, ROW.findall(word.lower()))] for word in self.words[:-1]]
        for n, role in enumerate(self.roles):
            if letters[n] == ["f"] and role == FREE and (sure or "M" in self.roles):
                self.roles[n] = "P"
        for n, role in enumerate(self.roles):
            if letters[n] == ["p"] and role == "P" and self.roles.count("P") > 1:
                self.roles[n] = FREE

    def may_be_a_well(self, n: int) -> bool:
        if self.kinds[n] != "number" or not ROW.search(self.words[n]) or self.roles[n] == "M":
            return False
        # B - 02 and B002 are also how the frames of a movie called B would be named.
        is_tight = self.words[n][-1].isalpha() and len(self.names[0].values[n]) <= 2
        in_range = all(0 < value <= LAST_COLUMN for value in self.values[n])
        return in_range and (is_tight or any(m > n for m in self.having("T" + FREE)))

    def _is_a_well(self, n: int) -> bool:
        """In one row. A capital C is a channel if it counts from 1 and nothing else names one."""
        word, values = self.words[n], self.values[n]
        if word[-5:-1].lower() == "well":
            return True
        if not word[-1].isalpha() or len(self.names[0].values[n]) > 2:
            return False
        if len(values) == 1 and word[-1] > "H":
            return False
        if word[-1].islower() or (n and len(word) == 1) or word[-1] == "P":
            return False
        if word[-1] != "C" or self.roles[n] != "C":
            return word[-1] != "F" or len(self.names[0].values[n]) == 2
        others = [m for m in self.having("C") if m != n]
        if others and len(values) > 1:
            return self.count([n, *others]) > max(len(values), self.count(others))
        is_padded = len(self.names[0].values[n]) == 2
        return is_padded and (min(values) > 1 or max(values) > MOST_CHANNELS)


def templates(names: Mapping[Path, str], token: re.Pattern[str] = TOKEN) -> list[Template]:
    """`names` has the text that stands for each file."""
    alike: dict[tuple, dict[Path, Tokens]] = defaultdict(dict)
    for file, text in names.items():
        name = tokens(text, token)
        alike[name.form][file] = name
    letters = Counter(key for form in alike for _, key in _without_row_letters(*form))
    return [
        Template(own, [n for n, key in _without_row_letters(*form) if letters[key] > 1])
        for form, own in alike.items()
    ]


def _without_row_letters(words: tuple[str, ...], kinds: tuple) -> Iterator[tuple[int, tuple]]:
    for n, word in enumerate(words[:-1]):
        if ROW.search(word):
            yield n, (n, *words[:n], ROW.sub(r"/\2", word), *words[n + 1 :], kinds)


def _value(text: str, kind: str) -> Any:
    """A number, a clock's milliseconds, or a dye's name."""
    return text.lower() if kind == "dye" else milliseconds(text) if kind == "clock" else int(text)
