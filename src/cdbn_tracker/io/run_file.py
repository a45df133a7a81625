"""run.json: how a result was made."""

from __future__ import annotations

import json
import math
from itertools import pairwise
from numbers import Real
from pathlib import Path
from typing import Any

from cdbn_tracker.errors import TrackerError
from cdbn_tracker.limits import check_sizes
from cdbn_tracker.settings import Box, Click, Settings

FORMAT_VERSION = 5
_READING = {"value": Real | None, "source": str}
FORM = {  # the type of each entry. A list stands for any number of its one item
    "product_version": str,
    "weights_sha256": str | None,
    "method": str,
    "settings": dict,
    "diameter_px": Real,
    "clicks": [dict],
    "edits": [dict],
    "tracked_all": bool,
    "masks": str | None,
    "movie_from_here": str | None,
    "movie": {"path": str | None, "frames": int, "height": int, "width": int, "assumed": [str]},
    "channel_names": [str],
    "calibration": {"pixel_size_um": _READING, "interval_min": _READING},
}
LATER: dict = {"masks": None, "movie_from_here": None}  # what format version 1 lacks


def read_run(file: Path) -> dict[str, Any]:
    """Damage raises ValueError, KeyError or TypeError."""
    run = json.loads(file.read_text(encoding="utf-8"))
    if run["format_version"] > FORMAT_VERSION:
        raise TrackerError(f"{file.parent} was saved by a newer version. Upgrade to open it.")
    if run["format_version"] == 1:
        run["edits"] = []
    try:
        settings = Settings(**run["settings"])
        _check_form(settings.channel, int, "channel")
        counted = {} if settings.has_boxes else {"fine_tuning_updates": int}
        _check_form(LATER | run, FORM | counted, "it")
        kind = Box if settings.has_boxes else Click
        for click in run["clicks"]:
            kind.of([click[name] for name in kind._fields])
    except TrackerError as error:
        raise ValueError(str(error).removesuffix(".")) from error
    movie = run["movie"]
    amounts = [run["calibration"][name]["value"] or 1 for name in ("pixel_size_um", "interval_min")]
    amounts += [run["diameter_px"], len(run["channel_names"])]
    amounts += [movie[name] for name in ("frames", "height", "width")]
    if run["method"] != settings.method or not all(0 < amount < math.inf for amount in amounts):
        raise ValueError("its method, or one of its sizes, cannot be")
    for name in ("missing_frames", "skipped_frames"):
        _check_form(movie.get(name, []), [int], name)
    _check_form(stamps := movie.get("stamps_min", []), [Real], "stamps_min")
    if not all(0 <= earlier < later < math.inf for earlier, later in pairwise(stamps)):
        raise ValueError("its time stamps do not advance")
    check_sizes(file, (movie["height"], movie["width"]), [movie["frames"]])
    return run


def _check_form(value: Any, form: Any, name: str) -> None:
    if not isinstance(value, type(form) if isinstance(form, dict | list) else form):
        raise TypeError(f"{name} cannot be {value!r:.40}")
    if isinstance(form, dict):
        for key, inner in form.items():
            _check_form(value[key], inner, key)
    elif isinstance(form, list):
        for item in value:
            _check_form(item, form[0], name)
