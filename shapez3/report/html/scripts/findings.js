// Leads from each finding to its node, and back.

const findingElements = [...document.querySelectorAll(".finding")];
const findingTitle = (n) => findingElements[n].querySelector(".lines div").textContent;

function showFinding(n) {
  findingElements[n].scrollIntoView({ block: "nearest" });
  findingElements[n].focus({ preventScroll: true });
}

function startFindings() {
  report.findings.forEach(({ node, at }, n) => {
    if (node === null) return;
    const click = () => showNode(node, at ? runAt(pointOf(at)) : state.run);
    findingElements[n].append(html("button", { click }, "Show in the graph"));
  });
}
