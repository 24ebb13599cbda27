from itertools import pairwise
from pathlib import Path

import pytest

from shapez3.analysis.report_model import report_model
from shapez3.load import load
from tests.flags import flags

UNET = Path(__file__).parents[2] / "specs/broken/unet.yaml"
TABLE = {
    "dims": {"batch": "1..8", "seq": "1..100000"},
    "inputs": {"x": ["batch", "seq", 4]},
    "params": {"table": [512, 4]},
    "graph": {"y": "x + table[:seq]"},
}


@pytest.fixture(scope="module")
def unet():
    return report_model(load(UNET))


def arrows_of(view):
    return {(view.boxes[each.source].label, view.boxes[each.target].label): each for each in view.arrows}


def test_blocks_are_folded_but_for_the_one_that_fails(unet):
    view = unet.drawing.views[0]
    boxes = {box.label: box for box in view.boxes}
    assert [frame.label for frame in view.frames] == ["d1/decode"]
    assert (boxes["joined"].mark, boxes["joined"].frame) == ("fault", 0)
    inside = unet.drawing.views[boxes["e3/encode"].opens]
    assert inside.parent == 0
    assert "max_pool2d" in [box.detail for box in inside.boxes]


def test_the_failing_path_leads_from_the_input_to_both_operands(unet):
    arrows = arrows_of(unet.drawing.views[0])
    chain = ["images", "e1/conv", "e2/encode", "d2/decode", "up", "joined"]
    assert {ends for ends, arrow in arrows.items() if arrow.on_path} == {*pairwise(chain), ("e1/conv", "joined")}
    assert arrows["up", "joined"].shape == "[batch, 64, 2 * (H // 2), 2 * (W // 2)]"


def test_the_failing_path_follows_the_size_that_changed():
    arrows = arrows_of(report_model(load(UNET.with_name("kv-cache.yaml"))).drawing.views[0])
    assert arrows["q", "keys"].on_path and arrows["keys", "scores"].on_path
    assert not arrows["q", "scores"].on_path


def test_a_node_with_no_rule_is_marked():
    onnx = pytest.importorskip("onnx")
    result = report_model(load(chain_model(onnx, ["Relu", "Mystery"])))
    assert result.check.verdict == "unknown"
    assert [box.detail for box in result.drawing.views[0].boxes if box.mark == "doubt"] == ["Mystery"]


def test_a_failing_output_or_assert_is_drawn():
    for claim, label in (({"outputs": {"y": ["batch", 7, 4]}}, "y"), ({"assert": ["numel(y) < 9"]}, "assert[0]")):
        view = report_model(load({**TABLE, **claim})).drawing.views[0]
        assert label in [box.label for box in view.boxes if box.mark == "fault" and box.detail != "add"]


def test_running_out_of_time_is_said():
    result = report_model(load(UNET), timeout=1e-9)
    assert (result.check.verdict, result.finished, result.drawing) == ("unknown", False, None)


def chain_model(onnx, ops, also=(), module=None):
    """Each op reads the one before it; `Add` also reads the input `w`."""
    helper = onnx.helper
    nodes = [
        helper.make_node(op, [f"t{n}", *(["w"] if op == "Add" else [])], [f"t{n + 1}"], f"node{n}")
        for n, op in enumerate(ops)
    ]
    for n, node in enumerate(nodes if module else ()):
        node.metadata_props.add(key="pkg.torch.onnx.name_scopes", value=repr(["", module(n), node.name]))
    inputs = [helper.make_tensor_value_info(name, 1, [size]) for name, size in (("t0", "n"), *also)]
    graph = helper.make_graph(nodes, "chain", inputs, [helper.make_tensor_value_info(f"t{len(ops)}", 1, None)])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])


def test_thousands_of_nodes_start_at_the_failure_and_can_all_be_reached():
    onnx = pytest.importorskip("onnx")
    views = report_model(load(chain_model(onnx, ["Relu"] * 1500 + ["Add"] + ["Relu"] * 500, [("w", 3)]))).drawing.views
    near = arrows_of(views[0])
    assert [box.label for box in views[0].boxes if box.mark == "fault"] == ["node1500"]
    assert near["t0", "node1497"].skipped == 1497
    assert max(len(view.boxes) for view in views) <= 40
    assert {box.name for view in views[1:] for box in view.boxes if box.kind == "op"} == {
        f"node{n}" for n in range(2001)
    }


def test_an_exporters_modules_are_blocks_and_a_hubs_arrows_are_counted():
    onnx = pytest.importorskip("onnx")
    model = chain_model(onnx, ["Add", "Relu"] * 12, [("w", "n")], lambda n: f"model.layers.{n // 2}")
    view = report_model(load(model)).drawing.views[0]
    assert [box.label for box in view.boxes if box.kind == "block"] == [f"layers.{n}" for n in range(12)]
    assert [(ends[1], arrow.more_targets) for ends, arrow in arrows_of(view).items() if ends[0] == "w"] == [
        ("layers.0", 11)
    ]


def test_each_call_of_a_submodule_is_a_block_and_an_op_in_place_is_on_the_way():
    torch = pytest.importorskip("torch")

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.shared = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Tanh())
            self.register_buffer("scale", torch.ones(4))

        def forward(self, x):
            y = self.shared(x) * self.scale
            y += x
            return self.shared(y)

    view = report_model(load(Net(), flags(inputs=("x=[n,4]",), dims=("n=1..8",)))).drawing.views[0]
    assert [box.label for box in view.boxes] == ["x", "shared", "mul", "add_", "shared", "output"]
    assert [(each.source, each.target) for each in view.arrows] == [(0, 1), (0, 3), (1, 2), (2, 3), (3, 4), (4, 5)]


def test_stages_are_blocks_with_their_modules_inside(tmp_path):
    onnx = pytest.importorskip("onnx")
    onnx.save(chain_model(onnx, ["Relu"] * 4, module=lambda n: f"part{n // 2}"), tmp_path / "net.onnx")
    spec = tmp_path / "both.yaml"
    spec.write_text("models: {net: net.onnx}\ndims: {n: 1..8}\ninputs: {x: [n]}\ngraph:\n  a: net(x)\n  b: net(a)\n")
    views = report_model(load(spec)).drawing.views
    stages = [box for box in views[0].boxes if box.kind == "block"]
    assert [box.label for box in stages] == ["a/net", "b/net"]
    assert [box.label for box in views[stages[1].opens].boxes if box.kind == "block"] == ["part0", "part1"]


def test_a_finding_in_one_round_leads_to_the_node_that_stands_for_all_rounds():
    step = {"args": ["x"], "graph": {"y": "concat([x, x[:1]], axis=0)", "z": "y + table[: y.shape[0]]"}, "returns": "z"}
    spec = {"dims": {"n": "1..99"}, "inputs": {"x": [2]}, "params": {"table": [60]}, "blocks": {"step": step}}
    result = report_model(load(spec | {"graph": {"last": "repeat(step, n, x)"}}))
    (subject,) = result.subjects
    assert result.nodes[subject].op == "add" and result.nodes[subject].name != result.check.findings[0].node
    assert ["z"] == [
        box.label for view in result.drawing.views for box in view.boxes if box.mark == "fault" and box.row
    ]
