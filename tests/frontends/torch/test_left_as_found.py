"""A check changes nothing in the module, in its file, or in PyTorch."""

import queue
import random
import sys

import pytest

torch = pytest.importorskip("torch")

from shapez3.analysis.check import check  # noqa: E402
from tests.frontends.torch.comparison import Model  # noqa: E402

TOP = """
CALLS, CACHE = 0, {}
class Stats: calls = 0
@functools.cache
def noise(): return torch.randn(1)
"""
INIT = """
self.lazy, self.norm, self.seen, self.counts = nn.LazyLinear(2), nn.BatchNorm1d(1), [], np.zeros(1)
self.register_buffer("steps", zeros((), dtype=torch.long))
"""
FORWARD = """
global CALLS
CALLS += 1
Stats.calls += 1
CACHE[b] = self.last = x
self.seen.append(x)
self.counts += 1
self.steps += 1
self.extra = nn.Linear(int(b), 1)
self.norm.train().register_forward_hook(lambda *arguments: None)
y = self.lazy(self.norm(x[:, None] + noise()))
torch.set_grad_enabled(b > 4)
"""
ENDINGS = {"proved": "return y", "refuted": "return x.view(-1, 5)", "unknown": "return x.numpy()"}


def pytorchs_state():
    owners = (torch, torch.Tensor, torch.nn.Module, torch.autograd, torch.autograd.Function)
    functions = [{name: each for name, each in vars(owner).items() if type(each) is not type(sys)} for owner in owners]
    modes = (
        torch.is_grad_enabled(),
        torch._C._len_torch_dispatch_stack(),
        str(torch._C._dispatch_tls_local_exclude_set()),
    )
    return functions, modes, torch.get_rng_state().tolist(), random.getstate()


@pytest.mark.parametrize("verdict", ENDINGS)
def test_all_is_left_as_it_was_found(verdict):
    model = Model(FORWARD + ENDINGS[verdict], INIT, TOP, dims={"a": (2, 3), "b": (1, 9)})
    module = model.built()
    file, code, weight, before = sys.modules[model.name], module.forward.__code__, module.norm.weight, pytorchs_state()

    assert check(model.program(module)).verdict == verdict

    assert pytorchs_state() == before
    assert (file.CALLS, file.CACHE, file.Stats.calls, file.noise.cache_info().currsize) == (0, {}, 0, 0)
    assert (module.seen, module.counts[0], module.steps, module.norm.num_batches_tracked) == ([], 0, 0, 0)
    assert not (hasattr(module, "last") or hasattr(module, "extra") or module.norm.training)
    assert not module.norm._forward_hooks
    assert module.forward.__code__ is code
    assert module.norm.weight is weight
    assert type(module.lazy) is torch.nn.LazyLinear
    assert module(torch.ones(2, 5)) is not None


def test_another_thread_can_use_pytorch_meanwhile():
    results = queue.SimpleQueue()

    def work():
        results.put(torch.cat([torch.tensor([1, 2]), torch.arange(3)[1:]]).tolist())

    model = Model("thread = threading.Thread(target=self.work)\nthread.start()\nthread.join()\nreturn x")
    module = model.built()
    module.work = work
    assert check(model.program(module)).verdict == "proved"
    assert results.get_nowait() == [1, 2, 1, 2]
