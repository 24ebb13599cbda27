"use strict";
// The address says what is shown, so that Back works and a link can point at it: #view=3, #find=logits.

const views = [...document.querySelectorAll(".view")];
const search = document.getElementById("search");
const rows = [...document.querySelectorAll("#tensors tbody tr")];
const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  const matches = texts.map((text) => words.every((word) => text.includes(word)));
  rows.forEach((row, n) => (row.hidden = !matches[n]));
  const counts = [matches.filter(Boolean).length, rows.length].map((count) => count.toLocaleString("en"));
  document.getElementById("count").textContent = counts.join(" of ");
}

function show(number) {
  if (!views[number]) return;
  views.forEach((view, n) => (view.hidden = n !== number));
  for (const tab of document.querySelectorAll("#graph nav a")) {
    tab.classList.toggle("current", tab.hash === `#view=${number}`);
  }
  const canvas = views[number].querySelector(".canvas");
  const fault = canvas.querySelector(".fault, .doubt");
  const [inner, outer] = [fault ?? canvas.firstElementChild, canvas].map((each) => each.getBoundingClientRect());
  const across = inner.left + inner.width / 2 - outer.left - outer.width / 2;
  canvas.scrollBy(across, fault ? inner.bottom + 160 - outer.bottom : 0);
}

function follow() {
  const asked = new URLSearchParams(location.hash.slice(1));
  if (asked.has("find") && search) {
    search.value = asked.get("find");
    search.dispatchEvent(new Event("input"));
    document.getElementById("tensors").scrollIntoView();
    return;
  }
  show(Number(asked.get("view")));
  const graph = document.getElementById("graph");
  if (asked.has("view") && graph?.getBoundingClientRect().top < 0) graph.scrollIntoView();
}

search?.addEventListener("input", filter);
addEventListener("hashchange", follow);
show(0);
follow();
