"""Choose the channel to track in, if the user has named none."""

from __future__ import annotations

from cdbn_tracker.errors import NoNuclearChannelError
from cdbn_tracker.movie import Movie
from cdbn_tracker.network.cdbn import CDBN
from cdbn_tracker.tracking.engine import Engine
from cdbn_tracker.tracking.trials import PLAIN_SHARE, Content

RIVAL = 0.5  # of the best channel's fit, from which an earlier one is taken


def nuclear_channel(
    movie: Movie, masks: Movie | None, network: CDBN, tried: Engine | None = None
) -> Engine:
    """An engine for the first channel that holds nuclei, or for channel 0 of an empty movie.

    A sensor's channels come last, and a stain of the cytoplasm gives way to one of the nuclei.
    Masks are tracked whatever the channels hold. `tried` is an engine that one channel has already.
    """
    sensor, diameter = movie.settings.reporters, movie.settings.diameter
    reporters = sorted(sensor.channels.values()) if sensor else []
    channels = [n for n in range(movie.channels) if n not in reporters] + reporters[:1]
    ready = {tried.movie.settings.channel: tried} if tried else {}
    engines = [
        ready.get(n) or Engine(movie.in_channel(n), masks, network, diameter) for n in channels
    ]
    if masks and len(engines) == 1:
        return engines[0]
    nuclear = []
    for engine in engines:
        if engine.trials.content is Content.NUCLEI:
            nuclear.append(engine)
            if engine.trials.best.share >= PLAIN_SHARE:
                break
    if nuclear:
        best = max(engine.trials.best.fit for engine in nuclear)
        return next(engine for engine in nuclear if engine.trials.best.fit >= RIVAL * best)
    if masks or all(engine.trials.content is Content.NOTHING for engine in engines):
        return engines[0]
    raise NoNuclearChannelError(movie.stack.name)
