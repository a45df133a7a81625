"""Miniature movies whose right answer can be read from their scripts."""

import numpy as np
import pandas as pd
from scipy import ndimage

from cdbn_tracker import Settings
from cdbn_tracker.io.movies import open_movie
from cdbn_tracker.simulation.chromatin import Look, Stage, draw, speck
from cdbn_tracker.simulation.optics import Optics, overlap

SHAPE = (128, 176)
FRAMES, LAST_OF_MOTHER = 20, 9
FIRST_CLICK = (0, 60, 60)
NEIGHBOUR_CLICK = (0, 30, 130)
TCYX = np.random.default_rng(0).integers(0, 4096, (12, 2, 32, 48)).astype(np.uint16)
TYX = TCYX[:, 0]


def opened(source, **settings):
    return open_movie(source, Settings(**settings))


def frames(source, **settings):
    movie = opened(source, **settings)
    return np.stack([movie.stored(t) for t in range(movie.frames)])


def film(script, shape=SHAPE, seed=0):
    """Each frame of the script lists (name, y, x, stage, signal); the stage None is a speck."""
    rng, frames = np.random.default_rng(seed), []
    for cast in script:
        light = np.zeros(shape, np.float32)
        for name, y, x, stage, signal in cast:
            look = Look.random(np.random.default_rng(list(name.encode())))
            radius = 13 * signal**0.35
            sprite = draw(look, stage, radius, 0, rng) if stage else speck(3)
            there, part = overlap(shape, sprite.light.shape, np.array([y, x]))
            light[there] += 350_000 * signal * sprite.light[part]
        frames.append(rng.normal(Optics(1, 5, 0.08).blur(light) + 33_050, 8))
    return np.round(frames).astype(np.uint16)


def resting(name, y, x, signal=1.0):
    return (name, y, x, Stage.INTERPHASE, signal)


def division():
    """The mother drifts right from (60, 60). Her daughters part along y in frame 10."""
    script = []
    for t in range(FRAMES):
        cast = [resting("neighbour", 30, 130 + t % 2), resting("dim", 96, 128 - t / 2, 0.8)]
        if t <= LAST_OF_MOTHER:
            stage = {8: Stage.PROMETAPHASE, 9: Stage.METAPHASE}.get(t, Stage.INTERPHASE)
            cast.append(("mother", 60, 60 + t, stage, 1.2))
        else:
            stage = {10: Stage.ANAPHASE, 11: Stage.TELOPHASE}.get(t, Stage.INTERPHASE)
            cast += [("upper", 43, 60 + t, stage, 0.6), ("lower", 77, 60 + t, stage, 0.6)]
        script.append(cast)
    return film(script)


WALK = np.array([(40 + 1.5 * t, 30 + 4 * t) for t in range(12)])  # of an animal's centre
FIRST_BOX = (0, *WALK[0].tolist(), 21, 29)


def animal(hidden=(), seed=0):
    """An 8-bit video of a blotched rectangle that crosses blotched ground of the same mean grey."""
    rng = np.random.default_rng(seed)
    ground, coat = (
        ndimage.gaussian_filter(rng.normal(size=shape), 2) * contrast
        for shape, contrast in (((96, 128), 100), (FIRST_BOX[3:], 300))
    )
    frames = np.array([ground] * len(WALK))
    for t, (top, left) in enumerate(np.rint(WALK - (10, 14)).astype(int)):
        if t not in hidden:
            frames[t, top : top + 21, left : left + 29] = coat
    return rng.normal(frames + 128, 2).clip(0, 255).astype(np.uint8)


def off_the_walk(result, track_id=1):
    """The greatest distance of a track from the animal, which it must have in every frame."""
    rows = result.tracks[result.tracks["track_id"] == track_id]
    return np.hypot(*(rows[["y", "x"]].to_numpy() - WALK).T).max()


def family(result):
    """(track_id, parent_id, first_frame, last_frame, fate) for each cell."""
    columns = ["track_id", "parent_id", "first_frame", "last_frame", "fate"]
    return [tuple(row) for row in result.cells[columns].itertuples(index=False)]


