import json
import re
import shutil
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from shapez3.report.html import missing_libraries
from tests.cli.commands import invoke
from tests.report.browser import Browser

UNET = Path(__file__).parents[2] / "specs/broken/unet.yaml"
SMALL = "dims: {n: 1..8}\ninputs: {x: [n, 4]}\ngraph:\n  y: x + x\n"
ODD_NAMES = ['<b id="mine">x', "\"&amp;'{{ 7 * 7 }}", "$\\frac$ \\N -> ]", "名前\u202e"]

needs_extra = pytest.mark.skipif(bool(missing_libraries()), reason="needs the `report` extra")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("small.yaml").write_text(SMALL)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or pytest.skip("needs chromium")
    started = Browser(program, tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


def opened(browser, file, status):
    page = Path("page.html").resolve()
    assert invoke("report", file, "-o", page).exit_code == status
    browser.open(page)
    return page


@needs_extra
def test_the_broken_unet_in_a_browser(browser):
    page = opened(browser, UNET, 1)
    assert browser.texts("#verdict, h1") == ["refuted", "Fails first at batch=1, H=16, W=17"]
    assert browser.texts(".box.fault text") == ["joined", "concat"]
    assert "= [1, 64, 16, 17]" in browser.texts(".arrow.path text")
    assert browser.value("[...document.images].map((each) => each.naturalWidth > 0)") == [True] * 4
    overflows = "(box) => box.getBBox().width > box.querySelector('rect').getBBox().width + 4"
    assert not browser.value(f"[...document.querySelector('.view').querySelectorAll('.box')].some({overflows})")

    browser.value("document.getElementById('search').focus()")
    browser.call("Input.insertText", text="CONCAT 128,")
    assert browser.texts("#tensors td:first-child") == ["d1/decode/joined"]
    browser.follow("up")
    assert browser.texts("#tensors td:first-child") == ["d1/decode/up"]
    browser.follow("e3/encode")
    assert "max_pool2d" in browser.texts(".box text")
    assert browser.texts(".box.fault") == []

    asked = {each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")}
    assert {url for url in asked if not url.startswith("data:")} == {page.as_uri()}
    assert browser.seen("Runtime.exceptionThrown") == browser.seen("Log.entryAdded") == []


@needs_extra
def test_names_stay_text(browser):
    onnx = pytest.importorskip("onnx")
    helper = onnx.helper
    names = ["x", *ODD_NAMES]
    nodes = [helper.make_node("Relu", [before], [name], name) for before, name in pairwise(names)]
    nodes.append(helper.make_node("Add", [names[-1], "w"], ["y"], "<i>"))
    inputs = [helper.make_tensor_value_info("x", 1, ["<u>$n$"]), helper.make_tensor_value_info("w", 1, [3])]
    graph = helper.make_graph(nodes, "odd", inputs, [helper.make_tensor_value_info("y", 1, None)])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), "<s>.onnx")
    opened(browser, "<s>.onnx", 1)
    shown = {name.replace("\u202e", "\\u202e") for name in ODD_NAMES}
    assert shown <= set(browser.texts(".box text"))
    assert shown <= set(browser.texts("#tensors td"))
    assert browser.texts("#mine, s, u, #findings i") == []
    browser.follow(ODD_NAMES[1])
    assert browser.texts("#tensors td:first-child") == [ODD_NAMES[1]]


@needs_extra
@pytest.mark.parametrize(
    ("spec", "options", "status", "says"),
    [
        (SMALL, [], 0, "Every allowed size."),
        (SMALL, ["--dim", "n=1.."], 0, "unbounded"),
        (SMALL, ["--timeout", "1e-9"], 3, "Time ran out"),
        ("inputs: {x: [2], w: [3]}\ngraph:\n  y: x + w\n", [], 1, "No allowed size is valid"),
        ("dims: {n: 1..8}\ninputs: {x: [n]}\ngraph:\n  y: nonzero(x) * 2\n", [], 0, "at its upper limit"),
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
