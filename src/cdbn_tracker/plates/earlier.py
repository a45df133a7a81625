"""The results in a batch's folder whose movies the plate no longer holds."""

from __future__ import annotations

import csv
from collections.abc import Collection
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from cdbn_tracker.io.destination import read_record
from cdbn_tracker.io.plates import Entry
from cdbn_tracker.io.series import Series
from cdbn_tracker.io.sheets import as_typed
from cdbn_tracker.wells import Place

GONE = "Its movie is no longer in the plate."


def entries_without_movies(out: Path, places: Collection[Place]) -> list[Entry]:
    """An entry without files for each result that a batch wrote in `out` for another place.

    A copy of a result, or one that was renamed, is passed over: it would be counted twice.
    """
    taken, entries = {place.movie.casefold() for place in places}, []
    listed = cache(partial(_listed_places, out))
    for folder in sorted(out.glob("[!.]*/")):
        if folder.name.casefold() in taken:
            continue
        with suppress(TypeError, KeyError, OSError):
            if record := read_record(folder):
                place = Place(*record.get("place") or listed()[folder.name])
                entries += [Entry(place, Series(()), fault=GONE)] * (place.movie == folder.name)
    return entries


def _listed_places(out: Path) -> dict[str, list[str]]:
    """By movie, from the plate's table of cells. The records of version 0.2 name no place."""
    with (out / "cells.csv").open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        places = ([*map(as_typed, row[: len(Place._fields)])] for row in csv.reader(stream))
        return {place[-1]: place for place in places if place}
