"""What a user reads about a module: its own lines, and its own names."""

import json
import re

import pytest

import shapez3
from shapez3.report.jsonl import as_json

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional


class Join(nn.Module):
    def forward(self, low, skip):
        return torch.cat([F.interpolate(low, scale_factor=2, mode="nearest"), skip], 1)


class Stage(nn.Module):
    def __init__(self, stride):
        super().__init__()
        self.conv = nn.Conv1d(4, 4, 1, stride)

    def forward(self, x):
        left, right = self.conv(x).chunk(2, 1)
        return torch.cat([right, left], 1)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stages, self.join = nn.ModuleList([Stage(1), Stage(1), Stage(2)]), Join()

    def forward(self, x):
        low = x
        for stage in self.stages:
            low = stage(low)
        return self.join(low, x)


OPTIONS = {"inputs": {"x": [1, 4, "n"]}, "dims": {"n": "4..64"}}


def test_a_refutation_has_the_calls_and_the_names_of_the_source():
    result = shapez3.check(Net(), **OPTIONS)
    (finding,) = result.findings
    assert [each.name for each in finding.operands] == ["F.interpolate(...)", "skip"]
    assert [each.text.strip() for each in finding.calls] == ["return self.join(low, x)"]
    assert json.loads(as_json(result))["findings"][0]["calls"][0]["line"] == finding.calls[0].line
    text = re.sub(r"line \d+", "line N", str(result))
    assert "5 in `x`, halved to 3 at `stages.2.conv` (line N), doubled to 6 at `F.interpolate(...)` (line N)" in text
    assert re.search(r"= called from \S+test_reading.py:\d+: return self.join\(low, x\)", text)


def test_the_line_that_made_the_size_is_shown():
    def model(x):
        short = x[1:]
        return x + short.relu()

    lines = str(shapez3.check(model, inputs={"x": ["n"]}, dims={"n": "3..9"})).splitlines()
    place = next(n for n, line in enumerate(lines) if line.endswith("short = x[1:]"))
    assert lines[place + 1].endswith(" ----- axis 0 of `short.relu()` becomes 2 here")
    assert lines[place + 1].index("-") == lines[place].index("x[1:]")


def test_a_fixed_size_is_traced_to_the_layer_that_made_it():
    class Head(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second, self.last = nn.Linear(4, 6), nn.Linear(6, 6), nn.Linear(5, 2)

        def forward(self, x):
            x = self.first(x)
            x = self.second(x).relu()
            return self.last(x)

    operand, *weights = shapez3.check(Head(), inputs={"x": ["n", 4]}).findings[0].operands
    assert [(step.node, step.size) for step in operand.lineages[0].steps] == [("self.second(x)", 6)]
    assert [(each.name, each.lineages) for each in weights] == [("last.weight", ()), ("last.bias", ())]


def test_python_that_raises_shows_the_tensors_on_its_line():
    def model(x, y):
        short = x[1:]
        assert len(short) < 4 or len(y) < 0, "x is long"

    (finding,) = shapez3.check(model, inputs={"x": ["n"], "y": [2]}, dims={"n": "1..9"}).findings
    assert [(each.name, each.shape, each.formula) for each in finding.operands] == [
        ("short", (4,), ("n - 1",)),
        ("y", (2,), ("2",)),
    ]


def test_the_branches_that_reach_a_line_have_a_row_each():
    def model(x):
        parts = [x, x] if x.size(0) > 4 else [x]
        return torch.stack([part.relu() for part in parts])

    (line,) = shapez3.shapes(model, inputs={"x": ["n"]}).lines
    assert ["[2, n]"] in [[shape.text for shape in each.shapes] for each in line.results]
    assert all(len(each.shapes) == 1 for each in line.results)


def test_shapes_are_told_once_for_like_layers():
    result = shapez3.shapes(Net(), inputs={"x": [1, 4, "2 * n"]})
    lines = {line.text.strip(): line.results for line in result.lines}

    def told(text):
        return [([shape.text for shape in each.shapes], each.modules) for each in lines[text]]

    assert told("low = stage(low)") == [(["[1, 4, 2 * n]"], ("stages.0", "stages.1")), (["[1, 4, n]"], ("stages.2",))]
    assert told("left, right = self.conv(x).chunk(2, 1)")[1] == (["[1, 2, n]", "[1, 2, n]"], ("stages.2",))
    assert told("return self.join(low, x)") == [(["[1, 8, 2 * n]"], ("join",))]
    assert re.search(r"low = stage\(low\) +f32\[1, 4, 2 \* n\]  in stages.0-1\n", str(result))
    assert [each["line"] for each in json.loads(as_json(result))["lines"]] == sorted(line.line for line in result.lines)


def test_each_side_of_a_branch_has_its_shapes():
    def model(x):
        if x.size(0) > 8:
            x = x[:8]
        x += 1
        return x.sum()

    result = shapez3.shapes(model, inputs={"x": ["n"]})
    assert [line.text.strip() for line in result.lines] == ["x = x[:8]", "x += 1", "return x.sum()"]
    assert [each.shapes[0].text for each in result.lines[0].results] == ["[8]"]
    assert [[shape.text for shape in each.shapes] for each in result.lines[2].results] == [["[]"]]
