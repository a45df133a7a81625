import subprocess
import sys

import numpy as np
import pytest
import tifffile

from cdbn_tracker import load

from microscopes import write
from stories import DIVISION_FAMILY, family


def test_a_sensor_and_exports(run, colony, tmp_path):
    tifffile.imwrite("two.tif", colony.pixels[:6], metadata={"axes": "TCYX"})
    options = "--sensor geminin:1 --export ctc,trackmate --arrest-hours 2"
    assert "not 'xml'" in run("track two.tif --out . --export xml")
    assert run(f"track two.tif --out . {options}") == 0
    saved = load(tmp_path)
    assert set(saved.tracks["phase"].dropna()) == {"G1", "S/G2/M"}
    assert saved.run["settings"]["arrest_hours"] == 2
    assert len(list(tmp_path.glob("ctc/*.tif"))) == 6
    assert (tmp_path / "trackmate.xml").exists()


def test_the_command_gives_pythons_table_and_needs_no_qt(run, result, tmp_path):
    (tmp_path / "clicks.csv").write_text("frame,y,x\n0,60,60\n")
    program = "import sys; sys.modules.update(napari=None, qtpy=None, magicgui=None)\n"
    program += "from cdbn_tracker.cli import main; main()"
    arguments = ["track", "movie.tif", "--clicks", "clicks.csv", "--out", "out"]
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True
    )
    assert "tracks.csv" in done.stdout, done.stderr
    assert load("out").tracks.equals(result.tracks)


def test_a_miss_is_reported_and_the_other_clicks_count(run, capsys):
    assert run("track movie.tif --click 0,110,20 --click 0,60,60 --out out --interval 5") == 0
    assert "no nucleus at frame 0, y 110, x 20" in capsys.readouterr().err
    assert family(load("out")) == DIVISION_FAMILY
    assert load("out").tracks["time_min"].max() == 95
    assert "--overwrite" in run("track movie.tif --click 0,60,60 --out out")
    assert run("track movie.tif --click 0,30,130 --out out --overwrite") == 0
    assert len(load("out").cells) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--click 0,110,20", "No click hit"),
        ("--click 60,60", "A click is"),
        ("--channel 3", "no channel 3"),
        ("--pixel-size 0", "above 0"),
        ("--device tpu", "one of auto"),
        ("--clicks absent.csv", "absent.csv cannot be read"),
    ],
)
def test_errors_are_one_line_and_write_nothing(run, tmp_path, options, message):
    said = run(f"track movie.tif --out out {options}")
    assert message in said and "\n" not in said
    assert not (tmp_path / "out").exists()


def test_info_says_what_was_assumed(run, capsys):
    assert run("info movie.tif") == 0
    said = capsys.readouterr().out
    for part in ("20 frames of 128 by 176", "Pixel size: unknown", "32768", "was taken as time"):
        assert part in said


def test_masks_and_saved_models(run, masks):
    tifffile.imwrite("masks.tif", masks)
    assert run("track movie.tif --masks masks.tif --out given") == 0
    assert load("given").tracks["area_px"].sum() == (masks > 0).sum()
    assert run("track movie.tif --out first --save-model models/mine.safetensors") == 0
    assert run("track movie.tif --out second --model models/mine.safetensors") == 0
    assert load("first").run["weights_sha256"] != load("second").run["weights_sha256"]
    assert "already holds" in run(
        "track movie.tif --out third --save-model models/mine.safetensors"
    )


def test_bad_movies_are_named_in_one_line_and_write_nothing(run, tmp_path, movie):
    write(tmp_path / "one.tif", movie[0])
    write(tmp_path / "mixed/t1.tif", movie[0])
    write(tmp_path / "mixed/t2.tif", movie[0, :50])
    (tmp_path / "cut.tif").write_bytes((tmp_path / "movie.tif").read_bytes()[:99_999])
    (tmp_path / "text.tif").write_text("not an image")
    (tmp_path / "bare").mkdir()
    causes = {
        "one.tif": "one.tif holds one frame",
        "mixed": "t2.tif differs in size",
        "cut.tif": "cut.tif is cut off",
        "text.tif": "text.tif cannot be read",
        "bare": "bare holds no TIFF images",
    }
    for name, cause in causes.items():
        for said in (run(f"track {name} --out out"), run(f"info {name}")):
            assert cause in said and "\n" not in said
    assert not (tmp_path / "out").exists()


def test_an_empty_well_succeeds_with_headers(run, result):
    tifffile.imwrite("noise.tif", np.random.default_rng(0).poisson(200, (6, 99, 99)).astype("u2"))
    assert run("track noise.tif --out out") == 0
    assert load("out").tracks.empty and list(load("out").tracks) == list(result.tracks)


def test_options_replace_those_of_a_settings_file(run, tmp_path, movie, result):
    write(tmp_path / "deep.tif", np.stack([movie[::-1], movie], 1), metadata={"axes": "TZYX"})
    (tmp_path / "mine.json").write_text('{"z": 1, "interval": 5, "fine_tune": false}')
    assert run("track deep.tif --out out --click 0,60,60 --settings mine.json --fine-tune") == 0
    saved = load("out")
    assert saved.tracks.drop(columns="time_min").equals(result.tracks.drop(columns="time_min"))
    assert (saved.interval, saved.run["settings"]["fine_tune"]) == (5, True)
    assert saved.run["movie"]["assumed"] == ["The plane 1 of 2 z planes is used."]


def test_track_prints_the_quality_flags(run, movie, capsys):
    assert not run("track movie.tif --out fine")
    assert "Flags" not in capsys.readouterr().out
    tifffile.imwrite("bright.tif", (4 * (movie - 33_000)).clip(0, 1023))
    assert not run("track bright.tif --out bright --click 0,60,60 --click 0,110,20")
    flags = "Flags: saturated (100% of rows), missed clicks (1 of 2)."
    assert flags in capsys.readouterr().out
