"""What a refutation says besides the counterexample."""

from pathlib import Path

import pytest
import yaml

from shapez3.analysis.check import check
from shapez3.load import load
from shapez3.results.suggestions import fix_lines
from tests.cli.commands import invoke
from tests.frontends.spec.helpers import checked
from tests.test_docs import untimed

ROOT = Path(__file__).parents[2]
BROKEN = pytest.mark.parametrize("path", sorted(ROOT.glob("specs/broken/*.yaml")), ids=lambda path: path.stem)
UNET = (ROOT / "specs/broken/unet.yaml").read_text()


@BROKEN
def test_the_lines_to_paste_give_a_proof(path):
    pasted = yaml.safe_load("\n".join(fix_lines(check(load(path)).advice.fix, "yaml")))
    spec = yaml.safe_load(path.read_text())
    spec["dims"] |= pasted.get("dims", {})
    spec["assume"] = spec.get("assume", []) + pasted.get("assume", [])
    assert check(load(spec)).verdict == "proved"


@BROKEN
def test_the_wording_is_as_recorded(path, monkeypatch):
    monkeypatch.chdir(ROOT)
    printed = invoke("check", path.relative_to(ROOT).as_posix()).output
    assert untimed(printed) == untimed((Path(__file__).parent / "snapshots" / f"{path.stem}.txt").read_text())


def test_pinned_sizes_get_their_nearest_valid_ones():
    advice = checked(UNET, dims=("H=540", "W=760")).advice
    assert (advice.below, advice.above) == ({"H": 528, "W": 752}, {"H": 544, "W": 768})
    assert (advice.condition, advice.multiples) == ("H % 16 == 0 and W % 16 == 0", {"H": 16, "W": 16})


def test_a_size_pinned_outside_its_range_still_gets_neighbours():
    advice = checked(UNET, dims=("H=2001", "W=32")).advice
    assert (advice.below, advice.above) == ({"H": 2000, "W": 32}, {"H": 2016, "W": 32})


def test_a_lineage_leaves_out_the_nodes_that_left_the_size_alone():
    up = checked(UNET).findings[0].operands[0]
    assert [(each.axis, [step.size for step in each.steps]) for each in up.lineages] == [(3, [17, 8, 16])]


@pytest.mark.parametrize(
    ("b", "node", "cure"),
    [
        ("[m, n]", "a + b", "axes 0 and 1 of `b` look swapped"),
        ("[7, m]", "a @ b", "the last two axes of `b` look swapped"),
        ("[m, 7]", "linear(a, b)", "`b` looks like [in, out]"),
    ],
)
def test_swapped_axes_are_pointed_out(b, node, cure):
    result = checked(f"dims: {{n: 2..9, m: 2..9}}\ninputs: {{a: [n, m], b: {b}}}\ngraph:\n  y: {node}")
    assert cure in result.findings[0].hint


def test_pinned_sizes_keep_their_lineage():
    up = checked(UNET, dims=("H=540", "W=768")).findings[0].operands[0]
    assert [step.size for step in up.lineages[0].steps] == [540, 270, 135, 67, 33, 66]


def test_an_operand_with_no_name_is_shown_as_its_source():
    spec = "dims: {n: 1..9}\ninputs: {x: [n], table: [4]}\ngraph:\n  y: relu(x) + table[:n]"
    assert [each.name for each in checked(spec).findings[0].operands] == ["relu(x)", "table[:n]"]


def test_a_lineage_skips_a_detour():
    spec = """
        dims: {h: 2..9, w: 2..9}
        inputs: {x: [1, h, w]}
        graph:
          small: max_pool2d(x, 2)
          flat: flatten(small)
          back: reshape(flat, [1, h // 2, w // 2])
          y: concat([interpolate(back, scale_factor=2), x], axis=1)
    """
    [lineage] = checked(spec).findings[0].operands[0].lineages
    assert [step.node for step in lineage.steps][:2] == ["x", "small"] and len(lineage.steps) == 3


def test_coupled_dims_get_an_example():
    spec = "dims: {h: 1..999, w: 1..999}\ninputs: {x: [1, h, w]}\ngraph:\n  y: reshape(max_pool2d(x, 16), [196])"
    assert checked(spec).advice.example == {"h": 224, "w": 224}


def test_a_fix_for_a_spec_is_yaml_whatever_the_file_is_called(tmp_path):
    (path := tmp_path / "spec.txt").write_text("dims: {n: 1..9}\ninputs: {x: [n]}\ngraph: {y: 'x[3]'}")
    assert "n: 4..9" in repr(check(load(path)))
