import json
from pathlib import Path
from unittest.mock import ANY

import numpy as np
import pandas as pd
import pytest

from cdbn_tracker import TrackerError, load, track

from stories import DIVISION_FAMILY, contents, family

FILES = [
    "cells.csv",
    "fine-tuned.safetensors",
    "outlines.npz",
    "review.npz",
    "run.json",
    "tracks.csv",
]


def test_save_then_load_changes_nothing(result, tmp_path):
    again = load(result.save(tmp_path / "new" / "out"))
    assert list(contents(tmp_path / "new" / "out")) == FILES
    pd.testing.assert_frame_equal(again.tracks, result.tracks, check_exact=True)
    pd.testing.assert_frame_equal(again.cells, result.cells, check_exact=True)
    assert again.run == result.run | {"sha256": ANY, "movie_from_here": None}
    np.testing.assert_equal(dict(again.outlines), dict(result.outlines))


def test_an_empty_result_round_trips(movie, tmp_path):
    assert load(track(movie, []).save(tmp_path)).tracks.empty


def test_format_version_1_opens():
    saved = load(Path(__file__).parent / "saved" / "version-1")
    assert family(saved) == DIVISION_FAMILY
    areas = [outline.mask.sum() for outline in saved.outlines.values()]
    assert areas == list(saved.tracks["area_px"])


def test_nothing_is_replaced_unasked_and_other_files_never(result, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "cells.csv").write_text("mine too")
    before = contents(tmp_path)
    with pytest.raises(TrackerError, match=r"already holds cells\.csv"):
        result.save(tmp_path)
    with pytest.raises(TrackerError, match="is a file"):
        result.save(tmp_path / "notes.txt", overwrite=True)
    assert contents(tmp_path) == before
    with pytest.warns(UserWarning, match="is kept in"):
        result.save(tmp_path, overwrite=True)
    assert {path.name for path in tmp_path.iterdir()} == {*FILES, "notes.txt", "replaced-1"}
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert contents(tmp_path / "replaced-1") == {"cells.csv": b"mine too"}


def test_a_full_disk_leaves_nothing_half_written(result, tmp_path, monkeypatch):
    def full(*args, **kwargs):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez_compressed", full)
    with pytest.raises(TrackerError, match="No space left"):
        result.save(tmp_path / "out")
    assert not contents(tmp_path)


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_named(result, tmp_path, name):
    (result.save(tmp_path) / name).write_text("damaged")
    with pytest.raises(TrackerError, match=name):
        load(tmp_path)


def test_a_newer_format_is_refused(result, tmp_path):
    (result.save(tmp_path) / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(TrackerError, match="newer version"):
        load(tmp_path)
