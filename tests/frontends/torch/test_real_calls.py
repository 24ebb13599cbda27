"""A module through the API: its arguments, its state, and the real calls that check each answer."""

import random
import threading
from dataclasses import dataclass

import pytest

import shapez3

torch = pytest.importorskip("torch")
nn = torch.nn

X = {"inputs": {"x": ["n", 4]}, "dims": {"n": "1..20"}}


def is_real(x):
    """Lets a test make the walk and the real call disagree, as a fault in a rule would."""
    return x.__class__ is torch.Tensor


def test_nested_inputs_constants_and_claims():
    @dataclass
    class Result:
        logits: object
        label: str = "passed over"

    def model(first, /, xs, *rest, batch, scale):
        assert type(xs) is list and batch["flag"] is True
        return torch.cat([first, *xs, *rest]), Result(batch["ids"].repeat(scale))

    inputs = {"first": [1], "xs.1": ["b"], "xs.0": ["a"], "rest.0": [2], "batch.ids": ["a"]}
    options = {"inputs": inputs, "constants": {"batch.flag": True, "scale": 2}, "dims": {"a": "1..9", "b": "1..9"}}
    result = shapez3.check(model, **options, asserts=["output_0.shape[0] > numel(batch.ids)"])
    assert result.verdict == "proved", result
    shapes = {name: each.shape for name, each in result.outputs.items()}
    assert shapes == {"output.0": ("b + a + 3",), "output.1.logits": ("2 * a",)}
    assert shapez3.check(model, **options, asserts=["numel(output_1_logits) < 8"]).counterexample == {"a": 4, "b": 1}


def test_a_module_keeps_its_mode_unless_one_is_asked_for():
    norm, inputs = nn.BatchNorm1d(4), {"input": ["n", 4]}
    assert shapez3.check(norm, inputs=inputs).counterexample == {"n": 1}
    assert shapez3.check(norm, inputs=inputs, training=False).verdict == "proved"
    assert norm.training
    assert shapez3.check(nn.BatchNorm1d, args={"num_features": 4}, inputs=inputs).verdict == "proved"
    assert shapez3.check(nn.BatchNorm1d, args={"num_features": 4}, inputs=inputs, training=True).verdict == "refuted"


