import re
from pathlib import Path

import pytest

import cdbn_tracker

ROOT = Path(__file__).parent.parent


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Run the Python code of a page."""
    (tmp_path / "sample_data").symlink_to(ROOT / "sample_data")
    monkeypatch.chdir(tmp_path)

    def run(page):
        (code,) = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)
        exec(code)

    return run


@pytest.mark.parametrize(
    ("page", "saved"), [("README.md", "second"), ("docs/review.md", "reviewed")]
)
def test_the_python_example_tracks_a_division(example, page, saved):
    example(page)
    assert cdbn_tracker.load(f"results/{saved}").cells["division_seen"].any()


def test_the_example_of_a_box_follows_it(example):
    example("docs/boxes.md")
    rows = cdbn_tracker.load("results/box").tracks
    assert rows.loc[2, ["y", "x", "height"]].tolist() == pytest.approx([158, 63, 34], abs=3)
