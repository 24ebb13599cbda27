// The map of valid sizes, over the dims that the user picks. The other dims are as in the size that is tried.

const MAP = { left: 52, top: 8, width: 330, height: 270, strip: 34, right: 18, bottom: 38 };
const FEW_CELLS = 60; // so few valid cells are drawn larger, to be seen
const MOST_TICKS = 5;

/** The dims that decide the verdict come first, and then those with most values. */
function rankedDims() {
  const rank = (dim) => 2 * isTested(dim, tests.filter((test) => test.verdict !== EXCLUDED)) + isTested(dim);
  return freeDims.toSorted((a, b) => rank(b) - rank(a) || compare(b.reach, a.reach));
}

/** Pairs of a cell and a value: where valid stretches begin, if they are few, and then evenly. */
function ticksOf(axis, validValues) {
  const count = axis.cells.length;
  const starts = validValues.flatMap((value, n) => (value !== undefined && validValues[n - 1] === undefined ? [[n, value]] : []));
  const even = [0, 4, 2, 1, 3].map((n) => Math.round((n * (count - 1)) / 4)).map((n) => [n, axis.cells[n][n && n === count - 1 ? "high" : "low"]]);
  const ticks = [];
  for (const tick of [...(starts.length <= MOST_TICKS ? starts : []), ...even]) {
    if (ticks.every(([n]) => Math.abs(n - tick[0]) * (MOST_TICKS + 1) >= count)) ticks.push(tick);
  }
  return ticks.map(([n, value]) => [n, value < 1_000_000n ? String(value) : inUnits(value, COUNT)]);
}

class SizeMap {
  constructor() {
    const ranked = rankedDims();
    const shown = (isTested(ranked[0]) ? ranked.filter((dim) => isTested(dim)) : ranked).slice(0, 2);
    const [across, up] = shown.sort((a, b) => b.number - a.number);
    offerDims(byId("across"), across);
    offerDims(byId("up"), up, html("option", { value: "" }, "(none)"));
    byId("across").parentElement.parentElement.hidden = freeDims.length < 2;
    this.element = byId("map");
    this.magnified = 0; // each step shows a quarter as many values
    for (const [id, other] of [["across", "up"], ["up", "across"]]) {
      byId(id).addEventListener("change", () => {
        if (byId(id).value === byId(other).value) {
          byId(other).value = (this[id] ?? ranked.find((dim) => dim !== chosenDim(byId(id)))).number;
        }
        this.magnified = 0;
        this.update();
      });
    }
    byId("closer").addEventListener("click", () => this.magnify(1));
    byId("wider").addEventListener("click", () => this.magnify(-1));
    filled(this.element, {
      pointermove: (event) => this.tell(this.cellUnder(event)),
      pointerleave: () => this.tell(null),
      click: (event) => this.cellUnder(event) && trySize(this.sizeOf(this.cellUnder(event))),
    }, []);
    watch(["run"], () => this.update());
  }

  get axes() {
    return [this.across, this.up].filter(Boolean);
  }

  magnify(step) {
    if (byId(step > 0 ? "closer" : "wider").ariaDisabled === "true") return;
    this.magnified += step;
    this.centre = state.run.point;
    this.update();
  }

  /** The first and last places that are shown. */
  stretchOf(dim) {
    const factor = 4n ** BigInt(Math.abs(this.magnified));
    if (this.magnified <= 0) return [0n, dim.clipped((dim.reach + 1n) * factor - 1n)];
    const length = least(dim.reach, greatest(dim.reach / factor, MOST_CELLS - 1n));
    const last = dim.clipped(greatest(dim.placeOf(this.centre[dim.number]) + length / 2n, length));
    return [last - length, last];
  }

  update() {
    [this.across, this.up] = [chosenDim(byId("across")), chosenDim(byId("up"))];
    const point = dims.map((dim) => dim.at(dim.placeOf(state.run.point[dim.number])));
    const held = freeDims.filter((dim) => !this.axes.includes(dim) && isTested(dim));
    const stretches = this.axes.map((dim) => this.stretchOf(dim));
    const isWhole = this.axes.every((dim, n) => stretches[n][0] === 0n && stretches[n][1] === dim.lastPlace);
    byId("wider").ariaDisabled = isWhole;
    byId("closer").ariaDisabled = stretches.every(([first, last]) => last - first < MOST_CELLS);
    const key = `${this.axes.map((dim) => dim.number)} ${stretches} ${sizesText(point, held)}`;
    if (key === this.key) return this.mark();
    this.key = key;
    const stretchOf = (dim) => stretches[this.axes.indexOf(dim)];
    startTask(this.element, gridOf(this.across, this.up, stretchOf, point), (grid) => {
      this.grid = grid;
      this.draw();
      const axes = [grid.rows, grid.columns].filter(Boolean);
      const ranges = axes.map(({ dim, cells }) => `${dim.name} in ${cells[0].low}..${cells.at(-1).high}`).join(" and ");
      this.element.ariaLabel = `A map of the verdicts for ${ranges}`;
      byId("map-note").textContent = [
        `${isWhole ? "All of" : "Part of the range:"} ${ranges}${held.length ? `, with ${sizesText(point, held)}` : ""}.`,
        axes.some(({ width }) => width > 1n) ? `A cell is ${axes.map(({ width }) => width).join(" × ")} sizes.` : "",
        grid.isSample ? "Only a sample was tried, which may miss some: look closer." : "",
      ].join(" ").trim();
    });
  }

