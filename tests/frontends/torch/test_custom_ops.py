"""A user's op gets its rule from `ops` or from `@op`. The answers are compared with calls of the op itself."""

import sys
from types import SimpleNamespace

import pytest

torch = pytest.importorskip("torch")

import shapez3  # noqa: E402
from shapez3 import Size, Tensor, op, require  # noqa: E402


def pooled(x: torch.Tensor, window: int) -> torch.Tensor:
    return torch.from_numpy(x.numpy().reshape(len(x), -1, window).sum(-1))


declared, registered, bare = (
    torch.library.custom_op(f"pools::{name}", pooled, mutates_args=()) for name in ("declared", "registered", "bare")
)
DECLARATION = {"args": {"x": ["A", "B"]}, "attributes": {"window": "int"}}
OPS = {"pools::declared": DECLARATION | {"requires": ["B % window == 0"], "returns": ["A", "B // window"]}}
SIZES = {"inputs": {"x": [2, "n"]}, "dims": {"n": "1..30"}}


def rule(x: Tensor, window: Size) -> Tensor:
    require(x.shape[1] % window == 0, "window", "{} is no multiple of {}", x.shape[1], window)
    return Tensor([x.shape[0], x.shape[1] // window], x.dtype)


def passes(model, n):
    try:
        model(torch.ones(2, n))
    except (ValueError, IndexError):
        return False
    return True


def by_declaration(x):
    return declared(x, 3)[:, 2]


def by_rule(x):
    return registered(x, 3)[:, 2]


@pytest.mark.parametrize("model", [by_declaration, by_rule])
def test_the_valid_sizes_are_those_of_real_calls(model, monkeypatch):
    op("pools::registered")(rule)
    monkeypatch.setitem(sys.modules, "pools", SimpleNamespace(model=model))
    contract = {"model": "pools:model", "ops": OPS, **SIZES}
    valid = shapez3.bounds(contract, run_code=True)
    assert valid.exact
    assert [n for n in range(1, 31) if valid.allows(n=n)] == [n for n in range(1, 31) if passes(model, n)]
    assert shapez3.check(contract, run_code=True).counterexample == {"n": 1}


def test_an_op_with_no_rule_is_unknown():
    result = shapez3.check(lambda x: bare(x, 1), **SIZES)
    assert (result.verdict, result.findings[0].message) == ("unknown", "there is no rule for `pools::bare`")
    assert '@op("pools::bare")' in result.findings[0].hint
