// Verdicts over one or two dims. A cell may stand for many sizes, and shows a valid one if any of them is.

const MOST_CELLS = 65n; // along an axis
const MOST_PAIRS = 1_100_000; // that are tried one by one, where a test ties the two dims together

/** A task: the cells along one dim, each with its values sorted by what the tests of that dim alone say. */
function* axisOf(dim, [first, last], point, own) {
  const width = (last - first) / MOST_CELLS + 1n;
  const cells = Array.from({ length: Number((last - first) / width) + 1 }, (_, n) => {
    const start = first + BigInt(n) * width;
    return { low: dim.at(start), high: dim.at(least(start + width - 1n, last)), byVerdict: [[], [], [], []] };
  });
  const { places, isSample } = dim.visited(first, last);
  for (const place of places) {
    const value = dim.at(place);
    cells[Number((place - first) / width)].byVerdict[verdictAt(point.with(dim.number, value), own)].push(value);
    yield;
  }
  const cellOf = (value) => {
    const place = dim.placeOf(value);
    return dim.allows(value) && first <= place && place <= last ? Number((place - first) / width) : null;
  };
  return { dim, cells, isSample, width, cellOf };
}

function thinned(values, most) {
  if (values.length <= most) return values;
  return Array.from({ length: most }, (_, n) => values[Math.round((n * (values.length - 1)) / Math.max(1, most - 1))]);
}

/** A task. Each cell has its best verdict, a size that has it, and its worst verdict. `up` may be null. */
function* gridOf(across, up, stretchOf, point) {
  const has = (test, dim) => dim !== null && test.dims.includes(dim.number);
  const joint = tests.filter((test) => has(test, across) && has(test, up));
  const columns = yield* axisOf(across, stretchOf(across), point, tests.filter((test) => !has(test, up)));
  const rows = up && (yield* axisOf(up, stretchOf(up), point, tests.filter((test) => !has(test, across))));
  const lines = rows?.cells ?? [{ byVerdict: [[point[across.number]], [], [], []] }];

  const hopeful = (cells) => cells.reduce((sum, { byVerdict }) => sum + byVerdict[VALID].length + byVerdict[UNDECIDED].length, 0);
  const isThinned = joint.length > 0 && hopeful(columns.cells) * hopeful(lines) > MOST_PAIRS;
  const most = isThinned ? Math.floor(Math.sqrt(MOST_PAIRS / columns.cells.length / lines.length)) : Infinity;
  // One value speaks for all that have its verdict, unless a joint test may yet tell them apart.
  const speakers = ({ byVerdict }) => byVerdict.flatMap((values, verdict) =>
    thinned(values, joint.length && verdict < FAILS ? most : 1).map((value) => ({ value, verdict })));

  const [xs, ys] = [columns.cells.map(speakers), lines.map(speakers)];
  const cells = [];
  for (const row of ys) {
    cells.push([]);
    for (const column of xs) cells.at(-1).push(yield* cellOf(column, row));
  }
  return { columns, rows, cells, isSample: isThinned || columns.isSample || Boolean(rows?.isSample) };

  function* cellOf(column, row) {
    const cell = { best: Infinity, worst: VALID, point: null };
    for (const y of row) {
      for (const x of column) {
        const at = point.with((up ?? across).number, y.value);
        at[across.number] = x.value;
        const verdict = Math.max(x.verdict, y.verdict, verdictAt(at, joint));
        if (verdict < cell.best) [cell.best, cell.point] = [verdict, at];
        cell.worst = Math.max(cell.worst, verdict);
        if (cell.best === VALID && cell.worst >= FAILS) return cell;
      }
      yield;
    }
    return cell;
  }
}