  draw() {
    const { columns, rows, cells } = this.grid;
    const height = rows ? Math.min(MAP.height, MAP.strip * cells.length) : MAP.strip;
    const [w, h] = (this.cell = [MAP.width / columns.cells.length, height / cells.length]);
    this.bottom = MAP.top + height;
    const square = (x, y, share) => {
      const [cx, cy] = this.middleOf(x, y);
      return `M${cx - (w * share) / 2},${cy - (h * share) / 2}h${w * share}v${h * share}h${-w * share}z`;
    };
    // A cell has the colour of its worst size, and a dot for its best if that differs.
    const [grounds, dots] = [0, 1].map(() => VERDICT_NAMES.map(() => []));
    cells.forEach((row, y) => row.forEach(({ best, worst }, x) => {
      grounds[worst].push(square(x, y, 1));
      if (best < worst) dots[best].push(square(x, y, 0.45));
    }));
    const isFew = grounds[VALID].length + dots[VALID].length <= FEW_CELLS && Math.max(w, h) < 6;
    const layer = (kind) => (squares, verdict) =>
      svg("path", { class: `${kind} ${VERDICT_NAMES[verdict]}${isFew && verdict === VALID ? " few" : ""}`, d: squares.join("") });
    const firstValid = (line, dim) => line.find((cell) => cell.best === VALID)?.point[dim.number];
    const xTicks = ticksOf(columns, columns.cells.map((_, x) => firstValid(cells.map((row) => row[x]), columns.dim)));
    const yTicks = rows ? ticksOf(rows, cells.map((row) => firstValid(row, rows.dim))) : [];
    this.marks = svg("g");
    this.element.setAttribute("viewBox", `0 0 ${MAP.left + MAP.width + MAP.right} ${this.bottom + MAP.bottom}`);
    refill(
      this.element,
      grounds.map(layer("ground")).reverse(),
      dots.map(layer("dot")).reverse(),
      xTicks.map(([x, text]) => svg("text", { x: this.middleOf(x, 0)[0], y: this.bottom + 16, class: "middle" }, text)),
      yTicks.map(([y, text]) => svg("text", { x: MAP.left - 6, y: this.middleOf(0, y)[1] + 4, class: "end" }, text)),
      svg("text", { x: MAP.left + MAP.width / 2, y: this.bottom + 33, class: "middle name" }, columns.dim.name),
      rows && svg("text", { transform: `translate(11 ${MAP.top + height / 2}) rotate(-90)`, class: "middle name" }, rows.dim.name),
      this.marks,
    );
    const entry = (kind, words) => html("li", {}, html("i", { class: kind }), words);
    refill(
      byId("key"),
      VERDICT_NAMES.map((name, n) => grounds[n].length > 0 && entry(name, VERDICT_WORDS[n])),
      VERDICT_NAMES.map((name, n) => dots[n].length > 0 && entry(`${name} dot`, `some ${n === FAILS ? "fail" : VERDICT_WORDS[n]}`)),
      entry("tried", "tried"),
    );
    this.mark();
    this.tell(null);
  }

  middleOf(x, y) {
    return [MAP.left + (x + 0.5) * this.cell[0], this.bottom - (y + 0.5) * this.cell[1]];
  }

  mark() {
    if (!this.grid) return;
    const [x, y] = [this.grid.columns, this.grid.rows].map((axis) => (axis ? axis.cellOf(state.run.point[axis.dim.number]) : 0));
    const [cx, cy] = this.middleOf(x, y);
    refill(this.marks, x !== null && y !== null && svg("circle", { class: "tried", cx, cy, r: 7 }));
  }

  cellUnder(event) {
    if (!this.grid) return null;
    const { x, y } = pointerIn(this.element, event);
    return this.grid.cells[Math.floor((this.bottom - y) / this.cell[1])]?.[Math.floor((x - MAP.left) / this.cell[0])];
  }

  get drawnDims() {
    return freeDims.filter((dim) => dim === this.grid.columns.dim || dim === this.grid.rows?.dim);
  }

  sizeOf(cell) {
    return state.run.point.map((value, n) => (this.drawnDims.includes(dims[n]) ? cell.point[n] : value));
  }

  tell(cell) {
    const run = cell && new Run(this.sizeOf(cell));
    const culprit = run && run.node !== null ? ` at ${report.nodes[run.node].name}` : "";
    const text = run && `${sizesText(run.point, this.drawnDims)}: ${VERDICT_WORDS[run.verdict]}${culprit}`;
    byId("map-readout").textContent = text || "Click a size to try it.";
  }
}
