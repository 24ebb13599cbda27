"""The generated table of operators is current, and a seeded part of the sweep agrees with ONNX Runtime."""

import json
import random

import pytest

from shapez3.frontends.onnx.signatures import TABLE
from tests.dialects.onnx.oracle import DEPARTURES, onnx, ort
from tests.frontends.onnx.kernel_sweep import LISTED, Runtime, bases, omissions, outcome_of, samples_by_op, variants
from tools.generate_operators import table

# Ops whose kernels or functions the tables of ONNX Runtime do not describe in full.
IRREGULAR = [
    "AffineGrid", "CenterCropPad", "GRU", "LayerNormalization", "MaxUnpool", "Optional", "Pad", "RMSNormalization",
    "Squeeze", "ai.onnx.ml::Imputer", "ai.onnx.ml::LabelEncoder", "ai.onnx.ml::TreeEnsemble",
]  # fmt: skip
COMMON = ("=f16", "=f64", "=i32", "=i64")


def test_the_table_is_current():
    made_from = json.loads(TABLE.read_text().partition("\n")[0])
    if (made_from["onnx"], made_from["onnxruntime"]) != (onnx.__version__, ort.__version__):
        pytest.fail("the table is of other releases than those installed: run python tools/generate_operators.py")
    assert table().splitlines() == TABLE.read_text().splitlines()


def test_the_docs_have_each_row_that_the_sweep_relies_on():
    assert [row for row in LISTED.values() if row not in DEPARTURES.read_text()] == []


def test_a_part_of_the_sweep():
    chance, found, outcomes = random.Random(0), samples_by_op(), {}
    with Runtime() as runtime:
        for name in (*IRREGULAR, *chance.sample(sorted(found), 30)):
            at_each_opset = list(bases(found[name], runtime))
            for base in at_each_opset[:1] + at_each_opset[1:][-1:]:
                every = [*variants(base), *omissions(base)]
                common = [each for each in every if each.change.endswith(COMMON) or "puts=" in each.change]
                for sample in common if name in IRREGULAR else chance.sample(every, min(len(every), 8)):
                    outcomes[str(sample)] = outcome_of(sample, runtime)
    assert {key: each for key, each in outcomes.items() if each[0] in ("wrongly proved", "refuted, but runs")} == {}
    assert sum(each[0] == "agreed" for each in outcomes.values()) > 0.95 * len(outcomes) > 400
