"""Models as they are on disk: external data, damage, functions, and the exporter's notes."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from shapez3.analysis.check import check
from shapez3.load import load
from shapez3.trace.diagnostics import InputError
from tests.cli.commands import invoke
from tests.dialects.onnx.oracle import agree, mixed, model_of, node, np, onnx
from tests.flags import flags

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 90000000\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    (tmp_path / "model").mkdir()
    monkeypatch.chdir(tmp_path / "model")


def save_embedder():
    """Looks up the first n of 200 positions in a table of 100 rows. Each constant has a file of its own."""
    nodes = [
        node("Shape", "x", "n"),
        node("Sub", "n n", "zero"),
        node("Slice", "position_ids zero n", "ids"),
        node("Gather", "table ids", "y"),
    ]
    model = model_of(nodes, {"x": ["n"], "position_ids": np.arange(200), "table": np.ones((100, 8), "f")})
    onnx.save(model, "m.onnx", save_as_external_data=True, all_tensors_to_one_file=False)


def point_at(location):
    model = onnx.load("m.onnx", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    Path("m.onnx").write_bytes(model.SerializeToString())


def test_an_external_table_is_read_and_weights_need_not_exist():
    save_embedder()
    Path("table").unlink()
    assert check(load("m.onnx")).counterexample == {"n": 101}


@pytest.mark.parametrize("fault", ["missing", "short", "pointer", "above", "absolute", "linked"])
def test_a_table_that_is_not_in_the_folder_is_named(fault):
    save_embedder()
    moved = Path("position_ids").rename("../position_ids")
    if fault in ("short", "pointer"):
        Path("position_ids").write_bytes(b"\0" * 8 if fault == "short" else POINTER.ljust(1600))
    elif fault == "linked":
        Path("position_ids").symlink_to(moved)
    elif fault != "missing":
        point_at(str(moved if fault == "above" else moved.resolve()))
    result = check(load("m.onnx"))
    assert result.verdict == "unknown"
    assert "`position_ids`" in result.findings[0].message


def test_a_missing_shape_is_named():
    model = model_of([node("Reshape", "x target", "y")], {"x": ["n", 6], "target": np.array([-1, 3])})
    onnx.save(model, "m.onnx", save_as_external_data=True, location="data", size_threshold=0)
    assert check(load("m.onnx", flags(runtime="any"))).verdict == "proved"
    Path("data").unlink()
    result = check(load("m.onnx", flags(runtime="any")))
    assert result.verdict == "unknown"
    assert "`target`" in result.findings[0].message


WHOLE = model_of([node("MatMul", "x w", "y")], {"x": ["n", 4], "w": np.ones((4, 4), "f")}).SerializeToString()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (POINTER, "Git LFS"),
        (WHOLE[:60], "truncated"),
        (b"<html>", "not an ONNX model"),
        (None, "No such"),
    ],
)
def test_a_file_that_is_no_model_exits_2_with_the_cause(data, cause):
    if data is not None:
        Path("m.onnx").write_bytes(data)
    printed = invoke("check", "m.onnx", "--format", "json")
    assert printed.exit_code == 2
    assert cause in json.loads(printed.stdout)["findings"][0]["message"]


def test_a_model_cut_anywhere_is_bad_input():
    for length in range(len(WHOLE)):
        Path("m.onnx").write_bytes(WHOLE[:length])
        with pytest.raises(InputError):
            load("m.onnx")


@pytest.mark.parametrize(
    ("nodes", "said"),
    [
        ([node("Add", "x w", "y")], "nothing makes it"),
        ([node("Add", "x b", "a"), node("Relu", "a", "b"), node("Relu", "a", "y")], "cycle"),
        ([node("MatMul", "x", "y")], "it has 1 input, and the op has 2"),
        ([node("Max", "x _ x", "y")], "left out"),
        ([node("Concat", "x x", "y", axis=[0])], "INTS, not INT"),
    ],
)
def test_a_malformed_graph_is_bad_input(nodes, said):
    with pytest.raises(InputError, match=said):
        check(load(model_of(nodes, {"x": ["n"]})))


def test_a_name_must_be_text_but_a_note_need_not():
    noted = node("Add", "x z", "y", name="NAME", doc_string="C:/NOTE/net.py(12): forward")
    data = model_of([noted], {"x": ["n"], "z": [3]}).SerializeToString()
    Path("m.onnx").write_bytes(data.replace(b"NOTE", b"caf\xe9"))
    assert check(load("m.onnx")).findings[0].origin == "C:/caf\ufffd/net.py:12"
    Path("m.onnx").write_bytes(data.replace(b"NAME", b"caf\xe9"))
    with pytest.raises(InputError, match="not UTF-8"):
        load("m.onnx")


def test_an_offset_of_endless_digits_is_not_in_the_file():
    save_embedder()
    model = onnx.load("m.onnx", load_external_data=False)
    model.graph.initializer[0].external_data.add(key="offset", value="9" * 5000)
    Path("m.onnx").write_bytes(model.SerializeToString())
    assert check(load("m.onnx")).verdict == "unknown"


def test_nodes_may_be_in_any_order():
    assert check(load(model_of([node("Relu", "a", "y"), node("Relu", "x", "a")], {"x": ["n"]}))).verdict == "proved"


def test_a_check_imports_neither_onnx_nor_numpy():
    Path("m.onnx").write_bytes(WHOLE)
    script = (
        "import sys; from shapez3.analysis.check import check; from shapez3.load import load;"
        "print(check(load('m.onnx')).verdict, {'onnx', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "proved set()\n"


def function(name, inputs, *nodes, **options):
    opsets = [onnx.helper.make_opsetid("", 21), onnx.helper.make_opsetid("local", 1)]
    return onnx.helper.make_function("local", name, inputs.split(), ["out"], nodes, opsets, **options)


def joining():
    join = node("Concat", "a b", "out", name="join")
    join.attribute.append(onnx.AttributeProto(name="axis", ref_attr_name="along", type=onnx.AttributeProto.INT))
    inner = function("Join", "a b", join, attribute_protos=[onnx.helper.make_attribute("along", 0)])
    return [inner, function("Outer", "p q", node("Join", "p q", "out", domain="local", name="inner", along=1))]


@pytest.mark.parametrize("op", ["Join", "Outer"])
def test_local_functions_are_expanded(op):
    call, dims = node(op, "x z", "y", domain="local"), dict.fromkeys("nm", (1, 4))
    mixed(agree([call], {"x": ["n", 2], "z": [3, "m"]}, dims=dims, functions=joining()))


def test_a_node_in_a_function_is_named_by_its_path():
    call = node("Outer", "x z", "y", domain="local", name="layer")
    result = check(load(model_of([call], {"x": ["n", 2], "z": [3, 2]}, functions=joining())))
    assert (result.findings[0].node, result.findings[0].op) == ("layer/inner/join", "Concat")


def test_a_function_that_calls_itself_is_bad_input():
    endless = function("F", "a", node("F", "a", "out", domain="local"))
    with pytest.raises(InputError, match="calls itself"):
        check(load(model_of([node("F", "x", "y", domain="local")], {"x": ["n"]}, functions=[endless])))


def test_the_source_line_that_torchscript_records():
    trace = "/lib/torch/nn/functional.py(20): linear\n/src/net.py(12): forward\n/src/main.py(3): <module>\n"
    result = check(load(model_of([node("Add", "x z", "y", doc_string=trace)], {"x": ["n"], "z": [3]})))
    assert (result.findings[0].node, result.findings[0].origin) == ("y", "/src/net.py:12")
