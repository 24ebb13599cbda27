"""A seeded part of the sweep of small changes to graphs."""

import pytest

from tests.dialects.onnx.isolated import isolated_runtime
from tests.frontends.onnx.mutations import GRAPHS, base_of, built, sweep

SEEDS = range(250)


@pytest.fixture(scope="module")
def outcomes():
    with isolated_runtime() as run:
        bases = [base_of(name, built(text), run) for name, text in GRAPHS.items()]
        assert None not in bases
        return list(sweep(bases, run, SEEDS))


def test_no_changed_graph_is_proved_that_fails(outcomes):
    assert [each for each in outcomes if each.verdict == "proved" and each.error] == []
    assert sum(each.error is not None for each in outcomes) > len(SEEDS) / 2


def test_no_changed_graph_is_refused_that_runs(outcomes):
    assert [each for each in outcomes if each.verdict in ("refuted", "bad input") and not each.error] == []
    assert sum(each.verdict == "proved" for each in outcomes) > len(SEEDS) / 10
