"""A plate's results and tables, and what a second run does."""

import json
import os
import shutil
import warnings
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from distributed import LocalCluster

import cdbn_tracker
from cdbn_tracker import Review, TrackerError, load
from cdbn_tracker.analysis import summaries
from cdbn_tracker.analysis.clock import Clock
from cdbn_tracker.plates import job
from cdbn_tracker.plates.cluster import size

from microscopes import write, write_nd2, write_well
from stories import (
    DIVISION_FAMILY,
    FIRST_BOX,
    FIRST_CLICK,
    NEIGHBOUR_CLICK,
    contents,
    family,
    same_tables,
    stamps,
)

HOSTILE = '=HYPERLINK("x") <script>alert(1)</script>'


@pytest.fixture(scope="module")
def cluster():
    """Its worker is a thread of this process, which spares each run the start of others."""
    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        dashboard_address="127.0.0.1:0",
        host="127.0.0.1",
        protocol="tcp",
    ) as made:
        yield made


@pytest.fixture
def plate(tmp_path, movie):
    for name, pixels in (("A1", movie), ("a02", movie[:, ::-1]), ("B1", movie[..., ::-1])):
        write(tmp_path / "plate" / f"{name}.tif", pixels)
    return tmp_path / "plate"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def batch(plate, out, cluster):
    """Run the plate, and return its wells and the movies that were written anew."""

    def batch(source=plate, **options):
        before = stamps(out)
        wells = cdbn_tracker.batch(source, out, scheduler=cluster, **options).set_index("well")
        return wells, sorted(
            name for name, stamp in stamps(out).items() if stamp != before.get(name)
        )

    return batch


def test_a_plate_of_boxes(batch, tmp_path, out, video, boxed):
    for name in ("A1", "A2"):
        write(tmp_path / "videos" / f"{name}.tif", video)
    with pytest.raises(TrackerError, match="needs a click or a box"):
        batch(tmp_path / "videos", method="sparse")
    options = {"source": tmp_path / "videos", "boxes": [FIRST_BOX], "method": "sparse"}
    assert batch(**options)[1] == ["A01", "A02"]
    same_tables(load(out / "A02"), boxed)
    assert list(pd.read_csv(out / "tracks.csv")["height"]) == list(boxed.tracks["height"]) * 2
    assert batch(**options)[1] == []
    assert batch(**options, constants="rate=0.05")[1] == ["A01", "A02"]


def test_each_movie_gives_the_tables_of_track(batch, tmp_path, out, colony):
    fields = {
        (2, 3, 1): colony.pixels[:, :, :160],
        (2, 3, 2): colony.pixels[:, :, 160:],
        (4, 1, 1): colony.pixels[:20, :1],
    }
    for field, pixels in fields.items():
        write_well(tmp_path / "scan", "Olympus ScanR", *field, pixels[:, :, None])
    (layout := tmp_path / "layout.csv").write_text("well,drug,status\nB3,DMSO,live\n")
    wells, written = batch(tmp_path / "scan", interval=30, layout=layout)
    tracks, cells = (pd.read_csv(out / f"{name}.csv") for name in ("tracks", "cells"))
    assert list(tracks)[:7] == [
        "plate",
        "well",
        "site",
        "movie",
        "drug",
        "layout_status",
        "track_id",
    ]
    for name, pixels in zip(written, fields.values(), strict=True):
        clean = cdbn_tracker.track(pixels, interval=30)
        clean.save(alone := tmp_path / name)
        for table, merged in (("tracks", tracks), ("cells", cells)):
            assert (out / name / f"{table}.csv").read_bytes() == (
                alone / f"{table}.csv"
            ).read_bytes()
            own = pd.read_csv(alone / f"{table}.csv")
            rows = merged[merged["movie"] == name][list(own)].reset_index(drop=True)
            pd.testing.assert_frame_equal(rows, own, check_dtype=False)
        same_tables(cdbn_tracker.track(tmp_path / "scan", position=name, interval=30), clean)
        same_tables(Review(out / name).result(), clean)
    sites, seen = cells[cells["well"] == "B03"], tracks[tracks["well"] == "B03"]
    expected, row = (
        summaries.statistics(seen, sites.astype({"mitotic_arrest": "boolean"}), Clock.even(45, 30)),
        wells.loc["B03"],
    )
    assert expected["complete_cycles"] > 0
    for name in expected.index.drop("mean_mitotic_index"):
        assert float(row[name]) == pytest.approx(expected[name], nan_ok=True), name
    assert row["mitotic_index"] == pytest.approx(expected["mean_mitotic_index"], abs=1e-4)
    living = seen[seen["state"] != "dead"].groupby("frame").size()
    assert row["growth"] == pytest.approx(living[44] / living[0], abs=1e-4)
    assert (row["movies"], row["drug"], wells.loc["D01", "flags"]) == (
        "B03_s1; B03_s2",
        "DMSO",
        "short",
    )
    assert tracks.query("well == 'D01'")["ch1_mean"].isna().all()


