"""What `bounds` says of sizes that an assumption rules out, and of derived dims."""

import json
import pickle
from itertools import product

import pytest

import shapez3
from shapez3.report.jsonl import as_json

DECODER = {
    "dims": {"past": "0..8", "seq": "1..8", "total": "past + seq", "wide": "32 * seq", "heads": 4},
    "assume": ["total <= 10"],
    "inputs": {"x": ["total"]},
    "graph": {"y": "relu(x)"},
}


@pytest.mark.parametrize("asserts", [[], ["seq == 8 or seq < 3"]])
def test_the_json_claims_no_corner_that_an_assumption_rules_out(asserts):
    result = shapez3.bounds(DECODER, asserts=asserts)
    record = json.loads(as_json(result))
    assert (record["box"], record["assumed"]) == (False, ["past + seq <= 10"])
    for past, seq in product(range(9), range(1, 9)):
        assert eval(record["condition"], {"past": past, "seq": seq}) == result.allows(past=past, seq=seq)


def test_an_assumption_that_only_narrows_a_range_leaves_a_box():
    result = shapez3.bounds(DECODER | {"assume": ["seq <= 4"]})
    assert (result.box, result.assumed, result.dims["seq"].max) == (True, (), 4)


def test_a_derived_dim_can_be_given():
    allows = pickle.loads(pickle.dumps(shapez3.bounds(DECODER))).allows
    assert [allows(total=n) for n in (0, 1, 10, 11, 17)] == [False, True, True, False, False]
    assert [allows(past=2, seq=3, total=n) for n in (5, 6)] == [True, False]
    assert [allows(seq=1, total=n) for n in (9, 10)] == [True, False]
    assert [allows(past=2, wide=n) for n in (256, 255, 288)] == [True, False, False]
    assert [allows(past=0, seq=1, heads=n) for n in (4, 5)] == [True, False]
    with pytest.raises(TypeError, match="depends on past"):
        allows(wide=256)
