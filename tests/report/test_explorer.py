"""The report in a real browser."""

import json
import random
import shutil
from collections import Counter
from functools import cache
from importlib.util import find_spec
from itertools import pairwise, product
from pathlib import Path

import pytest

import shapez3
from shapez3.analysis.report_model import report_model
from shapez3.analysis.report_model.terms import TermTable
from shapez3.analysis.session import Session
from shapez3.load import load
from shapez3.report.html import missing_libraries
from shapez3.results.words import in_bytes, in_flops
from shapez3.symbolic import Pool, ceil_log2, evaluate, isqrt, ite, maximum, minimum
from shapez3.trace.clock import Clock
from shapez3.trace.program import Dim
from shapez3.trace.record import Graph
from tests.flags import flags
from tests.report.browser import Browser
from tests.report.pages import CLICK_EVERY_BOX, assert_agrees, drawn_sizes, tried

pytestmark = pytest.mark.skipif(bool(missing_libraries()), reason="needs the `report` extra")

ROOT = Path(__file__).parents[2]
ODD_NAMES = ['<b id="mine">x', "\"&amp;'{{ 7 * 7 }}", "$\\frac$ \\N -> ]", "名前\u202e", "</script><!--"]


def odd_model():
    helper = pytest.importorskip("onnx").helper
    names = ["x", *ODD_NAMES]
    nodes = [helper.make_node("Relu", [before], [name], name) for before, name in pairwise(names)]
    nodes.append(helper.make_node("Add", [names[-1], "the.bias"], ["y"], "<i>adder"))
    inputs, outputs = [helper.make_tensor_value_info("x", 1, ["<u>$n$"])], [helper.make_tensor_value_info("y", 1, None)]
    graph = helper.make_graph(nodes, "odd", inputs, outputs, [helper.make_tensor("the.bias", 1, [3], [0, 0, 0])])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])


MODELS = {
    "unet": ROOT / "specs/broken/unet.yaml",
    "llama": ROOT / "specs/llama-3-8b.yaml",
    "decoder": ROOT / "examples/decoder.yaml",
    # Swin as it is exported, with no padding: patches of 4, three halvings, and windows of 7.
    "swin": {
        "dims": {"batch": "1..4", "H": "32..512", "W": "32..512"},
        "inputs": {"x": ["batch", 3, "H", "W"]},
        "params": {"w": [8, 3, 4, 4]},
        "graph": {
            "p": "conv2d(x, w, stride=4)",
            "y": "reshape(p, [batch, 8, (H + 220) // 224, 56, (W + 220) // 224, 56])",
        },
    },
    "table": {
        "dims": {"batch": "1..8", "seq": "1..1000"},
        "assume": ["batch * seq <= 4000"],
        "inputs": {"x": ["batch", "seq", 4]},
        "params": {"table": [512, 4]},
        "graph": {"y": "x + table[:seq]", "z": "squeeze(y, 0)", "s": "sum(z, 0)"},
    },
    "long": {
        "dims": {"n": f"1..{2**40}"},
        "inputs": {"x": ["n", 1000]},
        "params": {"table": [10**9 + 1, 1000]},
        "graph": {"y": "x + table[:n]", "z": "y @ transpose(y, 0, 1)"},
    },
    "kept": {"dims": {"n": "1..8"}, "inputs": {"x": ["n"]}, "graph": {"y": "nonzero(x) * 2"}},
    "stream": {
        "dims": {"n": "1..9", "steps": "1..900"},
        "inputs": {"c": ["n"]},
        "graph": {"o": "cat([c, c[:1]])", "a": "zeros([700])[c.shape[0]]", "b": "zeros([500])[c.shape[0]]"},
        "loop": {"calls": "steps", "feed": {"c": "o"}},
    },
    "draining": {
        "dims": {"steps": "1..40"},
        "inputs": {"x": [1]},
        "graph": {"y": "x + 1"},
        "loop": {"calls": "steps", "index": "step", "inputs": {"x": ["50 - step"]}},
    },
    "chain": {
        "dims": {"n": "1..8"},
        "inputs": {"t0": ["n"], "w": [3]},
        "graph": {f"t{n + 1}": f"t{n} + w" if n == 170 else f"relu(t{n})" for n in range(200)},
    },
}


