"""Find the movies in a folder, and the plate, well and site of each."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from cdbn_tracker.axes import UNKNOWN
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io import naming, siblings
from cdbn_tracker.io.folder import NO_TIME, STACKS, Group, examined, named_alike, stem, time_columns
from cdbn_tracker.io.listing import is_image_file, listings
from cdbn_tracker.io.naming import BY_WELL, SITE, Naming
from cdbn_tracker.io.series import Part, Series
from cdbn_tracker.io.siblings import Found
from cdbn_tracker.io.suggestion import refusal, refusal_of_stills, suggested
from cdbn_tracker.io.template import Template
from cdbn_tracker.io.tiff import SUFFIXES, first_axes
from cdbn_tracker.io.tokens import PREFIXES, natural
from cdbn_tracker.io.vendors import Names, settled
from cdbn_tracker.positions import Position
from cdbn_tracker.wells import WELL, Place, well_name

DEEPEST = 6  # folders below the plate's
FILLERS = ("data", "images")  # folders whose names say nothing
WELL_FOLDER = re.compile(rf"(?:well[_ -]?)?({WELL})(?:[_ -]{SITE}(\d+))?", re.IGNORECASE)
SITE_FOLDER = re.compile(rf"(?:{SITE})?(\d+)", re.IGNORECASE)
TIME_FOLDER = re.compile(rf"(?:{PREFIXES['T']})[ _-]?\d", re.IGNORECASE)
NOT_A_WELL = re.compile(r"[cfp]\d|[CP]\d(?!\d)")  # but a channel, frame or position
SINGLE = "a single image"


class Entry(NamedTuple):
    """One movie: a file or a position in it, or a series of files."""

    place: Place
    series: Series
    position: Position = None
    fault: str = ""
    is_guess: bool = False  # its only fault is that its names could be read in another way

    @property
    def file(self) -> Path | None:
        """If one file or Zarr image holds it all."""
        first, *others = self.series.parts or [None]
        return first.file if first and not others else None


@dataclass
class Plate:
    """What a folder holds, down to `depth` folders below it."""

    root: Path
    depth: int = DEEPEST
    entries: list[Entry] = field(default_factory=list)
    left_out: dict[Path, str] = field(default_factory=dict)  # and why
    systems: set[str] = field(default_factory=set)
    advice: str = ""  # on single images that are numbered alike, in case they are frames

    @property
    def name(self) -> str:
        named = (
            path for path in (self.root, *self.root.parents) if path.name.lower() not in FILLERS
        )
        return stem(next(named))

    def lack(self, pattern: str | None = None) -> str:
        """Why it has no movie."""
        if pattern:
            return f"The pattern matches no image in {self.root}."
        if self.advice:
            return self.advice
        if singles := [file for file, why in self.left_out.items() if why == SINGLE]:
            return f"{singles[0]} holds one frame, and no other file is named like it."
        return f"{self.root} holds no TIFF images, and no ND2, LIF, CZI or OME-Zarr."

    def place(
        self, folders: tuple[str, ...], well: str = "", site: str = "", label: str = ""
    ) -> Place:
        """The last folders may name the well and the site. The others tell plates apart."""
        above = [stem(Path(folder)) for folder in folders if folder.lower() not in FILLERS]
        if not well:
            inner = SITE_FOLDER.fullmatch(above[-1]) if len(above) > 1 else None
            if above and (match := WELL_FOLDER.fullmatch(above[-1 - bool(inner)])):
                well, site = well_name(match[1]) or "", (inner and inner[1]) or match[2] or site
                above, site = above[: -1 - bool(inner)], site and str(int(site))
            elif above and not label:
                label = above.pop()
        elif above and well_name(re.split(r"[_ -]", above[-1])[0]) == well:
            above.pop()
        is_said = re.search(rf"(?<!\d)0*{re.escape(site)}$", label)  # as in Pos3
        words = [*above, well, label, f"s{site}" if site and not is_said else ""]
        name = "_".join(word for word in words if word) or self.name
        return Place("/".join(above) or self.name, well, site, folder_name(name))


def folder_name(name: str) -> str:
    """One that every system allows, and that is no file's."""
    return re.sub(r'[\x00-\x1f\ud800-\udfff<>:"/\\|?*.]', "_", name).strip()


