"""Track a movie in one call."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cdbn_tracker.errors import NoNucleusError
from cdbn_tracker.io.masks import open_masks
from cdbn_tracker.io.movies import open_movie
from cdbn_tracker.io.settings_file import settings_from
from cdbn_tracker.movie import Movie
from cdbn_tracker.settings import Settings, Start, starts_of

if TYPE_CHECKING:
    from cdbn_tracker.io.results import Result


def track(
    movie: Any,
    clicks: Iterable[Sequence[float]] | None = None,
    *,
    boxes: Iterable[Sequence[float]] | None = None,
    masks: Any = None,
    on_progress: Callable[[float], object] = lambda done: None,
    on_miss: Callable[[str], object] | None = None,
    settings: Settings | str | Path | None = None,
    **changes: Any,
) -> Result:
    """Follow the clicked nuclei through their divisions, or every nucleus if none is given.

    Parameters
    ----------
    movie
        The path of a file or of a folder of frames, or a NumPy, Dask or xarray array.
    clicks
        (frame, y, x) for each nucleus: frames from 0, positions in pixels.
    boxes
        (frame, y, x, height, width) for each object, with y and x at its centre. They are for
        `method="particle"` and `"sparse"`; the default method takes the centre as a click.
    masks
        Label images, one for each frame, whose objects are linked and measured in place of the
        network's: a TIFF file, a folder of TIFF or PNG files, or an array.
    on_progress
        Called with the share of the work that is done. To cancel, raise from it.
    on_miss
        Called with a message for each click that hits no nucleus. The default is a warning.
    settings
        A `Settings`, a settings file that the dock has saved, or a result whose settings to use.
    **changes
        Fields of `cdbn_tracker.Settings`, which replace those.
    """
    checked = starts_of(clicks, boxes)
    opened = open_movie(movie, settings_from(settings, **changes))
    labels = None if masks is None else open_masks(masks, opened)
    warn = partial(warnings.warn, stacklevel=3)
    return track_movie(opened, checked, labels, on_progress, on_miss or warn)


def track_movie(
    movie: Movie,
    clicks: Sequence[Start] | None,
    masks: Movie | None,
    on_progress: Callable[[float], object],
    on_miss: Callable[[str], object],
) -> Result:
    movie.settings.check_task(every_nucleus=clicks is None, masks=masks is not None)
    movie.read_early(whole=clicks is None)
    from cdbn_tracker.project import open_project  # frames are decoded while torch loads

    project = open_project(movie, masks)
    runs = [project.track_all()] if clicks is None else list(map(project.track_click, clicks))
    for number, run in enumerate(runs):
        try:
            with closing(run):
                for done in map(attrgetter("done"), run):  # a kept step would hold its memory
                    on_progress((number + done) / len(runs))
        except NoNucleusError as miss:
            on_miss(str(miss))
    on_progress(1.0)
    return project.result()
