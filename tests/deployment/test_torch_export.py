from itertools import product
from random import Random

import pytest

import shapez3
from tests.deployment.drawing import SEEDS, draw_spec, executed, spec_of

torch = pytest.importorskip("torch")
from tests.deployment.modules import EXPORTED  # noqa: E402


def shapes_of(names, ends_only=False):
    """The shapes of the inputs, for each value of the roots."""
    roots = [each for each in names.values() if isinstance(each, torch.export.Dim)]
    for values in product(*((each.min, each.max) if ends_only else range(each.min, each.max + 1) for each in roots)):
        point = {root.__name__: value for root, value in zip(roots, values)}
        yield {
            name: tuple(eval(dims[n].__name__, point) if n in dims else size for n, size in enumerate(shape))
            for name, shape in names["example_shapes"].items()
            for dims in [names["dynamic_shapes"][name]]
        }


@pytest.mark.parametrize("name", EXPORTED)
def test_the_program_runs_at_the_ends_of_the_ranges(name):
    kind, options = EXPORTED[name]
    model = kind().eval()
    names = executed("torch-export", model, **options)

    def arguments(shapes):
        tensors = {key: torch.ones(shape, dtype=torch.int64 if key == "ids" else None) for key, shape in shapes.items()}
        return tensors | options.get("constants", {})

    program = torch.export.export(model, (), arguments(names["example_shapes"]), dynamic_shapes=names["dynamic_shapes"])
    ends, module = list(shapes_of(names, ends_only=True)), program.module()
    for shapes in ends:
        torch.testing.assert_close(module(**arguments(shapes)), model(**arguments(shapes)))
    expected = {"unet": [(1, 1, 8, 12), (3, 1, 48, 40)], "transformer": [(1, 1), (4, 24)]}[name]
    assert [*ends[0].values(), *ends[-1].values()] == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_every_size_that_it_names_is_valid(seed):
    spec, valid = draw_spec(Random(seed))
    result = shapez3.emit("torch-export", spec)
    assert (result.text is None) == (not valid)
    if valid:
        names = executed("torch-export", spec)
        named = {(*shapes["x"], shapes["z"][1]) for shapes in (*shapes_of(names), names["example_shapes"])}
        assert named <= valid or (result.needs_guard and "a + c == b" in spec["assert"])
        assert "Other sizes are valid too" in result.text or valid <= named
        example = names["example_shapes"]
        assert all(example[name][axis] >= 2 for name, dims in names["dynamic_shapes"].items() for axis in dims)


def declared(spec):
    lines = shapez3.emit("torch-export", spec).text.splitlines()
    return [line.strip() for line in lines if "Dim(" in line or ": {" in line]


def test_a_multiple_is_rescaled_a_tie_is_derived_and_a_pinned_dim_is_static():
    spec = spec_of({"N": "50..200", "m": "1..", "b": 3}, {"x": ["b", "N", "m"]}, ["N % 32 == 0", "m == 2 * N + 1"])
    assert declared(spec) == ['_N = Dim("_N", min=2, max=6)', '"x": {1: 32 * _N, 2: 64 * _N + 1},']


def test_a_sum_is_a_dim_of_its_own_and_the_box_keeps_the_assumption():
    dims = {"past": "0..99", "seq": "1..99", "total": "past + seq"}
    spec = spec_of(dims, {"x": ["past", "seq", "total"]}, assume=["total <= 100"])
    names = executed("torch-export", spec)
    assert names["past"].max + names["seq"].max == names["total"].max == 100 and names["past"].max > 40
    assert shapez3.emit("torch-export", spec).needs_guard


def test_the_names_of_dims_clash_with_nothing():
    spec = spec_of(
        dict.fromkeys(["Dim", "dynamic_shapes", "é", "ü"], "2..4"), {"x": ["Dim", "dynamic_shapes", "é", "ü"]}
    )
    assert len({each.__name__ for each in executed("torch-export", spec)["dynamic_shapes"]["x"].values()}) == 4


def test_the_dims_are_nested_as_the_arguments_are():
    def model(xs, *rest, sizes, **more):
        return xs[0] + rest[0]

    options = dict(inputs={"xs.0": ["n"], "rest.0": ["n"], "z": [2]}, constants={"sizes": [1, 2]})
    names = executed("torch-export", model, **options)
    assert names["dynamic_shapes"] == {
        "xs": [{0: names["n"]}],
        "rest": ({0: names["n"]},),
        "sizes": [None, None],
        "more": {"z": {}},
    }


def test_a_dim_whose_root_is_never_2_is_static_and_the_rest_is_told_of():
    spec = spec_of({"n": "1..3"}, {"x": ["n"]}, ["n != 2"])
    assert declared(spec) == ['"x": {},']
    assert "Exported for n = 3.\n# Other sizes are valid too" in shapez3.emit("torch-export", spec).text