@pytest.mark.skipif("CTC_DIR" not in os.environ, reason="needs the real movies")
def test_a_plate_cut_from_hela(batch, tmp_path, out):
    hela = tifffile.imread(sorted(Path(os.environ["CTC_DIR"], "Fluo-N2DL-HeLa/01").glob("*.tif")))
    parts = [hela[:, y : y + 350, x : x + 550] for y in (0, 350) for x in (0, 550)]
    for column, part in enumerate(parts, 1):
        write_well(tmp_path / "scan", "Olympus ScanR", 1, column, 1, part[:, None, None])
    for name, part in zip(batch(tmp_path / "scan")[1], parts, strict=True):
        cdbn_tracker.track(part).save(tmp_path / name)
        same_tables(load(out / name), load(tmp_path / name))


def test_only_what_has_changed_is_redone(batch, plate, out, movie, tmp_path, result):
    every = ["A01", "A02", "B01"]
    assert batch()[1] == every
    top = (out / "tracks.csv").stat().st_mtime_ns
    assert batch(device="cpu")[1] == []
    assert (out / "tracks.csv").stat().st_mtime_ns == top
    write(plate / "a02.tif", movie)
    (out / "B01" / "outlines.npz").write_text("damaged")
    (out / "B01" / "notes.txt").write_text("mine")
    assert batch()[1] == ["A02", "B01"]
    assert (out / "B01" / "notes.txt").read_text() == "mine"
    (layout := tmp_path / "layout.csv").write_text("well,drug\nA1,x\n")
    assert batch(layout=layout)[1] == []
    assert (out / "cells.csv").read_text().startswith("plate,well,site,movie,drug,track_id")
    assert batch(seed=1)[1] == every
    model = result.save_model(tmp_path / "mine.safetensors")
    assert batch(seed=1, model=model)[1] == every
    assert batch(seed=1, model=model.rename(tmp_path / "renamed.safetensors"))[1] == []
    load(out / "A01").save_model(model := tmp_path / "renamed.safetensors", overwrite=True)
    assert batch(seed=1, model=model)[1] == every
    shutil.rmtree(out / "A02")
    assert batch(plate.rename(tmp_path / "moved"), seed=1, model=model)[1] == ["A02"]


def test_an_export_is_added_without_tracking_again(batch, out, monkeypatch):
    batch()
    monkeypatch.setattr(job, "track_movie", None)
    assert set(batch(export="trackmate")[0]["status"]) == {"ok"}
    assert len(list(out.glob("*/trackmate.xml"))) == 3


def test_corrected_wells_are_kept_and_merged(batch, out):
    batch()
    review = Review(out / "A01")
    review.delete(int(review.cells["track_id"].max()))
    review.save(out / "A01", overwrite=True)
    table = pd.read_csv(out / "A02" / "cells.csv")
    table.assign(fate="died", mine=1).to_csv(out / "A02" / "cells.csv", index=False)
    wells, written = batch()
    assert (list(wells["status"]), written) == (["corrected", "corrected", "ok"], [])
    assert list(wells["flags"]) == [""] * 3
    wells, written = batch(seed=5, overwrite=True)
    assert (list(wells["flags"]), written) == (["outdated", "outdated", ""], ["B01"])
    merged = pd.read_csv(out / "cells.csv").set_index("well")
    assert len(merged.loc["A01"]) == wells.loc["A01", "cells"] == len(review.cells)
    assert set(merged.loc["A02", "fate"]) == {"died"}
    (out / "A02" / "cells.csv").write_text("my;own;table")
    with pytest.warns(UserWarning, match="A02 failed.*is kept"):
        batch(overwrite=True)
    assert (out / "A02" / "cells.csv").read_text() == "my;own;table"


