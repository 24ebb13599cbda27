import pytest

from shapez3.trace.dtypes import DType
from shapez3.trace.tensor import Tensor
from shapez3.trace.tracer import require
from shapez3.values.inputs import declare_input
from tests.dialects.torch.harness import Oracle, call, compare_all, possible, verdict_at, walked

torch = pytest.importorskip("torch")


def masked_select(r):
    shape = r.shape()
    mask = r.tensor(r.stretchable(shape), r.dtype(DType.BOOL, 0.1))
    return dict(x=r.tensor(r.stretchable(shape), DType.I64, (0, 50)), mask=mask)


def unique(r):
    return dict(x=r.tensor(dtype=r.dtype(DType.I64)), return_inverse=r.chance(), return_counts=r.chance())


def truncate(r):
    x = r.tensor()
    return dict(x=x, axis=r.axis(len(x.shape)))


ORACLES = [
    Oracle("nonzero", lambda r: dict(x=r.tensor(dtype=r.dtype(DType.BOOL))), lambda x: x.nonzero()),
    Oracle("masked_select", masked_select, lambda x, mask: x.masked_select(mask)),
    Oracle("unique", unique, lambda x, **rest: torch.unique(x, **rest)),
    Oracle("dynamic_truncate", truncate, lambda x, axis: x.narrow(axis, 0, x.shape[axis] // 2)),
]
test_against_kernel = compare_all(ORACLES)


def mask(*shape, name="mask"):
    return declare_input(name, shape, DType.BOOL, None)


def lengths(body, **point):
    """The lengths that the last result can have at a point, and whether data really gives each."""
    graph = walked(body, **dict.fromkeys(point, (1, 100)))
    size = graph.paths[0].nodes[-1].outputs[0].shape[0]
    return possible(graph, point, size), all(each.source for each in graph.data_symbols_in(size))


def test_selections_by_one_mask_agree_and_by_two_need_not():
    def body(n, twice):
        first = mask(n, 2)
        second = call("reshape", x=first, shape=[2, n]) if twice else mask(2, n, name="other")
        picked = call("masked_select", x=Tensor([n, 2]), mask=first)
        require(picked.shape[0] == call("nonzero", x=second).shape[0], "differ", "")

    assert verdict_at(walked(lambda n: body(n, True), n=(1, 4)), n=3) == ("valid", None)
    assert verdict_at(walked(lambda n: body(n, False), n=(1, 4)), n=3) == ("invalid", "differ")


def test_a_stretched_mask_selects_whole_rows():
    assert lengths(lambda n: call("masked_select", x=Tensor([n, 3]), mask=mask(n, 1)), n=2) == ({0, 3, 6}, True)


def test_an_expanded_mask_is_not_taken_to_give_every_count():
    assert lengths(lambda n: call("nonzero", x=call("expand", x=mask(n, 1), shape=[n, 3])), n=1) == (
        {0, 1, 2, 3},
        False,
    )


def test_slices_of_a_mask_have_counts_of_their_own():
    def body(n):
        whole = mask(n)
        part = call("index", x=whole, items=(slice(1, None),))
        require(call("nonzero", x=whole).shape[0] == call("nonzero", x=part).shape[0], "differ", "")

    assert verdict_at(walked(body, n=(1, 4)), n=3)[0] != "valid"


@pytest.mark.parametrize(("op", "count"), [("ones", 10), ("zeros", 0)])
def test_known_elements_give_an_exact_count(op, count):
    assert lengths(lambda n: call("nonzero", x=call(op, shape=[n, 2])), n=5) == ({count}, True)


@pytest.mark.parametrize(
    ("dtype", "values", "expected"),
    [(DType.F32, None, {1, 2, 3, 4}), (DType.BOOL, None, {1, 2}), (DType.I64, (5, 7), {1, 2, 3})],
)
def test_unique_is_bounded_by_the_values_of_an_input(dtype, values, expected):
    assert lengths(lambda n: call("unique", x=declare_input("x", (n,), dtype, None, values=values)), n=4) == (
        expected,
        True,
    )


def test_positions_of_nonzero_elements_are_checked_against_a_table():
    def body(n):
        call("take", x=Tensor([3]), indices=call("nonzero", x=mask(n)))

    graph = walked(body, n=(1, 6))
    assert [verdict_at(graph, n=n)[0] for n in (3, 4)] == ["valid", "invalid"]
