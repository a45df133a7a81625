"""The batch as real processes: bad wells, kills, a full disk, and a scheduler of the user's."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client

import cdbn_tracker

from microscopes import write
from stories import contents, stamps

COMMAND = "from cdbn_tracker.cli import main; main()"
CORRUPT, EMPTY, SHORT = "A03", "B07", "C11"
PATIENCE = 180


def start(*arguments, program=COMMAND, **how):
    """Fine-tuning would take nine tenths of the time."""
    command = [sys.executable, "-c", program, "batch", "--no-fine-tune", *map(str, arguments)]
    return psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **how)


def finish(process):
    said = process.communicate(timeout=PATIENCE)[0]
    return process.returncode, said


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_until_midway(out):
    wait_for(lambda: len(list(out.glob("[GH]*"))) > 2)


def workers_of(process):
    return [child for child in process.children() if "spawn_main" in " ".join(child.cmdline())]


def results(out):
    """Every file's bytes, hidden ones too."""
    folders = {path.name: contents(path) for path in out.iterdir() if path.is_dir()}
    return folders | {path.name: path.read_bytes() for path in out.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def plate(tmp_path_factory, movie):
    folder, rng = tmp_path_factory.mktemp("screen") / "plate", np.random.default_rng(0)
    for row, column in np.ndindex(8, 12):
        well, pixels = f"{'ABCDEFGH'[row]}{column + 1:02}", movie[6:14, 16 + row :, 30 + column :]
        special = {EMPTY: rng.normal(33_000, 8, pixels.shape).astype(np.uint16), SHORT: pixels[:3]}
        write(
            folder / f"{well}.tif",
            special.get(well, pixels)[:, :80, :80],
            compression="zlib",
            metadata={"axes": "TYX"},
            photometric="minisblack",
        )
    content = bytearray((file := folder / f"{CORRUPT}.tif").read_bytes())
    content[1000:1200] = bytes(200)  # its pixels, which no look at the header can tell
    file.write_bytes(content)
    return folder


@pytest.fixture(scope="module")
def undisturbed(plate):
    status, said = finish(start(plate, "--out", out := plate.parent / "undisturbed"))
    assert status == 3 and f"{CORRUPT} failed. {CORRUPT}.tif cannot be read" in said
    return out


@pytest.fixture
def unfinished(undisturbed, request):
    """Those results, without the last two rows of wells."""
    out = undisturbed.with_name(request.node.name)
    return shutil.copytree(undisturbed, out, ignore=shutil.ignore_patterns("[GH][01]?"))


def test_a_corrupt_an_empty_and_a_short_well(plate, undisturbed):
    wells = pd.read_csv(undisturbed / "wells.csv").set_index("well").fillna({"flags": ""})
    odd, others = wells.loc[[CORRUPT, EMPTY, SHORT]], wells.drop([CORRUPT, EMPTY, SHORT])
    assert list(odd["status"]) == ["failed", "empty", "ok"]
    assert list(odd["flags"]) == ["", "no nuclei", "short"]
    short = cdbn_tracker.track(plate / f"{SHORT}.tif", fine_tune=False)
    np.testing.assert_array_equal(odd["cells"], [np.nan, 0, len(short.cells)])
    assert odd.loc[SHORT, "frames"] == 3
    assert len(others) == 93 and set(others["status"]) == {"ok"}
    assert set(others["divisions"]) == {1}
    assert set(pd.read_csv(undisturbed / "tracks.csv")["well"]) == {SHORT, *others.index}
    assert f"{CORRUPT}.tif cannot be read" in (undisturbed / "report.html").read_text("utf-8")
    assert not (undisturbed / CORRUPT).exists()


def test_with_nothing_to_do_no_cluster_or_network_is_loaded(plate, undisturbed):
    before = stamps(undisturbed)
    program = f"import sys; sys.modules.update(torch=None, distributed=None); {COMMAND}"
    status, said = finish(start(plate, "--out", undisturbed, program=program))
    assert status == 3 and "Tracked in this run: 0." in said
    assert stamps(undisturbed) == before


def test_killing_the_batch(plate, undisturbed, unfinished):
    batch = start(plate, "--out", unfinished, "--workers", 2)
    wait_until_midway(unfinished)
    children = batch.children(recursive=True)
    batch.kill()
    finish(batch)
    wait_for(
        lambda: not any(c.is_running() and c.status() != psutil.STATUS_ZOMBIE for c in children)
    )
    folders = list(unfinished.glob("[GH]*"))
    assert len(folders) < 24
    write(unfinished / f".cdbn-{32 * '0'}" / "begun.tif", np.zeros(3))  # as a kill may leave it
    for folder in folders:
        assert contents(folder) == contents(undisturbed / folder.name)
    assert (
        f"Tracked in this run: {24 - len(folders)}." in finish(start(plate, "--out", unfinished))[1]
    )
    assert results(unfinished) == results(undisturbed)


def test_killing_a_worker(plate, undisturbed, unfinished):
    batch = start(plate, "--out", unfinished, "--workers", 2)
    wait_until_midway(unfinished)
    sockets = [s for process in (batch, *batch.children()) for s in process.net_connections()]
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
    first, second = workers_of(batch)
    assert second.environ()["OMP_NUM_THREADS"] == "1"
    first.kill()
    status, said = finish(batch)
    assert status == 3 and "1 failed, 94 ok, 1 empty" in said and "Traceback" not in said
    assert results(unfinished) == results(undisturbed)


def test_a_movie_that_kills_every_worker_fails_alone(plate, undisturbed, tmp_path):
    shutil.copytree(undisturbed, out := tmp_path / "out", ignore=shutil.ignore_patterns("H1?"))
    (tmp_path / "crash.py").write_text(
        "import os\nfrom cdbn_tracker import api\nfrom cdbn_tracker.plates import job\n"
        "job.track_movie = lambda movie, *rest: (\n"
        "    os._exit(1) if 'H11.tif' in movie.stack.name else api.track_movie(movie, *rest))"
    )
    variables = os.environ | {
        "DASK_DISTRIBUTED__WORKER__PRELOAD": repr([str(tmp_path / "crash.py")])
    }
    said = finish(start(plate, "--out", out, "--workers", 1, env=variables))[1]
    assert "H11 failed. Its worker died" in said and "2 failed, 93 ok" in said


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_ctrl_c_stops_it_quietly(plate, unfinished):
    top = (unfinished / "wells.csv").read_bytes()
    heeding = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler); {COMMAND}"
    batch = start(plate, "--out", unfinished, program=heeding, start_new_session=True)
    wait_until_midway(unfinished)
    os.killpg(batch.pid, signal.SIGINT)
    status, said = finish(batch)
    assert status == 130 and "Traceback" not in said
    assert not list(unfinished.glob(".cdbn-*")) and (unfinished / "wells.csv").read_bytes() == top


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk(plate, unfinished):
    before = results(unfinished)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))"
    status, said = finish(
        start(plate, "--out", unfinished, "--seed", 1, program=f"{limit}; {COMMAND}")
    )
    assert status == 1 and said.splitlines()[-1].startswith("Error: Could not write")
    assert "Traceback" not in said
    assert results(unfinished) == before


