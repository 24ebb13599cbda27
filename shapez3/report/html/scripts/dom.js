// Makes elements. Children that are strings become text nodes, so no name is ever read as markup.

const byId = (id) => document.getElementById(id);

/** An attribute that is a function listens to the event of its name; one that is null or false is left out. */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== null && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(byId("picture").namespaceURI, tag), attributes, children);
const refill = (element, ...children) => element.replaceChildren(...children.flat().filter(Boolean));
const link = (text, click) => html("button", { class: "link", click }, text);

function offerDims(select, chosen, ...others) {
  refill(select, freeDims.map((dim) => html("option", { value: dim.number }, dim.name)), others);
  select.value = chosen?.number ?? "";
}

const chosenDim = (select) => (select.value === "" ? null : dims[select.value]);

/** Where a pointer is, in the coordinates of an SVG element. */
const pointerIn = (element, event) =>
  new DOMPoint(event.clientX, event.clientY).matrixTransform(element.getScreenCTM().inverse());
