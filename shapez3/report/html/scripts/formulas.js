// Evaluates the report's table of terms. A value is a BigInt, a boolean, or null where the dims do not decide it.

const report = JSON.parse(document.getElementById("payload").textContent);
const terms = report.terms.map(([op, args, value]) => ({ op, args, value: value === null ? null : BigInt(value) }));

const least = (a, b) => (a < b ? a : b);
const greatest = (a, b) => (a > b ? a : b);
const distance = (a, b) => (a > b ? a - b : b - a);
const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);
const bitLength = (n) => (n > 0n ? BigInt(n.toString(2).length) : 0n);

// As in Python, but for a divisor of 0, which gives 0.
const modulo = (a, b) => (b === 0n ? 0n : ((a % b) + b) % b);
const floorDivide = (a, b) => (b === 0n ? 0n : (a - modulo(a, b)) / b);

function squareRoot(n) {
  if (n <= 0n) return 0n;
  let root = 1n << ((bitLength(n) + 1n) / 2n);
  while (root * root > n) root = (root + n / root) / 2n;
  return root;
}

const OPERATIONS = {
  add: (args) => args.reduce((a, b) => a + b),
  mul: (args) => args.reduce((a, b) => a * b),
  div: (args) => floorDivide(args[0], args[1]),
  mod: (args) => modulo(args[0], args[1]),
  min: (args) => args.reduce(least),
  max: (args) => args.reduce(greatest),
  isqrt: (args) => squareRoot(args[0]),
  log2: (args) => bitLength(args[0] - 1n),
  ge: (args) => args[0] >= 0n,
  eq: (args) => args[0] === 0n,
  ne: (args) => args[0] !== 0n,
};

// What to take for an integer that data decides, given the ends of its range.
const UNDECIDED_DATA = () => null;
const LOWEST_DATA = (low) => low;
const HIGHEST_DATA = (low, high) => (low === null || high === null ? high : greatest(low, high));

function applied({ op, value }, args, point, data, round) {
  switch (op) {
    case "int": return value;
    case "dim": return point[Number(value)];
    case "data": return data(args[0], args[1]);
    case "round": return round(args[0], args[1]);
    case "unknown": return null;
    case "and": return args.includes(false) ? false : args.includes(null) ? null : true;
    case "or": return args.includes(true) ? true : args.includes(null) ? null : false;
    case "ite": return args[0] === null && args[1] !== args[2] ? null : args[0] ? args[1] : args[2];
    default: return args.includes(null) ? null : OPERATIONS[op](args);
  }
}

/** A function from a term's number to its value at a point, which has a value for each dim. */
function valuation(point, data = UNDECIDED_DATA, round = data) {
  const known = new Map();
  // A stack, as a deep graph gives terms too deep for recursion.
  return (root) => {
    const pending = [root];
    while (pending.length) {
      const ref = pending[pending.length - 1];
      const depth = pending.length;
      if (!known.has(ref)) {
        const term = terms[ref];
        for (const arg of term.args) if (!known.has(arg)) pending.push(arg);
        if (pending.length > depth) continue;
        known.set(ref, applied(term, term.args.map((arg) => known.get(arg)), point, data, round));
      }
      pending.pop();
    }
    return known.get(root);
  };
}

/** The values of the leaves of one kind that occur in a term. */
function leavesIn(root, op) {
  const seen = new Set([root]);
  for (const ref of seen) for (const arg of terms[ref].args) seen.add(arg);
  return [...seen].filter((ref) => terms[ref].op === op).map((ref) => Number(terms[ref].value));
}

const dimsIn = (root) => leavesIn(root, "dim");
