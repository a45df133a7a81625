"""Find the movies in a folder, and the plate, well and site of each."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from cdbn_tracker.axes import MOST_CHANNELS, UNKNOWN
from cdbn_tracker.errors import TrackerError
from cdbn_tracker.io import naming
from cdbn_tracker.io.bioio_files import FORMATS, is_zarr_image, zarr_attributes
from cdbn_tracker.io.destination import EXPORTS, result_folder
from cdbn_tracker.io.folder import Group, Template, stem, templates
from cdbn_tracker.io.micro_manager import continued_from
from cdbn_tracker.io.naming import BY_WELL, SITE, Naming, natural
from cdbn_tracker.io.series import Part, Series
from cdbn_tracker.io.tiff import SUFFIXES, first_axes
from cdbn_tracker.positions import Position
from cdbn_tracker.wells import WELL, Place, well_name

DEEPEST = 6  # folders below the plate's
GLANCE = 2000  # names
FILLERS = ("data", "images")  # folders whose names say nothing
WELL_FOLDER = re.compile(rf"(?:well[_ -]?)?({WELL})(?:[_ -]{SITE}(\d+))?", re.IGNORECASE)
SITE_FOLDER = re.compile(rf"(?:{SITE})?(\d+)", re.IGNORECASE)
NOT_A_WELL = re.compile(r"[cfp]\d|[CP]\d(?!\d)")  # but a channel, frame or position
NOT_MOVIES = {
    r"_thumb(?![g-z])": "a thumbnail",
    r"_masks?\.\w+$": "a label image",
}


class Entry(NamedTuple):
    """One movie: a file or a position in it, or a series of files."""

    place: Place
    series: Series
    position: Position = None
    fault: str = ""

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

    @property
    def name(self) -> str:
        named = (
            path for path in (self.root, *self.root.parents) if path.name.lower() not in FILLERS
        )
        return stem(next(named))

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
        words = [*above, well, label, f"s{site}" if site and (well or not label) else ""]
        name = "_".join(word for word in words if word) or self.name
        return Place("/".join(above) or self.name, well, site, folder_name(name))


def folder_name(name: str) -> str:
    """One that every system allows, and that is no file's."""
    return re.sub(r'[\x00-\x1f<>:"/\\|?*.]', "_", name).strip()


def scan(
    root: Path, pattern: str | None = None, depth: int = DEEPEST, skip: Collection[Path] = ()
) -> Plate:
    """Only freely named files are opened, and only one of each kind."""
    plate = Plate(root.resolve(), depth)
    systems = (naming.own_system(pattern),) if pattern else naming.SYSTEMS
    named: dict[Place, list[tuple[Path, Naming]]] = defaultdict(list)
    place_of = cache(plate.place)
    for folders, files in _images(plate, plate.root, (), skip):
        paths = ("/".join((*folders, file.name)) + "/" * (not _is_file(file)) for file in files)
        names = {
            file: naming.read_name(path, systems) for file, path in zip(files, paths, strict=True)
        }
        by_well = [file for file, name in names.items() if name and name.system is BY_WELL]
        if by_well and not _are_wells(by_well):
            names |= dict.fromkeys(by_well)
        for file, name in names.items():
            if name:
                above = name.folders
                if name.plate and name.plate not in above:
                    above = (*above, name.plate)
                named[place_of(above, name.well, name.site)].append((file, name))
                plate.systems.add(name.system.name)
        loose = [file for file, name in names.items() if not name]
        if pattern:
            plate.left_out |= dict.fromkeys(loose, "the pattern does not match it")
        else:
            plate.entries += _freely_named(plate, folders, loose, alone=len(loose) == len(files))
    for place, members in named.items():
        first = members[0][1]
        parts = tuple(Part(file, name.time, name.channel, name.plane) for file, name in members)
        plate.entries.append(Entry(place, Series(parts, first.system.first_time, first.minutes)))
    plate.entries = without_twins(plate.entries)
    return plate


def holds_images(path: Path) -> bool:
    """A quick look, which never goes far into a large folder."""
    if not path.is_dir():
        return _is_file(path)
    below = (islice(path.glob("/".join("*" * depth)), GLANCE) for depth in (1, 2, 3))
    return (
        path.suffix == ".zarr"
        or zarr_attributes(path) is not None
        or any(map(_is_file, chain(*below)))
    )


