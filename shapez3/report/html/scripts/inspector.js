// The selected tensor, with the node that makes it: its operands, its source line, and the findings about it.

const MOST_LISTED = 12;

function shapeText(row) {
  const [variant, { text, note }] = [state.run.variant(row), state.run.shape(row)];
  if (!variant) return note;
  const formula = formulaOf(variant);
  return `${variant.dtype}${formula}${text === formula ? "" : text ? ` = ${text}` : ` (${note})`}`;
}

function listed(title, items, describe) {
  const more = items.length > MOST_LISTED && html("dd", { class: "faint" }, `and ${items.length - MOST_LISTED} more`);
  return items.length ? [html("dt", {}, title), ...items.slice(0, MOST_LISTED).map((each) => html("dd", {}, describe(each))), more] : [];
}

/** The nodes that one execution of a line records, with those of the layers that it calls. */
function nodesOnLine(number) {
  const lineOf = (node) => {
    if (!node?.source.length) return null;
    const blocks = node.name.split("/").slice(0, -1).filter((step) => step !== node.module);
    const lines = node.source.map((n) => `${report.locations[n].file}:${report.locations[n].line}`);
    return `${lines} ${blocks}`;
  };
  const [line, found] = [lineOf(report.nodes[number]), [number]];
  while (lineOf(report.nodes[found[0] - 1]) === line) found.unshift(found[0] - 1);
  while (lineOf(report.nodes[found.at(-1) + 1]) === line) found.push(found.at(-1) + 1);
  return found.filter((n) => n === number || !WEIGHTS.includes(report.nodes[n].op));
}

function sourceOf(number) {
  const [place, ...calls] = report.nodes[number].source.map((n) => report.locations[n]);
  if (!place) return [];
  const where = ({ file, line }) => html("span", { class: "faint" }, `${file}:${line}`);
  const [before, marked, after] = place.text;
  const others = nodesOnLine(number);
  const opAndShape = (n) => [
    n === number ? html("b", {}, report.nodes[n].op) : link(report.nodes[n].op, () => showNode(n)),
    ` ${report.nodes[n].rows.map((row) => shapeText(report.rows[row])).join(", ")}`,
  ];
  return [
    ...listed("source", [place], () => [where(place), html("div", { class: "source" }, before, html("mark", {}, marked), after)]),
    ...listed("on this line", others.length > 1 ? others : [], opAndShape),
    ...listed("called from", calls, (call) => [where(call), ` ${call.text.join("")}`]),
  ];
}

function showSelection(close) {
  const panel = byId("inspector");
  panel.hidden = state.row === null;
  if (panel.hidden) return;
  const [row, hadFocus] = [report.rows[state.row], panel.contains(document.activeElement)];
  const node = report.nodes[row.node];
  const tensor = (n) => [link(report.rows[n].name, () => showRow(n)), ` ${shapeText(report.rows[n])}`];
  const findings = [...report.findings.keys()].filter((n) => node && report.findings[n].node === row.node);
  const isCulprit = node && state.run.node === row.node;
  refill(
    panel,
    html(
      "div",
      { class: "heading" },
      html("h3", {}, row.name),
      node && html("span", { class: "faint" }, node.name === row.name ? node.op : `${node.op} ${node.name}`),
      html(
        "div",
        { class: "buttons" },
        html("button", { click: () => byId("tensors").dispatchEvent(new Event("visit")) }, "Show its row"),
        html("button", { "aria-label": "Close", click: close }, "×"),
      ),
    ),
    html(
      "dl",
      {},
      listed("shape", [row], (each) => html("b", { id: "selected-shape" }, shapeText(each))),
      listed(VERDICT_WORDS[state.run.verdict], isCulprit ? [state.run.reason] : [], (reason) => reason),
      listed("finding", findings, (n) => link(findingTitle(n), () => showFinding(n))),
      listed("module", node?.module ? [node.module] : [], (module) => module),
      node && sourceOf(row.node),
      listed("reads", node?.inputs ?? [], tensor),
      listed("also makes", node?.rows.filter((n) => n !== state.row) ?? [], tensor),
      listed("read by", readers[state.row], (n) => [link(report.nodes[n].name, () => showNode(n)), ` ${report.nodes[n].op}`]),
    ),
  );
  if (hadFocus) panel.focus({ preventScroll: true });
}
