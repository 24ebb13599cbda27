"""The atlas believes an answer only as far as calls bear it out."""

import pytest

import shapez3
from benchmarks.atlas.page import page
from shapez3.contract.overrides import Overrides
from shapez3.load import load

torch = pytest.importorskip("torch")

from benchmarks.atlas.edges import edge_points, outcome_at  # noqa: E402

INPUTS = {"input": ["batch", 3, "H", "W"]}
RANGES = {"batch": 4, "H": 64, "W": 64}


def test_points_lie_on_both_sides_of_each_edge():
    spec = {"dims": {dim: f"1..{most}" for dim, most in RANGES.items()}, "inputs": INPUTS}
    result = shapez3.bounds(spec | {"assert": ["5 <= H <= 40", "H * W >= 60", "W <= 9"]})
    points = edge_points(result, RANGES)
    sides = {(each["H"], each["W"]): result.allows(**each) for each in points}
    assert sides.items() >= {(7, 9): True, (6, 9): False, (7, 8): False, (7, 10): False, (40, 9): True}.items()
    assert sides[41, 9] is False


@pytest.mark.parametrize("channels", [4, 2048], ids=["on the CPU", "on meta"])
def test_a_call_contradicts_a_wrong_claim(channels):
    contract = load(torch.nn.Conv2d(3, channels, 7), Overrides(inputs=list(INPUTS.items())))
    claims = [({"batch": 2, "H": side, "W": 20}, is_valid) for side in (6, 7) for is_valid in (True, False)]
    outcomes = [outcome_at(contract, *each)[0] for each in claims]
    assert outcomes == ["contradicts", "agrees", "agrees", "contradicts"]


def test_only_confirmed_lines_count_as_exact(monkeypatch):
    monkeypatch.setattr("benchmarks.atlas.page.version", lambda name: "1")
    line = {"condition": "H >= 7", "confirmed": 2, "edges": 3, "seconds": 1, "reason": "a | b"}
    statuses = ("exact", "contradicted", "unknown", "unbuilt")
    text = page([line | {"name": f"timm/{each}", "status": each} for each in statuses], RANGES, 12)
    assert "| all | 3 | 1 | 33.3% |" in text and text.count("H >= 7") == 1
    assert "| contradicted |  | unknown: `a \\| b` |" in text


def test_a_cut_keeps_a_layer_of_each_kind():
    for library in ("transformers", "timm", "torchvision"):
        pytest.importorskip(library)
    from benchmarks.atlas.catalogue import with_fewer_layers

    settings = {"num_hidden_layers": 6, "layer_types": [*"aabaab"], "vision": {"depth": 9, "width": 6}}
    cut = {"num_hidden_layers": 3, "layer_types": [*"aab"], "vision": {"depth": 2, "width": 6}}
    assert with_fewer_layers(settings) == cut