def without_twins(entries: list[Entry]) -> list[Entry]:
    """In order. Movies that would share a result folder become one fault."""
    by_name: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_name[entry.place.movie.casefold()].append(entry)
    found = []
    for first, *twins in by_name.values():
        files = [str(entry.series.parts[0].file) for entry in (first, *twins) if entry.series.parts]
        fault = f"{' and '.join(files[:2])} are two movies named {first.place.movie}. Rename one."
        found.append(first._replace(fault=fault) if twins else first)
    return sorted(found, key=lambda entry: natural(entry.place.movie))


def _is_file(image: Path) -> bool:
    """Zarr images are the only folders among the images."""
    return image.suffix.lower() in (*SUFFIXES, *FORMATS) and image.suffix.lower() != ".zarr"


def _images(
    plate: Plate, folder: Path, folders: tuple[str, ...], skip: Collection[Path]
) -> Iterator[tuple[tuple[str, ...], list[Path]]]:
    """Each folder's image files and Zarr images. What is no image is noted."""
    try:
        with os.scandir(folder) as listing:
            items = {folder / item.name: item.is_dir() for item in listing if item.name[0] != "."}
    except OSError as error:
        fault = f"{folder} cannot be read: {error.strerror}."
        plate.entries.append(Entry(plate.place(folders), Series(()), fault=fault))
        return
    images, exports = [], EXPORTS.values() if result_folder(folder) else ()
    for path in sorted(items, key=lambda path: path.name):
        reasons = (why for sign, why in NOT_MOVIES.items() if re.search(sign, path.name, re.I))
        if path in skip or path.name in exports:
            continue
        if not items[path]:
            if not _is_file(path):
                plate.left_out[path] = "not an image format that is read"
            elif why := next(reasons, None):
                plate.left_out[path] = why
            elif not continued_from(path):
                images.append(path)
        elif _is_image_folder(path):
            images.append(path)
        elif len(folders) >= plate.depth or path.resolve() in (folder, *folder.parents):
            plate.left_out[path] = "a folder that lies too deep"
        else:
            yield from _images(plate, path, (*folders, path.name), skip)
    yield folders, images
    is_well = folders and WELL_FOLDER.fullmatch(folders[-1]) and not result_folder(folder)
    if is_well and not images and not any(items.values()):
        plate.entries.append(Entry(plate.place(folders), Series(()), fault=no_images(folder)))


def no_images(folder: Path, pattern: str | None = None) -> str:
    if pattern:
        return f"The pattern matches no image in {folder}."
    return f"{folder} holds no TIFF images of a movie, and no ND2, LIF, CZI or OME-Zarr."


def _is_image_folder(path: Path) -> bool:
    try:
        return is_zarr_image(path)
    except TrackerError:  # opening it will say what is wrong
        return True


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


def _freely_named(
    plate: Plate, folders: tuple[str, ...], files: list[Path], *, alone: bool
) -> Iterator[Entry]:
    tiffs = [file for file in files if file.suffix.lower() in SUFFIXES]
    groups = [Group(stem(file), "", (Part(file),)) for file in sorted({*files} - {*tiffs})]
    in_well, singles = bool(plate.place(folders).well), list[Group]()
    for template in templates(tiffs):
        axes = _sample(template)
        stacks = axes is None or _are_stacks(
            template, axes, doubtful=plate.depth > 0 and not in_well
        )
        for group in template.movies(
            stacks=stacks and (axes is not None or len(template.files) < 2)
        ):
            is_single = axes == {} and len(group.parts) == 1
            (singles if is_single else groups).append(group)
    if not groups and alone and (in_well or not plate.depth):
        groups, singles = singles[:1], singles[1:]  # to fail with its cause
    plate.left_out |= {group.parts[0].file: "a single image" for group in singles}
    for label, site, parts, fault in groups:
        by_folder = len(groups) == 1 and alone and (in_well or parts[0].time is not None)
        label = "" if by_folder or (in_well and site) else label
        yield Entry(plate.place(folders, site=site, label=label), Series(parts), fault=fault)


def _sample(template: Template) -> dict[str, int] | None:
    """The axes beside the image plane, in a few files that can be read. None if none can."""
    found = []
    for file in template.files[:: len(template.files) // 3 + 1]:
        with suppress(TrackerError):
            found.append(first_axes(file))
    return max(found, key=len, default=None)


def _are_stacks(template: Template, axes: dict[str, int], *, doubtful: bool) -> bool:
    """Files that do not say so are whole movies if they hold more images than there are files."""
    if "T" in axes or not axes:
        return "T" in axes
    if template.counts_time:
        return False
    longest, unnamed = max(axes.values()), axes.get(UNKNOWN, 0)
    more = longest > len(template.files) and (doubtful or not template.is_numbered)
    return more or unnamed > MOST_CHANNELS
