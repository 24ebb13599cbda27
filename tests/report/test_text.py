import io
import json
import pickle
from dataclasses import replace
from textwrap import dedent

from shapez3.report.jsonl import as_json
from shapez3.results.data import CheckResult, Finding, Operand, ShapesResult, TensorShape
from shapez3.results.lines import coloured, plain
from shapez3.results.problem import Problem, problem_of
from shapez3.results.text import as_lines
from shapez3.trace.diagnostics import InputError, Location, Notice

PLACE = Location("m.yaml", 12, 6, 5, "  y: a + b  # sum")
OPERANDS = (Operand("a", (6, 4), ("n", "4"), "f32"), Operand("bias", (5, 4), ("5", "4"), "f32"))
FINDING = Finding("broadcast", "y", "add", "6 and 5 differ", PLACE, {"n": 6}, OPERANDS, ("the count is 6",), "pad it")
REFUTED = CheckResult("m.yaml", "refuted", {"n": 6}, True, (FINDING,), nodes=3, seconds=0.041)


def text(result):
    return plain(as_lines(result))


def test_a_refutation():
    assert text(REFUTED) == dedent("""\
        error[broadcast]: 6 and 5 differ
          --> m.yaml:12:6
           |
        12 |   y: a + b  # sum
           |      ^^^^^ fails first at n=6
           |
           = a     f32[6, 4]  from [n, 4]
           = bias  f32[5, 4]
           = with data where the count is 6
        help: pad it

        refuted: m.yaml (1 finding, 3 nodes, 0.04 s)""")


def test_only_a_counterexample_proved_smallest_is_called_the_first():
    assert "^ fails at n=6" in text(replace(REFUTED, minimal=False))
    assert text(replace(REFUTED, findings=(FINDING, FINDING))).count("fails first") == 1


def test_a_file_without_lines_names_the_node_and_the_sizes():
    finding = replace(FINDING, location=Location("m.onnx"), origin="net.py:7")
    report = text(replace(REFUTED, findings=(finding,)))
    assert " --> m.onnx\n  = fails first at n=6\n  = in y (add)\n  = exported from net.py:7\n" in report


def test_a_proof_says_what_it_covers_and_what_it_left():
    outputs = {"y": TensorShape(("n", 4), "f32", "[n, 4]")}
    result = CheckResult("m.yaml", "proved", unchecked_indices=("e",), outputs=outputs, domain=("n in 1..8", "n != 3"))
    assert text(result).splitlines()[1:5] == [
        "  for all    n in 1..8",
        "             n != 3",
        "  outputs    y  f32  [n, 4]",
        "  unchecked  e",
    ]


def test_unknown_gives_the_reason_and_the_way_out():
    finding = Finding("timeout", None, None, "no answer within 2 s", hint="allow more")
    warning = Notice("odd", "looks odd", "y", PLACE)
    report = text(CheckResult("m.yaml", "unknown", findings=(finding,), warnings=(warning,)))
    assert report.startswith("warning[odd]: ")
    assert "\n\nunknown[timeout]: no answer within 2 s\n --> m.yaml\nhelp: allow more\n\n" in report
    assert report.endswith("unknown: m.yaml (1 finding, 1 warning, 0.00 s)")


def test_shapes_explain_the_sizes_that_data_decides():
    tensors = {"x": TensorShape(("n",), "f32", "[n]"), "kept": TensorShape((None,), "bool", "[n?]")}
    result = ShapesResult("m.yaml", tensors, True, True, unknowns={"n?": "a count, in 0..n"})
    assert text(result) == "x     f32   [n]\nkept  bool  [n?]\nwhere n? is a count, in 0..n"


def test_an_error_shows_every_line_involved():
    other = Location("m.yaml", 3, 1, 1, "n: 1..4")
    problem = problem_of(InputError("they clash", PLACE, "drop one", [other]), "m.yaml")
    assert "  --> m.yaml:3:1\n   |\n 3 | n: 1..4\n   | ^\nhelp: drop one" in text(problem)
    assert pickle.loads(pickle.dumps(problem)) == problem


def test_users_text_stays_text():
    typed = "[bold]:smile:\x1b[2J\r\u202e\nproved"
    problem = Problem(typed, typed, Location(typed, 1, 1, 3, typed), typed)
    for report in (text(problem), coloured(as_lines(problem), io.StringIO())):
        assert report.count(r"[bold]:smile:\x1b[2J\r\u202e") == 4
        assert "\nproved" not in report
    assert as_json(problem).isprintable()
    assert json.loads(as_json(problem))["file"] == typed


def test_carets_stand_under_their_text_after_wide_and_escaped_characters():
    report = text(Problem("m", "no", Location("m", 1, 6, 2, "高さ\t\x07 ab")))
    assert report.splitlines()[-2:] == [r"1 | 高さ \x07 ab", "  | " + " " * 10 + "^^"]


def test_a_very_long_line_is_cut_round_the_place():
    source, carets = text(Problem("m", "no", Location("m", 1, 9001, 4, "a" * 9000 + "HERE" + "b" * 9000))).split("\n")[
        -2:
    ]
    assert len(source) < 120
    assert source.index("HERE") == carets.index("^^^^")
