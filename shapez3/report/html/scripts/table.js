// The table of tensors, and the search over it. It shows a page of rows at a time, so that its size costs nothing.

const PAGE_ROWS = 15;

function searchedText(row) {
  const node = report.nodes[row.node];
  const kind = WEIGHTS.includes(node?.op) ? "weight" : "";
  const shapes = row.variants.map((variant) => variant.dtype + formulaOf(variant));
  return [row.name, node?.name, node?.op, node?.module, kind, ...shapes].join(" ").toLowerCase();
}

class TensorTable {
  constructor() {
    this.search = byId("search");
    this.search.addEventListener("input", () => this.filter());
    this.search.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && this.matches.length) showRow(this.matches[0]);
      else if (event.key === "ArrowDown") this.focus(this.first);
      else return;
      event.preventDefault();
    });
    byId("earlier").addEventListener("click", () => this.turnTo(this.first - PAGE_ROWS));
    byId("later").addEventListener("click", () => this.turnTo(this.first + PAGE_ROWS));
    byId("tensors").addEventListener("visit", () => {
      if (!this.matches.includes(state.row)) this.clear();
      this.focus(this.matches.indexOf(state.row));
    });
    this.filter();
    watch(["run"], () => this.draw());
    watch(["row"], () => this.turnTo(this.matches.includes(state.row) ? this.matches.indexOf(state.row) : this.first));
  }

  clear() {
    this.search.value = "";
    this.filter();
  }

  /** Keeps the rows that hold every word. One that has the very name comes first, and weights come last. */
  filter() {
    const query = this.search.value.trim().toLowerCase();
    const words = query.split(/\s+/).filter(Boolean);
    if (words.length) this.texts ??= report.rows.map(searchedText);
    const rank = (n) => {
      const { name, node, is_named } = report.rows[n];
      const isIt = query && [name, report.nodes[node]?.name].some((each) => each?.toLowerCase() === query);
      return isIt ? 1 + is_named : -WEIGHTS.includes(report.nodes[node]?.op);
    };
    this.matches = [...report.rows.keys()].filter((n) => words.every((word) => this.texts[n].includes(word)));
    this.matches = this.matches.map((n) => [rank(n), n]).sort((a, b) => b[0] - a[0]).map(([, n]) => n);
    this.first = 0;
    this.draw();
  }

  turnTo(place) {
    if (place >= 0 && place < this.matches.length) this.first = place - (place % PAGE_ROWS);
    this.draw();
  }

  focus(place) {
    if (place < 0) return this.search.focus();
    if (place >= this.matches.length) return;
    this.turnTo(place);
    byId("rows").children[place - this.first].querySelector("button").focus();
  }

  draw() {
    const shown = this.matches.slice(this.first, this.first + PAGE_ROWS);
    const focused = [...byId("rows").children].findIndex((each) => each.contains(document.activeElement));
    refill(byId("rows"), shown.map((n, place) => this.rowOf(n, this.first + place)));
    byId("rows").children[focused]?.querySelector("button").focus({ preventScroll: true });
    const [from, to, all] = [this.first + 1, this.first + shown.length, this.matches.length].map((n) => n.toLocaleString("en"));
    byId("count").textContent = shown.length ? `${from}–${to} of ${all}` : "nothing matches";
    byId("earlier").ariaDisabled = this.first === 0;
    byId("later").ariaDisabled = this.first + PAGE_ROWS >= this.matches.length;
  }

  rowOf(number, place) {
    const row = report.rows[number];
    const [variant, { text, note }] = [state.run.variant(row), state.run.shape(row)];
    const keydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      this.focus(place + step);
    };
    const isCulprit = row.node !== null && row.node === state.run.node;
    return html(
      "tr",
      { class: isCulprit && VERDICT_NAMES[state.run.verdict], "aria-current": number === state.row && "true", click: () => showRow(number), keydown },
      html("td", {}, html("button", { class: "link" }, row.name || "(no name)")),
      html("td", {}, report.nodes[row.node]?.op),
      html("td", {}, variant?.dtype),
      html("td", {}, variant && formulaOf(variant)),
      html("td", { class: text ? "numbers" : "faint" }, text ?? note),
    );
  }
}
