"""Indices whose declared values have one end only."""

import pytest

from tests.frontends.spec.helpers import checked


@pytest.mark.parametrize(("values", "verdict"), [("20..", "refuted"), ("..-1", "refuted"), ("0..", "proved")])
def test_indices_with_an_open_end_are_refuted_if_none_can_fit(values, verdict):
    spec = f"inputs: {{i: {{shape: [n], dtype: i64, values: {values}}}, t: [10, 4]}}\ngraph:\n  y: embedding(t, i)"
    result = checked(spec)
    assert (result.verdict, result.unchecked_indices) == (verdict, ("y",))


def test_indices_with_an_open_end_need_a_table_that_reaches_them():
    spec = """
        dims: {rows: 5..40}
        inputs: {i: {shape: [2], dtype: i64, values: 20..}, t: [rows, 4]}
        graph:
          y: embedding(t, i)
    """
    assert checked(spec).counterexample == {"rows": 5}
    assert checked(spec, dims=("rows=21..40",)).verdict == "proved"
