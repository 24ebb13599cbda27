// The verdict at one size. Each test is a condition on the dims, and the gravest that holds decides.

const [VALID, UNDECIDED, FAILS, EXCLUDED] = [0, 1, 2, 3];
const VERDICT_NAMES = ["valid", "undecided", "fails", "excluded"];
const VERDICT_WORDS = ["valid", "not decided", "fails", "not allowed"];

const disjuncts = (ref) => (terms[ref].op === "or" ? terms[ref].args : [ref]);

const tests = [
  [EXCLUDED, report.exclusions.map(([ref]) => ref)],
  [FAILS, report.hazards.map((hazard) => hazard.fails)],
  [UNDECIDED, report.hazards.map((hazard) => hazard.may_fail)],
].flatMap(([verdict, refs]) => [...new Set(refs.flatMap(disjuncts))].map((ref) => ({ ref, verdict, dims: dimsIn(ref) })));

const certainTests = tests.filter((test) => test.verdict >= FAILS);
const isTested = (dim, among = tests) => among.some((test) => test.dims.includes(dim.number));

/** Each value must be one that its dim allows: the terms were simplified on that understanding. */
function verdictAt(point, among = tests) {
  if (!among.length) return VALID;
  const value = valuation(point);
  let verdict = VALID;
  for (const test of among) {
    const holds = value(test.ref);
    if (holds) return test.verdict;
    if (holds === null) verdict = UNDECIDED;
  }
  return verdict;
}
