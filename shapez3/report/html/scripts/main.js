// Starts each part of the page, and handles the keys that work everywhere.

function startTheme() {
  const [button, system] = [byId("theme"), matchMedia("(prefers-color-scheme: dark)")];
  const { style } = document.documentElement;
  const isDark = () => (style.colorScheme ? style.colorScheme === "dark" : system.matches);
  const label = () => (button.textContent = isDark() ? "Light theme" : "Dark theme");
  button.addEventListener("click", () => {
    style.colorScheme = isDark() ? "light" : "dark";
    label();
  });
  system.addEventListener("change", label);
  label();
}

followAddress();
addEventListener("popstate", followAddress);
startTheme();
startFindings();
startTrial();
const sizeMap = byId("map") && new SizeMap();
if (byId("curves")) startCurves();
// Before the graph, which must know how much room the inspector leaves it.
watch(["row", "run"], () => showSelection(() => graphView.back()));
const graphView = new GraphView();
const tensorTable = new TensorTable();

addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    if (event.target === tensorTable.search && tensorTable.search.value) tensorTable.clear();
    else graphView.back();
  } else if (event.key === "/" && event.target !== tensorTable.search && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    tensorTable.search.select();
    tensorTable.search.focus();
  }
});
