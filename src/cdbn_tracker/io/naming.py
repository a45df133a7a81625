"""What the name of a file says about it: its well, site, time point, channel and plane."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.wells import WELL, row_letters, well_name

TIFF = r"(?:\.ome)?\.tiff?$"
DYES = (
    r"dapi|hoechst|h2b|[em]?[gycrb]fp|irfp|mcherry|mscarlet|mvenus|fitc|tritc|cy[357]|txred"
    r"|cdt1|geminin|green|red|blue|orange|phase|bf|brightfield|dic"
)
ANY_WELL = r"(?!(?-i:[sw])\d)A?[A-Z]\d\d?"  # s1 is a site, and w1 a channel
CLOCK = r"(?:(\d{4})y(\d\d)m)?(\d+)d_?(\d+)h(\d+)m"
SITE = r"(?:f|field|s|site|p|pos|position|xy)[_ -]?"
FIELDS = ("plate", "well", "row", "column", "spot", "site", "time", "channel", "z")


class System(NamedTuple):
    """A way of naming files. The pattern is searched for in the path below the plate's folder."""

    name: str
    pattern: re.Pattern[str]
    first_time: int | None = None  # the number of its first time point, if it counts them


def _system(name: str, pattern: str, first_time: int | None = None) -> System:
    return System(name, re.compile(f"(?:^|(?<=/)){pattern}", re.IGNORECASE), first_time)


SYSTEMS = (
    _system(
        "Mitocheck",
        rf"(?:(?P<well>{ANY_WELL})|[^/]*?)--W(?P<spot>\d+)--P(?P<site>\d+)--T(?P<time>\d+)--"
        rf"(?:[^/]*?\bC(?P<channel>\d+)\b)?[^/]*?{TIFF}",
    ),
    _system(
        "Olympus ScanR",
        rf"(?:(?P<well>{ANY_WELL})|[^/]*?)--W(?P<spot>\d+)--P(?P<site>\d+)--Z(?P<z>\d+)"
        rf"--T(?P<time>\d+)--(?P<channel>[^/]*?){TIFF}",
        0,
    ),
    _system(
        "Harmony",
        r"r(?P<row>\d+)c(?P<column>\d+)f(?P<site>\d+)p(?P<z>\d+)"
        rf"-ch(?P<channel>\d+)sk(?P<time>\d+)fk\d+fl\d+{TIFF}",
        1,
    ),
    _system(
        "ImageXpress",
        rf"TimePoint_(?P<time>\d+)/(?:ZStep_(?P<z>\d+)/)?(?P<plate>[^/]*)_(?P<well>{ANY_WELL})"
        r"(?:_s(?P<site>\d+?))?(?:_w(?P<channel>\d))?"
        rf"(?:_?[0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}})?{TIFF}",
        1,
    ),
    _system(
        "Incucyte",
        rf"(?P<plate>[^/]*?)(?:_(?P<channel>{DYES}))?_(?P<well>{ANY_WELL})_(?P<site>\d+)"
        rf"_(?P<time>{CLOCK}){TIFF}",
    ),
    _system(
        "Yokogawa",
        rf"(?P<plate>[^/]*)_(?P<well>{ANY_WELL})_T(?P<time>\d+)F(?P<site>\d+)L\d+A\d+"
        rf"Z(?P<z>\d+)C(?P<channel>\d+){TIFF}",
        1,
    ),
    _system(
        "Micro-Manager",
        rf"(?P<plate>[^/]*)_MMStack_(?P<well>{ANY_WELL})-Site_(?P<site>\d+){TIFF}",
    ),
    _system(
        "Micro-Manager",
        r"img_channel(?P<channel>\d+)_position(?P<site>\d+)_time(?P<time>\d+)"
        rf"_z(?P<z>\d+){TIFF}",
        0,
    ),
    _system("Micro-Manager", rf"img_(?P<time>\d{{9}})_(?P<channel>[^/]*)_(?P<z>\d{{3}}){TIFF}", 0),
    _system(
        "MetaMorph",
        rf"(?P<plate>[^/]*)_w(?P<channel>\d[a-z][^/]*?)(?:_s(?P<site>\d+))?_t(?P<time>\d+){TIFF}",
        1,
    ),
    _system(
        "OME-Zarr",
        r"(?P<row>[A-Z]{1,2})/(?P<column>\d{1,2})/(?P<site>\d+)/$",
    ),
    BY_WELL := _system(
        "Named by well",
        rf"(?P<well>{WELL})(?:[_ -](?:{SITE}(?P<site>\d+)|t(?P<time>\d+)|z(?P<z>\d+)"
        rf"|(?P<channel>(?:c|ch|w)\d+|{DYES})))*(?:\.ome)?\.[a-z]\w+/?$",
    ),
)


class Naming(NamedTuple):
    """Empty text and None mean that the name does not say."""

    system: System
    folders: tuple[str, ...]  # above the part that the pattern took
    plate: str
    well: str
    site: str
    time: int | str | None
    stamp: float | None  # that time in minutes, if it is a clock's
    channel: str
    plane: int | None


def own_system(pattern: str) -> System:
    """Check a user's regular expression."""
    try:
        compiled = re.compile(pattern, re.IGNORECASE)
    except re.error as error:
        raise TrackerError(f"The pattern is not a regular expression: {error}.") from error
    unknown = compiled.groupindex.keys() - FIELDS
    if unknown or not compiled.groupindex:
        raise TrackerError(
            f"The pattern needs named groups such as (?P<well>[A-H]\\d+), out of "
            f"{', '.join(FIELDS)}" + (f"; not {min(unknown)!r}." if unknown else ".")
        )
    return System("Your pattern", compiled)


def read_name(path: str, systems: tuple[System, ...]) -> Naming | None:
    """`path` has forward slashes, and ends in one if it is a Zarr image."""
    start = path.rstrip("/").rfind("/") + 1
    for system in systems:
        if match := system.pattern.search(path[start:]):
            return _naming(system, match, path[:start])
        if start and (match := system.pattern.search(path)):
            return _naming(system, match, path[: path.rfind("/", 0, match.start() + 1) + 1])
    return None


def natural(text: str) -> list[tuple[str, int]]:
    """A key that sorts t2 before t10."""
    pairs = re.findall(r"(\D*)(\d*)", text.lower())
    return [(word, int(digits or -1)) for word, digits in pairs]


def _naming(system: System, match: re.Match[str], folder: str) -> Naming:
    said = dict.fromkeys(FIELDS, "") | match.groupdict("")
    row, site, z = said["row"], said["site"], re.search(r"\d+", said["z"])
    well = said["well"] or (row_letters(int(row)) if row.isdecimal() else row) + said["column"]
    well = well or said["spot"]
    time: int | str | None = int(said["time"]) if said["time"].isdecimal() else said["time"] or None
    if clock := re.fullmatch(CLOCK, said["time"], re.IGNORECASE):
        time = _minutes(*(int(number or 0) for number in clock.groups()))
    return Naming(
        system,
        tuple(folder.split("/")[:-1]),
        said["plate"],
        well_name(well) or well,
        str(int(site)) if site.isdecimal() else site,
        time,
        float(time or 0) if clock else None,
        said["channel"],
        int(z[0]) if z else None,
    )


def _minutes(year: int, month: int, day: int, hour: int, minute: int) -> int:
    start = datetime(year, month, 1) - datetime.min if year and 0 < month <= 12 else timedelta()
    return (start + timedelta(day, hours=hour, minutes=minute)) // timedelta(minutes=1)