DIVISION_FAMILY = [
    (1, 0, 0, 9, "divided"),
    (2, 1, 10, 19, "movie ended"),
    (3, 1, 10, 19, "movie ended"),
]


def blank(frames, index):
    frames[index] = 0


def not_a_number(frames, index):
    frames[index, 58:62, 60:66] = frames[:, :20, :20] = np.nan


def out_of_focus(frames, index):
    frames[index] = ndimage.gaussian_filter(frames[index], 5)


def stage_jump(frames, index):
    frames[index:] = np.roll(frames[index:], (12, -50), (1, 2))


def bleaching(frames, index):
    frames[:] = (frames - 33_050) * np.linspace(1, 1 / 3, len(frames))[:, None, None]


def uneven_light(frames, index):
    frames[:] = (frames - 32_768) * np.linspace(0.6, 1.3, frames.shape[2])


MISHAPS = [blank, not_a_number, out_of_focus, stage_jump, bleaching, uneven_light]


ACTIONS = (
    *("fix", "divide", "remove_division", "join", "cut", "end", "delete", "add", "accept"),
    *("click", "track_again", "track_all"),
)


def random_edit(review, rng, action=None):
    """Cells and frames are any; places are mostly on nuclei, and often near the cell's own."""
    rows = review.tracks
    cell = int(rng.choice([*rows["track_id"], 1]))
    frame = int(rng.choice([*rows["frame"][rows["track_id"] == cell], rng.integers(FRAMES)]))

    def place():
        at = min(frame + int(rng.choice([0, 0, 0, 1, 3])), FRAMES - 1)
        known = [(30, 130), (96, 124), (60 + 17 * rng.choice([-1, 1]) * (at > 9), 60 + at)]
        return (at, *rng.normal(rng.choice([*known, *known, (110, 20)]), 5))

    edits = [
        ("fix", cell, place()),
        ("fix", cell, place()),
        ("divide", cell, place(), place()),
        ("remove_division", cell),
        ("join", cell, int(rng.choice([*review.cells["track_id"], 1]))),
        ("cut", cell, frame),
        ("end", cell, frame, str(rng.choice(["died", "lost", "left the field"]))),
        ("delete", cell, frame if rng.random() < 0.7 else None),
        ("add", place()),
        ("accept", cell, frame),
        ("click", place()),
        ("end", cell, frame, "died"),
        ("end", cell, FRAMES - 1, "movie ended"),
        ("track_again",),
        ("track_all",),
    ]
    edits = [edit for edit in edits if action in (None, edit[0])]
    action, *arguments = edits[rng.integers(len(edits))]
    getattr(review, action)(*arguments)


def assert_valid(result):
    """No pixel is in two nuclei, tracks have no holes, and daughters come in pairs, on time."""
    owners = np.zeros([result.run["movie"][n] for n in ("frames", "height", "width")], int)
    for (_, frame), outline in result.outlines.items():
        owners[frame][outline.box] += outline.mask
    assert owners.max() <= 1
    cells = result.cells.set_index("track_id")
    for cell in cells.itertuples():
        frames = result.tracks.query("track_id == @cell.Index")["frame"]
        assert list(frames) == list(range(cell.first_frame, cell.last_frame + 1))
        daughters = cells[cells["parent_id"] == cell.Index]
        assert list(daughters["first_frame"]) == [cell.last_frame + 1] * 2 * cell.division_seen


def same_tables(one, other):
    pd.testing.assert_frame_equal(one.tracks, other.tracks, check_exact=True)
    pd.testing.assert_frame_equal(one.cells, other.cells, check_exact=True)


def contents(folder):
    return {file.name: file.read_bytes() for file in sorted(folder.iterdir())}


def stamps(out):
    """When each result of a batch was written."""
    return {file.parent.name: file.stat().st_mtime_ns for file in out.glob("[!.]*/run.json")}
