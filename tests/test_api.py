import dataclasses
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from types import MappingProxyType

import pytest

import shapez3

SPECS = Path(__file__).parent.parent / "specs"
SPEC = {
    "dims": {"batch": "1..8", "seq": "1..1024"},
    "inputs": {"x": ["batch", "seq"]},
    "params": {"table": [512]},
    "graph": {"y": "x + table[:seq]"},
}
ZOO = [SPECS / "bert-base.yaml", SPECS / "missing.yaml", SPEC, SPECS / "broken"]
ZOO_VERDICTS = ["proved", "error", *["refuted"] * (1 + len(list(SPECS.glob("broken/*.yaml"))))]


def test_each_function_takes_a_mapping_and_the_options():
    result = shapez3.check(SPEC)
    assert (result.verdict, result.counterexample["seq"]) == ("refuted", 513)
    assert shapez3.check(SPEC, dims={"seq": "1..512"}).verdict == "proved"
    assert shapez3.check(SPEC, dims={"seq": {"max": 512, "multiple_of": 8}}).verdict == "proved"
    assert shapez3.check(SPEC, assume=["batch * seq <= 512"], asserts="numel(y) <= 512").verdict == "proved"
    assert shapez3.shapes(SPEC, dims={"batch": 2}, inputs={"x": ["batch", 3, "seq"]}).tensors["y"].shape == (
        2,
        3,
        "seq",
    )
    assert shapez3.bounds(SPEC).condition == "seq <= 512"
    assert shapez3.cost(SPEC, by="op").flops.max == 8 * 512


def test_a_model_in_memory_is_checked():
    helper = pytest.importorskip("onnx.helper")
    x, y = (helper.make_tensor_value_info(name, 1, shape) for name, shape in (("x", ["n", "m"]), ("y", None)))
    graph = helper.make_graph([helper.make_node("MatMul", ["x", "x"], ["y"])], "square", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])
    assert shapez3.check(model).counterexample == {"n": 1, "m": 2}
    assert shapez3.bounds(model).condition == "n == m"


def test_a_result_is_frozen_and_prints_as_its_report():
    result = shapez3.check(SPEC)
    assert "fails first at batch=1, seq=513" in str(result) == repr(result)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.verdict = "proved"


def test_mistakes_raise():
    with pytest.raises(shapez3.InputError, match="no dim `sequence`"):
        shapez3.check(SPEC, dims={"sequence": 3})
    with pytest.raises(TypeError, match="unknown option `dim`"):
        shapez3.check(SPEC, dim={"seq": 3})


def test_importing_loads_nothing_else_and_every_public_name_is_there():
    code = "import shapez3, sys; print([m for m in sys.modules if m.startswith(('shapez3.', 'z3', 'yaml'))])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "[]"
    assert all(getattr(shapez3, name) for name in shapez3.__all__)


def test_threads_get_the_answers_of_one():
    for_z3 = SPEC | {"dims": {"batch": "1..", "seq": "1.."}, "assume": ["seq == 1000 * batch + 7 or seq < 9"]}
    paths = [for_z3, *sorted(SPECS.glob("broken/*.yaml"))] * 3

    def answer(path):
        return shapez3.check(path).counterexample, shapez3.bounds(path).condition

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(answer, paths)) == list(map(answer, paths[: len(paths) // 3])) * 3


def test_many_are_checked_in_order_and_a_bad_one_stops_no_other():
    assert [result.verdict for result in shapez3.check_many(ZOO)] == ZOO_VERDICTS
    with ProcessPoolExecutor(2, get_context("spawn")) as processes:
        assert [result.verdict for result in shapez3.check_many(ZOO, processes)] == ZOO_VERDICTS


def test_many_are_checked_on_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 2, "threads_per_worker": 1}
    with distributed.LocalCluster(**local) as cluster, distributed.Client(cluster) as client:
        assert [result.verdict for result in shapez3.check_many(ZOO, client.get_executor())] == ZOO_VERDICTS


def test_an_option_is_not_read_back_as_a_flag():
    spec = {"inputs": {"x": [2]}, "graph": {"y": "relu(x)"}}
    shape = MappingProxyType({"shape": ("min(n, 4)", 3), "dtype": "f16", "layout": None})
    result = shapez3.check(spec, inputs={"x": shape}, dims={"n": {"in": [2, 8]}})
    assert (result.outputs["y"].shape, result.outputs["y"].dtype) == (("min(n, 4)", 3), "f16")
    with pytest.raises(shapez3.InputError, match="cannot be the name") as caught:
        shapez3.check(spec, dims={"n=2": 3})
    assert caught.value.location.file == "--dim"
    with pytest.raises(shapez3.InputError) as caught:
        shapez3.check(spec, inputs={"x": [2, "nope(1)"]})
    assert (caught.value.location.text, caught.value.location.column) == ("x=[2, nope(1)]", 7)