def test_a_scheduler_with_two_worker_processes(plate, undisturbed, unfinished, tmp_path):
    def dask(*arguments):
        private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", file, *private]
        return psutil.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path)

    def models_loaded():
        from cdbn_tracker.network.weights import _unchanged

        return _unchanged.cache_info().misses

    file = tmp_path / "scheduler.json"
    processes = [dask("scheduler", "--port", "0")]
    processes += [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        with Client(scheduler_file=str(file), set_as_default=False, timeout=PATIENCE) as client:
            client.wait_for_workers(2, PATIENCE)
            address = json.loads(file.read_text())["address"]
            assert finish(start(plate, "--out", unfinished, "--scheduler", address))[0] == 3
            counts = client.run(lambda dask_worker: dask_worker.state.executed_count).values()
            loads = client.run(models_loaded).values()
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert min(counts) > 0 and sum(counts) == 24
    assert list(loads) == [1, 1]
    assert results(unfinished) == results(undisturbed)


def test_a_script_needs_no_main_guard_and_order_does_not_matter(plate, tmp_path):
    for new, old in (("A01", "H12"), ("A02", "D05")):
        shutil.copy(plate / f"{old}.tif", tmp_path / f"{new}.tif")
    (tmp_path / "script.py").write_text(
        "import os, cdbn_tracker\nbefore = os.getenv('OMP_NUM_THREADS')\n"
        "print(len(cdbn_tracker.batch('.', 'out', workers=1)),"
        "before == os.getenv('OMP_NUM_THREADS'))"
    )
    done = subprocess.run(
        [sys.executable, "script.py"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert (done.stdout, done.stderr) == ("2 True\n", "")
    for new, old in (("A01", "H12"), ("A02", "D05")):
        ours, theirs = (
            cdbn_tracker.load(tmp_path / "out" / new),
            cdbn_tracker.track(plate / f"{old}.tif"),
        )
        assert ours.tracks.equals(theirs.tracks) and ours.model == theirs.model