def scan(
    root: Path, pattern: str | None = None, depth: int = DEEPEST, skip: Collection[Path] = ()
) -> Plate:
    """Only freely named files are opened, and only a few of each kind."""
    plate = Plate(root.resolve(), depth)
    systems = (naming.own_system(pattern),) if pattern else naming.SYSTEMS
    folders_read, used = [], set[naming.System]()
    for folders, files, left_out, is_bare, fault in listings(plate.root, depth, skip):
        plate.left_out |= left_out
        if is_bare and folders and WELL_FOLDER.fullmatch(folders[-1]):
            fault = Plate(plate.root.joinpath(*folders)).lack()
        if fault:
            plate.entries.append(Entry(plate.place(folders), Series(()), fault=fault))
        folders_read.append((folders, files, names := _read_names(folders, files, systems)))
        used |= {name.system for name in names.values()}
    plate.systems = {system.name for system in used}
    found = list(_by_system(plate, {f: n for *_, names in folders_read for f, n in names.items()}))
    for folders, files, names in folders_read:
        loose = [file for file in files if file not in names]
        reasons = {file: why for file in loose if (why := _why_not(file, used, pattern))}
        plate.left_out |= reasons
        found += _freely_named(
            plate, folders, [f for f in loose if f not in reasons], alone=not names
        )
    if not pattern:
        siblings.doubt_time_folders(found, plate.root)
        found = siblings.with_channel_folders(found, lambda movie: _place(plate, movie))
        siblings.doubt_channel_words(found, plate.root)
    for movie in found:
        if movie.is_single:
            plate.left_out |= dict.fromkeys(movie.files, SINGLE)
        else:
            place, fault = _place(plate, movie), movie.fault
            plate.entries.append(Entry(place, movie.series, fault=fault, is_guess=bool(fault)))
    plate.entries = without_twins(plate.entries)
    return plate


def without_twins(entries: list[Entry]) -> list[Entry]:
    """In order. Movies that would share a result folder become one fault."""
    by_name: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_name[entry.place.movie.casefold()].append(entry)
    found = []
    for first, *twins in by_name.values():
        files = [str(entry.series.parts[0].file) for entry in (first, *twins) if entry.series.parts]
        fault = f"{' and '.join(files[:2])} are two movies named {first.place.movie}. Rename one."
        found.append(first._replace(fault=first.fault or fault, is_guess=False) if twins else first)
    return sorted(found, key=lambda entry: natural(entry.place.movie))


def _place(plate: Plate, movie: Found) -> Place:
    return plate.place(movie.folders, movie.well, movie.site, movie.label)


def _why_not(file: Path, used: set[naming.System], pattern: str | None) -> str:
    """Why a file that follows none of the systems which the plate uses is left out, if it is."""
    if pattern:
        return "the pattern does not match it"
    owners = (system.name for system in used if system.extras and system.extras.search(file.name))
    return next((f"one of {name}'s correction images or processed copies" for name in owners), "")


def _by_system(plate: Plate, names: Names) -> Iterator[Found]:
    named: dict[Place, list[tuple[Path, Naming]]] = defaultdict(list)
    place_of, above = cache(plate.place), dict[Place, tuple[str, ...]]()
    for file, name in names.items():
        folders = (
            *name.folders,
            *[name.plate] * bool(name.plate and name.plate not in name.folders),
        )
        named[place := place_of(folders, name.well, name.site)].append((file, name))
        above.setdefault(place, folders)
    for place, members in named.items():
        file, first = members[0]
        parts = tuple(Part(f, n.time, n.channel, n.plane, stamp=n.stamp) for f, n in members)
        series = Series(parts, first.system.first_time, first.is_clocked)
        is_timed = first.time is not None or not _may_be_a_time_point(file, first)
        yield Found(above[place], first.well, first.site, "", series, is_timed)


