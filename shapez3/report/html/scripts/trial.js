// "Try a size": a field and a slider for each dim, and the answer.

const OUTCOMES = ["Valid", "Not decided", "Fails", "Not an allowed size"];

function dimControls(dim) {
  const current = () => state.run.point[dim.number];
  const set = (value) => trySize(state.run.point.with(dim.number, value));
  const typed = () => (/^\s*-?\d{1,40}\s*$/.test(field.value) ? BigInt(field.value) : null);
  const refresh = () => {
    if (typed() !== current()) field.value = current();
    field.removeAttribute("aria-invalid");
    slider.value = dim.placeOf(current());
    slider.setAttribute("aria-valuetext", current());
  };
  const field = html("input", {
    id: `dim-${dim.number}`,
    inputmode: "numeric",
    autocomplete: "off",
    title: `A whole number in ${dim.range}`,
    input() {
      field.setAttribute("aria-invalid", typed() === null);
      if (typed() !== null) set(typed());
    },
    blur: refresh,
    keydown(event) {
      const step = { ArrowUp: 1n, ArrowDown: -1n }[event.key];
      if (!step) return;
      event.preventDefault();
      const place = dim.placeOf(current());
      set(dim.at(dim.clipped((dim.at(place) - current()) * step > 0n ? place : place + step)));
    },
  });
  const slider = html("input", {
    type: "range",
    max: dim.reach,
    "aria-label": `Slide ${dim.name}`,
    input: () => set(dim.at(dim.clipped(BigInt(Math.round(slider.valueAsNumber))))),
  });
  watch(["run"], refresh);
  return [html("label", { for: field.id }, dim.name), field, slider];
}

function showAnswer() {
  const { verdict, node, reason } = state.run;
  const culprit = node !== null && link(report.nodes[node].name, () => showNode(node));
  byId("answer").className = VERDICT_NAMES[verdict];
  refill(byId("outcome"), html("b", {}, OUTCOMES[verdict]), culprit && [" at ", culprit, ` (${report.nodes[node].op})`]);
  const proviso = report.has_provisos ? "Provided that the data is as the top of the page says." : "";
  byId("reason").textContent = verdict === VALID ? proviso : reason;
}

/** A task: the nearest valid size; or, where none is proved, the nearest that is not known to fail. */
function* offerFor(point, verdict) {
  const valid = yield* nearestValid(point);
  if (valid) return { point: valid.point, title: valid.isNearest ? "Nearest valid size" : "A valid size" };
  const hopeful = verdict >= FAILS && certainTests.length < tests.length && (yield* nearestValid(point, certainTests));
  return hopeful && { point: hopeful.point, title: "Not known to fail" };
}

function showNearest() {
  const [line, { verdict, point }] = [byId("nearest"), state.run];
  refill(line);
  if (verdict === VALID || !freeDims.length) return stopTask(line);
  startTask(line, offerFor(point, verdict), (found) => {
    if (!found) return refill(line, "No size was found that is proved valid.");
    const changed = freeDims.filter((dim) => found.point[dim.number] !== point[dim.number]);
    const take = () => {
      trySize(found.point);
      byId(`dim-${changed[0].number}`).focus({ preventScroll: true }); // as this link is gone
    };
    refill(line, `${found.title}: `, link(sizesText(found.point, changed), take));
  });
}

function showCosts() {
  const costs = Object.entries(report.measures).map(([measure, title]) => [measure, title, state.run.cost(measure)]);
  refill(byId("costs"), costs.map(([measure, title, cost]) => {
    const amount = html("data", { value: cost?.amount ?? "", title: cost?.amount?.toLocaleString("en") ?? null }, costText(measure, cost));
    return html("div", {}, html("dt", {}, title), html("dd", {}, html("b", {}, amount)));
  }));
  const notes = [
    costs.some(([, , cost]) => cost?.byData && cost.amount !== null) && "Each size that data decides is at its upper limit.",
    costs.some(([, , cost]) => cost) && state.run.verdict === UNDECIDED && "These are the costs if the run passes.",
  ];
  byId("cost-note").textContent = notes.filter(Boolean).join(" ");
}

function startTrial() {
  refill(byId("dims"), freeDims.flatMap(dimControls));
  for (const react of [showAnswer, showNearest, showCosts]) watch(["run"], react);
}
