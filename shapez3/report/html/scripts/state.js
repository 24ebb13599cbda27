// What is shown: a size, a view of the graph, and a selected row.
// The address holds it too, so that Back works and a link can point at it: #view=3&row=17&size=1,224,224

const state = { run: new Run(pointOf(report.start)), view: 0, row: null };
const watchers = [];

/** Calls `react` now, and whenever one of these parts of the state changes. */
function watch(parts, react) {
  watchers.push({ parts, react });
  react();
}

function change(changes) {
  const changed = Object.keys(changes).filter((part) => state[part] !== changes[part]);
  Object.assign(state, changes);
  for (const { parts, react } of watchers) if (parts.some((part) => changed.includes(part))) react();
}

const runAt = (point) => (samePoint(point, state.run.point) ? state.run : new Run(point));
const address = () => `#view=${state.view}${state.row === null ? "" : `&row=${state.row}`}&size=${state.run.point}`;

let addressTimer;

function trySize(point) {
  change({ run: runAt(point) });
  // Browsers limit how often the address may change, and a slider is quicker than that.
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", address()), 300);
}

function go(changes) {
  change(changes);
  if (location.hash !== address()) history.pushState(null, "", address());
}

function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const among = (list, text) => (/^\d+$/.test(text) && list[Number(text)] ? Number(text) : null);
  const size = asked.get("size")?.split(",");
  const isSize = size?.length === dims.length && size.every((each) => /^-?\d+$/.test(each));
  change({
    run: runAt(pointOf(isSize ? size : report.start)),
    view: among(report.views, asked.get("view")) ?? 0,
    row: among(report.rows, asked.get("row")),
  });
}
