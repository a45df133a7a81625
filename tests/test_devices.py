from importlib.resources import files

import numpy as np
import pytest
import torch
import yaml
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import cdbn_tracker
from cdbn_tracker.network import SHIPPED
from cdbn_tracker.network.device import LIMITED
from cdbn_tracker.network.fine_tuning import PATCH, FineTuner, Sample
from cdbn_tracker.network.scan import scan
from cdbn_tracker.network.weights import _unchanged, load_network, load_state_network
from cdbn_tracker.tracking.boxes.engine import TRACKERS

from stories import DIVISION_FAMILY, FIRST_BOX, FIRST_CLICK, family, off_the_walk

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


class PretendGPU(TorchDispatchMode):
    """Lets torch's "meta" device stand in for a GPU: no operation may mix it with the CPU."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        if operation is torch.ops.aten._local_scalar_dense.default and tensors[0].is_meta:
            return False if tensors[0].dtype == torch.bool else 0.0
        if len({tensor.device for tensor in tensors if tensor.ndim}) > 1:
            raise RuntimeError(f"{operation} mixes devices")
        if (kwargs or {}).get("device") == torch.device("cpu") and tensors and tensors[0].is_meta:
            return torch.zeros(tensors[0].shape)
        return operation(*args, **(kwargs or {}))


class PretendMPS(PretendGPU):
    """It notes the operators that run on the device, and refuses what MPS would."""

    def __init__(self):
        super().__init__()
        self.operators = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result, name = super().__torch_dispatch__(operation, types, args, kwargs), operation.name()
        leaves = tree_leaves((args, kwargs, result))
        if tensors := [leaf for leaf in leaves if isinstance(leaf, torch.Tensor) and leaf.is_meta]:
            self.operators.add(name.removeprefix("aten::"))
            assert {t.dtype for t in tensors} <= {torch.float32, torch.int64, torch.bool}, name
            assert "convolution" not in name or all(t.is_contiguous() for t in tensors[:3]), name
            assert "grid_sampler" not in name or args[3] != 1, "the border mode"
            assert not name.endswith("_aa")
        return result


@pytest.fixture
def full_precision(monkeypatch):
    """A CPU without bfloat16, which computes as a GPU does."""
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict, raising=False)


def see(network, shape=(2, 32, 48)):
    images = torch.rand(shape, generator=torch.manual_seed(0))
    lit = np.ones(np.floor_divide(shape, (1, 4, 4)), bool)
    pixels, values = scan(network, images, lit, wanted=np.ones(shape, bool))
    maps = np.full((*shape, 7), np.nan)
    maps[*pixels] = values
    return maps


def tuned(device):
    disc = np.hypot(*(np.indices((PATCH, PATCH)) - 15)) < 6
    tuner = FineTuner(load_network(SHIPPED, torch.device(device)), seed=0)
    tuner.ground_truth.append(Sample(disc.astype(np.float32), disc, 1.0))
    tuner.update()
    return tuner.fork().network


def test_no_tensor_is_left_on_the_wrong_device():
    with PretendGPU():
        network = tuned("meta")
        assert see(network).shape == (2, 32, 48, 7)
    assert all(weight.is_meta for weight in network.parameters())


def test_states_are_read_on_the_networks_device():
    with PretendGPU():
        chances = load_state_network(torch.device("meta")).chances(torch.zeros(3, 1, 40, 40))
    assert chances.shape == (3, 4)


@needs_cuda
def test_cuda_reads_the_same_states(full_precision):
    portraits = torch.rand((5, 1, 40, 40), generator=torch.manual_seed(0))
    cpu, cuda = (load_state_network(torch.device(d)).chances(portraits) for d in ("cpu", "cuda"))
    np.testing.assert_allclose(cuda.astype(int), cpu, atol=1)


def test_the_pretend_gpu_catches_a_stray_tensor():
    network = load_network(SHIPPED, torch.device("meta"))
    with PretendGPU(), pytest.raises(RuntimeError, match="mixes devices"):
        network(torch.zeros(1, 1, 8, 8))


def test_running_out_of_memory_falls_back_to_smaller_tiles():
    network, sizes = load_network(SHIPPED, torch.device("cpu")), []
    whole = see(network, (2, 200, 240))

    def small_memory(_, inputs):
        sizes.append(inputs[0].numel())
        if sizes[-1] > 20_000:
            raise torch.OutOfMemoryError("CUDA out of memory")

    network.crbms[0].register_forward_pre_hook(small_memory)
    tiled = see(network, (2, 200, 240))
    assert sizes[0] > 20_000 >= sizes[-1]
    assert np.quantile(abs(tiled - whole)[..., :2], 0.999) < 0.05


def test_unlit_tiles_are_not_looked_at():
    network, sizes = load_network(SHIPPED, torch.device("cpu")), []
    network.crbms[0].register_forward_pre_hook(lambda _, inputs: sizes.append(inputs[0].shape[2:]))
    lit = np.zeros((2, 200, 200), bool)
    lit[1, 20:28, 30:38] = True
    scan(network, torch.zeros(2, 800, 800), lit)
    assert sizes == [(64, 64)]


@needs_cuda
def test_cuda_inference_agrees_with_the_cpu(full_precision):
    cuda, cpu = (see(load_network(SHIPPED, torch.device(name))) for name in ("cuda", "cpu"))
    np.testing.assert_allclose(cuda, cpu, atol=0.01)


@needs_cuda
def test_cuda_fine_tuning_agrees_with_the_cpu(full_precision):
    np.testing.assert_allclose(see(tuned("cuda")), see(tuned("cpu")), atol=0.01)


@needs_cuda
def test_cuda_tracking_is_right_and_repeatable(movie):
    first, second = (cdbn_tracker.track(movie, [FIRST_CLICK], device="cuda") for _ in range(2))
    assert family(first) == DIVISION_FAMILY
    assert first.run["device"] == "cuda"
    assert first.tracks.equals(second.tracks)


@needs_cuda
@pytest.mark.parametrize("method", ["particle", "sparse"])
def test_cuda_follows_a_box_repeatably(video, method):
    first, second = (
        cdbn_tracker.track(video, boxes=[FIRST_BOX], method=method, device="cuda") for _ in range(2)
    )
    assert off_the_walk(first) < 4
    assert first.tracks.equals(second.tracks)


@pytest.mark.parametrize("method", ["particle", "sparse"])
def test_a_box_is_followed_on_the_networks_device(video, method):
    settings = cdbn_tracker.Settings(method=method, constants="unseen_below=0,epochs=1")
    with PretendGPU():
        box = np.array(FIRST_BOX[1:])
        tracker = TRACKERS[method](video[0], box, settings, torch.device("meta"), None)
        tracker.step(video[1])
    assert tracker.samples.long_term[0][0].is_meta
    assert all(weight.is_meta for weight in tracker.network.parameters())


def test_every_method_keeps_to_what_mps_has(video, request):
    caches = _unchanged.cache_clear, load_state_network.cache_clear
    LIMITED.add("meta")
    for undo in (*caches, lambda: LIMITED.remove("meta")):
        request.addfinalizer(undo)
    for clear in caches:
        clear()
    with PretendMPS() as mps:
        see(tuned("meta"))
        load_state_network(meta := torch.device("meta")).chances(torch.zeros(3, 1, 40, 40))
        for method, tracker in TRACKERS.items():
            settings = cdbn_tracker.Settings(method=method, constants="unseen_below=0,epochs=1")
            tracker(video[0], np.r_[FIRST_BOX[1:3], 40, 40], settings, meta, None).step(video[1])
    listing = files("torchgen") / "packaged/ATen/native/native_functions.yaml"
    entries = yaml.load(listing.read_bytes(), yaml.CSafeLoader)
    known = {entry["func"].partition("(")[0]: entry for entry in entries}
    assert len(mps.operators) > 50
    for name in mps.operators:
        entry = known[known[name].get("structured_delegate", name)]
        kernels = " ".join(entry.get("dispatch", ["Composite"]))
        assert "MPS" in kernels or "Composite" in kernels, name
