"""Tell the pixels that a camera recorded from those that software filled in.

Drift correction, stitching and skipped exposures leave one constant value, as a rule 0. So does a
background that was subtracted and clipped, but those zeros are measurements. They differ in that
the light around them falls to 0 too, or lies in islands, where a filled margin ends in a straight
or convex edge with an ordinary image beyond.
"""

from __future__ import annotations

import numpy as np

Box = tuple[slice, slice]

BLENDED = 4  # pixels: how far interpolation can mix a margin's value into the image
LEAST_SIDE = 64  # pixels, of an image that covers less than half of its plane
LEAST_EDGE = 0.15  # the share of its outermost line that is lit, at least
SMALLEST_TILE = 16  # pixels a side
MOST_CROSSINGS = 16  # in a mean row, between filled and lit pixels. Clipped noise has many more.
LINE_SAMPLES = 128


def with_missing(frame: np.ndarray) -> np.ndarray:
    """Replace the pixels that were never acquired by NaN.

    Parameters
    ----------
    frame : (C, Y, X) ndarray
        Pixels as they are stored.

    Returns
    -------
    (C, Y, X) ndarray
        `frame` itself if nothing is missing, and else a floating-point copy.
    """
    masks = [missing_pixels(plane) for plane in frame]
    if all(mask is None for mask in masks):
        return frame
    marked = frame.astype(np.promote_types(frame.dtype, np.float32).type)
    for plane, mask in zip(marked, masks, strict=True):
        if mask is not None:
            plane[mask] = np.nan
    return marked


def missing_pixels(plane: np.ndarray) -> np.ndarray | None:
    """The (Y, X) mask of a plane's filled-in pixels, or None if it has none."""
    edges = (plane[0], plane[-1], plane[:, 0], plane[:, -1])
    fill = next((edge[0] for edge in edges if edge.min() == edge.max()), 0)
    filled = plane == fill
    if filled.all():
        return filled
    box: Box = np.s_[:, :]
    if has_fill := filled.any():
        box = _between_margins(filled)
    missing = np.ones(plane.shape, bool)
    box = _without_blended_lines(plane, box, fill)
    missing[box] = has_fill and _filled_patches(plane[box], filled[box], fill)
    return missing if missing.any() else None


def bounding_box(mask: np.ndarray) -> Box:
    """The smallest box around the true pixels of a (Y, X) mask, or all of it if there are none."""
    rows, columns = (
        slice(int(line.argmax()), len(line) - int(line[::-1].argmax()))
        for line in map(np.asarray, (mask.any(1), mask.any(0)))
    )
    return rows, columns


def _between_margins(filled: np.ndarray) -> Box:
    """The plane without those filled strips along its sides that end in a straight edge."""
    box = rows, columns = bounding_box(~filled)
    inside = filled[box]
    is_small = 2 * inside.size < filled.size and min(inside.shape) < LEAST_SIDE
    if inside.shape == filled.shape or is_small:
        return np.s_[:, :]
    # The outermost of some nuclei on a clipped background only grazes the box.
    enough = max(LEAST_EDGE, 0.7 * (1 - inside.mean()))
    sides = (inside, inside[::-1], inside.T, inside.T[::-1])
    lit = (1 - side[: 2 * BLENDED].mean(1) for side in sides)
    top, bottom, left, right = (lines[0] >= max(enough, 0.7 * lines[-1]) for lines in lit)
    return (
        slice(rows.start if top else None, rows.stop if bottom else None),
        slice(columns.start if left else None, columns.stop if right else None),
    )


def _without_blended_lines(plane: np.ndarray, box: Box, fill: float) -> Box:
    """A shift by a fraction of a pixel leaves lines that are part image and part margin."""
    image, (top, bottom, _), (left, right, _) = plane[box], *map(slice.indices, box, plane.shape)
    if min(image.shape) <= 4 * BLENDED:
        return box
    sides = (image, image[::-1], image.T, image.T[::-1])
    above, below, before, after = (_blended_lines(side, fill) for side in sides)
    return slice(top + above, bottom - below), slice(left + before, right - after)


def _blended_lines(image: np.ndarray, fill: float) -> int:
    """How many of an image's first rows are out of line with the rest, all along their length."""
    lines = image[: 2 * BLENDED + 1, :: image.shape[1] // LINE_SAMPLES + 1].astype(float)
    if not np.isfinite(lines).all():
        return 0
    differences = lines - lines[BLENDED]
    differences[-1] = abs(differences[-1])
    *steps, usual = np.sort(differences)[:, lines.shape[1] // 2]
    level = abs(np.median(lines[BLENDED]) - fill)
    odd = np.abs(steps[:BLENDED]) > 3 * usual + max(level / 2000, image.dtype.kind != "f")
    return int(np.flatnonzero(odd).max(initial=-1)) + 1


def _filled_patches(image: np.ndarray, filled: np.ndarray, fill: float) -> np.ndarray | bool:
    """The corners of a turned or round field, and a mosaic's missing tiles, with their rims.

    They are told only beside a broad image whose background is far from `fill`.
    """
    rows = filled[:: len(filled) // LINE_SAMPLES + 1]
    crossings = np.count_nonzero(rows[:, 1:] != rows[:, :-1]) / len(rows)
    if crossings > MOST_CROSSINGS or not 0 < (share := filled.mean()) < 0.85:
        return False
    grid = np.s_[:: len(image) // LINE_SAMPLES + 1, :: image.shape[1] // LINE_SAMPLES + 1]
    sample = image[grid][~filled[grid]].astype(float)
    if not len(sample := sample[np.isfinite(sample)]):
        return False
    low, quartile, middle, high = np.percentile(abs(sample - fill), (5, 25, 50, 99.5))
    if low < 2 * (quartile - low) + 3 * (image.dtype.kind != "f"):
        return False
    from scipy import ndimage

    if share > 0.25:  # or it may be the background of nuclei that were drawn or cut out
        side = min(LEAST_SIDE, min(image.shape) // 3) | 1
        broad = 1 - ndimage.grey_closing(filled.view(np.uint8), side).mean() > 0.8 * (1 - share)
        if not (broad and high - middle > 2 * (middle - low)):
            return False
    patches, count = ndimage.label(filled)
    chosen = np.zeros(count + 1, bool)
    chosen[np.r_[patches[0], patches[-1], patches[:, 0], patches[:, -1]]] = True
    for number, box in enumerate(ndimage.find_objects(patches), 1):
        chosen[number] |= min(filled[box].shape) >= SMALLEST_TILE and filled[box].all()
    chosen[0] = False
    return ndimage.maximum_filter(chosen[patches], 2 * BLENDED - 1)
