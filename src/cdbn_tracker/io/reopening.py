"""From a saved result back to a lineage that can be corrected, and to its movie."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from cdbn_tracker.analysis.sequences import Spans
from cdbn_tracker.analysis.tables import intensity_columns
from cdbn_tracker.errors import MovieNotFoundError, TrackerError
from cdbn_tracker.io.masks import open_masks
from cdbn_tracker.io.movies import open_movie
from cdbn_tracker.io.renumbering import renumbered
from cdbn_tracker.io.results import Result
from cdbn_tracker.io.review_file import Notes
from cdbn_tracker.io.staging import is_set_aside
from cdbn_tracker.io.typed_values import added_columns, with_fates
from cdbn_tracker.lineage import INTENSITY, SHAPE, Lineage, Track, nucleus_type
from cdbn_tracker.movie import Movie, Reading
from cdbn_tracker.outlines import Outline, Outlines
from cdbn_tracker.settings import Settings
from cdbn_tracker.work import Snapshot

PROBES = 6  # nuclei whose pixels tell a result's movie from another of the same size


def snapshot_of(result: Result) -> Snapshot:
    """The rows of the tables may have been sorted, but not added or removed."""
    outlines, channels = result.outlines, len(result.run["channel_names"])
    notes, nuclei = result.notes or Notes.blank(len(outlines)), _outlined(outlines, channels)
    try:
        rows = result.tracks[~result.tracks["gap"]].set_index(["track_id", "frame"])
        rows = rows.loc[pd.MultiIndex.from_arrays(outlines.boxes[:, :2].T)]
        nuclei["position"], nuclei["shape"] = rows[["y", "x"]], rows[list(SHAPE)]
        intensities = rows[intensity_columns(channels)].to_numpy()
        nuclei["intensity"] = intensities.reshape(-1, channels, len(INTENSITY))
        for name in ("confidence", "touches_border", "edited", "checked"):
            nuclei[name] = rows[name]
        nuclei["chances"] = notes.chances
        cells = result.cells.set_index("track_id")
        mothers = cells["parent_id"].to_dict()
        if not (cells.index.is_unique and rows.index.is_unique):
            raise ValueError("a row is there twice")
        lineage = Lineage(
            replace(track, parent_id=mothers[n])
            for n, track in _grouped(outlines, nuclei).tracks.items()
        )
        for mother, pair in lineage.daughters.items():
            born = min(lineage.tracks[daughter].first_frame for daughter in pair)
            if len(pair) != 2 or born <= lineage.tracks[mother].last_frame:
                raise ValueError(mother)
        lineage, typed = with_fates(lineage, result)
    except (KeyError, ValueError) as error:
        raise TrackerError(
            "tracks.csv or cells.csv was changed by another program, and no longer fits "
            "outlines.npz: rows, ids or mothers differ. Put those back to correct the result."
        ) from error
    deleted = _grouped(notes.deleted(), _outlined(notes.deleted(), channels))
    run = result.run | {"edits": result.run["edits"] + typed}
    return Snapshot(lineage, deleted, run, result.model, notes.samples, added_columns(result))


def settings_of(saved: Snapshot) -> Settings:
    """Those of the run, on whatever device this machine has."""
    return Settings(**saved.run["settings"] | {"device": Settings.device})


def find_movie(saved: Snapshot, folder: Path | None, settings: Settings, advice: str) -> Movie:
    """Look where the movie was, where it was as seen from the result, and beside the result."""
    for place in _places(saved.run, folder):
        with suppress(TrackerError):
            return movie_at(saved, place, settings)
    path = saved.run["movie"]["path"]
    where = f"was not found at {path}" if path else "was an array, and not a file"
    raise MovieNotFoundError(f"The movie of this result {where}. {advice}")


def movie_at(saved: Snapshot, source: Any, settings: Settings) -> Movie:
    """The result's movie, from its plate or from a file or folder that holds it alone."""
    try:
        movie = open_movie(source, settings)
    except TrackerError:
        if settings.position is None:
            raise
        movie = open_movie(source, replace(settings, position=None))
    return checked_movie(saved, renumbered(movie, saved.run["movie"]))


def checked_movie(saved: Snapshot, movie: Movie) -> Movie:
    """Refuse any movie but the one whose pixels were measured."""
    was, tracks = saved.run["movie"], list(saved.lineage.tracks.values())
    shape = (was["frames"], was["height"], was["width"], len(saved.run["channel_names"]))
    probes = [track.nuclei[-1] for track in tracks[:: len(tracks) // PROBES + 1]]
    fits = shape == (movie.frames, *movie.shape, movie.channels)
    if not probes and was["path"] and movie.stack.path:  # an empty well has only its name
        then, now = (PureWindowsPath(path).name for path in (was["path"], movie.stack.path))
        fits &= then == now and saved.run["settings"]["position"] == movie.settings.position
    if not (fits and all(_has_nucleus(movie, nucleus) for nucleus in probes)):
        raise TrackerError(f"{movie.stack.name} is not the movie that this result was made from.")
    return with_saved_metadata(saved, movie)


def with_saved_metadata(saved: Snapshot, movie: Movie) -> Movie:
    """Fill in the calibration, time stamps and channel names that an array lacks."""
    stack, names = movie.stack, tuple(saved.run["channel_names"])
    size, step = (Reading(**saved.run["calibration"][n]) for n in ("pixel_size_um", "interval_min"))
    stack = replace(
        stack,
        pixel_size=stack.pixel_size if stack.pixel_size.value else size,
        interval=stack.interval if stack.interval.value else step,
        stamps=stack.stamps or tuple(saved.run["movie"].get("stamps_min") or ()),
        channel_names=stack.channel_names or names,
    )
    return Movie(stack, movie.settings)


def find_masks(saved: Snapshot, movie: Movie) -> Movie | None:
    """The masks that were linked, if they are still in their place."""
    path = saved.run.get("masks")
    return (
        open_masks(path, movie)
        if path and Path(path).is_absolute() and Path(path).exists()
        else None
    )


def _places(run: dict[str, Any], folder: Path | None) -> Iterator[Path]:
    if path := run["movie"]["path"]:
        if folder and is_set_aside(folder.resolve()):
            yield from _places(run, folder.resolve().parent)
        if folder and run.get("movie_from_here"):
            yield folder / run["movie_from_here"]
        yield Path(path)
        if folder:
            name = PureWindowsPath(path).name  # it knows both kinds of slash
            yield from (folder / name, folder.resolve().parent / name)


def _has_nucleus(movie: Movie, nucleus: np.void) -> bool:
    outline = Outline.unpack(nucleus["box"].tolist(), nucleus["bits"])
    pixels = movie.stored(int(nucleus["frame"]))[:, *outline.box][:, outline.mask].astype(float)
    sums = nucleus["intensity"][:, INTENSITY.index("sum")]
    return bool(np.all(np.isclose(pixels.sum(1), sums, rtol=1e-6, atol=1e-6) | np.isnan(sums)))


def _outlined(outlines: Outlines, channels: int) -> np.ndarray:
    nuclei = np.zeros(len(outlines), nucleus_type(channels))
    nuclei["frame"], nuclei["box"] = outlines.boxes[:, 1], outlines.boxes[:, 2:]
    nuclei["bits"] = np.array(outlines.masks(), object)
    return nuclei


def _grouped(outlines: Outlines, nuclei: np.ndarray) -> Lineage:
    ids = outlines.boxes[:, 0]
    spans = zip(*Spans.of(ids), strict=True)
    return Lineage(Track(int(ids[first]), 0, nuclei[first : last + 1]) for first, last in spans)
