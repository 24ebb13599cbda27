"""A seeded part of the comparison with PyTorch's own samples."""

import pytest

pytest.importorskip("torch")
pytest.importorskip("expecttest")

from tests.dialects.aten import samples

PARTS = 8


@pytest.mark.parametrize("part", range(PARTS))
def test_no_run_contradicts_a_rule(part):
    found = [(info, *each) for info in samples.op_db[part::PARTS] for each in samples.outcomes(info, 1, seed=0)]
    assert [f"{info.name} {case} {outcome.detail}" for info, case, outcome in found if outcome.mark == "wrong"] == []
    assert sum(outcome.mark == "exact" for _, _, outcome in found) >= 0.8 * len(found)
