"""The commands. Heavy libraries are imported inside those that need them."""

import gc
import logging
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cdbn_tracker.cli.options import Boxes, Clicks, Exports, all_options, reading_options
from cdbn_tracker.errors import TrackerError, failure_line
from cdbn_tracker.io.destination import check_model_file, check_result
from cdbn_tracker.settings import Settings, Start, starts_of

SOME_FAILED = 3  # the exit status of a batch or a dry run in which some movies have a fault

app = typer.Typer(
    help="Follow nuclei through their divisions, and measure them in every frame.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

MoviePath = Annotated[
    Path, Argument(help="A TIFF, ND2, LIF or OME-Zarr, or a folder with an image for each frame.")
]


@app.command()
def gui(
    movie: Annotated[
        Path | None, Argument(help="A movie or a result folder; the simulated sample if left out.")
    ] = None,
) -> None:
    """Open napari with the tracker's dock."""
    if not find_spec("napari"):
        raise TrackerError("napari is not installed. Install this package with its extra [gui].")
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise TrackerError("There is no display. `cdbn-tracker track` works without one.")
    from cdbn_tracker.gui.launch import launch

    launch(movie)


@app.command()
@reading_options
def info(movie: MoviePath, *, settings: Settings) -> None:
    """Show the axes, calibration and offset as they are read, and what is assumed."""
    from cdbn_tracker.account import account
    from cdbn_tracker.io.movies import open_movie

    print("\n".join(account(open_movie(movie, settings))))


@app.command()
@all_options
def track(
    movie: MoviePath,
    *,
    settings: Settings,
    out: Annotated[Path, Option(metavar="DIR", help="The result folder to write.")],
    click: Clicks = None,
    box: Boxes = None,
    clicks: Annotated[Path | None, Option(metavar="FILE.csv", help="Columns frame, y, x.")] = None,
    masks: Annotated[
        Path | None, Option(metavar="PATH", help="Label images to link, such as Cellpose's.")
    ] = None,
    save_model: Annotated[
        Path | None, Option(metavar="FILE.safetensors", help="Keep the fine-tuned weights.")
    ] = None,
    export: Exports = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace an earlier result. A corrected one is set aside.")
    ] = False,
) -> None:
    """Track what is clicked or boxed, or else every nucleus."""
    # Idle BLAS threads and the collector's passes over torch's modules cost a quarter of a run.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(1_000_000)
    from rich.console import Console
    from rich.progress import Progress

    from cdbn_tracker.io.clicks import read_clicks

    wanted = _typed(click, box)
    wanted += read_clicks(clicks, settings.has_boxes) if clicks else []
    check_result(out, overwrite=overwrite, export=export or ())
    if save_model and settings.has_boxes:
        raise TrackerError("Only the lineage method has a model to save.")
    if save_model:
        check_model_file(save_model, overwrite=overwrite)

    from cdbn_tracker import api

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Tracking", total=1)
        result = api.track(
            movie,
            [start for start in wanted if len(start) == 3] or None,
            boxes=[start for start in wanted if len(start) > 3] or None,
            masks=masks,
            on_progress=lambda done: bar.update(task, completed=done),
            on_miss=lambda message: print(message, file=sys.stderr),
            settings=settings,
        )
    if wanted and result.cells.empty:
        found = "anything" if settings.has_boxes else "a nucleus"
        raise TrackerError(f"No click hit {found}, so nothing was written.")
    for note in result.run["movie"]["assumed"]:
        print(note, file=sys.stderr)
    saved = result.store(out, overwrite=overwrite, export=export or ())
    if saved.note:
        print(saved.note, file=sys.stderr)
    if save_model:
        result.save_model(save_model, overwrite=overwrite)
    print(f"{result.summary()} The intensity table is {saved.folder / 'tracks.csv'}")
    if len(curve := result.cycle_curve()):
        from cdbn_tracker.analysis.summaries import cycle_line

        print(cycle_line(curve))
    if raised := result.flags(wanted):
        from cdbn_tracker.analysis.quality import flags_line

        print(flags_line(raised))
    gc.freeze()  # or the exit would pass over them all once more


@app.command()
@all_options
def batch(
    plate: Annotated[Path, Argument(help="A folder of movies, or a file with several positions.")],
    *,
    settings: Settings,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For the results. Only a dry run needs none.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List what is found and what is left out.")
    ] = False,
    layout: Annotated[Path | None, Option(metavar="FILE.csv", help="What is in each well.")] = None,
    click: Clicks = None,
    box: Boxes = None,
    clicks: Annotated[
        Path | None,
        Option(metavar="FILE.csv", help="Columns well, frame, y, x, and site if need be."),
    ] = None,
    masks: Annotated[
        Path | None, Option(metavar="DIR", help="Label images for each movie, under its name.")
    ] = None,
    export: Exports = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Processes, in place of as many as fit this machine.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Of a Dask cluster to use instead.")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Also redo what is up to date, but no corrected well.")
    ] = False,
) -> None:
    """Track every movie of a plate. Run it again to resume."""
    if not (out or dry_run):
        raise TrackerError("Name a folder for the results with --out.")
    from cdbn_tracker.cli.progress import showing
    from cdbn_tracker.plates.output import REPORT
    from cdbn_tracker.plates.plan import Request, plan
    from cdbn_tracker.plates.run import run, to_the_end

    request = Request(
        plate,
        out or plate,
        settings,
        _typed(click, box) or None,
        clicks,
        layout,
        masks,
        export or (),
        overwrite,
        workers,
        scheduler,
    )
    planned = plan(request)
    if dry_run:
        for line in planned.listing():
            print(line)
        raise typer.Exit(SOME_FAILED if planned.faults else 0)
    print(planned.headline(), file=sys.stderr)
    with showing() as show:
        finished = to_the_end(run(request, planned), show)
    if finished.note:
        print(finished.note, file=sys.stderr)
    print(f"{finished.line()} The report is {request.out / REPORT}")
    if finished.failures:
        raise typer.Exit(SOME_FAILED)


def _typed(clicks: list[str] | None, boxes: list[str] | None) -> list[Start]:
    return (
        starts_of(*([text.split(",") for text in texts or []] for texts in (clicks, boxes))) or []
    )


def main() -> None:
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # our own message names the fault
    try:
        app()
    except (TrackerError, MemoryError, OSError) as error:
        sys.exit(f"Error: {failure_line(error)}")
