"""Reads a report in a browser as a user does, and compares it with what the API says."""

import json
import random

import shapez3

TRY_SIZES = """(points) => points.map((point) => {
  for (const label of document.querySelectorAll("#dims label")) {
    label.control.value = point[label.textContent];
    label.control.dispatchEvent(new Event("input"));
  }
  const named = report.rows.filter((row) => row.is_named);
  return {
    outcome: document.querySelector("#outcome b").textContent,
    node: document.querySelector("#outcome button")?.textContent ?? null,
    reason: byId("reason").textContent,
    costs: [...document.querySelectorAll("#costs data")].map((each) => [each.value, each.textContent]),
    notes: byId("cost-note").textContent,
    shapes: Object.fromEntries(named.map((row) => [row.name, state.run.shape(row).text])),
  };
})"""

CLICK_EVERY_BOX = """report.views.flatMap((view, n) => {
  history.pushState = () => {}; // a browser would take so many in a row for a flood
  change({ view: n, row: null });
  return graphView.boxes.flatMap(({ box, element }, place) => {
    if (box.row === null) return [];
    element.scrollIntoView({ block: "center", inline: "center" });
    const { x, y, width, height } = element.getBoundingClientRect();
    document.elementFromPoint(x + width / 2, y + height / 2).dispatchEvent(new MouseEvent("click", { bubbles: true }));
    const leaving = view.arrows.find(({ arrow }) => arrow.source === place);
    const node = report.nodes[report.rows[state.row].node];
    return {
      kind: box.kind,
      title: element.querySelector("title").textContent,
      node: [node.name, node.op],
      shape: byId("selected-shape").textContent,
      arrow: node.rows.length === 1 && leaving ? leaving.arrow.shape : null,
      row: document.querySelector("#rows [aria-current]").children[3].textContent,
      isMarked: element.classList.contains("selected"),
    };
  });
})"""


def drawn_sizes(dims, count, seed, snap=1):
    """Small values, large ones and the ends of each range. Every other size is made of multiples of `snap`."""
    draw = random.Random(seed)

    def value(dim, multiple):
        values = dim.choices or range(dim.low, (dim.high or 300) + 1, dim.step)
        each = draw.choice(draw.choice([values, values, values[:8], values[-2:]]))
        return each - each % multiple if each - each % multiple in values else each

    return [{dim.name: value(dim, snap if n % 2 else 1) for dim in dims} for n in range(count)]


def tried(browser, points):
    texts = [{name: str(value) for name, value in point.items()} for point in points]
    return browser.value(f"({TRY_SIZES})({json.dumps(texts)})")


def assert_agrees(page, source, point, **options):
    """Gives the verdict of the API. `shapes` has the failure too, and unlike `check` does not look for a fix."""
    try:
        shapes = shapez3.shapes(source, dims=point, **options)
    except shapez3.InputError as error:
        assert (page["outcome"], "no sizes satisfy" in error.message) == ("Not an allowed size", True), point
        return "excluded"
    verdict = shapez3.check(source, dims=point, **options).verdict if shapes.any_valid else "refuted"
    assert page["outcome"] == {"proved": "Valid", "refuted": "Fails", "unknown": "Not decided"}[verdict], point
    if not shapes.any_valid:
        assert (page["node"], page["reason"]) == (shapes.findings[0].node, shapes.findings[0].message), point
        assert {amount for amount, _ in page["costs"]} == {""}
    if verdict == "proved":
        known = {name: each.text for name, each in shapes.tensors.items() if None not in (each.shape or [None])}
        assert {name: page["shapes"].get(name) for name in known} == known, point
        figures = shapez3.cost(source, dims=point, **options).figures
        for (amount, text), figure in zip(page["costs"], figures.values(), strict=True):
            assert int(amount) >= figure.max if text.startswith("at most") else int(amount) == figure.max, point
    return verdict
