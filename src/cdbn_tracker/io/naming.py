"""What the name of a file says about it: its well, site, time point, channel and plane."""

from __future__ import annotations

import re
from collections import defaultdict
from string import digits
from typing import NamedTuple

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io.tokens import DYES, milliseconds
from cdbn_tracker.wells import WELL, row_letters, well_name

TIFF = r"(?:\.ome)?\.tiff?$"
ANY_WELL = r"(?!(?-i:[stwz])\d)A?[A-Z]\d\d?"  # s1 is a site, w1 a channel, and so on
SITE = r"(?:f|field|s|site|p|pos|position|xy)[_ -]?"
OWN = "Your pattern"
FIELDS = ("plate", "well", "row", "column", "spot", "site", "time", "channel", "z")


class System(NamedTuple):
    """A way of naming files. The pattern is searched for in the path below the plate's folder."""

    name: str
    pattern: re.Pattern[str]
    first_time: int | None = None  # the number of its first time point, if it counts them
    extras: re.Pattern[str] | None = None  # the names of what it saves beside its images


def _system(name: str, pattern: str, first_time: int | None = None, extras: str = "") -> System:
    own = re.compile(f"(?:^|(?<=/)){pattern}", re.IGNORECASE)
    return System(name, own, first_time, re.compile(extras, re.IGNORECASE) if extras else None)