class Restless(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.lazy = nn.BatchNorm1d(4), nn.LazyLinear(200)
        self.table, self.linear = nn.Embedding(200, 200, max_norm=0.1), nn.Linear(200, 2)
        self.register_buffer("steps", torch.zeros(3))
        self.first, self.seen, self.pair = self.steps[:1], [], (torch.zeros(1),)

    def forward(self, x, log):
        self.steps += 1
        self.pair[0].add_(1)
        assert not is_real(x) or self.first.item() == 1
        self.seen.append(x), log.append(1)
        self.linear.weight.data.mul_(2)
        y = self.lazy(self.norm(x.repeat(2, 1))) + self.table(torch.tensor(1))
        return self.linear(nn.functional.dropout(y))[5]


@pytest.mark.parametrize(("sizes", "verdict"), [("1..9", "refuted"), ("3..9", "proved")])
def test_the_module_and_pytorch_are_left_as_they_were(sizes, verdict):
    model, log = Restless(), []
    tensors = {name: each for name, each in model.state_dict(keep_vars=True).items() if "lazy" not in name}
    before = {name: (each.detach().clone(), each._version) for name, each in tensors.items()}
    generators = torch.get_rng_state(), random.getstate()
    with torch.no_grad():
        result = shapez3.check(model, inputs=X["inputs"], dims={"n": sizes}, constants={"log": log})
        assert not torch.is_grad_enabled()
    assert result.verdict == verdict, result
    assert torch.equal(generators[0], torch.get_rng_state()) and generators[1] == random.getstate()
    assert (model.seen, log, model.pair[0].item(), model.lazy.has_uninitialized_params()) == ([], [], 0, True)
    for name, (data, version) in before.items():
        now = model.state_dict(keep_vars=True)[name]
        assert now is tensors[name] and torch.equal(now, data) and now._version == version, name
    assert model(torch.ones(3, 4), log).shape == (2,)


def test_a_refutation_shows_the_real_exception():
    result = shapez3.check(lambda x: x.view(2, -1)[:, 30], **X)
    assert (result.counterexample, result.confirmed.device) == ({"n": 1}, "cpu")
    assert result.confirmed.error.startswith("IndexError: index 30 is out of bounds")
    assert result.confirmed.error in repr(result)


def test_the_real_call_has_the_data_that_the_fault_needs():
    options = {"inputs": {"input": ["n"]}, "values": {"input": "0..n"}}
    result = shapez3.check(nn.Embedding(5, 2), **options)
    assert (result.counterexample, result.confirmed.device) == ({"n": 5}, "cpu")


def test_a_model_that_is_too_large_to_run_is_called_on_meta():
    result = shapez3.check(lambda x: x.repeat(10**6, 10**5) + torch.ones(3, 1), **X)
    assert (result.verdict, result.confirmed.device) == ("refuted", "meta")
    assert shapez3.check(lambda x: x.repeat(10**6, 10**5), **X).verdict == "proved"


def test_a_refutation_that_a_real_call_overturns_is_unknown():
    def model(x):
        return x[0] if is_real(x) else x[3]

    result, valid = shapez3.check(model, **X), shapez3.bounds(model, **X)
    assert (result.verdict, result.confirmed, valid.exact, valid.condition) == ("unknown", None, False, "n >= 4")
    assert all("fault in shapez3" in each.findings[0].hint for each in (result, valid))


@pytest.mark.parametrize(
    ("real", "words"),
    [
        (lambda x: x[9], "a real call raises IndexError"),
        (lambda x: x.t(), "`output` is f32[1, 4], but a real call gives f32[4, 1]"),
        (lambda x: x.double(), "a real call gives f64[1, 4]"),
    ],
)
def test_a_proof_that_a_real_call_contradicts_is_unknown(real, words):
    def model(x):
        return real(x) if is_real(x) else x

    result, valid = shapez3.check(model, **X), shapez3.bounds(model, **X)
    assert (result.verdict, valid.exact, valid.allows(n=1)) == ("unknown", False, False)
    assert words in result.findings[0].message


def test_an_audit_compares_each_op_at_more_sizes():
    honest = shapez3.check(lambda x: x[:2].relu().sum(), **X, audit=True)
    assert (honest.verdict, honest.audit.calls, honest.audit.ops) == ("proved", 6, 18)

    def model(x):
        return x[: 3 if is_real(x) else 2].sum()

    assert shapez3.check(model, **X).verdict == "proved"
    result = shapez3.check(model, **X, audit=True)
    assert (result.verdict, result.findings[0].op) == ("unknown", "getitem")


def test_an_exception_that_data_decides_counts_only_if_a_real_call_shows_it():
    def guard(is_bad):
        def model(x):
            if is_bad(x):
                raise ValueError("bad data")
            return x[:, 0].view(-1, 1)[-(x.shape[0] // 9) * 20]

        return model

    sizes = {"inputs": {"x": ["n", 4]}, "dims": {"n": "3..8"}}
    reachable = shapez3.check(guard(lambda x: (x > 100).any()), **sizes)
    assert (reachable.verdict, reachable.confirmed.error) == ("refuted", "ValueError: bad data")
    rare = shapez3.check(guard(lambda x: x[0, 0] == 333), inputs={"x": [1, 1]}, values={"x": "0..999"})
    assert (rare.verdict, rare.confirmed.error) == ("refuted", "ValueError: bad data")
    unseen = guard(lambda x: (x > 100).any() and not is_real(x))
    assert shapez3.check(unseen, **sizes).verdict == "unknown"
    assert not shapez3.bounds(unseen, **sizes).exact
    later = shapez3.check(unseen, **sizes | {"dims": {"n": "3..20"}})
    assert (later.counterexample, later.minimal) == ({"n": 9}, False)
    assert not later.advice.exact
    assert "raises" not in [each.code for each in later.findings]


def test_a_doubt_about_data_is_settled_by_a_real_call_that_fails():
    result = shapez3.check(lambda x: x.view(-1, 8) if x.mean() > 0 else x, **X)
    assert (result.verdict, result.counterexample, result.confirmed.device) == ("refuted", {"n": 1}, "cpu")
    assert shapez3.check(lambda x: x.view(-1, 8) if x.sigmoid().mean() > 2 else x, **X).verdict == "unknown"


def test_what_another_thread_prints_is_not_lost(capsys):
    def model(x):
        print("the model")
        thread = threading.Thread(target=print, args=["another"])
        thread.start(), thread.join()
        return x

    shapez3.check(model, **X)
    assert set(capsys.readouterr().out.split()) == {"another"}


def test_a_set_is_not_exact_if_its_smallest_failure_is_an_artefact_of_tracing():
    def model(x):
        assert type(x.shape) is torch.Size
        return x

    result = shapez3.bounds(model, inputs={"x": ["n"]})
    assert not result.exact or result.allows(n=3)


def test_no_shape_is_given_for_an_output_that_an_unfollowed_branch_may_make():
    def model(x):
        return torch.from_numpy(x.numpy()) if x.sum() > 0 else x[:0]

    result = shapez3.check(model, inputs={"x": ["n"]})
    assert (result.verdict, result.outputs["output"].shape) == ("unknown", None)
