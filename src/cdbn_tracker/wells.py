"""The names of wells and sites, however they are typed."""

from __future__ import annotations

import re
from string import ascii_uppercase
from typing import NamedTuple

ROWS = (*ascii_uppercase, *(f"A{letter}" for letter in "ABCDEF"))  # of 1,536 wells
WELL = r"[A-P](?:0?[1-9]|1\d|2[0-4])"  # of 384. Beyond, t1 and z1 would pass for wells


class Place(NamedTuple):
    """Where a movie belongs. The well and the site may be empty."""

    plate: str
    well: str
    site: str
    movie: str  # the name of its result folder


def well_name(text: str) -> str | None:
    """A01 for a1, and W00352 for the spot 352."""
    text = text.strip().upper()
    if spot := re.fullmatch(r"(?:W(?=\d{3}))?(\d+)", text):
        return f"W{int(spot[1]):05}"
    match = re.fullmatch(r"([A-Z]{1,2})[ _/-]*0*([1-9]\d?)", text)
    return f"{match[1]}{int(match[2]):02}" if match and match[1] in ROWS else None


def row_letters(number: int) -> str:
    """Row 1 is A."""
    return ROWS[number - 1] if 0 < number <= len(ROWS) else f"r{number}c"


def row_and_column(well: str) -> tuple[int, int] | None:
    """From 0, if the well is named by them."""
    match = re.fullmatch(r"([A-Z]{1,2})(\d\d)", well)
    return (ROWS.index(match[1]), int(match[2]) - 1) if match and match[1] in ROWS else None