CORRECTIONS = r"^(?:[DSG]C_|MeasurementResult)"  # Yokogawa's dark, shading and geometry images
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
        r"(?:r\d+c\d+/)?r(?P<row>\d+)c(?P<column>\d+)f(?P<site>\d+)(?:p(?P<z>\d+))?"
        r"(?:rc(?P<channel>\d+))?-ch(?P<channel2>\d+)"
        rf"(?:sk(?P<time>\d+)fk\d+fl\d+|t(?P<time2>\d+)){TIFF}",
        1,
    ),
    _system(
        "ImageXpress",
        rf"TimePoint_(?P<time>\d+)/(?:ZStep_(?P<z>\d+)/)?(?P<plate>[^/]*)_(?P<well>{ANY_WELL})"
        r"(?:_s(?P<site>\d+?))?(?:_w(?P<channel>\d))?(?:_z(?P<z2>\d+))?"
        rf"(?:_?[0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}})?{TIFF}",
        1,
    ),
    _system(
        "ImageXpress",
        rf"(?:timepoint\d+/)?(?:(?P<plate>[^/]*)_)?t(?P<time>\d+)_(?P<well>{ANY_WELL})"
        rf"_s(?P<site>\d+)(?:_w(?P<channel>\d+))?(?:_z(?P<z>\d+))?{TIFF}",
    ),
    _system(
        "Incucyte",
        rf"(?:(?P<plate>[^/]*?)_)??(?:(?P<channel>{DYES})_)?(?P<well>{ANY_WELL})_(?P<site>\d+)"
        rf"_(?P<time>(?:\d{{4}}y\d\dm)?\d+d_?\d+h\d+m){TIFF}",
    ),
    _system(
        "Yokogawa CQ1",
        rf"Projection/W(?P<spot>\d+)F(?P<site>\d+)T(?P<time>\d+)Z[a-z\d]+?C(?P<channel>\d+){TIFF}",
        1,
        CORRECTIONS,
    ),
    _system(
        "Yokogawa CQ1",
        r"(?:Image/)?W(?P<spot>\d+)F(?P<site>\d+)T(?P<time>\d+)Z(?:0+|[a-z]+|(?P<z>\d+))"
        rf"C(?P<channel>\d+){TIFF}",
        1,
        CORRECTIONS,
    ),
    _system(
        "Cytation",
        rf"(?P<well>{ANY_WELL})(?:ROI(?P<site>\d+))?_(?P<channel>\d\d)_(?P<channel2>\d+)"
        rf"_(?P<site2>\d+)(?:Z(?P<z>\d+))?_(?P<channel3>[^/]*[a-z][^/]*)_(?P<time>\d{{3,}}){TIFF}",
        1,
        rf"^{ANY_WELL}(?:ROI\d+)?_-\d+_",  # stitched or otherwise processed
    ),
    _system(
        "EVOS",
        r"(?P<plate>[^/]*?)_(?:Plate|(?P<plate2>[^/_]*Slide))_R_p(?P<time>\d+)(?:_z(?P<z>\d+))?_\d+"
        rf"_(?P<well>{ANY_WELL})f(?P<site>\d+)d(?P<channel>\d+){TIFF}",
        0,
        r"_(?:T?[DM]|TR)_p\d+_",  # as displayed, merged or tiled
    ),
    _system(
        "IN Cell",
        r"(?:(?P<plate>[^/]*)_)?(?P<row>A?[A-Z])(?: - )?(?P<column>\d+)\( *(?:fld (?P<site>\d+))?"
        r"(?:[ -]*wv (?P<channel>[^/]+?))?(?:[ -]+z (?P<z>\d+))?"
        rf"[ -]*time (?P<time>\d+)(?: - (?P<ms>\d+) ?ms)?\){TIFF}",
        1,
    ),
    _system(
        "Yokogawa",
        rf"(?P<plate>[^/]*)_(?P<well>{ANY_WELL})_T(?P<time>\d+)F(?P<site>\d+)L\d+A\d+"
        rf"Z(?P<z>\d+)C(?P<channel>\d+){TIFF}",
        1,
        CORRECTIONS,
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
        r"(?P<plate>[^/]*)_w(?P<channel>\d)(?!\d?[_.])(?P<channel2>[^/]+?)(?:_s(?P<site>\d+))?"
        rf"(?:_t(?P<time>\d+))?(?:\.stk$|{TIFF})",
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
    is_clocked: bool  # whether that time is a clock's, in milliseconds
    stamp: float | None  # when it was taken, in minutes
    channel: str
    plane: int | None


def own_system(pattern: str) -> System:
    """Check a user's regular expression."""
    try:
        compiled = re.compile(pattern, re.IGNORECASE)
    except re.error as error:
        raise TrackerError(f"The pattern is not a regular expression: {error}.") from error
    unknown = {name for name in compiled.groupindex if name.rstrip(digits) not in FIELDS}
    if unknown or not compiled.groupindex:
        raise TrackerError(
            f"The pattern needs named groups such as (?P<well>[A-H]\\d+), out of "
            f"{', '.join(FIELDS)}" + (f"; not {min(unknown)!r}." if unknown else ".")
        )
    return System(OWN, compiled)


def read_name(path: str, systems: tuple[System, ...]) -> Naming | None:
    """`path` has forward slashes, and ends in one if it is a Zarr image."""
    start = path.rstrip("/").rfind("/") + 1
    for system in systems:
        if system.name == OWN and (match := system.pattern.search(path[start:])):
            return _naming(system, match, path[:start])
        if match := system.pattern.search(path):
            return _naming(system, match, path[: path.rfind("/", 0, match.start() + 1) + 1])
    return None


def _naming(system: System, match: re.Match[str], folder: str) -> Naming:
    """Groups such as site and site2 are the parts of one field."""
    pieces = defaultdict(list)
    for group, text in match.groupdict().items():
        if text:
            is_count = text.isdecimal() and group.startswith(("site", "time"))
            pieces[group.rstrip(digits)].append(str(int(text)) if is_count else text.strip())
    said = defaultdict(str, {field: "-".join(own) for field, own in pieces.items()})
    row, z = said["row"], re.search(r"\d+", said["z"])
    well = said["well"] or (row_letters(int(row)) if row.isdecimal() else row) + said["column"]
    well = well or said["spot"]
    time: int | str | None = int(said["time"]) if said["time"].isdecimal() else said["time"] or None
    clock = milliseconds(said["time"])
    stamp = int(said["ms"]) if said["ms"] else clock
    return Naming(
        system,
        tuple(folder.split("/")[:-1]),
        said["plate"],
        well_name(well) or well,
        said["site"],
        time if clock is None else clock,
        clock is not None,
        None if stamp is None else stamp / 60_000,
        said["channel"],
        int(z[0]) if z else None,
    )
