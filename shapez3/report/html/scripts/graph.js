// Draws one view of the graph, and keeps its marks and numbers in step with the size that is tried.

class GraphView {
  constructor() {
    this.viewport = new Viewport(byId("canvas"), byId("picture"));
    byId("zoom-in").addEventListener("click", () => this.viewport.zoom(ZOOM.step));
    byId("zoom-out").addEventListener("click", () => this.viewport.zoom(1 / ZOOM.step));
    byId("fit").addEventListener("click", () => this.viewport.fit());
    byId("graph").addEventListener("visit", () => this.visit());
    watch(["view"], () => this.draw());
    watch(["view", "run", "row"], () => this.mark());
    watch(["view", "row"], () => this.reveal());
  }

  draw() {
    const [left, hadFocus] = [this.number, byId("graph").contains(document.activeElement)];
    const view = (this.view = report.views[(this.number = state.view)]);
    const arrows = view.arrows.toSorted((a, b) => a.arrow.on_path - b.arrow.on_path);
    this.arrows = arrows.map((placed) => ({ ...placed, element: this.arrowOf(placed) }));
    this.boxes = view.boxes.map((placed) => ({ ...placed, element: this.boxOf(placed) }));
    const frames = view.frames.map(([title, area]) =>
      svg("g", { class: "frame" }, svg("rect", { ...area, rx: 8 }), svg("text", { x: area.x + area.width - 9, y: area.y + 15 }, title)));
    refill(byId("sheet"), frames, [...this.arrows, ...this.boxes].map(({ element }) => element));
    this.drawNavigation();
    this.viewport.open(view.area);
    // On the way out of a block, its box is where the reader was.
    this.leftBlock = this.boxes.find(({ box }) => lineage(left).includes(box.opens));
    this.wantsFocus = hadFocus;
  }

  drawNavigation() {
    const trail = lineage(state.view);
    const button = (n, isCurrent) =>
      html("button", { "aria-current": isCurrent && "true", click: () => go({ view: n, row: null }) }, report.views[n].title);
    const roots = [...report.views.keys()].filter((n) => report.views[n].parent === null);
    refill(byId("tabs"), roots.length > 1 && roots.map((n) => button(n, n === trail[0])));
    refill(byId("trail"), trail.length > 1 && trail.flatMap((n, depth) => [depth && "›", button(n, n === state.view)]));
  }

  boxOf({ box, label, detail, area }) {
    const act = box.opens !== null ? () => go({ view: box.opens, row: null }) : box.row !== null ? () => go({ row: box.row }) : null;
    const keydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      act();
    };
    const x = area.x + area.width / 2;
    return svg(
      "g",
      act ? { role: "button", tabindex: 0, click: act, keydown } : {},
      svg("title", {}, [box.name, box.detail].filter(Boolean).join(": ")),
      box.kind === "block" && svg("rect", { ...area, rx: 6, transform: "translate(3 3)" }),
      svg("rect", { ...area, rx: ["op", "block"].includes(box.kind) ? 6 : area.height / 2 }),
      svg("text", { x, y: area.y + 16 }, label),
      detail && svg("text", { class: "detail", x, y: area.y + 31 }, detail),
    );
  }

  arrowOf({ arrow, path, lines, area }) {
    const names = arrow.rows.slice(0, 9).map((row) => report.rows[row].name);
    return svg(
      "g",
      { click: () => go({ row: arrow.rows[0] }) },
      svg("title", {}, `${names[0]}: ${arrow.shape}${names.length > 1 ? `; also ${names.slice(1).join(", ")}` : ""}`),
      svg("path", { d: path }),
      lines.map((line, n) => {
        const kind = { "=": "value", "(": "aside" }[line[0]] ?? null;
        return svg("text", { class: kind, x: area.x + 6, y: area.y + report.line_height * (n + 1) - 3 }, line);
      }),
    );
  }

  mark() {
    const { run, row } = state;
    // The failing path was worked out for one size, and says nothing of others.
    const isAtFinding = samePoint(pointOf(this.view.at), run.point);
    const selected = row === null ? null : drawnNodeOf(row);
    const isOwn = this.boxes.some(({ box }) => box.row === row);
    for (const each of this.boxes) {
      const { box, element } = each;
      each.mark = holds(box, run.node) ? (run.verdict === FAILS ? "fault" : "doubt") : isAtFinding && box.mark === "path" ? "path" : "plain";
      each.isSelected = row !== null && (isOwn ? box.row === row : holds(box, selected));
      const hasFinding = each.mark === "plain" && ["fault", "doubt"].includes(box.mark);
      element.setAttribute("class", `box ${box.kind} ${each.mark}${hasFinding ? " blamed" : ""}${each.isSelected ? " selected" : ""}`);
    }
    for (const { arrow, element } of this.arrows) {
      element.setAttribute("class", `arrow${isAtFinding && arrow.on_path ? " path" : ""}${arrow.skipped ? " skips" : ""}`);
      const [line, { text }] = [element.querySelector(".value"), run.shape(report.rows[arrow.rows[0]])];
      if (line) line.textContent = text && text !== arrow.shape ? `= ${text}` : "";
    }
  }

  /** The box that matters most: the selected one, the block that was just left, the one that fails, or the first. */
  get subject() {
    const [selected, failing] = [(each) => each.isSelected, (each) => ["fault", "doubt"].includes(each.mark)];
    const blamed = ({ box }) => ["fault", "doubt"].includes(box.mark);
    const top = this.boxes.toSorted((a, b) => a.area.y - b.area.y)[0];
    return (this.boxes.find(selected) ?? this.leftBlock ?? this.boxes.find(failing) ?? this.boxes.find(blamed) ?? top)?.element;
  }

  reveal() {
    const isNewView = this.revealed !== this.view;
    this.revealed = this.view;
    if (this.subject && (isNewView || this.boxes.some((each) => each.isSelected))) this.viewport.reveal(this.subject, isNewView);
    if (isNewView && this.wantsFocus) this.visit();
  }

  /** Brings the reader here, from wherever on the page they were. */
  visit() {
    const subject = this.subject ?? byId("canvas");
    this.viewport.reveal(subject);
    byId("graph").scrollIntoView({ block: "nearest" });
    subject.scrollIntoView({ block: "nearest", inline: "nearest" });
    (subject.hasAttribute("tabindex") ? subject : byId("canvas")).focus({ preventScroll: true });
  }

  /** Closes the selection, or else the open block. */
  back() {
    if (state.row !== null) {
      if (byId("inspector").contains(document.activeElement)) this.visit();
      go({ row: null });
    } else if (this.view.parent !== null) {
      go({ view: this.view.parent });
    }
  }
}
