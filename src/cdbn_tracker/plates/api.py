"""Track a plate in one call."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cdbn_tracker.io.settings_file import settings_from
from cdbn_tracker.plates.plan import Request, plan
from cdbn_tracker.plates.run import run, to_the_end
from cdbn_tracker.settings import Settings, starts_of

if TYPE_CHECKING:
    import pandas as pd
    from distributed.deploy import Cluster


def batch(
    plate: str | Path,
    out: str | Path,
    *,
    clicks: str | Path | Iterable[Sequence[float]] | None = None,
    boxes: Iterable[Sequence[float]] | None = None,
    layout: str | Path | None = None,
    masks: str | Path | None = None,
    export: Iterable[str] | str = (),
    workers: int | None = None,
    scheduler: str | Cluster | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    on_progress: Callable[[float], object] = lambda done: None,
    settings: Settings | str | Path | None = None,
    **changes: Any,
) -> pd.DataFrame:
    """Track each movie of a plate that `out` has no current result for, and return wells.csv.

    A movie that fails gives a warning, and its well has the status "failed".

    Parameters
    ----------
    plate
        A folder of movies, or a file with several positions.
    clicks
        A click list with a well column, or (frame, y, x) for every movie. None tracks all nuclei.
    boxes
        As for `track`, for every movie.
    layout
        A CSV file that says what is in each well.
    masks
        A folder with label images for each movie, named like its result folder.
    export
        As for `Result.save`.
    workers, scheduler
        The size of the local cluster, or else a Dask cluster or its scheduler's address.
    overwrite
        Also redo what is up to date. Corrected results are kept even so.
    dry_run
        Write nothing, and return a row for each file: its movie, or why it is left out.
    on_progress, settings, **changes
        As for `track`.
    """
    is_list = isinstance(clicks, str | os.PathLike)
    request = Request(
        Path(plate),
        Path(out),
        settings_from(settings, **changes),
        starts_of(None if is_list else clicks, boxes),  # type: ignore[arg-type]
        Path(clicks) if is_list else None,  # type: ignore[arg-type]
        Path(layout) if layout else None,
        Path(masks) if masks else None,
        export,
        overwrite,
        workers,
        scheduler,
    )
    planned = plan(request)
    if dry_run:
        return planned.files()
    finished = to_the_end(run(request, planned), lambda update: on_progress(update.done))
    for failure in finished.failures:
        warnings.warn(f"{failure.place.movie} failed. {failure.message}", stacklevel=2)
    if finished.note:
        warnings.warn(finished.note, stacklevel=2)
    return finished.wells