def _may_be_a_time_point(file: Path, name: Naming) -> bool:
    """Whether a file that is named by its well, in a folder, holds no frames of its own."""
    if name.system is BY_WELL and name.folders and file.suffix.lower() in SUFFIXES:
        with suppress(TrackerError):
            axes = first_axes(file).keys()
            return not axes or (
                not axes & {"T", UNKNOWN} and bool(TIME_FOLDER.match(name.folders[-1]))
            )
    return False


def _read_names(
    folders: tuple[str, ...], files: list[Path], systems: tuple[naming.System, ...]
) -> Names:
    """Of those files that follow a system."""
    paths = {
        file: "/".join((*folders, file.name)) + "/" * (not is_image_file(file)) for file in files
    }
    names = settled({f: name for f in files if (name := naming.read_name(paths[f], systems))})
    by_well = [file for file, name in names.items() if name.system is BY_WELL]
    if by_well and not _are_wells(by_well):
        return {file: name for file, name in names.items() if name.system is not BY_WELL}
    return names


def _are_wells(files: list[Path]) -> bool:
    """Names such as c1.tif and a1.tif can be those of a movie's channels or frames too."""
    if all(NOT_A_WELL.match(file.name) for file in files):
        return False
    bare = all(file.suffix.lower() in SUFFIXES and stem(file)[1:].isdecimal() for file in files)
    one_row = len({file.name[0] for file in files}) == 1
    return not (bare and one_row and len(files) > 1 and not any(map(_has_images, files)))


def _has_images(file: Path) -> bool:
    with suppress(TrackerError):
        return bool(first_axes(file))
    return False


def _refusal(template: Template, doubt: str, is_stack: bool) -> str:
    if doubt == STACKS:
        return (
            f"In names like {template.files[0]}, it is not clear {doubt}. For time points, give "
            f"--pattern '{suggested(template, time_columns(template))}' and for movies "
            f"--pattern '{suggested(template, ())}'"
        )
    return refusal(template.files[0], doubt, suggested(template, () if is_stack else None))


def _freely_named(
    plate: Plate, folders: tuple[str, ...], files: list[Path], *, alone: bool
) -> Iterator[Found]:
    tiffs = [file for file in files if file.suffix.lower() in SUFFIXES]
    groups = [(Group(stem(file), "", (Part(file),)), "") for file in sorted({*files} - {*tiffs})]
    in_well, singles = bool(plate.place(folders).well), list[Group]()
    for template in named_alike(tiffs):
        axes, movies = examined(template, doubtful=plate.depth > 0 and not in_well)
        advice = cache(partial(_refusal, template))
        for group in movies:
            is_still = axes == {} and all(part.time is None for part in group.parts)
            if is_still and len(template.files) > 1:
                plate.advice = plate.advice or refusal_of_stills(template, NO_TIME)
            if is_still and (len(group.parts) == 1 or not in_well):
                singles.append(group)
            else:
                is_stack = not is_still and group.parts[0].time is None
                groups.append((group, group.doubt and advice(group.doubt, is_stack)))
    if not groups and alone and in_well and singles:  # to fail with its cause
        groups = [(singles.pop(0), plate.advice if singles else "")]
    for group in singles:
        yield Found(
            folders, "", group.site, group.label, Series(group.parts), False, is_single=True
        )
    for group, fault in groups:
        by_folder = len(groups) == 1 and alone and (in_well or group.parts[0].time is not None)
        label = "" if by_folder or (in_well and group.site) else group.label
        series = Series(group.parts, is_clocked=group.is_clocked)
        yield Found(
            folders, "", group.site, label, series, group.is_timed, is_free=True, fault=fault
        )
