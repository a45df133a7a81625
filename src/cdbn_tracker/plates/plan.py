"""From what a user asks for to a job for each movie. Nothing is written here."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cdbn_tracker.errors import ChoiceError, TrackerError
from cdbn_tracker.io.clicks import read_plate_clicks
from cdbn_tracker.io.destination import export_kinds
from cdbn_tracker.io.folder import stem
from cdbn_tracker.io.layouts import Layout, read_layout
from cdbn_tracker.io.movies import existing, is_one_file, open_entry
from cdbn_tracker.io.naming import BY_WELL, SITE, read_name
from cdbn_tracker.io.plates import Entry, Plate, scan, without_twins
from cdbn_tracker.io.series import Part, Series
from cdbn_tracker.movie import Movie
from cdbn_tracker.plates.earlier import entries_without_movies
from cdbn_tracker.plates.job import Job, Standing
from cdbn_tracker.positions import choose
from cdbn_tracker.settings import Settings, Start
from cdbn_tracker.wells import WELL, Place, well_name

if TYPE_CHECKING:
    import pandas as pd
    from distributed.deploy import Cluster

# As in B3, B3-Site_1, Well B3, Field 1, and Leica's Scan/B/3/R1 or Scan/B/3 tile 0.
POSITION = re.compile(
    rf"(?:^|/)(?:well\W*)?(?!p\d+$)(?P<well>{WELL}|[A-P]/\d\d?)"
    rf"(?:[\W_]+(?:{SITE}|r|tile )?(?P<site>\d+))?$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Request:
    """The arguments of `cdbn_tracker.batch`."""

    plate: Path
    out: Path
    settings: Settings
    clicks: Sequence[Start] | None = None  # for every movie
    click_list: Path | None = None
    layout: Path | None = None
    masks: Path | None = None
    export: Iterable[str] | str = ()
    overwrite: bool = False
    workers: int | None = None
    scheduler: str | Cluster | None = None


class Plan(NamedTuple):
    plate: Plate
    jobs: list[Job]
    layout: Layout
    others: list[Job]  # not to be tracked, but their results stay in the plate's tables

    def headline(self) -> str:
        wells, systems = {job.place[:2] for job in self.jobs if job.place.well}, self.plate.systems
        counts = (
            f"Movies: {len(self.jobs)}. Wells: {len(wells)}. Left out: {len(self.plate.left_out)}."
        )
        return counts + f" Naming: {', '.join(sorted(systems))}." * bool(systems)

    @property
    def faults(self) -> list[Job]:
        """The movies that `listing` marks as faults. Each is opened only once for both."""
        return [job for job in self.jobs if job.preview.is_fault]

    def files(self) -> pd.DataFrame:
        """A row for each file, with its place or the reason why it has none."""
        import pandas as pd

        rows: list[tuple] = [
            (p.file, *job.place, "") for job in self.jobs for p in job.entry.series.parts
        ]
        rows += [
            (file, *[""] * len(Place._fields), why) for file, why in self.plate.left_out.items()
        ]
        return pd.DataFrame(rows, columns=["file", *Place._fields, "left_out"])

    def listing(self) -> Iterator[str]:
        """What was found and what was left out, in lines."""
        plate = self.plate
        yield self.headline()
        for job in self.jobs:
            known = zip(Place._fields[:3], job.place, strict=False)
            facts = [f"{name} {value}" for name, value in known if value]
            facts += filter(None, self.layout.of(job.place))
            facts += [] if job.clicks is None else [f"{len(job.clicks)} clicks"]
            yield f"{job.place.movie} ({', '.join(facts)}): {job.preview.text}"
        for file, reason in plate.left_out.items():
            yield f"Left out {file.relative_to(plate.root)}: {reason}."


def plan(request: Request) -> Plan:
    settings, out = request.settings, request.out.expanduser().resolve()
    exports = tuple(export_kinds(request.export))
    every_nucleus = request.clicks is None and not request.click_list
    settings.check_task(every_nucleus=every_nucleus, masks=bool(request.masks))
    if settings.model:  # workers have other working folders
        settings = replace(settings, model=existing(settings.model).resolve())
    if request.workers is not None and (request.workers < 1 or request.scheduler):
        raise TrackerError("--workers is 1 or more, and cannot size the cluster of a --scheduler.")
    masks = request.masks and existing(request.masks).resolve()
    plate = _movies(path := existing(request.plate).resolve(), settings, {out, masks or out})
    places = [entry.place for entry in plate.entries]
    listed = (
        read_plate_clicks(request.click_list, places, settings.has_boxes)
        if request.click_list
        else {}
    )
    gone = entries_without_movies(out, places)
    places += [entry.place for entry in gone]
    layout = read_layout(request.layout, places) if request.layout else Layout()
    labels = _masks_by_name(masks) if masks else {}
    jobs = []
    for entry in plate.entries:
        clicks = (*(request.clicks or ()), *listed.get(entry.place, ()))
        own = labels.get(entry.place.movie.casefold())
        if masks and not (own or entry.fault):
            entry = entry._replace(fault=f"{masks} has no masks named {entry.place.movie}.")
        position = entry.position if entry.file else entry.place.movie
        jobs.append(
            Job(
                entry,
                plate.root,
                out / entry.place.movie,
                replace(settings, position=position),
                None if every_nucleus else clicks,
                own,
                exports,
                request.overwrite,
            )
        )
    others = [
        Job(entry, plate.root, out / entry.place.movie, settings, None, None, exports, False)
        for entry in gone
    ]
    if settings.position is not None:
        names = [job.place.movie for job in jobs]
        chosen = jobs.pop(choose(names, settings.position, str(path)))
        jobs, others = [chosen], jobs + others
    holder = next((job for job in jobs if job.folder == Path(settings.model or "").parent), None)
    if holder and holder.standing(holder.found()) is not Standing.CORRECTED:
        raise TrackerError(f"The batch would replace its own model, {settings.model}. Use a copy.")
    return Plan(plate, jobs, layout, others)


def _movies(path: Path, settings: Settings, skip: set[Path]) -> Plate:
    if is_one_file(path):
        plate, name = Plate(path.parent), read_name(path.name, (BY_WELL,))
        place = plate.place((), name.well, name.site) if name else plate.place((), label=stem(path))
        plate.entries = [Entry(place, Series((Part(path),)))]
    else:
        plate = scan(path, settings.pattern, skip=skip)
    if not plate.entries:
        raise TrackerError(plate.lack(settings.pattern))
    entries = [one for entry in plate.entries for one in _positions(entry, plate, settings)]
    plate.entries = _with_their_channels(without_twins(entries))
    return plate


def _positions(entry: Entry, plate: Plate, settings: Settings) -> list[Entry]:
    """A file that holds several is a movie for each. Its faults are left for its job to meet."""
    names: tuple[str, ...] = ()
    if entry.file and not entry.fault and entry.file.is_file():
        with suppress(TrackerError):
            try:
                Movie(open_entry(entry, plate.root), Settings(axes=settings.axes))
            except ChoiceError as choice:
                names = choice.choices
    matches, place = [POSITION.search(name) for name in names], entry.place
    wells = [(well_name(m["well"]) or "", m["site"] and str(int(m["site"]))) for m in matches if m]
    if len(set(wells)) == len(names) and not place.well:
        places = [plate.place((place.movie,), well, site or "") for well, site in wells]
    else:
        places = [
            place._replace(site=str(n), movie=f"{place.movie}_s{n}") for n in range(len(names))
        ]
    found = zip(places, names, strict=True)
    return [entry._replace(place=own, position=name) for own, name in found] or [entry]


def _with_their_channels(entries: list[Entry]) -> list[Entry]:
    """A well that lacks a channel would have another's light in that channel's columns."""
    channels = [entry.series.channels for entry in entries]
    counts = Counter(map(tuple, channels))
    checked = []
    for entry, own in zip(entries, channels, strict=True):
        fuller = [other for other in counts if {*own} < {*other} and counts[other] >= counts[*own,]]
        if shifted := [other for other in fuller if list(other[: len(own)]) != own]:
            lacking = next(name for name in shifted[0] if name not in own)
            entry = entry._replace(
                fault=f"It has no files of the channel {lacking}, as other wells do."
            )
        checked.append(entry)
    return checked


def _masks_by_name(folder: Path) -> dict[str, Path]:
    """A stack or a folder for each movie, named like its result folder."""
    if not folder.is_dir():
        raise TrackerError(
            f"A plate's masks are a folder with a stack for each movie, unlike {folder}."
        )
    found = {}
    for path in sorted(folder.glob("[!.]*")):
        bare = re.sub(r"(_cp)?_masks?$", "", stem(path), flags=re.IGNORECASE)
        name = read_name(f"{bare}.tif", (BY_WELL,))
        if path.is_dir() or stem(path) != path.name:
            found[
                (Plate(folder).place((), name.well, name.site).movie if name else bare).casefold()
            ] = path
    return found
