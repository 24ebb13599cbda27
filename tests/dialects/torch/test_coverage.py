"""Every op is compared with a kernel, and every obligation's code is seen to fail."""

import re
from importlib import import_module
from pathlib import Path

import pytest

import shapez3
from shapez3.dialects.registry import all_ops
from tests.codes import codes_in
from tests.dialects.torch.harness import compare, verdict_at, walked

PACKAGE = Path(shapez3.__file__).parent
RULES = [PACKAGE / each for each in ("dialects/torch", "dialects/stablehlo", "shape_rules")]


def tables(name):
    """The table of this name in each test module. Skips the test if an oracle's library is missing."""
    for library in ("torch", "jax", "einops", "onnxruntime"):
        pytest.importorskip(library)
    names = [f"torch.{path.stem}" for path in sorted(Path(__file__).parent.glob("test_*.py"))]
    modules = [import_module(f"tests.dialects.{name}") for name in (*names, "stablehlo.test_rules")]
    return [getattr(module, name) for module in modules if hasattr(module, name)]


def built_in_ops():
    return {op.name: op for op in all_ops().values() if op.rule.__module__.startswith("shapez3.dialects.")}


def test_every_op_is_compared_or_excused():
    compared = {all_ops()[oracle.op].name for table in tables("ORACLES") for oracle in table}
    excused = {name for table in tables("NO_ORACLE") for name, reason in table.items() if reason}
    assert set(built_in_ops()) - compared == excused


def test_the_negative_cases_fail_with_their_codes():
    for table in tables("NEGATIVE"):
        for code, body in table.items():
            assert verdict_at(walked(body))[1] == code


def test_every_code_has_a_negative_test():
    seen = {code for table in tables("ORACLES") for oracle in table for code in compare(oracle)}
    seen |= {code for table in tables("NEGATIVE") for code in table}
    codes = set().union(*map(codes_in, RULES))
    assert "broadcast" in codes
    assert codes - seen == set()


@pytest.mark.parametrize("attribute", ["documented", "costed"])
def test_every_op_is(attribute):
    has = {"documented": lambda op: op.rule.__doc__, "costed": lambda op: op.flops}[attribute]
    assert [name for name, op in built_in_ops().items() if not has(op)] == []


def test_every_family_is_imported():
    registered = {op.rule.__module__ for op in built_in_ops().values()}
    families = [path for path in RULES[0].glob("*.py") if re.search(r"\bop\(", path.read_text(encoding="utf-8"))]
    assert len(families) > 20
    assert {f"shapez3.dialects.torch.{path.stem}" for path in families} <= registered
