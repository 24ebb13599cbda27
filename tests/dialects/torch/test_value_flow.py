"""Indices that are computed are proved or refuted, for all sizes and all data."""

import pytest

from tests.frontends.spec.helpers import checked, first_failure

SPEC = """
dims: {{batch: 1..4, seq: 1..600}}
inputs:
  ids: {{shape: [batch, seq], dtype: i64, values: 0..99}}
  wild: {{shape: [batch, seq], dtype: i64}}
  mask: {{shape: [batch, seq], dtype: bool}}
  x: [batch, seq]
graph:
  y: "{}"
"""


def lookup(index, rows):
    return SPEC.format(f"embedding(param([{rows}, 8]), {index})")


# An index, the fewest rows that it needs, and the least `seq` at which one fewer fails.
@pytest.mark.parametrize(
    ("index", "rows", "seq"),
    [
        ("arange(seq) * 2 + 1", 1200, 600),
        ("ids + arange(seq)", 699, 600),
        ("arange(seq)[:, None] - arange(seq) + 599", 1199, 600),
        ("abs(arange(seq)[:, None] - arange(seq))", 600, 600),
        ("cumsum(mask, 1)", 601, 600),
        ("cumsum(x > 0, 1)", 601, 600),
        ("cumsum(ids != 1, 1) * cast(ids != 1, i32) + 1", 602, 600),
        ("cumsum(ones([seq], i64), 0) - 1", 600, 600),
        ("sum(mask, 1)", 601, 600),
        ("sum(arange(seq))", 179_701, 600),
        ("sum(tril(ones([1, seq], i64), seq))", 601, 600),
        ("amax(ids + arange(seq), 1)", 699, 600),
        ("where(mask, ids, 150)", 151, 1),
        ("masked_fill(ids, ~mask, 0)", 100, 1),
        ("clamp(wild, 0, 30)", 31, 1),
        ("wild % 7", 7, 1),
        ("arange(seq) // 16", 38, 593),
        ("arange(seq) & 15", 16, 16),
        ("cast(arange(seq) * 0.5, i64)", 300, 599),
        ("cast(arange(seq), u8).cast(i64)", 256, 256),
        ("flip(arange(seq), 0)", 600, 600),
        ("argmax(x, 1)", 600, 600),
        ("topk(x, 1)[1]", 600, 600),
    ],
)
def test_an_index_needs_exactly(index, rows, seq):
    result = checked(lookup(index, rows))
    assert (result.verdict, list(result.unchecked_indices)) == ("proved", [])
    assert first_failure(lookup(index, rows - 1)) == ("y", "index", {"batch": 1, "seq": seq})


@pytest.mark.parametrize("index", ["wild + 1", "cast(x, i64)", "where(mask, wild, 0)"])
def test_an_index_from_unbounded_data_is_listed(index):
    result = checked(lookup(index, 5))
    assert (result.verdict, list(result.unchecked_indices)) == ("proved", ["y"])


@pytest.mark.parametrize("index", ["cast(sin(arange(seq)), i64)", "argmax(x * 0, 1)", "cumsum(x * x < 0, 1)"])
def test_an_index_that_is_not_followed_is_unknown(index):
    assert checked(lookup(index, 5)).verdict == "unknown"


def test_a_running_sum_of_data_that_is_all_ones_overruns():
    assert first_failure(lookup("cumsum(wild, 1)", 5)) == ("y", "index", {"batch": 1, "seq": 5})


def test_a_divisor_that_data_can_make_zero():
    assert first_failure(SPEC.format("arange(seq) // ids"))[1] == "division"
    assert checked(SPEC.format("arange(seq) // (ids + 1)")).verdict == "proved"


def test_a_target_must_be_a_class():
    assert checked(SPEC.format("cross_entropy(zeros([batch, 100, seq]), where(mask, ids, -100))")).verdict == "proved"
    assert first_failure(SPEC.format("cross_entropy(zeros([batch, 99, seq]), ids)"))[1] == "index"


@pytest.mark.parametrize(("mask", "verdict"), [("x > 0.5", "refuted"), ("ids > 98", "refuted"), ("ids >= 0", "proved")])
def test_a_comparison_may_select_nothing(mask, verdict):
    assert checked(SPEC.format(f"amax(masked_select(x, {mask}))")).verdict == verdict


def test_a_loss_warns_of_shapes_that_differ():
    assert "loss-broadcast" in [each.code for each in checked(SPEC.format("mse_loss(x[:, :1], x[:, 0])")).warnings]
    assert not checked(SPEC.format("mse_loss(x, x)")).warnings


def test_the_usual_fill_of_a_mask_overflows_f16():
    assert first_failure(SPEC.format("masked_fill(cast(x, f16), mask, -1e9)"))[1] == "dtype"
