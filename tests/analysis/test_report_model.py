from itertools import pairwise, product
from pathlib import Path

import pytest

from shapez3.analysis.cost import cost
from shapez3.analysis.report_model import report_model
from shapez3.analysis.report_model.data import Cell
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


def cells_of(sizes):
    ups = [{sizes.up.dim: value} for value in sizes.up.values] if sizes.up else [{}]
    for (up, row), (n, value) in product(zip(ups, sizes.rows), enumerate(sizes.across.values)):
        yield {**sizes.held, **up, sizes.across.dim: value}, row[n]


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
    assert [arrows[each, "joined"].failing_shape for each in ("up", "e1/conv")] == [
        "[1, 64, 16, 16]",
        "[1, 64, 16, 17]",
    ]


def test_the_failing_path_follows_the_size_that_changed():
    arrows = arrows_of(report_model(load(UNET.with_name("kv-cache.yaml"))).drawing.views[0])
    assert arrows["q", "keys"].on_path and arrows["keys", "scores"].on_path
    assert not arrows["q", "scores"].on_path


def test_a_pattern_is_mapped_with_no_gaps(unet):
    sizes = unet.size_map
    assert (sizes.up.dim, sizes.across.dim, sizes.across.values) == ("H", "W", tuple(range(16, 81)))
    assert sizes.counterexample == (1, 0)
    assert all((cell == Cell.VALID) == (at["H"] % 16 == at["W"] % 16 == 0) for at, cell in cells_of(sizes))


def test_a_limit_is_mapped_over_the_one_dim_that_it_is_about():
    sizes = report_model(load(TABLE)).size_map
    assert (sizes.across.dim, sizes.up) == ("seq", None)
    assert sizes.across.values[sizes.counterexample[0]] == 513
    assert {cell for _, cell in cells_of(sizes)} == {Cell.VALID, Cell.INVALID}
    assert all((cell == Cell.VALID) == (at["seq"] <= 512) for at, cell in cells_of(sizes))


def test_sizes_that_are_assumed_away_are_neither_valid_nor_invalid():
    sizes = report_model(load(TABLE, flags(dims=("seq=1..1000",), assume=("batch * seq <= 2000",)))).size_map
    for at, cell in cells_of(sizes):
        allowed = at["batch"] * at["seq"] <= 2000
        assert cell == (Cell.EXCLUDED if not allowed else Cell.VALID if at["seq"] <= 512 else Cell.INVALID)


def test_what_is_not_proved_is_not_mapped_as_valid():
    onnx = pytest.importorskip("onnx")
    result = report_model(load(chain_model(onnx, ["Relu", "Mystery"])))
    assert result.check.verdict == "unknown"
    assert {cell for _, cell in cells_of(result.size_map)} == {Cell.UNDECIDED}
    assert [box.detail for box in result.drawing.views[0].boxes if box.mark == "doubt"] == ["Mystery"]


def test_curves_are_at_valid_sizes_and_agree_with_cost(unet):
    assert [curve.dim for curve in unet.curves] == ["batch", "H", "W"]
    curve = unet.curves[1]
    assert (curve.values[0], curve.values[-1]) == (16, 1024)
    assert all(value % 16 == 0 for value in curve.values)
    pinned = {**curve.held, "H": curve.values[7]}
    figures = cost(load(UNET, flags(dims=tuple(f"{name}={n}" for name, n in pinned.items())))).figures
    assert {name: costs[7] for name, costs in curve.costs.items()} == {
        name: figures[name].max for name in ("flops", "bytes_moved", "peak_bytes")
    }


def test_a_curve_ends_where_the_valid_sizes_do():
    assert report_model(load(TABLE)).curves[1].values[-1] == 512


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
