// What a run of the model does at one size: its verdict and the reason, its shapes and its costs.

const WEIGHTS = ["param", "buffer"];
const positions = report.paths.map(({ nodes }) => new Map(nodes.map((node, n) => [node, n])));
const bracketed = (sizes) => `[${sizes.join(", ")}]`;
const formulaOf = (variant) => bracketed(variant.shape.map((ref) => report.texts[ref]));
const messageOf = ({ message }, value) => message.map((part) => (typeof part === "string" ? part : (value(part) ?? report.texts[part]))).join("");
const [SCANNED_ROUNDS, MOST_ROUNDS] = [64n, 2n ** 64n]; // past the first, a failing round is found by bisection

class Run {
  constructor(point) {
    this.point = point;
    this.value = valuation(point);
    const stray = dims.find((dim) => !dim.allows(point[dim.number]));
    this.verdict = stray ? EXCLUDED : verdictAt(point);
    this.blame = null; // worked out only when it is shown, as a curve makes many runs
    this.paths = [];
    if (this.verdict === EXCLUDED) {
      const rule = stray ? `${stray.name} in ${stray.range}` : report.exclusions.find(([ref]) => this.value(ref))[1];
      this.blame = { node: null, reason: `The report covers only ${rule}.` };
      return;
    }
    this.paths = [...report.paths.keys()].filter((n) => this.value(report.paths[n].condition) !== false);
    this.failing = report.hazards.filter((hazard) => this.value(hazard.fails));
    const stops = this.failing.map((hazard) => hazard.stop).filter((stop) => stop !== null);
    this.ends = new Map(this.paths.map((n) => [n, Math.min(...stops.map((stop) => positions[n].get(stop) ?? 0))]));
  }

  /** The node that fails, or may. */
  get node() {
    return (this.blame ??= this.blamed()).node;
  }

  get reason() {
    return (this.blame ??= this.blamed()).reason;
  }

  blamed() {
    const isOpen = (hazard) => this.value(hazard.may_fail) !== false || this.value(hazard.fails) === null;
    const [hazard, value] = this.failing.length ? this.firstMet(this.failing) : [report.hazards.find(isOpen)];
    return hazard ? { node: hazard.node, reason: value ? messageOf(hazard, value) : hazard.doubt } : { node: null, reason: "" };
  }

  /** The failure that a run meets first, with values of data, such as an index, at which it does fail. */
  firstMet(failing) {
    const rounds = leavesIn(failing[0].real, "round");
    const rivals = failing.filter((each, n) => n === 0 || leavesIn(each.real, "round").some((one) => rounds.includes(one)));
    const metAfter = (count) => {
      const round = (low, high) => (high === null ? low + count : least(low + count, greatest(low, high)));
      const values = [UNDECIDED_DATA, HIGHEST_DATA, LOWEST_DATA].map((data) => valuation(this.point, data, round));
      return rivals.flatMap((each) => values.map((value) => [each, value])).find(([each, value]) => value(each.real));
    };
    let [passed, count] = [-1n, 0n];
    while (!metAfter(count)) {
      if (!rounds.length || count > MOST_ROUNDS) return [failing[0], this.value];
      [passed, count] = [count, count < SCANNED_ROUNDS ? count + 1n : 2n * count];
    }
    while (count - passed > 1n) {
      const middle = (passed + count) / 2n;
      [passed, count] = metAfter(middle) ? [passed, middle] : [middle, count];
    }
    return metAfter(count);
  }

  variants(row) {
    return row.variants.filter((each) => each.paths.some((n) => this.paths.includes(n)));
  }

  /** The tensor's dtype and formula on the path that this size takes, or else on the one that is drawn. */
  variant(row) {
    return this.variants(row)[0] ?? row.variants[0];
  }

  /** Its shape in numbers, but for sizes that data or the round of a loop decides; or else why it has none. */
  shape(row) {
    if (!row.variants.length) return { note: "no tensor" };
    if (this.verdict === EXCLUDED) return { note: "size not allowed" };
    const isWeight = WEIGHTS.includes(report.nodes[row.node]?.op);
    const isFixed = (variant) => variant.shape.every((ref) => terms[ref].op === "int");
    const isReached = ({ paths, after }) => paths.some((n) => (positions[n].get(after) ?? -1) < this.ends.get(n));
    const taken = this.variants(row).filter((each) => this.value(each.when) !== false);
    const reached = taken.filter((each) => (isWeight && isFixed(each)) || isReached(each));
    if (!reached.length) return { note: this.verdict !== FAILS ? "not run" : row.node === this.node ? "fails" : "not reached" };
    const texts = reached.map(({ shape }) => bracketed(shape.map((ref) => this.value(ref) ?? report.texts[ref])));
    return { text: [...new Set(texts)].join(" or ") };
  }

  /** Null if the run has no cost, as it fails. The amount is null if nothing bounds it. */
  cost(measure) {
    const costs = this.paths.map((n) => report.paths[n].costs[measure]).filter(Boolean);
    if (this.verdict > UNDECIDED || !costs.length) return null;
    const sizes = costs.flatMap((each) => each.sizes);
    const byData = costs.length > 1 || sizes.some((ref) => this.value(ref) === null);
    const amounts = sizes.map(byData ? valuation(this.point, HIGHEST_DATA) : this.value);
    const [isPartial, isBound] = ["leaves_out", "is_bound"].map((flag) => costs.some((each) => each[flag]));
    const kind = isPartial ? (isBound ? "roughly" : "at least") : isBound ? "at most" : "";
    return { amount: amounts.includes(null) ? null : amounts.reduce(greatest, 0n), kind, byData };
  }
}
