"""How sure the linker is that a nucleus is real, and the one that it takes it for."""

from __future__ import annotations

import numpy as np

from cdbn_tracker.tracking.events import Events, least
from cdbn_tracker.tracking.problem import NONE, Problem

# The log-odds of an error, for a nucleus without any sign of one and for each sign.
CLEAN = -7.5
WEIGHTS = {
    "odd": 1.5,  # the link that leads to it is costly
    "rival": 1.5,  # another link came close
    "loose": 1.5,  # its track starts or stops here, for no clear reason
    "born": 1.5,
    "unsure": 1.5,  # the network doubts it
    "pressed": 0.75,
}


def confidence(
    problem: Problem, events: Events, chosen: np.ndarray, happened: np.ndarray, loose: np.ndarray
) -> np.ndarray:
    """`loose` is what each spot pays if it has no predecessor, and if it has no successor."""
    signs = _signs(problem, events, chosen, happened, loose)
    return 1 / (1 + np.exp(CLEAN + sum(WEIGHTS[name] * sign for name, sign in signs.items())))


def _signs(
    problem: Problem, events: Events, chosen: np.ndarray, happened: np.ndarray, loose: np.ndarray
) -> dict[str, np.ndarray]:
    count, divides = len(chosen), events.targets[:, 1] != NONE
    # A division is taken as two links that share its cost.
    event, slot = np.nonzero(events.targets != NONE)
    source, target = events.source[event], events.targets[event, slot]
    cost, made = (events.cost / (1 + divides))[event], happened[event]
    pairs = source * count + target
    rival = chosen[source] & chosen[target] & ~np.isin(pairs, pairs[made])
    lead = np.minimum(*(least(end[rival], cost[rival], count)[end] for end in (source, target)))

    def arriving(values: np.ndarray) -> np.ndarray:
        """For each spot, the value of the link that leads to it."""
        return np.bincount(target[made], values[made], count)

    linked = [np.bincount(end[made], minlength=count) > 0 for end in (target, source)]
    return {
        "odd": arriving(np.log1p(cost.clip(0))),
        "rival": arriving(1 / (1 + np.exp((lead - cost) / 3))),
        "loose": (loose * ~np.array(linked)).max(0).clip(0, 8) ** 0.5,
        "born": arriving(divides[event] * 1.0),
        "unsure": 1 - problem.spots["confidence"],
        "pressed": problem.spots["pressed"],
    }
