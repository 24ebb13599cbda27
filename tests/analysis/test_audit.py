"""`--audit` and `smt`: the ways to check a verdict."""

from pathlib import Path

import pytest

from shapez3.analysis.check import check
from shapez3.analysis.smt import smt
from shapez3.load import load
from shapez3.solver import search
from shapez3.symbolic import division
from tests.cli.commands import invoke
from tests.frontends.spec.helpers import loaded

SPECS = Path(__file__).parents[2] / "specs"
HALVES = "dims: {n: 1..99}\ninputs: {x: [n]}\ngraph: {y: relu(x)}\nassert: [2 * (n // 2) == n]"
UNFINISHED = set()  # the specs that cvc5 cannot decide within the limit below


def cvc5_answers(script):
    cvc5 = pytest.importorskip("cvc5")
    terms = cvc5.TermManager()
    solver, symbols = cvc5.Solver(terms), cvc5.SymbolManager(terms)
    solver.setOption("incremental", str("(push" in script).lower())
    solver.setOption("rlimit-per", "400000")
    parser = cvc5.InputParser(solver, symbols)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "script")
    answers = []
    while not (command := parser.nextCommand()).isNull():
        answers += command.invoke(solver, symbols).split()[:1]
    return answers


def test_an_audit_confirms_a_sound_run():
    result = check(load(SPECS / "broken/unet.yaml"), audit=True)
    assert (result.verdict, result.audit.confirmed > 100, result.audit.unfinished) == ("refuted", True, ())


@pytest.mark.parametrize(
    ("owner", "name", "fault"),
    [
        (division, "_by_constant", lambda a, c: a.pool.atom("div", (a, c), 0, 0)),
        (search._Problem, "smallest_point", lambda self, effort: (True, None)),
    ],
    ids=["a rewrite", "a search"],
)
def test_an_audit_catches_a_planted_fault(monkeypatch, owner, name, fault):
    monkeypatch.setattr(owner, name, fault)
    assert invoke("check", "-", stdin=HALVES).exit_code in (0, 1)
    result = invoke("check", "-", "--audit", stdin=HALVES)
    assert (result.exit_code, "Z3 disagrees" in result.output) == (4, True)


@pytest.mark.parametrize("path", sorted(SPECS.rglob("*.yaml")), ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_cvc5_confirms_the_verdict(path):
    [answer] = cvc5_answers(smt(load(path)).script)
    leaves_limits_to_callers = path == SPECS / "pipelines/models/decoder.yaml"
    expected = "sat" if path.parent.name == "broken" or leaves_limits_to_callers else "unsat"
    assert answer == ("unknown" if path.stem in UNFINISHED else expected)


@pytest.mark.parametrize("name", ["bert-base", "llama-3-8b", "gpt2", "resnet-50", "vit-b16"])
def test_cvc5_confirms_the_steps_of_the_simplifier(name):
    answers = cvc5_answers(smt(load(SPECS / f"{name}.yaml"), steps=True).script)
    assert len(answers) > 20 and set(answers) == {"unsat"}


def test_names_stay_text_in_smt_lib():
    script = smt(
        loaded("dims: {mod: 1..9, é: 1..9}\ninputs: {x: [mod], w: [é]}\ngraph: {ü: x + w}", "a|b\n(exit).yaml")
    ).script
    assert script.isascii() and "|0 broadcast at _|" in script
    assert cvc5_answers(script) == ["sat"]
