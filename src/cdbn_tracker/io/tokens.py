"""The parts of a file's name that can vary: numbers, dyes and the times on a clock."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from fractions import Fraction
from typing import NamedTuple

DYES = (
    r"dapi|hoechst(?: ?33\d{3})?|h2b|(?:[em]|sf|tag|turbo)?[gycrb]fp|m?irfp(?:\d{3})?|fitc|tritc"
    r"|m?cherry|m?scarlet|m?venus|m?citrine|m?neon(?:green)?|m?turquoise2?|m?cerulean|m?clover"
    r"|m?ruby[23]?|m?kate2?|mko2|tdtomato|dsred|cy[357](?:\.5)?|txred|texas[ _-]?red|draq[57]"
    r"|sir[ _-]?dna|(?:alexa(?: ?fluor)?|af|atto) ?\d{3}|[3-7]\d\d ?nm|cdt1|geminin|green"
    r"|(?:far|deep)[ _-]?red|red|blue|orange|nir|phase[ _-]?contrast|phase|bf|bright[ _-]?field|dic"
)
DYE = re.compile(rf"(?<![a-z])(?:{DYES})(?:[ +-](?:{DYES}))*(?![a-z\d])", re.IGNORECASE)
LASERS = {375, 385, 395, 405, 440, 445, 470, 473, 488, 491, 514, 515, 532, 543, 552, 555, 561, 568,
          594, 633, 635, 637, 638, 640, 642, 647, 730}  # fmt: skip
DAYS_TO_SECONDS = r"(?:\d{4}y\d\dm)?(?:\d+d_?)?\d+h\d+m(?:in)?(?:\d+s)?"
DATE = r"(?:19|20)\d\d-?[01]\d-?[0-3]\d[t_ -][0-2]\d[-_.:h][0-5]\d[-_.:m][0-5]\ds?"
CLOCK = rf"(?:{DAYS_TO_SECONDS}|{DATE}|\d+(?:\.\d+)?(?:hrs?|h|min|ms|sec|s))(?![a-z\d])"
MILLISECONDS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
TOKEN = re.compile(rf"(?P<dye>{DYE.pattern})|(?P<clock>{CLOCK})|(?P<number>\d+)", re.IGNORECASE)

# What a number counts, by the letters before it. M is another movie, and no site.
PREFIXES = {
    "T": "t|tp|time|timepoint|frame",
    "C": "c|ch|chan|channel|w|wv|wavelength",
    "Z": "z|slice|plane|zstep",
    "P": "s|p|xy|pos|position|site|field|fld|fov|tile|roi|point|stage",
    "M": "well|row|col|column|dish|plate|movie|exp|sample|series|scene|cells?|embryo|rep|run|day",
}
FREE = "?"  # any other number


class Tokens(NamedTuple):
    """A name is its first word, and then each value with the word after it."""

    words: tuple[str, ...]
    values: tuple[str, ...]
    kinds: tuple[str, ...]  # dye, clock or number

    @property
    def form(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """What names have in common if they differ only in their values."""
        return tuple(word.lower() for word in self.words), self.kinds


def tokens(name: str, token: re.Pattern[str] = TOKEN) -> Tokens:
    found = list(token.finditer(name))
    edges = [0, *(edge for match in found for edge in match.span()), len(name)]
    words = tuple(name[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return Tokens(words, tuple(m[0] for m in found), tuple(m.lastgroup or "" for m in found))


def prefix(role: str) -> re.Pattern[str]:
    """It finds the end of a word that gives the next number this role."""
    return re.compile(rf"(?<![a-z])({PREFIXES[role]})[ _-]?$", re.IGNORECASE)


def milliseconds(text: str) -> int | None:
    """The time that a clock in a name shows, such as 01d06h30m or 1.5h. None for other text."""
    if not re.fullmatch(CLOCK, text := text.lower()):
        return None
    start = timedelta()
    if re.fullmatch(DATE, text):
        digits = re.sub(r"\D", "", text)
        text = f"{digits[:4]}y" + "{}{}m{}{}d{}{}h{}{}m{}{}s".format(*digits[4:])
    if date := re.match(r"(\d{4})y(\d\d)m", text):
        year, month, text = int(date[1]), int(date[2]), text[date.end() :]
        if year and 0 < month <= 12:
            start = datetime(year, month, 1) - datetime.min - timedelta(1)  # days count from 1
    amounts = re.findall(r"([\d.]+)(ms|[dhms])", text)
    elapsed = sum(Fraction(amount) * MILLISECONDS[unit] for amount, unit in amounts)
    return start // timedelta(milliseconds=1) + round(elapsed)


def natural(text: str) -> list[tuple[str, int]]:
    """A key that sorts t2 before t10."""
    pairs = re.findall(r"(\D*)(\d*)", text.lower())
    return [(word, int(digits or -1)) for word, digits in pairs]
