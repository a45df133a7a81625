"""Which movies of a plate a row of a click list or a layout is about."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.naming import SITE
from cdbn_tracker.wells import Place, well_name


class Addresses:
    def __init__(self, places: Sequence[Place], rows: Sequence[Mapping[str, str]]) -> None:
        self._places: dict[str, list[Place]] = defaultdict(list)
        for place in places:
            for name in {place.well.casefold(), place.movie.casefold()} - {""}:
                self._places[name].append(place)
        plates = {self.said_by(row).plate for row in rows}, {place.plate for place in places}
        self._by_plate = (
            max(map(len, plates)) > 1
        )  # or else a barcode need not be the folder's name

    @staticmethod
    def said_by(row: Mapping[str, str]) -> Place:
        """The row's plate, well, site and movie, each in one spelling."""
        plate, well, site, movie = (row.get(name, "") for name in Place._fields)
        if number := re.fullmatch(rf"(?:{SITE})?(\d+)([.,]0*)?", site, re.IGNORECASE):
            site = str(int(number[1]))
        return Place(plate.casefold(), well_name(well) or well, site.casefold(), movie.casefold())

    def find(self, row: Mapping[str, str], where: str) -> list[Place]:
        """A movie without a well goes by its name, in either column."""
        said = self.said_by(row)
        if not (said.movie or said.well):
            raise TrackerError(f"{where} names no well.")
        names = [said.movie] if said.movie else [said.well.casefold(), row["well"].casefold()]
        found = next((self._places[name] for name in names if name in self._places), [])
        if not (found or said.movie or well_name(said.well)):
            raise TrackerError(
                f"{where}: {said.well!r} is neither a well nor a movie of the plate."
            )
        return [
            place
            for place in found
            if said.site == place.site.casefold() or not said.site or _is_only_site(said, place)
            if not self._by_plate or said.plate in ("", *_plate_names(place))
        ]


def _is_only_site(said: Place, place: Place) -> bool:
    return not place.site and said.site in ("0", "1")


def _plate_names(place: Place) -> list[str]:
    return [place.plate.casefold(), *place.plate.casefold().split("/")]
