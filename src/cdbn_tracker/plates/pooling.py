"""Add up the summaries of several movies, such as the sites of a well."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cdbn_tracker.analysis.summaries import kaplan_meier, median_age
from cdbn_tracker.plates.summary import COUNTS, Summary

SAME_PACE = 0.05  # by which measured intervals may differ, if frames are to be compared


def pooled(summaries: Sequence[Summary]) -> dict[str, float]:
    """The numbers of a row of wells.csv. A value that any of the movies lacks is unknown."""
    steps = [one["interval"] or 0 for one in summaries]
    is_one_pace = math.isclose(min(steps), max(steps), rel_tol=SAME_PACE)
    first, last = (
        sum(one["nuclei"][one[end]] for one in summaries) for end in ("first_frame", "last_frame")
    )
    ages, index = cycle_ages(summaries, "age_frames"), mitotic_shares(summaries)
    minutes = cycle_ages(summaries, "age_min") if all(steps) else None
    mitoses = [length for one in summaries for length in one["mitosis_min"]]
    return {
        "frames": max(one["frames"] for one in summaries),
        "nuclei_first": first,
        "nuclei_last": last,
        "growth": last / first if first else math.nan,
        **{name: _sum([one[name] for one in summaries if one["cells"]]) for name in COUNTS},
        "mitotic_index": np.nanmean(index) if np.isfinite(index).any() else math.nan,
        "median_cycle_frames": median_age(ages)["age"] if is_one_pace else math.nan,
        "median_cycle_min": math.nan if minutes is None else median_age(minutes)["age"],
        "complete_cycles": ages["divided"].sum(),
        "censored_cycles": ages["censored"].sum(),
        "median_mitosis_min": np.median(mitoses) if mitoses else math.nan,
    }


def cycle_ages(summaries: Sequence[Summary], unit: str) -> pd.DataFrame:
    """One Kaplan-Meier curve of all their cells, by `age_frames` or by `age_min`."""
    rows = [np.reshape(one[unit], (-1, 3)) for one in summaries]
    return kaplan_meier(*np.concatenate(rows).T)


def mitotic_shares(summaries: Sequence[Summary]) -> np.ndarray:
    """By frame, the share of all their living nuclei that are mitotic."""
    mitotic, called = np.zeros((2, max(one["frames"] for one in summaries)))
    for one in summaries:
        mitotic[: one["frames"]] += one["mitotic"]
        called[: one["frames"]] += one["called"]
    return mitotic / np.where(called > 0, called, np.nan)


def _sum(counts: list[int | None]) -> float:
    return sum(math.nan if count is None else count for count in counts)
