"""Every file in specs/: an architecture is proved and as large as the real one; a broken one is refuted."""

import re
from pathlib import Path

import pytest

from shapez3.analysis.check import check
from shapez3.analysis.session import Session
from shapez3.load import load
from shapez3.trace.clock import Clock

SPECS = Path(__file__).parent.parent / "specs"
ARCHITECTURES = pytest.mark.parametrize("path", sorted(SPECS.glob("*.yaml")), ids=lambda path: path.stem)

FIRST_FAILURES = {
    "kv-cache": ("masked", {"batch": 1, "seq": 2, "past": 1}),
    "roberta-positions": ("positions", {"batch": 1, "seq": 513}),
    "squeezed-batch": ("joined", {"batch": 1, "H": 7, "W": 7}),
    "tensor-parallel-gqa": ("k", {"batch": 1, "seq": 1, "gpus": 16}),
    "unet": ("d1/decode/joined", {"batch": 1, "H": 16, "W": 17}),
}


@ARCHITECTURES
def test_an_architecture_is_proved_outright(path):
    result = check(load(path))
    assert (result.verdict, result.findings, result.warnings, result.unchecked_indices) == ("proved", (), (), ())


@ARCHITECTURES
def test_an_architecture_has_the_published_number_of_parameters(path):
    published = int(re.search(r"([\d,]+) parameters", path.read_text())[1].replace(",", ""))
    [case] = Session(load(path), Clock(None)).graph.paths
    assert sum(node.times * node.outputs[0].numel for node in case.nodes if node.op == "param") == published


@pytest.mark.parametrize("name", sorted({*FIRST_FAILURES, *(path.stem for path in SPECS.glob("broken/*.yaml"))}))
def test_a_broken_spec_is_refuted_at_its_smallest_size(name):
    result = check(load(SPECS / "broken" / f"{name}.yaml"))
    assert (result.verdict, result.minimal) == ("refuted", True)
    assert (result.findings[0].node, result.counterexample) == FIRST_FAILURES[name]