def test_a_correction_saved_during_the_run_is_kept(batch, out, monkeypatch):
    batch()
    review, track = Review(out / "A01"), job.track_movie
    review.delete(1)

    def correcting(*arguments):
        review.save(out / "A01", overwrite=True)
        return track(*arguments)

    monkeypatch.setattr(job, "track_movie", correcting)
    assert batch(seed=1, position="A01")[0].loc["A01", "status"] == "corrected"
    assert load(out / "A01").run["edits"]


def test_nothing_of_the_users_is_replaced_unasked(batch, plate, out, tmp_path, movie):
    out.mkdir()
    (out / "wells.csv").write_text("well,drug\nA1,x\n")
    with pytest.raises(TrackerError, match=r"wells\.csv was written or changed by another"):
        batch()
    with pytest.warns(UserWarning, match="kept in .*replaced-1"):
        batch(overwrite=True)
    assert (out / "replaced-1" / "wells.csv").read_text() == "well,drug\nA1,x\n"
    write(tmp_path / "other" / "A01.tif", movie[::-1])
    with pytest.raises(TrackerError, match=r"holds the results of .*A1\.tif"):
        batch(tmp_path / "other")
    with pytest.raises(TrackerError, match="would replace its own model"):
        batch(model=out / "A01" / "fine-tuned.safetensors")
    with pytest.raises(TrackerError, match="Another batch"):
        batch(on_progress=lambda done: batch())


def test_one_movie_is_not_saved_over_a_plate(batch, run, out, result):
    batch(position="A01")
    before = (out / "tracks.csv").read_bytes()
    for option in ("", "--overwrite"):
        assert "results of a plate" in run(f"track movie.tif --out out {option}")
    assert (out / "tracks.csv").read_bytes() == before
    for file in out.glob("*.*"):  # as a batch that is stopped early leaves it
        file.unlink()
    with pytest.raises(TrackerError, match="results of a plate"):
        result.save(out)


def test_a_well_whose_save_was_killed_is_not_redone(batch, out, tmp_path, monkeypatch):
    batch(position="A01")
    review, copies, rename = Review(well := out / "A01"), [], Path.rename
    review.delete(1)

    def copying(*paths):
        copies.append(shutil.copytree(well, tmp_path / f"killed-{len(copies)}"))
        return rename(*paths)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", copying)
        review.save(well, overwrite=True)
    for copy in copies[1::3]:
        shutil.rmtree(well)
        copy.rename(well)
        assert batch(position="A01", overwrite=True)[0].loc["A01", "status"] == "corrected"
        same_tables(load(well), review)


@pytest.fixture(scope="module")
def finished(tmp_path_factory, cluster, movie):
    """A folder with a plate and its results, in which A01 is corrected and C01 has failed."""
    root = tmp_path_factory.mktemp("finished")
    for name, pixels in (("A1", movie), ("A2", movie[:, ::-1]), ("B1", movie[..., ::-1])):
        write(root / "plate" / f"{name}.tif", pixels[:12])
    (root / "plate" / "C1.tif").write_text("not an image")
    with pytest.warns(UserWarning, match="C01 failed"):
        cdbn_tracker.batch(root / "plate", root / "out", scheduler=cluster)
    review = Review(root / "out" / "A01")
    review.end(review.cell_at(NEIGHBOUR_CLICK), 5, "died")
    review.save(root / "out" / "A01", overwrite=True)
    shutil.copytree(root, root.with_name("as-finished"))
    return root


@pytest.fixture
def again(finished, cluster):
    """Run that plate again, as it was at first, and return its wells and their merged cells."""
    shutil.rmtree(finished)
    shutil.copytree(finished.with_name("as-finished"), finished)

    def again(**options):
        with warnings.catch_warnings(action="ignore"):
            wells = cdbn_tracker.batch(
                finished / "plate", finished / "out", scheduler=cluster, **options
            )
        cells = pd.read_csv(finished / "out" / "cells.csv")
        return wells.set_index("well"), cells.set_index("well")

    return again


