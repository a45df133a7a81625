"""A batch's progress: a bar on a terminal, and a line for each movie in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from cdbn_tracker.plates.outcome import Status
from cdbn_tracker.plates.run import Update


@contextmanager
def showing() -> Iterator[Callable[[Update], None]]:
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=1)

        def show(update: Update) -> None:
            bar.update(task, completed=update.done, description=update.time_left())
            if not (outcome := update.outcome):
                return
            if outcome.message and outcome.status is not Status.SKIPPED:
                console.print(f"{outcome.place.movie} {outcome.status}. {outcome.message}")
            elif update.done and not console.is_terminal:
                left = f", {update.time_left()}" if update.seconds_left else ""
                console.print(
                    f"{outcome.place.movie} {outcome.status}. {update.done:.0%} done{left}."
                )

        yield show