def program_of(name):
    if name == "decoder":
        pytest.importorskip("torch")
    return load(odd_model() if name == "odd" else MODELS[name], flags(run_code=True))


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    program = shutil.which("chromium") or pytest.skip("needs chromium")
    started = Browser(program, tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    from shapez3.report.html.page import page_of

    @cache
    def written(name):
        file = tmp_path_factory.mktemp("page") / "page.html"
        file.write_text(page_of(report_model(program_of(name))), "utf-8")
        return file

    return written


@pytest.fixture
def browser(chromium):
    chromium.window()
    yield chromium
    assert chromium.seen("Runtime.exceptionThrown") == []


def is_in_sight(browser, selector):
    x, y = (f"area.{start} + area.{length} / 2" for start, length in (("x", "width"), ("y", "height")))
    return browser.value(
        f"""{{ const found = document.querySelector({json.dumps(selector)}), area = found.getBoundingClientRect();
        found.contains(document.elementFromPoint({x}, {y})) }}"""
    )


def size_of(browser):
    return browser.value("[...document.querySelectorAll('#dims [id]')].map((each) => Number(each.value))")


def map_cells(browser):
    browser.settle()
    return browser.value("sizeMap.grid.cells.flat().map((cell) => [VERDICT_NAMES[cell.best], cell.point.map(Number)])")


def test_the_page_opens_at_the_failure_and_loads_nothing(browser, page):
    browser.open(page("unet"))
    assert browser.texts("#verdict, h1") == ["refuted", "Fails first at batch=1, H=16, W=17"]
    assert browser.texts(".box.fault text") == ["joined", "concat"]
    assert {"= [1, 64, 16, 16]", "= [1, 64, 16, 17]"} <= set(browser.texts(".arrow.path text"))
    overflows = "(box) => box.getBBox().width > box.querySelector('rect').getBBox().width + 4"
    assert not browser.value(f"[...document.querySelectorAll('.box')].some({overflows})")
    assert browser.value("picture.getScreenCTM().a") >= 0.89
    asked = {each["request"]["url"].partition("?")[0] for each in browser.seen("Network.requestWillBeSent")}
    assert {url for url in asked if not url.startswith("data:")} == {page("unet").as_uri()}
    assert browser.seen("Log.entryAdded") == []


@pytest.mark.parametrize("name", ["unet", "llama", "decoder"])
def test_a_click_on_any_box_shows_its_tensor(browser, page, name):
    browser.open(page(name))
    clicks = browser.value(CLICK_EVERY_BOX)
    for each in clicks:
        assert each["isMarked"] and each["row"] in each["shape"], each
        assert each["arrow"] in (None, each["row"]), each
        assert each["kind"] == "elsewhere" or each["title"].startswith("{}: {}".format(*each["node"])), each
    (path,) = Session(program_of(name), Clock(None)).graph.paths
    traced = [(node.name, node.op, repr(node.outputs[0])) for node in path.nodes if node.op not in ("param", "buffer")]
    traced += [(name, "output", repr(tensor)) for name, tensor in path.outputs.items()]
    own = [each for each in clicks if each["kind"] not in ("elsewhere", "weight")]
    assert Counter((*each["node"], each["shape"].partition("[")[0] + each["row"]) for each in own) == Counter(traced)


@pytest.mark.parametrize(
    ("name", "count", "snap", "verdicts"),
    [
        ("unet", 30, 16, {"proved", "refuted"}),
        ("llama", 30, 1, {"proved"}),
        ("swin", 50, 224, {"proved", "refuted"}),
        ("table", 60, 1, {"proved", "refuted", "excluded"}),
        ("long", 20, 1, {"proved", "refuted"}),
        ("kept", 10, 1, {"proved"}),
    ],
)
def test_verdicts_shapes_and_costs_are_those_of_the_api(browser, page, name, count, snap, verdicts):
    browser.open(page(name))
    points = drawn_sizes(program_of(name).dims, count, 1, snap)
    assert {assert_agrees(shown, MODELS[name], at) for shown, at in zip(tried(browser, points), points)} == verdicts


def test_a_loop_is_told_to_fail_as_in_the_first_round_that_does(browser, page):
    browser.open(page("stream"))
    for shown in tried(browser, [{"n": 3, "steps": 499}, {"n": 9, "steps": 900}]):
        assert (shown["node"], shown["reason"]) == (
            "graph[call]/b",
            "index 500 is out of range for an axis of size 500",
        )


def test_a_peak_that_falls_from_round_to_round_is_not_given_as_a_limit(browser, page):
    browser.open(page("draining"))
    ((amount, text),) = (shown["costs"][-1] for shown in tried(browser, [{"steps": 40}]))
    assert int(amount) < shapez3.cost(MODELS["draining"], dims={"steps": 40}).figures["peak_bytes"].max
    assert text.startswith(("at least", "roughly"))


def test_every_operation_is_evaluated_as_in_python(browser, page):
    pool = Pool()
    a, b = pool.symbol("a"), pool.symbol("b")
    table = TermTable(Graph(pool, [Dim("a"), Dim("b")], {}))
    values = [a // b, a % b, isqrt(a), ceil_log2(a), minimum(a, b), maximum(a, b), 3 * a * a * b - 2**70]
    values += [ite((a > b) | (a == 0), a, b), ite((a != b) & (b >= 0), a, 7)]
    refs, draw = list(map(table.ref, values)), random.Random(1)
    points = [*product(range(-3, 5), repeat=2), *((draw.getrandbits(90), -draw.getrandbits(60)) for _ in range(20))]
    browser.open(page("kept"))
    browser.settle()  # before its terms are replaced
    terms = json.dumps([(op, args, str(value or 0)) for op, args, value in table.terms])
    browser.value(
        f"void terms.splice(0, Infinity, ...{terms}.map(([op, args, n]) => ({{op, args, value: BigInt(n)}})))"
    )
    texts = json.dumps([list(map(str, point)) for point in points])
    found = browser.value(f"{texts}.map((point) => {refs}.map(valuation(pointOf(point))).map(String))")
    assert found == [[str(evaluate(value, {"a": x, "b": y})) for value in values] for x, y in points]


def test_costs_past_53_bits_are_exact_and_have_units(browser, page):
    browser.open(page("long"))
    (shown,) = tried(browser, [{"n": 10**9 + 1}])
    cost = shapez3.cost(MODELS["long"])
    assert shown["costs"][0] == [str(cost.flops.max), in_flops(cost.flops.max)]
    assert shown["costs"][3] == [str(cost.peak_bytes.max), in_bytes(cost.peak_bytes.max)]


def test_what_data_decides_is_not_given_as_a_number(browser, page):
    browser.open(page("kept"))
    (shown,) = tried(browser, [{"n": 5}])
    assert shown["shapes"]["y"] == shapez3.shapes(MODELS["kept"]).tensors["y"].text
    assert "at its upper limit" in shown["notes"]


def test_what_is_not_proved_is_not_shown_as_valid(browser, tmp_path):
    from shapez3.report.html.page import page_of

    model = odd_model()
    model.graph.node.add(op_type="Mystery", name="last", input=["y"], output=["z"])
    model.graph.output[0].name = "z"
    (tmp_path / "page.html").write_text(page_of(report_model(load(model))), "utf-8")
    browser.open(tmp_path / "page.html")
    assert {verdict for verdict, _ in map_cells(browser)} == {"undecided", "fails"}
    assert browser.texts("#nearest") == [f"Not known to fail: {load(model).dims[0].name}=1"]
    browser.click("#nearest button")
    browser.settle()
    assert browser.texts("#outcome") == ["Not decided at last (Mystery)"]
    assert browser.texts("#nearest") == ["No size was found that is proved valid."]


@pytest.mark.parametrize(
    ("name", "point", "says"),
    [
        ("unet", {"batch": 99, "H": 30, "W": 100}, "Nearest valid size: batch=32, H=32, W=96"),
        ("swin", {"batch": 1, "H": 32, "W": 400}, "Nearest valid size: H=224, W=448"),
        ("table", {"batch": 8, "seq": 600}, "Nearest valid size: batch=7, seq=512"),
        ("long", {"n": 2**39}, "A valid size: n=1000000001"),
    ],
)
def test_a_size_that_fails_leads_to_one_that_is_valid(browser, page, name, point, says):
    browser.open(page(name))
    tried(browser, [point])
    browser.settle()
    assert browser.texts("#nearest") == [says]
    browser.click("#nearest button")
    assert browser.texts("#outcome") == ["Valid"]
    assert browser.texts(".box.fault, .arrow.path") == []


def test_shapes_stop_at_the_node_that_fails_and_a_typing_slip_changes_nothing(browser, page):
    browser.open(page("unet"))
    (shown,) = tried(browser, [{"batch": 2, "H": 24, "W": 32}])
    assert (shown["shapes"]["d4/decode/up"], shown["shapes"].get("logits")) == ("[2, 512, 2, 4]", None)
    assert browser.texts(".box.fault text") == ["d4/decode", "6 nodes"]
    browser.type("#dim-1", "2.5")
    assert browser.value("[String(state.run.point), byId('dim-1').ariaInvalid]") == ["2,24,32", "true"]


def test_every_valid_region_is_on_the_map_and_answers_to_the_pointer(browser, page):
    browser.open(page("swin"))
    valid = [point for verdict, point in map_cells(browser) if verdict == "valid"]
    assert sorted(valid) == [[1, *pair] for pair in product((224, 448), repeat=2)]
    browser.middle("#map")
    area = browser.value("document.querySelector('#map .dot.valid').getBoundingClientRect().toJSON()")
    corner = area["right"] - 1, area["bottom"] - 1
    browser.mouse("mouseMoved", *corner)
    assert browser.texts("#map-readout") == ["H=224, W=448: valid"]
    browser.click_at(*corner)
    assert size_of(browser) == [1, 224, 448]
    for _ in range(2):
        browser.click("#closer")
    valid = [point for verdict, point in map_cells(browser) if verdict == "valid"]
    assert sorted(valid) == [[1, *pair] for pair in product(range(224, 228), range(448, 452))]
    browser.value("up.value = 0; up.dispatchEvent(new Event('change'))")
    valid = [point for verdict, point in map_cells(browser) if verdict == "valid"]
    assert sorted(valid) == [[batch, 224, width] for batch in range(1, 5) for width in (224, 448)]


def test_the_map_tells_excluded_sizes_apart_and_curves_end_with_the_valid_sizes(browser, page):
    browser.open(page("table"))
    cells = map_cells(browser)
    assert {verdict for verdict, _ in cells} == {"valid", "fails", "excluded"}
    for verdict, (batch, seq) in cells:
        assert verdict == ("excluded" if batch * seq > 4000 else "valid" if seq <= 512 else "fails")
    browser.middle("#curves .flops svg")
    area = browser.value("document.querySelector('#curves .flops svg').getBoundingClientRect().toJSON()")
    end = area["right"] - 3, area["y"] + 50
    browser.mouse("mouseMoved", *end)
    flops = shapez3.cost(MODELS["table"], dims={"batch": 1, "seq": 512}).flops.max
    assert browser.texts("#curves .flops .readout") == [f"{in_flops(flops)} at seq=512"]
    browser.click_at(*end)
    assert size_of(browser) == [1, 512]


def test_a_finding_a_box_and_a_row_lead_to_each_other(browser, page):
    browser.open(page("unet"), "#view=1&size=1,32,32")
    browser.click(".finding button")
    assert (size_of(browser), browser.texts("#inspector h3")) == ([1, 16, 17], ["d1/decode/joined"])
    assert is_in_sight(browser, ".box.fault.selected")
    browser.click("#inspector button", "Show its row")
    assert is_in_sight(browser, "#rows [aria-current]")
    browser.click("#inspector button", "error[concat]: sizes differ on axis 3: 16 and 17")
    assert is_in_sight(browser, ".finding:focus")
    browser.type("#search", "MAX_POOL e3/")
    browser.click("#rows td:nth-child(4)")
    assert browser.texts(".box.selected text") == ["down", "max_pool2d"]
    assert is_in_sight(browser, ".box.selected")
    browser.value("new Promise((done) => { addEventListener('popstate', () => done()); history.back() })")
    assert browser.texts(".box.selected text") == ["joined", "concat"]


def test_the_failing_node_is_in_sight_when_its_block_opens(browser, page):
    browser.window(400, 700)
    browser.open(page("chain"))
    browser.click("#tabs button", "whole graph")
    browser.click(".block.fault")
    assert browser.texts(".box.fault text") == ["t171", "add"]
    assert is_in_sight(browser, ".box.fault")


def test_drag_zoom_and_fit(browser, page):
    browser.open(page("unet"))
    browser.settle()  # the nearest valid sizes take room above the graph once they are found
    place = "document.querySelector('.box.fault').getBoundingClientRect().toJSON()"
    x, y = browser.middle(".box.fault")
    before = browser.value(place)
    browser.mouse("mousePressed", x, y, button="left", clickCount=1)
    browser.mouse("mouseMoved", x, y + 60, button="left", buttons=1)
    browser.mouse("mouseReleased", x, y + 60, button="left", clickCount=1)
    assert browser.value(place)["y"] == pytest.approx(before["y"] + 60, abs=1)
    assert browser.texts("#inspector") == []
    browser.click("#zoom-in")
    assert browser.value(place)["width"] == pytest.approx(1.25 * before["width"], abs=1)
    browser.click("#fit")
    assert browser.value("canvas.scrollHeight <= canvas.clientHeight && canvas.scrollWidth <= canvas.clientWidth")


def test_the_keyboard_keeps_its_place(browser, page):
    def focused():
        return browser.value("document.activeElement.querySelector('text')?.textContent")

    browser.open(page("unet"))
    browser.press("/")
    browser.call("Input.insertText", text="e3/encode/down")
    browser.press("Enter")
    assert (focused(), browser.texts("#inspector h3")) == ("down", ["e3/encode/down"])
    browser.press("Escape")
    assert (focused(), browser.texts("#inspector h3")) == ("down", [])
    browser.press("Escape")
    assert (focused(), browser.texts("#trail button")) == ("e3/encode", [])
    browser.press("Enter")
    assert focused() and browser.texts("#trail button") == ["whole graph", "e3/encode"]
    browser.type("#dim-2", "31")
    browser.press("ArrowUp")
    assert (size_of(browser), browser.texts("#outcome")) == ([1, 16, 32], ["Valid"])


def test_a_module_shows_its_source_line_with_the_shapes_on_it(browser, page):
    browser.open(page("decoder"))
    browser.click(".block text", "blocks.1")
    browser.click(".box text", "permute")
    (line,) = browser.texts("#inspector .source")
    assert line in (ROOT / "examples/decoder.py").read_text() and ".permute(" in line
    assert "linear f32[batch, seq, 192] = [8, 256, 192]" in browser.texts("#inspector dd")


def test_names_stay_text_and_the_search_finds_nodes_and_weights(browser, page):
    browser.open(page("odd"))
    shown = {name.replace("\u202e", "\\u202e") for name in ODD_NAMES}
    assert shown <= set(browser.texts(".box text"))
    assert shown <= set(browser.texts("#rows td"))
    browser.click(".box text", ODD_NAMES[0])
    assert browser.texts("#inspector h3") == [ODD_NAMES[0]]
    assert browser.texts("#mine, s, u, #findings i, #trial i") == []
    for words, found in (("<i>ADDER", "y"), ("weight", "the.bias")):
        browser.type("#search", words)
        assert browser.texts("#rows td:first-child") == [found]


@pytest.mark.parametrize(("width", "theme"), [(1360, "light"), (400, "dark")])
def test_nothing_is_out_of_reach_and_axe_finds_nothing_serious(browser, page, width, theme):
    package = find_spec("axe_playwright_python") or pytest.skip("needs axe-core")
    browser.window(width, 900, theme)
    browser.open(page("unet"))
    browser.click(".finding button")
    browser.settle()
    wide = "[...document.querySelectorAll('#rows td, #curves svg, #map, #dims input')]"
    assert browser.value(f"{wide}.every((each) => each.getBoundingClientRect().right <= {width})")
    assert browser.value("document.documentElement.scrollWidth") <= width
    ground = "getComputedStyle(document.body).backgroundColor"
    assert (browser.value(ground) == "rgb(246, 247, 249)") == (theme == "light")
    browser.value(Path(package.origin).with_name("axe.min.js").read_text("utf-8") + "; null")
    violations = browser.value("axe.run({resultTypes: ['violations']}).then((result) => result.violations)")
    assert [(each["id"], each["nodes"][0]) for each in violations if each["impact"] in ("serious", "critical")] == []
    browser.click("#theme")
    assert (browser.value(ground) == "rgb(246, 247, 249)") == (theme == "dark")
