"""A small picture of a movie's last frame, with its tracks."""

from __future__ import annotations

import base64
import io

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from cdbn_tracker.analysis.sequences import Spans
from cdbn_tracker.analysis.tables import predecessors
from cdbn_tracker.io.results import Result
from cdbn_tracker.movie import Movie

SIDE, FINE = 320, 2  # pixels; lines are drawn so many times as large, to be smooth
GOLDEN_ANGLE = 137.5
LEAST_RANGE = 25  # noise levels, so that an empty well looks dark


def thumbnail(result: Result, movie: Movie | None, frame: int) -> str:
    """A JPEG in base 64. Each lineage has a colour."""
    about, tracks = result.run["movie"], result.tracks.sort_values(["track_id", "frame"])
    zoom = FINE * SIDE / max(about["height"], about["width"])
    size = max(round(about["width"] * zoom), FINE), max(round(about["height"] * zoom), FINE)
    fits = movie and (movie.frames, *movie.shape) == (
        about["frames"],
        about["height"],
        about["width"],
    )
    grey = (
        _grey(movie.frame(frame)[movie.settings.tracked_channel])
        if movie and fits
        else np.zeros((1, 1))
    )
    picture = Image.fromarray(grey.astype(np.uint8)).resize(size).convert("RGB")
    pen, points = ImageDraw.Draw(picture), (tracks[["x", "y"]].to_numpy() + 0.5) * zoom
    ids, mothers, roots = tracks[["track_id", "parent_id", "lineage_id"]].to_numpy().T
    before = predecessors(ids, mothers)
    for first, last in zip(*Spans.of(ids), strict=True):
        colour = ImageColor.getrgb(f"hsl({roots[first] * GOLDEN_ANGLE % 360:.0f}, 100%, 60%)")
        pen.line(points[[before[first], *range(first, last + 1)]].ravel().tolist(), colour, FINE)
    picture.reduce(FINE).save(file := io.BytesIO(), "JPEG", quality=70, subsampling=0)
    return base64.b64encode(file.getvalue()).decode()


def _grey(image: np.ndarray) -> np.ndarray:
    stride = max(max(image.shape) // (FINE * SIDE), 1)
    image = image[::stride, ::stride].astype(np.float32)
    if not (known := image[np.isfinite(image)]).size:
        return np.zeros(image.shape)
    dark, low, high = np.percentile(known, (5, 30, 99.8))
    span = max(high - low, LEAST_RANGE * (low - dark)) or 1
    return 210 * np.nan_to_num((image - low) / span).clip(0, 1) ** 0.7
