// The values that each dim may take. A place counts them from 0.

const OPEN_ENDED = 1024n; // how many values of a dim with no upper limit are shown, at the least
const MOST_VISITED = 1n << 17n; // along one dim; a longer stretch is sampled
const DENSE = 2048n; // values on either side of a landmark, which a sample keeps

const pointOf = (texts) => texts && texts.map(BigInt);
const samePoint = (a, b) => Boolean(a && b) && a.every((value, n) => value === b[n]);
const landmarks = [report.start, report.example, report.counterexample].filter(Boolean).map(pointOf);

class Dim {
  constructor({ name, low, high, step, choices, is_open }, number) {
    Object.assign(this, { name, number, low: BigInt(low), step: BigInt(step), choices: pointOf(choices) });
    this.high = high === null ? null : BigInt(high);
    this.isOpen = is_open;
    this.lastPlace = choices ? BigInt(choices.length - 1) : high === null ? null : (this.high - this.low) / this.step;
  }

  at(place) {
    return this.choices ? this.choices[Number(place)] : this.low + place * this.step;
  }

  clipped(place) {
    return greatest(0n, least(place, this.lastPlace ?? place));
  }

  /** Of the greatest allowed value that is no greater, or else of the first. */
  placeOf(value) {
    const place = this.choices?.findLastIndex((each) => each <= value) ?? floorDivide(value - this.low, this.step);
    return this.clipped(BigInt(place));
  }

  allows(value) {
    return this.at(this.placeOf(value)) === value;
  }

  /** The last place to show. An open dim is cut off well beyond the sizes that the report speaks of. */
  get reach() {
    const far = landmarks.map((point) => 2n * this.placeOf(point[this.number])).reduce(greatest, OPEN_ENDED - 1n);
    return this.isOpen ? this.clipped(far) : this.lastPlace;
  }

  get range() {
    if (this.choices) return `[${this.choices.join(", ")}]`;
    return `${this.low}..${this.high ?? ""}${this.step > 1n ? ` in steps of ${this.step}` : ""}`;
  }

  /** The places from `first` to `last`: all, or where they are too many, a sample that is dense near the landmarks. */
  visited(first, last) {
    const places = [];
    const visit = (from, to, stride) => {
      for (let place = greatest(from, first); place <= least(to, last); place += stride) places.push(place);
    };
    if (last - first <= MOST_VISITED) {
      visit(first, last, 1n);
      return { places, isSample: false };
    }
    visit(first, last, ((last - first) / DENSE) | 1n); // odd, so as not to keep in step with a power of two
    for (const middle of [first, last, ...landmarks.map((point) => this.placeOf(point[this.number]))]) {
      visit(middle - DENSE, middle + DENSE, 1n);
    }
    return { places: [...new Set(places)].sort(compare), isSample: true };
  }
}

const dims = report.dims.map((each, n) => new Dim(each, n));
const freeDims = dims.filter((dim) => dim.lastPlace !== 0n);
const sizesText = (point, among = freeDims) => among.map((dim) => `${dim.name}=${point[dim.number]}`).join(", ");
