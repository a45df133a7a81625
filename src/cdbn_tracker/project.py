"""All that a user can do to one movie. Each button and command is one call here."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from dataclasses import asdict, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from cdbn_tracker.analysis.tables import cells_table, tracks_table
from cdbn_tracker.errors import NoNucleusError
from cdbn_tracker.io.results import FORMAT_VERSION, PRODUCT, Result
from cdbn_tracker.lineage import Lineage, Track
from cdbn_tracker.movie import Movie
from cdbn_tracker.network.device import choose_device
from cdbn_tracker.network.fine_tuning import FineTuner
from cdbn_tracker.network.weights import SHIPPED, fingerprint, load_network, network_bytes
from cdbn_tracker.outlines import Outlines
from cdbn_tracker.settings import Click, Settings
from cdbn_tracker.tracking.family import Family
from cdbn_tracker.tracking.follow import CLICK_REACH, Follower
from cdbn_tracker.tracking.footage import Footage
from cdbn_tracker.tracking.masks import diameter_of
from cdbn_tracker.tracking.survey import survey
from cdbn_tracker.tracking.sweep import Sweep


class Progress(NamedTuple):
    """The share of a run that is done, and a call that gives its tracks as they stand."""

    done: float
    tracks: Callable[[], list[Track]]


class Project:
    """A movie and its lineage. A run that is not iterated to its end changes nothing."""

    def __init__(self, movie: Movie, settings: Settings, masks: Movie | None = None) -> None:
        self.movie, self.settings, self.masks = movie, settings, masks
        self.device = choose_device(settings.device)
        weights = Path(settings.model or SHIPPED).expanduser()
        learns = settings.fine_tune and masks is None
        self.tuner = FineTuner(load_network(weights, self.device), settings.seed, learns=learns)
        self._weights_hash = fingerprint(weights)
        self.lineage = Lineage()
        self.clicks: list[tuple[Click, int]] = []  # each with the track that it hit
        self._tracked_all = False

    @cached_property
    def footage(self) -> Footage:
        channel, masks = self.settings.channel, self.masks
        diameter = self.settings.diameter or (diameter_of(masks) if masks else None)
        found = survey(self.movie, channel, self.tuner.start, diameter)
        return Footage(self.movie, channel, found, masks)

    def track_click(self, click: Click) -> Generator[Progress, None, int]:
        """Track the family of the nucleus under a click, and return that nucleus's track id.

        A nucleus that is tracked already is only looked up.
        """
        (height, width), frames = self.movie.shape, self.movie.frames
        inside = -0.5 <= click.y < height - 0.5 and -0.5 <= click.x < width - 0.5
        if not inside or click.frame not in range(frames):
            raise NoNucleusError(
                f"The click at {click} is outside the movie, "
                f"which has {frames} frames of {height} by {width} pixels."
            )
        reach = 2 * CLICK_REACH * self.footage.survey.diameter
        if known := self.lineage.track_at(*click, reach / 4):
            return known
        follower = Follower(self.footage, self.tuner.fork(), self._family())
        try:
            yield from self._run(follower, follower.run(click))
        except NoNucleusError:
            if known := self.lineage.track_at(*click, reach):
                return known
            raise
        seed = follower.clicked
        ids, outlines = self.lineage.in_frame(click.frame)
        track_id = next(
            int(ids[n])
            for n, (box, bits) in enumerate(outlines)
            if bits == seed["bits"] and all(box == seed["box"])
        )
        self.clicks.append((click, track_id))
        return track_id

    def track_all(self) -> Generator[Progress, None, None]:
        """Track every nucleus that is not on a track yet."""
        sweep = Sweep(self.footage, self.tuner.fork(), self._family())
        yield from self._run(sweep, sweep.run())
        self._tracked_all = True

    def calibrate(self, pixel_size: float | None, interval: float | None) -> None:
        """Change the µm and minute columns. None goes back to what the file says."""
        self.settings = replace(self.settings, pixel_size=pixel_size, interval=interval)
        self.movie = Movie(self.movie.stack, self.settings)

    def result(self) -> Result:
        movie, lineage = self.movie, self.lineage
        settings = asdict(self.settings) | {
            "model": self.settings.model and str(self.settings.model)
        }
        run = {
            "product": PRODUCT,
            "format_version": FORMAT_VERSION,
            "product_version": version(PRODUCT),
            "weights_sha256": self._weights_hash,
            "method": "lineage",
            "settings": settings,
            "device": self.device.type,
            "fine_tuning_updates": self.tuner.updates,
            "diameter_px": self.footage.survey.diameter,
            "clicks": [{**click._asdict(), "track_id": hit} for click, hit in self.clicks],
            "tracked_all": self._tracked_all,
            "masks": self.masks and (self.masks.stack.path or self.masks.stack.name),
            **movie.describe(),
        }
        outlines = Outlines.pack(*lineage.rows(movie.channels))
        tables = tracks_table(lineage, movie), cells_table(lineage, movie)
        return Result(*tables, run, outlines, network_bytes(self.tuner.network))

    def _family(self) -> Family:
        return Family(self.lineage, self.movie, self.footage.survey.diameter)

    def _run(self, run: Follower | Sweep, steps: Iterator[float]) -> Iterator[Progress]:
        for done in steps:
            yield Progress(done, run.family.tracks)
        self.lineage, self.tuner = self.lineage.plus(run.family.tracks()), run.tuner
