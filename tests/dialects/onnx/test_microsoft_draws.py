"""Random nodes of ONNX Runtime's own ops, valid and not, against its CPU kernels. SHAPEZ3_DRAWS sets their number."""

import os
import re

import pytest

from shapez3.analysis.session import Session
from shapez3.dialects.onnx.proto import DTYPES
from shapez3.trace.diagnostics import InputError
from shapez3.trace.walk import Clock
from tests.dialects.onnx.isolated import isolated_runtime
from tests.dialects.onnx.microsoft_draws import FORMS, NCHWC, drawn
from tests.dialects.onnx.oracle import DEPARTURES, Input, code_of, model_of, one_node, verdict_at
from tests.dialects.onnx.programs import program_of
from tests.dialects.torch.harness import case_at

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="each node runs in a fork")

DRAWS = int(os.environ.get("SHAPEZ3_DRAWS", 20))
EMPTY = "a node whose input, weight or result is empty"
# The ops, the finding, and the row of docs/onnx-runtime.md that says why a node that runs is refuted.
REFUTED_THOUGH_IT_RUNS = [
    ("Skip.*", "the skip connection", "a skip connection of another batch size"),
    ("GroupQueryAttention", "must have rank.*position_ids", "`position_ids` of another rank than 2"),
    ("MultiHeadAttention", "does not divide into", "a hidden size that does not divide into the heads"),
    ("MultiHeadAttention", "of one head size", "values of another head size than the keys"),
    ("MultiHeadAttention", "a buffer of", "new keys that overflow a shared buffer"),
    ("DynamicQuantizeMatMul|MatMulIntegerToFloat", "the scale$", "a scale that does not broadcast to the result"),
    ("QLinearSoftmax", "a scale or a zero point", "several input scales"),
    ("GatherBlockQuantized", "out of range", "an index out of range"),
    (".*Pool", "does not fit an axis", "a window larger than its padded input"),
    (".*Pool", "dilated window", "a dilation with `auto_pad`"),
]
NOT_FOLLOWED = {"MultiHeadAttention": "beam search", "QMoE": "quantised to floats"}


@pytest.fixture(scope="module")
def run():
    with isolated_runtime() as function:
        yield function


def model_and_feeds(domain, op, seed):
    """Wide integers are constants, so that their values are known. In half of the draws the weights are too."""
    inputs, attributes = drawn(domain, op, seed)
    nodes, named = one_node(op, inputs, domain=domain, **attributes)
    plain = {name: each for name, each in named.items() if re.fullmatch("float(16|32)|u?int8", each.dtype.name)}
    feeds = {name: each for name, each in plain.items() if name == "x0" or seed % 2}
    return model_of(nodes, named | {name: Input(list(x.shape), x.dtype.name) for name, x in feeds.items()}), feeds


def answer(model):
    """The verdict, with the outputs if it is `valid`, and else with the words of the findings."""
    try:
        session = Session(program_of(model), Clock(), {})
    except InputError as error:
        return "invalid", [str(error)]
    if (verdict := verdict_at(session, {})) != "valid":
        found = [each.obligation for each in session.failures]
        return verdict, [" ".join([x.template, *(word for word in x.arguments if type(word) is str)]) for x in found]
    case = case_at(session.graph, {})
    if any("blocks of" in proviso for proviso in case.provisos):
        return "for some CPUs", []
    return verdict, [
        (case.outputs[each.name].dtype, tuple(case.outputs[each.name].shape)) for each in model.graph.output
    ]


def is_excused(op, verdict, said, has_empty_input):
    if verdict == "unknown":
        return op in NOT_FOLLOWED and all(NOT_FOLLOWED[op] in each for each in said)
    rows = [finding for ops, finding, _ in REFUTED_THOUGH_IT_RUNS if re.fullmatch(ops, op)]
    is_listed = verdict == "invalid" and (has_empty_input or any(re.search(row, said[-1]) for row in rows))
    return is_listed or verdict == "for some CPUs"


@pytest.mark.parametrize(("domain", "op"), FORMS)
def test_agrees_with_the_kernel(run, domain, op):
    faults, outcomes = [], set()
    for seed in range(DRAWS):
        model, feeds = model_and_feeds(domain, op, seed)
        real, (verdict, said) = run(model, feeds), answer(model)
        if isinstance(real, str):
            agrees = verdict == "invalid"
        else:
            agrees = (verdict, said) == ("valid", [(DTYPES[code_of(dtype)], shape) for dtype, shape in real])
        has_empty_input = any(each is not None and not each.size for each in drawn(domain, op, seed)[0])
        if agrees:
            outcomes.add(verdict)
        elif not is_excused(op, verdict, said, has_empty_input):
            faults.append(f"seed {seed}: {verdict} {said}, but ONNX Runtime gives {str(real)[-200:]}")
    assert not faults, "\n".join(faults[:5])
    assert outcomes == {"valid", "invalid"}


def test_each_departure_is_documented():
    text = DEPARTURES.read_text()
    assert [row for *_, row in [*REFUTED_THOUGH_IT_RUNS, [EMPTY]] if row not in text] == []


@pytest.mark.parametrize(("domain", "op"), FORMS)
def test_symbols_give_the_verdict_of_integers(domain, op):
    for seed in range(DRAWS // 2):
        model, _ = model_and_feeds(domain, op, seed)
        wanted, point = answer(model)[0].replace("for some CPUs", "valid"), {}
        for each in model.graph.input[:1] if domain == NCHWC else model.graph.input:
            # Which block of channels suits a file is told from integers.
            for size in each.type.tensor_type.shape.dim[: 1 if domain == NCHWC else None]:
                point[name := f"d{size.dim_value}"] = size.dim_value
                size.dim_param = name
        try:
            session = Session(program_of(model, **{name: (0, size + 2) for name, size in point.items()}), Clock())
        except InputError:
            assert wanted == "invalid", seed
        else:
            assert verdict_at(session, point) == wanted, seed
