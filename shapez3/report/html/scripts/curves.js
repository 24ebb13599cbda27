// How the costs grow along one dim, at the sizes that are not known to fail.

const CHART = { left: 92, top: 10, width: 280, height: 120, right: 22, bottom: 38 };
const CHARTED = ["flops", "bytes_moved", "peak_bytes"];
const MOST_POINTS = 48;

/** A task: runs along a dim with the others as in the point; or, if none of those pass, as in the nearest that does. */
function* runsAlong(dim, point, mayMove = true) {
  const passing = [];
  const isHeldWell = dims.every((other, n) => other === dim || other.allows(point[n]));
  for (const place of isHeldWell ? dim.visited(0n, dim.reach).places : []) {
    if (verdictAt(point.with(dim.number, dim.at(place)), certainTests) < FAILS) passing.push(dim.at(place));
    yield;
  }
  const nearest = !passing.length && mayMove && (yield* nearestValid(point, certainTests));
  if (nearest) return yield* runsAlong(dim, nearest.point, false);
  // Evenly by value, as a sample of a long range is dense in places.
  const gap = passing.length > MOST_POINTS ? (passing.at(-1) - passing[0]) / BigInt(MOST_POINTS) : 0n;
  const samples = [];
  for (const value of passing) {
    if (samples.length && value - samples.at(-1).value < gap && value !== passing.at(-1)) continue;
    const run = new Run(point.with(dim.number, value));
    samples.push({ value, run, costs: Object.fromEntries(CHARTED.map((measure) => [measure, run.cost(measure)])) });
    for (const _ of CHARTED) yield;
  }
  return samples;
}

class Chart {
  constructor(measure, dim, samples) {
    Object.assign(this, { measure, dim, readout: html("span", { class: "readout" }), marks: svg("g") });
    this.samples = samples.filter(({ costs }) => costs[measure] && costs[measure].amount !== null);
    const caption = html("figcaption", {}, html("b", {}, report.measures[measure]), this.readout);
    const body = this.samples.length ? this.plot() : html("p", { class: "faint" }, "The dims alone do not bound it.");
    this.element = html("figure", { class: measure }, caption, body);
  }

  x(value) {
    const [first, last] = [this.samples[0].value, this.samples.at(-1).value];
    return CHART.left + CHART.width * (first === last ? 0.5 : ratio(value - first, last - first));
  }

  y(amount) {
    return CHART.top + CHART.height * (1 - ratio(amount, this.most));
  }

  plot() {
    const { samples, measure, dim } = this;
    this.most = samples.map(({ costs }) => costs[measure].amount).reduce(greatest);
    const points = samples.map(({ value, costs }) => [this.x(value), this.y(costs[measure].amount)]);
    const bottom = CHART.top + CHART.height;
    const nearest = (event) => {
      const gaps = points.map(([x]) => Math.abs(x - pointerIn(plot, event).x));
      return samples[gaps.indexOf(Math.min(...gaps))];
    };
    const [first, last] = [samples[0].value, samples.at(-1).value];
    const plot = svg(
      "svg",
      {
        viewBox: `0 0 ${CHART.left + CHART.width + CHART.right} ${bottom + CHART.bottom}`,
        role: "img",
        "aria-label": `${report.measures[measure]} against ${dim.name}, up to ${inUnits(this.most, UNITS[measure])}`,
        pointermove: (event) => this.mark(nearest(event).run),
        pointerleave: () => this.mark(state.run),
        click: (event) => trySize(nearest(event).run.point),
      },
      [...new Set([0n, this.most / 2n, this.most])].flatMap((amount) => [
        svg("path", { class: "rule", d: `M${CHART.left},${this.y(amount)}h${CHART.width}` }),
        svg("text", { class: "end", x: CHART.left - 6, y: this.y(amount) + 4 }, amount ? inUnits(amount, UNITS[measure]) : "0"),
      ]),
      [...new Set([first, (first + last) / 2n, last])].map((value) =>
        svg("text", { class: "middle", x: this.x(value), y: bottom + 17 }, value < 1_000_000n ? String(value) : inUnits(value, COUNT))),
      svg("text", { class: "middle name", x: CHART.left + CHART.width / 2, y: bottom + 33 }, dim.name),
      svg("polyline", { points: points.join(" ") }),
      points.map(([cx, cy]) => svg("circle", { class: "sample", cx, cy, r: 2 })),
      this.marks,
    );
    return plot;
  }

  /** Marks a run, if it lies on this curve. */
  mark(run) {
    const [cost, value] = [run.cost(this.measure), run.point[this.dim.number]];
    const isOn = this.samples.length > 0 && cost && cost.amount !== null && this.samples[0].value <= value
      && value <= this.samples.at(-1).value && samePoint(this.samples[0].run.point.with(this.dim.number, value), run.point);
    this.readout.textContent = isOn ? `${costText(this.measure, cost)} at ${this.dim.name}=${value}` : "";
    refill(this.marks, isOn && svg("circle", { class: "tried", cx: this.x(value), cy: this.y(cost.amount), r: 5 }));
  }
}

function startCurves() {
  let [charts, shown] = [[], null];
  const mark = () => charts.forEach((chart) => chart.mark(state.run));
  const update = () => {
    const dim = chosenDim(byId("against"));
    const others = freeDims.filter((each) => each !== dim);
    const key = `${dim.number} ${sizesText(state.run.point, others)}`;
    if (key === shown) return mark();
    shown = key;
    startTask(byId("curves"), runsAlong(dim, state.run.point), (samples) => {
      charts = samples.length ? CHARTED.map((measure) => new Chart(measure, dim, samples)) : [];
      refill(byId("curves"), charts.map((chart) => chart.element));
      byId("curve-note").textContent = [
        samples.length ? "Click a point to try it." : `No value of ${dim.name} was found that passes.`,
        samples.length && others.length && `With ${sizesText(samples[0].run.point, others)}.`,
        samples.some(({ run }) => run.verdict === UNDECIDED) && "Not all of these sizes are proved valid.",
        samples.some(({ costs }) => CHARTED.some((each) => costs[each]?.byData)) && "Each size that data decides is at its upper limit.",
      ].filter(Boolean).join(" ");
      mark();
    });
  };
  offerDims(byId("against"), rankedDims()[0]);
  byId("against").addEventListener("change", update);
  watch(["run"], update);
}
