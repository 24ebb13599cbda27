// Amounts with their units, to four digits, as the command line prints them.

const PREFIXES = ["", "k", "M", "G", "T", "P", "E"];
const BYTES = { base: 1024n, names: ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"] };
const COUNT = { base: 1000n, names: PREFIXES };
const UNITS = {
  flops: { base: 1000n, names: PREFIXES.map((prefix) => `${prefix}FLOP`) },
  bytes_moved: BYTES,
  parameters: COUNT,
  peak_bytes: BYTES,
};

/** `part / whole` as a number, however large they are. */
const ratio = (part, whole) => (whole === 0n ? 0 : Number((part * 1_000_000n) / whole) / 1e6);

function inUnits(amount, { base, names }) {
  const power = Math.max(0, names.findLastIndex((_, n) => amount >= base ** BigInt(n)));
  const unit = base ** BigInt(power);
  const digits = String(amount / unit);
  const number = digits.length > 9 ? `${digits[0]}.${digits.slice(1, 4)}e+${digits.length - 1}` : Number(ratio(amount, unit).toPrecision(4));
  return `${number} ${names[power]}`.trim();
}

function costText(measure, cost) {
  if (!cost) return "–";
  return cost.amount === null ? "data decides" : `${cost.kind} ${inUnits(cost.amount, UNITS[measure])}`.trim();
}
