// Where each node is in the pictures, and how to get there.

const nodeOfBox = (box) => (box.kind === "elsewhere" ? null : (report.rows[box.row]?.node ?? null));
const homes = new Map(); // the view in the tree of blocks that has a node's box, or the shut block that holds it
const readers = report.rows.map(() => []);

report.views.forEach((view, n) => {
  for (const { box } of view.is_excerpt ? [] : view.boxes) {
    for (const node of [nodeOfBox(box), ...box.hidden]) if (node !== null) homes.set(node, n);
  }
});
report.nodes.forEach((node, n) => new Set(node.inputs).forEach((row) => readers[row].push(n)));

/** A view and those that it lies in, outermost first. */
function lineage(view) {
  return view === null || view === undefined ? [] : [...lineage(report.views[view].parent), view];
}

/** Whether a box is the node's own, or a block that it lies in. */
function holds(box, node) {
  if (node === null) return false;
  return nodeOfBox(box) === node || box.hidden.includes(node) || lineage(homes.get(node)).includes(box.opens);
}

const isDrawnIn = (view, node) => node !== null && report.views[view].boxes.some(({ box }) => nodeOfBox(box) === node);

/** The node of a row; or, for a weight or a helper that has no box, the first to read it that has one. */
function drawnNodeOf(row) {
  const rows = new Set([row]);
  for (const each of rows) {
    const nodes = [report.rows[each].node, ...readers[each]].filter((node) => node !== null);
    const drawn = nodes.find((node) => homes.has(node) || isDrawnIn(state.view, node));
    if (drawn !== undefined) return drawn;
    for (const node of nodes) for (const result of report.nodes[node].rows) rows.add(result);
  }
  return null;
}

/** Selects a row, and opens a view that has its box. */
function showRow(row, run = state.run) {
  const node = drawnNodeOf(row);
  const excerpt = report.views.findIndex((view, n) => view.is_excerpt && node === run.node && isDrawnIn(n, node));
  const view = isDrawnIn(state.view, node) ? state.view : excerpt >= 0 ? excerpt : (homes.get(node) ?? state.view);
  go({ run, view, row });
  byId("graph").dispatchEvent(new Event("visit"));
}

const showNode = (node, run) => showRow(report.nodes[node].rows[0], run);
