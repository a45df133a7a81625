"""The choice of a device, on pretend GPUs. The messages are shortened from PyTorch's."""

import os
import subprocess
import sys
import warnings
from types import SimpleNamespace

import pytest
import tifffile
import torch

from cdbn_tracker import TrackerError, load
from cdbn_tracker.network import DeviceWarning, device
from cdbn_tracker.network.device import choose_device
from cdbn_tracker.plates import gpus

from stories import FIRST_CLICK

TOO_OLD = "The NVIDIA driver on your system is too old (found version 11040)."
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"


def works():
    return True


def unsupported():
    warnings.warn("\nFound GPU0 Tesla K40 of compute capability 3.5.\nAdvice.", stacklevel=1)
    raise RuntimeError(f"{NO_KERNEL}\nAdvice on debugging.")


def old_driver():
    raise RuntimeError(f"{TOO_OLD} Please update it.")


def virtual():
    raise RuntimeError("MPS backend out of memory (MPS allocated: 0 bytes). Advice.")


@pytest.fixture
def machine(monkeypatch):
    """Pretend to have GPUs, each a function that stands for the test. Those tried are listed."""

    def machine(*cards, mps=None):
        tried = []

        def convolves(gpu):
            tried.append(str(gpu))
            return (mps if gpu.type == "mps" else cards[gpu.index or 0])()

        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(cards))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: bool(mps))
        monkeypatch.setattr(device, "_convolves", convolves)
        return tried

    return machine


@pytest.mark.parametrize(
    ("cards", "mps", "best"), [([works] * 2, works, "cuda"), ([], works, "mps"), ([], None, "cpu")]
)
def test_auto_takes_the_first_gpu_and_tries_no_other(machine, cards, mps, best):
    tried = machine(*cards, mps=mps)
    assert choose_device("auto") == torch.device(best)
    assert tried == [best] * (best != "cpu")


def test_the_cpu_is_taken_without_trying_a_gpu(machine):
    tried = machine(unsupported, mps=virtual)
    assert choose_device("cpu") == torch.device("cpu")
    assert not tried


@pytest.mark.parametrize(
    ("kind", "gpu", "reason"),
    [
        ("cuda", unsupported, f"Found GPU0 Tesla K40 of compute capability 3.5. {NO_KERNEL}."),
        ("cuda", old_driver, TOO_OLD),
        ("cuda", lambda: False, "A test convolution gave wrong values."),
        ("mps", virtual, "MPS backend out of memory (MPS allocated: 0 bytes)."),
    ],
)
def test_a_gpu_that_cannot_run(machine, kind, gpu, reason):
    machine(gpu, gpu) if kind == "cuda" else machine(mps=gpu)
    note = f"The CPU is used, since the GPU cannot run. {reason}"
    with pytest.warns(DeviceWarning) as warned:
        assert choose_device("auto") == torch.device("cpu")
    assert [str(warning.message) for warning in warned] == [note]
    with pytest.raises(TrackerError) as refusal:
        choose_device(kind)
    assert str(refusal.value) == f"The {kind} device cannot run. {reason} Use --device auto or cpu."


def test_an_old_driver_is_named_though_pytorch_warns_only_once(machine, monkeypatch):
    unsaid = [f"CUDA initialization: {TOO_OLD} Please update it."]

    def is_available():
        if unsaid:
            warnings.warn(unsaid.pop(), stacklevel=1)
        return False

    machine(old_driver)
    monkeypatch.setattr(torch.cuda, "is_available", is_available)
    for _ in range(2):
        with pytest.warns(DeviceWarning, match="driver on your system is too old"):
            choose_device("auto")
    assert gpus.try_gpus("auto").visible == (gpus.NO_CARD,)


def test_a_missing_device_is_named(machine):
    machine()
    with pytest.raises(TrackerError, match="no cuda device"):
        choose_device("cuda")


