"""Paths, facts and speculation, on programs that are plain functions."""

from dataclasses import dataclass, field

import pytest

from shapez3.analysis.check import check
from shapez3.analysis.session import Session
from shapez3.control.speculation import speculate
from shapez3.symbolic import evaluate
from shapez3.trace import walk
from shapez3.trace.clock import Clock
from shapez3.trace.dtypes import DType
from shapez3.trace.record import Path
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import assuming, branch, concrete, data_symbol, known, limit, require, run_node
from tests.programs import FunctionProgram


def graph_of(body, **dims):
    return Session(FunctionProgram(body, **dims), Clock()).graph


def paths_at(graph, **point):
    return [path for path in graph.paths if evaluate(path.path_condition, point)]


def test_each_size_is_on_one_path():
    def body(n):
        walk.current().path.provisos[f"{branch(n > 3)} {branch(n % 2 == 0)} {branch(n > 1)}"] = None

    graph = graph_of(body, n=(1, 9))
    assert len(graph.paths) == 5
    for n in range(1, 10):
        (path,) = paths_at(graph, n=n)
        assert list(path.provisos) == [f"{n > 3} {n % 2 == 0} {n > 1}"]


def test_an_obligation_before_a_fork_is_recorded_once():
    def body(n):
        require(n != 5, "early", "")
        require(n != 2 + 5 * branch(n > 3), "late", "")

    assert [each.code for each in graph_of(body, n=(1, 9)).obligations] == ["early", "late", "late"]


def test_an_obligation_becomes_a_fact_but_only_in_its_branch():
    def body(n):
        require(n >= 3, "", "")
        assuming(n % 2 == 0, lambda: require(n >= 8, "", ""))
        assert known(n >= 2) and known(n != 4) and not known(n >= 8)

    assert graph_of(body, n=(1, 20)).paths[0].complete


def test_concrete_gives_a_path_for_each_value_or_gives_up():
    assert len(graph_of(lambda n: concrete(n // 3, "it"), n=(1, 9)).paths) == 4
    assert graph_of(lambda n: concrete(n, "it"), n=(1, 999)).paths[0].given_up


def test_walks_that_disagree_prove_nothing():
    calls = []

    def body(n):
        calls.append(None)
        branch(n > len(calls))

    assert check(FunctionProgram(body, n=(1, 9))).verdict == "unknown"


def test_speculation_takes_back_every_record_even_a_new_kind(monkeypatch):
    @dataclass
    class Wider(Path):
        novelties: list = field(default_factory=list)

    monkeypatch.setattr(walk, "Path", Wider)

    def body(n):
        with speculate():
            run_node("dropped", "op", None, (), lambda: [Tensor([n])])
            require(n >= 5, "dropped", "")
            limit(n <= 7, "dropped", "")
            branch(n == 6)
            walk.current().path.novelties.append(n)
        assert not known(n >= 5) and not known(n <= 7)
        with speculate() as attempt:
            require(n >= 5, "kept", "")
            attempt.keep()

    (path,) = graph_of(body, n=(1, 9)).paths
    assert (path.nodes, path.novelties, path.path_condition, path.complete) == ([], [], True, True)
    assert [each.code for each in path.obligations] == ["kept"]


@pytest.mark.parametrize("kept_if", [True, False])
def test_a_fork_in_work_that_only_one_side_keeps_loses_no_size(kept_if):
    def body(n):
        with speculate() as attempt:
            if branch(n > 4) == kept_if:
                attempt.keep()
        require(n != 2, "low", "")
        require(n != 8, "high", "")

    graph = graph_of(body, n=(1, 9))
    assert all(len(paths_at(graph, n=n)) == 1 for n in range(1, 10))
    failing = {
        n for n in range(1, 10) for each in graph.obligations if evaluate(each.path_condition & each.fails, {"n": n})
    }
    assert failing == {2, 8}


def test_derive_carries_the_name_and_the_taint():
    source = Tensor([2, 3], DType.I64, layout="hw")
    source.name, source.from_data = "ids", True
    made = source.derive([6])
    assert (made.shape, made.dtype, made.name, made.from_data, made.layout) == ((6,), DType.I64, "ids", True, None)


def test_a_path_that_dies_in_speculation_keeps_its_reason():
    def body(n):
        with speculate():
            require(False, "never", "")

    assert check(FunctionProgram(body, n=(1, 9))).verdict == "refuted"


def test_a_path_that_dies_for_no_reason_proves_nothing():
    def body(n):
        raise walk.DeadPath

    assert check(FunctionProgram(body, n=(1, 9))).verdict == "unknown"


def test_a_data_symbol_is_newer_than_its_bounds_after_the_trace_starts_again():
    runs = []

    def body(n):
        runs.append(n)
        data_symbol("a count", 0, n if len(runs) == 1 else 9 - n % 3)
        if len(runs) == 1:
            raise walk.Retrace

    last = list(graph_of(body, n=(1, 9)).data_symbols.values())[-1]
    assert last.symbol.serial > last.high.serial