@pytest.mark.parametrize("names_its_place", [True, False])
def test_a_well_whose_movie_is_moved_away_stays(finished, again, names_its_place):
    (layout := finished / "layout.csv").write_text("well,drug\nA1,x\nA2,y\n")
    _, before = again(layout=layout)
    for name in ("A1.tif", "A2.tif"):
        shutil.move(finished / "plate" / name, finished)
    for file in [] if names_its_place else finished.glob("out/A*/batch.json"):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"place": None, "file": None}))
    shutil.copytree(finished / "out" / "A01", finished / "out" / "A01 copy")
    wells, cells = again(layout=layout)
    assert cells.equals(before)
    assert list(wells["status"]) == ["corrected", "ok", "ok", "failed"]
    assert list(wells["flags"].str.contains("movie missing")) == [True, True, False, False]


def test_a_renamed_movie_is_counted_once(finished, again):
    (finished / "plate" / "B1.tif").rename(finished / "plate" / "B2.tif")
    assert list(again()[0].index) == ["A01", "A02", "B02", "C01"]


def test_one_position_leaves_the_plates_tables_whole(again):
    before = again()
    assert all(now.equals(then) for now, then in zip(again(position="A02"), before, strict=True))
    wells, cells = again(position="A02", interval=5)
    assert list(wells["flags"].str.contains("outdated")) == [True, False, True, False]
    assert list(cells.index) == list(before[1].index)


@pytest.mark.parametrize(
    ("name", "rows", "cause"),
    [
        ("A01/tracks.csv", slice(-1), "cut off"),
        ("A01/tracks.csv", slice(0), "cut off"),
        ("A02/tracks.csv", slice(12), "cut off"),
        ("A02/cells.csv", slice(2), "cut off"),
        ("A02/tracks.csv", slice(None, 20, -1), "does not fit cells.csv"),
    ],
)
def test_a_table_cut_at_a_line_end_is_not_merged(finished, again, name, rows, cause):
    header, *lines = (file := finished / "out" / name).read_text().splitlines(True)
    file.write_text(cut := "".join([header, *lines[rows]]))
    wells, cells = again()
    assert wells.loc[name[:3], "status"] == "failed" and cause in wells.loc[name[:3], "message"]
    assert name[:3] not in cells.index and file.read_text() == cut


def test_a_users_columns_reach_the_plates_tables(finished, again):
    table = pd.read_csv(file := finished / "out" / "A02" / "cells.csv")
    table.assign(note="=a\nµ", well="mine").to_csv(file, index=False, sep=";", decimal=",")
    cells = again()[1]
    assert cells.loc["A02", ["note", "added_well"]].values.tolist() == [["'=a\nµ", "mine"]] * len(
        table
    )
    assert cells.loc["B01", "note"].isna().all()


def test_a_corrected_well_is_exported_and_stays_as_it_is(finished, again):
    before = contents(well := finished / "out" / "A01")
    assert again(export="trackmate", position="A01")[0].loc["A01", "status"] == "corrected"
    assert all(
        (well / name).read_bytes() == before[name] for name in before.keys() - {"batch.json"}
    )
    spots = len(load(well).outlines)
    assert f'nspots="{spots}"' in (well / "trackmate.xml").read_text()
    review = Review(well)
    review.delete(review.cell_at(FIRST_CLICK), 3)
    review.save(well, overwrite=True)
    assert f'nspots="{spots - 1}"' in (well / "trackmate.xml").read_text()


@pytest.mark.parametrize("folder", ["A01", "a01", "A01/images"])
def test_results_do_not_go_among_the_frames(run, tmp_path, movie, folder):
    for frame in range(3):
        write(tmp_path / "P" / folder / f"t{frame:03}.tif", movie[frame])
    before = sorted((tmp_path / "P").rglob("*"))
    assert "among the images. Choose another place" in run("batch P --out P --overwrite")
    assert sorted((tmp_path / "P").rglob("*")) == before


def test_clicks_settings_and_masks(batch, out, tmp_path, masks):
    (clicks := tmp_path / "clicks.csv").write_text("well;frame;y;x\na1;0;60;60\nB1;0;110;20\n")
    (settings := tmp_path / "settings.json").write_text(json.dumps({"interval": 5, "seed": 3}))
    wells, written = batch(clicks=clicks, settings=settings, seed=0)
    assert list(wells["status"]) == ["ok", "skipped", "empty"] and written == ["A01", "B01"]
    assert "missed clicks" in wells.loc["B01", "flags"]
    assert family(saved := load(out / "A01")) == DIVISION_FAMILY
    assert (saved.interval, saved.run["settings"]["seed"]) == (5, 0)
    assert batch(clicks=[FIRST_CLICK, NEIGHBOUR_CLICK])[0].loc["A01", "cells"] == 4
    write(tmp_path / "masks" / "a1_cp_masks.tif", masks)
    with pytest.warns(UserWarning, match="has no masks named (A02|B01)"):
        batch(masks=tmp_path / "masks")
    assert load(out / "A01").tracks["area_px"].sum() == (masks > 0).sum()