def test_the_convolution_is_run_and_read_back(monkeypatch):
    assert device._fault(torch.device("cpu")) == ""
    assert "meta tensor" in device._fault(torch.device("meta"))  # it computes, but has no values
    convolve = torch.nn.functional.conv2d
    monkeypatch.setattr(torch.nn.functional, "conv2d", lambda *inputs: 0 * convolve(*inputs))
    assert "wrong values" in device._fault(torch.device("cpu"))


@pytest.mark.parametrize(("visible", "names"), [("", ("1", "2")), ("7,GPU-a,3", ("GPU-a", "3"))])
def test_one_bad_card_is_left_out(machine, monkeypatch, visible, names):
    machine(unsupported, works, works)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr(
        torch.cuda, "get_device_properties", lambda n: SimpleNamespace(total_memory=n)
    )
    with pytest.warns(DeviceWarning):
        assert choose_device("cuda") == torch.device("cuda:1")
    found = gpus.try_gpus("auto")
    assert (found.visible, list(found.memory.values())) == (names, [1, 2])
    assert found.note.startswith("A GPU cannot run and is left out. Found GPU0")


def test_a_batch_without_a_gpu_starts_no_process_to_look_for_one(monkeypatch):
    monkeypatch.setattr(gpus, "shutil", SimpleNamespace(which=lambda program: None))
    monkeypatch.setattr(gpus, "sys", SimpleNamespace(platform="linux"))
    monkeypatch.delattr(gpus, "ProcessPoolExecutor")
    assert gpus.find_gpus("auto").visible == ()


def test_a_batch_outlives_a_driver_that_crashes(monkeypatch, tmp_path):
    (tmp_path / "torch.py").write_text("import os; os._exit(1)")
    monkeypatch.syspath_prepend(tmp_path)  # which a new process inherits
    monkeypatch.setattr(gpus, "shutil", SimpleNamespace(which=str))
    found = gpus.find_gpus("auto")
    assert found.visible == (gpus.NO_CARD,) and "crashed" in found.note
    with pytest.raises(TrackerError, match="crashed"):
        gpus.find_gpus("cuda")


@pytest.mark.skipif(torch.cuda.is_available() or os.name == "nt", reason="it pretends a GPU")
def test_a_batch_on_a_gpu_that_cannot_run_says_so_once(movie, tmp_path):
    """In every process PyTorch claims a card, whatever CUDA_VISIBLE_DEVICES says."""
    (tmp_path / "sitecustomize.py").write_text("import torch; torch.cuda.is_available = lambda: 1")
    (tmp_path / "nvidia-smi").touch(0o755)
    (tmp_path / "plate").mkdir()
    tifffile.imwrite(tmp_path / "plate" / "B02.tif", movie[:5])
    paths = {
        name: os.pathsep.join([str(tmp_path), os.getenv(name, "")])
        for name in ("PATH", "PYTHONPATH")
    }
    command = [sys.executable, "-c", "from cdbn_tracker.cli import main; main()"]
    done = subprocess.run(
        [*command, "batch", "plate", "--out", "out"],
        cwd=tmp_path,
        env=os.environ | paths,
        capture_output=True,
        text=True,
        check=True,
    )
    (line,) = (line for line in done.stderr.splitlines() if "GPU" in line)
    assert line.startswith("Warning: The CPU is used, since the GPU cannot run. ")
    result = load(tmp_path / "out" / "B02")
    assert (result.run["device"], len(result.cells)) == ("cpu", 3)


@pytest.mark.filterwarnings("default::cdbn_tracker.network.DeviceWarning")
def test_the_viewer_says_why_it_uses_the_cpu(machine, user, movie):
    from napari.utils.notifications import notification_manager

    machine(old_driver)
    with notification_manager:  # as in `napari.run`
        user.viewer.add_image(movie)
        user.click(FIRST_CLICK)
    assert "on the CPU" in user.dock.about.text() and user.tracks
    assert any(TOO_OLD in str(told.message) for told in notification_manager.records)
