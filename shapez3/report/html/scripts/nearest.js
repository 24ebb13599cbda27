// The search for the valid size that is nearest to a given one, by the sum of the changes to the dims.

const MOST_TRIED = 400_000;

/** The tests in groups that share no dim, so that each can be mended by itself. */
function independentTests(among) {
  let groups = [];
  for (const test of among) {
    const joined = groups.filter((group) => test.dims.some((n) => group.numbers.has(n)));
    const numbers = new Set([...test.dims, ...joined.flatMap((group) => [...group.numbers])]);
    groups = [...groups.filter((group) => !joined.includes(group)), { numbers }];
  }
  return groups.map(({ numbers }) => ({
    dims: [...numbers].map((n) => dims[n]),
    tests: among.filter((test) => test.dims.some((n) => numbers.has(n))),
  }));
}

/** A task. It gives the point and whether none is nearer, or null if it finds none that passes these tests. */
function* nearestValid(wanted, among = tests) {
  if (verdictAt(wanted, among.filter((test) => !test.dims.length)) !== VALID) return null;
  const closest = (dim, value) => {
    const [below, above] = [0n, 1n].map((up) => dim.at(dim.clipped(dim.placeOf(value) + up)));
    return distance(below, value) <= distance(above, value) ? below : above;
  };
  let point = dims.map((dim, n) => closest(dim, wanted[n]));
  let isNearest = true;
  for (const group of independentTests(among)) {
    const found = yield* searchAround(point, wanted, group);
    isNearest &&= Boolean(found);
    point = found ?? towards(point, group);
    if (!point) return null;
  }
  return { point, isNearest };
}

/** Tries all that lies within a radius, which doubles until it holds a valid size. Null if that takes too long. */
function* searchAround(start, wanted, group) {
  const point = [...start];
  const away = (dim, value) => distance(value, wanted[dim.number]);
  const offset = group.dims.reduce((sum, dim) => sum + away(dim, start[dim.number]), 0n);
  let [best, limit, tried] = [null, 0n, 0];

  // The values of one dim that pass the tests of that dim alone, nearest first. They are kept as the radius grows.
  const lines = group.dims.map((dim) => {
    const place = dim.placeOf(start[dim.number]);
    const own = group.tests.filter((test) => test.dims.length === 1 && test.dims[0] === dim.number);
    return { dim, own, below: place, above: place + 1n, values: [] };
  });
  function* extend(line) {
    const { dim } = line;
    const within = (place) => dim.clipped(place) === place && away(dim, dim.at(place)) <= limit;
    for (const [side, step] of [["below", -1n], ["above", 1n]]) {
      for (; within(line[side]) && tried++ < MOST_TRIED; line[side] += step) {
        const value = dim.at(line[side]);
        if (verdictAt(start.with(dim.number, value), line.own) === VALID) line.values.push(value);
        yield;
      }
    }
    line.values.sort((a, b) => compare(away(dim, a), away(dim, b)) || compare(a, b));
  }
  function* choose(depth, spent) {
    if (depth === lines.length) {
      if (verdictAt(point, group.tests) === VALID) [best, limit] = [[...point], spent - 1n];
      return yield;
    }
    const { dim, values } = lines[depth];
    for (const value of values) {
      if (spent + away(dim, value) > limit || tried++ > MOST_TRIED) return;
      point[dim.number] = value;
      yield* choose(depth + 1, spent + away(dim, value));
    }
  }

  const isSpent = ({ dim, below, above }) => below < 0n && dim.clipped(above) !== above;
  const farthest = ({ dim, values }) => (values.length ? away(dim, values.at(-1)) : 0n);
  for (let radius = 0n; !best && tried < MOST_TRIED; radius = 2n * radius + 1n) {
    limit = offset + radius;
    for (const line of lines) yield* extend(line);
    const isLast = lines.every(isSpent) && lines.reduce((sum, line) => sum + farthest(line), 0n) <= limit;
    yield* choose(0, 0n);
    if (isLast) break;
  }
  return tried < MOST_TRIED ? best : null;
}

/** Starts from the solver's example, and moves each dim by bisection as far towards the goal as stays valid. */
function towards(goal, group) {
  const example = pointOf(report.example);
  let point = example && goal.map((value, n) => (group.dims.includes(dims[n]) ? example[n] : value));
  if (!point || verdictAt(point, group.tests) !== VALID) return null;
  for (const dim of group.dims) {
    let [good, bad] = [point, goal].map((each) => dim.placeOf(each[dim.number]));
    for (let place = bad; place !== good; place = good + (bad - good) / 2n) {
      const moved = point.with(dim.number, dim.at(place));
      if (verdictAt(moved, group.tests) === VALID) [point, good] = [moved, place];
      else bad = place;
    }
  }
  return point;
}
