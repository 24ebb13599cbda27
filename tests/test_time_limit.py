"""Every run ends, in whichever phase it is when its time is up."""

import threading

import pytest

import shapez3
from shapez3 import batch
from shapez3.solver.search import Solver
from shapez3.trace import clock

SPEC = {"inputs": {"x": ["n"]}, "graph": {"y": "reshape(x, [2, -1])"}}


def endless(*arguments, **keywords):
    while True:
        pass


@pytest.mark.parametrize("ask", [shapez3.check, shapez3.shapes, shapez3.bounds, shapez3.cost])
@pytest.mark.parametrize(("owner", "phase"), [(batch, "load"), (Solver, "example")])
def test_a_phase_that_never_looks_at_the_clock(monkeypatch, ask, owner, phase):
    monkeypatch.setattr(owner, phase, endless)
    monkeypatch.setattr(clock, "_GRACE", 0.05)
    assert [each.code for each in ask(SPEC, timeout=0.01).findings] == ["timeout"]


def test_there_is_a_default_and_it_holds_in_any_thread(monkeypatch):
    monkeypatch.setattr(Solver, "example", endless)
    monkeypatch.setattr(clock, "DEFAULT_SECONDS", 0.01)
    results = []
    thread = threading.Thread(target=lambda: results.append(shapez3.check(SPEC)))
    thread.start()
    thread.join()
    assert [each.verdict for each in results] == ["unknown"]


def test_what_was_learnt_is_kept(monkeypatch):
    monkeypatch.setattr("shapez3.analysis.check.further_failures", endless)
    assert shapez3.check(SPEC, timeout=2).counterexample == {"n": 1}