def test_each_position_of_a_file(batch, tmp_path, out, movie):
    write_nd2(file := tmp_path / "run.nd2", {"B2": movie[:, None], "B3": movie[:, None, ::-1]})
    assert batch(file)[1] == ["run_B02", "run_B03"]
    clean = cdbn_tracker.track(movie[:, ::-1], pixel_size=0.645, interval=30)
    same_tables(Review(out / "run_B03").result(), clean)


def test_results_inside_the_plate_are_not_taken_for_movies(plate, cluster):
    for _ in range(2):
        wells = cdbn_tracker.batch(plate, plate / "results", scheduler=cluster, export="ctc")
        assert list(wells["status"]) == ["ok"] * 3
    assert len(cdbn_tracker.batch(plate, "elsewhere", dry_run=True).query("left_out == ''")) == 3


def test_names_and_conditions_stay_text(batch, plate, out, tmp_path, movie):
    write(plate / "@sum(1) & 'b'.tif", movie)
    (plate / "=&amp;.tif").write_text("not an image")
    layout = pd.DataFrame({"well": ["A1", "A2", "B1"], "+drug": [HOSTILE, "-1.5", "µ,\nb"]})
    layout.to_csv(tmp_path / "layout.csv", index=False)
    with pytest.warns(UserWarning, match="cannot be read as a TIFF"):
        batch(layout=tmp_path / "layout.csv")
    for name in ("tracks", "cells", "wells"):
        table = pd.read_csv(out / f"{name}.csv", dtype=str).fillna("")
        assert set(table["'+drug"]) == {f"'{HOSTILE}", "-1.5", "µ,\nb", ""}
        assert (out / f"{name}.csv").read_text("utf-8").startswith("\ufeffplate,")
        assert not table.map(lambda cell: cell.startswith(("=", "@"))).any(axis=None)
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(page := (out / "report.html").read_text("utf-8"))
    assert all(part in "".join(texts) for part in (HOSTILE, "=&amp;.tif cannot be read"))
    assert not {"script", "link", "iframe"} & {tag for tag, _ in tags}
    links = [own[name] for _, own in tags for name in ("src", "href") if name in own]
    assert sum(link.startswith("data:image/jpeg") for link in links) == 4
    assert all(link.startswith(("#", "data:")) for link in links)
    assert str(tmp_path) not in page


def test_a_dry_run_lists_and_writes_nothing(run, plate, out, capsys):
    (plate / "notes.txt").write_text("mine")
    assert run("batch plate --dry-run") == 0
    (plate / "C3.tif").write_text("not an image")
    assert run("batch plate --out out --dry-run") == 3
    said = capsys.readouterr().out
    for part in (
        "Movies: 4.",
        "well A02): 20 frames of 128",
        "C3.tif cannot be read",
        "Left out notes.txt",
    ):
        assert part in said
    assert not out.exists()
    assert "--out" in run("batch plate")
    assert "No Dask scheduler" in run("batch plate --out out --scheduler nonsense://")


def test_a_field_that_is_blank_at_its_ends(batch, plate, movie):
    write(plate / "A1.tif", movie * (np.arange(20) % 19 > 0)[:, None, None].astype(np.uint16))
    assert list(batch()[0].loc["A01", ["nuclei_first", "nuclei_last"]]) == [3, 4]


@pytest.mark.parametrize(
    ("movies", "cores", "memory", "gpus", "workers"),
    [
        (96, 16, 128e9, [], 16),
        (3, 16, 128e9, [], 3),
        (96, 16, 8e9, [], 2),
        (96, 4, 1e9, [], 1),
        (96, 64, 512e9, [8e9, 12e9], 4),
    ],
)
def test_the_local_cluster_fits_the_machine(movies, cores, memory, gpus, workers):
    assert size(movies, cores, memory, gpus) == workers
