"""A seeded part of the comparison of random modules with real calls."""

import pytest

pytest.importorskip("torch")

from tests.frontends.torch.comparison import compare
from tests.frontends.torch.random_modules import module


def test_random_modules_agree_with_real_calls():
    outcomes = {number: compare(module(0, number)) for number in range(60)}
    assert {number: each.detail for number, each in outcomes.items() if each.mark == "wrong"} == {}
    assert sum(each.mark == "exact" for each in outcomes.values()) >= 57
    assert {"proved", "refuted"} <= {each.verdict for each in outcomes.values()}
