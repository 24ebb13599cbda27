"""Pickled `bounds` results open: those of 0.1.0, whose fields and text `pickles.json` records, and today's."""

import json
import pickle
import pickletools
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

import pytest

import shapez3

RELEASED = Path(__file__).parent / "released"
RECORDED = json.loads((RELEASED / "pickles.json").read_text("utf-8"))
ALLOWED = {
    "clauses": [(dict(n=8, m=9), True), (dict(n=6, m=9), False), (dict(n=8, m=10), False), (dict(n=68, m=1), False)],
    "findings": [(dict(n=1), False)],
    "model": [(dict(seq=512), True), (dict(batch=2, seq=513), False)],
}


def opened(name):
    return pickle.loads((RELEASED / f"{name}.pickle").read_bytes())


def holds(today, recorded):
    """Whether it has all that was recorded. Fields may have been added."""
    if isinstance(recorded, dict):
        return all(holds(today[key], value) for key, value in recorded.items())
    if isinstance(recorded, list):
        return len(today) == len(recorded) and all(map(holds, today, recorded))
    return today == recorded


@pytest.mark.parametrize("again", [False, True], ids=["as released", "pickled again"])
@pytest.mark.parametrize("name", RECORDED)
def test_a_released_pickle_opens_whole(name, again):
    result = pickle.loads(pickle.dumps(opened(name))) if again else opened(name)
    assert type(result) is shapez3.BoundsResult
    assert result == opened(name)
    assert holds(asdict(result), RECORDED[name]["fields"])
    assert set(RECORDED[name]["text"].splitlines()) <= set(repr(result).splitlines())
    assert [(sizes, result.allows(**sizes)) for sizes, _ in ALLOWED[name]] == ALLOWED[name]


@pytest.mark.parametrize("name", RECORDED)
def test_a_new_pickle_names_only_the_public_class(name):
    steps = pickletools.genops(pickle.dumps(opened(name), protocol=3))
    assert [named for step, named, _ in steps if step.name == "GLOBAL"] == ["shapez3 BoundsResult"]


def test_a_finding_keeps_the_lineage_of_its_sizes():
    findings = shapez3.check(RELEASED / "specs/broken/unet.yaml").findings
    assert any(lineage.steps for operand in findings[0].operands for lineage in operand.lineages)
    result = replace(opened("findings"), findings=findings)
    assert pickle.loads(pickle.dumps(result)) == result


def test_a_field_that_a_pickle_lacks_takes_its_default(monkeypatch):
    result = opened("clauses")
    state = result.__getstate__()
    del state["horizon"], state["fix"]["inputs"]
    monkeypatch.setattr(shapez3.BoundsResult, "__getstate__", lambda self: state)
    assert pickle.loads(pickle.dumps(result)) == result


def test_a_fresh_process_opens_and_prints_both_kinds_with_no_solver():
    program = (
        "import pickle, sys; new, old = pickle.load(sys.stdin.buffer), pickle.load(sys.stdin.buffer);"
        "print(new.allows(n=8, m=9), repr(new) == repr(old), 'z3' in sys.modules)"
    )
    both = pickle.dumps(opened("clauses")) + (RELEASED / "clauses.pickle").read_bytes()
    printed = subprocess.run([sys.executable, "-c", program], input=both, capture_output=True, check=True).stdout
    assert printed.split() == [b"True", b"True", b"False"]
