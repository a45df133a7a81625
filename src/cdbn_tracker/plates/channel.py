"""Choose one channel to track in for a whole plate, if the user has named none."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from cdbn_tracker.errors import NoNuclearChannelError, TrackerError
from cdbn_tracker.io.destination import read_record
from cdbn_tracker.plates.job import Job

REFUSALS = 8  # movies without a nuclear channel, after which the plate is taken to have none
PASSES = 8  # through the plate, so that the first movies to be seen lie far apart


def earlier_channel(jobs: Sequence[Job]) -> int | None:
    """The one that was chosen for the finished movies of a batch that is resumed."""
    for job in jobs:
        record = read_record(job.folder)
        if record.get("key") == job.key and record.get("channel") is not None:
            return int(record["channel"])
    return None


def plate_channel(jobs: Sequence[Job]) -> int | None:
    """That of the first movie with nuclei, or None if all are empty or cannot be read."""
    from cdbn_tracker.network.device import choose_device
    from cdbn_tracker.network.weights import starting_network
    from cdbn_tracker.tracking.channels import nuclear_channel
    from cdbn_tracker.tracking.trials import Content

    network, _ = starting_network(jobs[0].settings, choose_device("cpu"))
    refusals, step = 0, len(jobs) // PASSES + 1
    for job in (job for start in range(step) for job in jobs[start::step]):
        with suppress(TrackerError, MemoryError, OSError):  # its own run will say what is wrong
            try:
                engine = nuclear_channel(job.open(), None, network)
            except NoNuclearChannelError:
                if (refusals := refusals + 1) == REFUSALS:
                    break
            else:
                if engine.trials.content is Content.NUCLEI:
                    return engine.movie.settings.channel
    if refusals and not jobs[0].masks:
        raise NoNuclearChannelError("The plate")
    return None
