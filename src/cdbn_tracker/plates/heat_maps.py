"""The wells of a plate in their places, coloured by a number."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdbn_tracker.wells import ROWS, row_and_column

FORMATS = ((2, 3), (3, 4), (4, 6), (6, 8), (8, 12), (16, 24), (32, 48))
SHADES = np.array([(247, 251, 200), (127, 205, 187), (34, 122, 180), (12, 38, 110)])


class Tile(NamedTuple):
    line: int  # in the table of wells
    row: int
    column: int
    text: str  # empty if the value is unknown
    colour: str
    dark: bool


class HeatMap(NamedTuple):
    title: str
    rows: list[str]  # the labels, which are empty if the wells have no place on a plate
    columns: list[str]
    tiles: list[Tile]
    ends: tuple[str, str] | None


def heat_map(title: str, values: pd.Series, wells: pd.Series, digits: int) -> HeatMap:
    """`wells` are those of one plate. `values` may be of several, which then share a scale."""
    places = [place for well in wells if (place := row_and_column(well))]
    if len(places) == len(wells):
        reach = np.max(places, 0)
        shape = next((one for one in FORMATS if (reach < one).all()), reach + 1)
        rows, columns = list(ROWS[: shape[0]]), [str(n + 1) for n in range(shape[1])]
    else:
        width = min(len(wells), 12 if len(wells) <= 96 else 24)
        places = [divmod(n, width) for n in range(len(wells))]
        rows, columns = [""] * (places[-1][0] + 1), [""] * width
    low, high, tiles = values.min(), values.max(), []
    for index, place in zip(wells.index, places, strict=True):
        known = not math.isnan(value := values[index])
        share = (value - low) / (high - low) if known and high > low else 0
        tiles.append(Tile(index, *place, f"{value:.{digits}f}" * known, shade(share), share > 0.55))
    ends = None if math.isnan(low) else (f"{low:.{digits}f}", f"{high:.{digits}f}")
    return HeatMap(title, rows, columns, tiles, ends)


def shade(share: float) -> str:
    stops = np.linspace(0, 1, len(SHADES))
    return "#" + "".join(f"{round(np.interp(share, stops, channel)):02x}" for channel in SHADES.T)
