import tempfile
from pathlib import Path
from textwrap import dedent

import pytest

from shapez3.analysis.check import check
from shapez3.analysis.session import Session
from shapez3.load import load
from shapez3.trace.clock import Clock
from shapez3.trace.diagnostics import InputError
from tests.flags import flags


def loaded(spec, name="spec.yaml", **overrides):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_bytes(spec if isinstance(spec, bytes) else dedent(spec).encode())
        return load(path, flags(**overrides))


def checked(spec, **overrides):
    return check(loaded(spec, **overrides))


def nodes(spec, **at):
    """The nodes of the first case, inputs and params aside."""
    case = Session(loaded(spec), Clock(), at or None).graph.paths[0]
    return [node for node in case.nodes if node.op not in ("input", "param")]


def shapes_of(result):
    return {name: output.shape and list(output.shape) for name, output in result.outputs.items()}


def first_failure(spec, **overrides):
    result = checked(spec, **overrides)
    assert result.verdict == "refuted", result
    return result.findings[0].node, result.findings[0].code, dict(result.counterexample)


def refusal(spec, action=checked, **overrides):
    with pytest.raises(InputError) as caught:
        action(spec, **overrides)
    return caught.value
