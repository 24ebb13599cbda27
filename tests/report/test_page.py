import json
import re
import sys
from pathlib import Path

import pytest

from shapez3.report.html import missing_libraries
from tests.cli.commands import invoke

SMALL = "dims: {n: 1..8}\ninputs: {x: [n, 4]}\ngraph:\n  y: x + x\n"

needs_extra = pytest.mark.skipif(bool(missing_libraries()), reason="needs the `report` extra")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("small.yaml").write_text(SMALL)


@needs_extra
@pytest.mark.parametrize(
    ("spec", "options", "status", "says"),
    [
        (SMALL, [], 0, "Every allowed size."),
        (SMALL, ["--dim", "n=1.."], 0, "unbounded"),
        (SMALL, ["--timeout", "1e-9"], 3, "Time ran out"),
        ("inputs: {x: [2], w: [3]}\ngraph:\n  y: x + w\n", [], 1, "No allowed size is valid"),
        ("dims: {n: 1..8}\ninputs: {x: [n]}\ngraph:\n  y: nonzero(x) * 2\n", [], 0, "the number of"),
        ("dims: {n: 1..8}\ninputs: {x: [n, 3]}\ngraph:\n  y: squeeze(x, 0)\n", [], 0, "this is the graph where"),
    ],
)
def test_each_kind_of_answer_gets_a_page_that_names_no_host(spec, options, status, says):
    result = invoke("report", "-", *options, stdin=spec)
    assert (result.exit_code, result.output.splitlines()[-1]) == (status, "wrote report.html")
    page = Path("report.html").read_text("utf-8")
    assert says in page
    assert not re.search(r"https?://", page)


@needs_extra
def test_json_is_that_of_check():
    assert json.loads(invoke("report", "small.yaml", "--format", "json").output)["verdict"] == "proved"


@needs_extra
@pytest.mark.parametrize(("page", "says"), [("small.yaml", "the place of a model"), ("no/page.html", "cannot write")])
def test_a_bad_place_for_the_page_is_bad_usage(page, says):
    result = invoke("report", "small.yaml", "-o", page)
    assert (result.exit_code, says in result.output) == (2, True)
    assert Path("small.yaml").read_text() == SMALL


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    result = invoke("report", "small.yaml")
    assert result.exit_code == 2
    assert "pygraphviz" in result.output and '".[report]"' in result.output
    assert not Path("report.html").exists()
