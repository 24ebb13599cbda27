// Moves and zooms a picture. Its frame scrolls as any element does, so touch and the arrow keys need no code.

const ZOOM = { step: 1.25, least: 0.05, most: 4, legible: 0.9 };
const DRAG = 4; // pixels; less than this is a click

class Viewport {
  constructor(frame, picture) {
    Object.assign(this, { frame, picture, scale: 1 });
    frame.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // a pinch on a touchpad comes with Ctrl too
      event.preventDefault();
      this.zoom(ZOOM.step ** Math.max(-1, Math.min(1, -event.deltaY / 40)), event);
    }, { passive: false });
    frame.addEventListener("keydown", (event) => {
      const factor = { "+": ZOOM.step, "=": ZOOM.step, "-": 1 / ZOOM.step }[event.key];
      if (event.ctrlKey || event.metaKey) return;
      if (factor) this.zoom(factor);
      if (event.key === "0") this.fit();
    });
    frame.addEventListener("pointerdown", (event) => {
      const isOnBar = event.target === frame && (event.offsetX >= frame.clientWidth || event.offsetY >= frame.clientHeight);
      const canDrag = event.pointerType !== "touch" && event.button === 0 && !isOnBar;
      this.grip = canDrag ? { x: event.clientX, y: event.clientY, left: frame.scrollLeft, top: frame.scrollTop } : null;
    });
    frame.addEventListener("pointermove", (event) => {
      if (!this.grip || !event.buttons) return;
      const [dx, dy] = [event.clientX - this.grip.x, event.clientY - this.grip.y];
      // The frame then gets the click that ends the drag, and the box under the pointer does not.
      if (Math.hypot(dx, dy) > DRAG) frame.setPointerCapture(event.pointerId);
      if (frame.hasPointerCapture(event.pointerId)) frame.scrollTo(this.grip.left - dx, this.grip.top - dy);
    });
    addEventListener("pointerup", () => (this.grip = null));
  }

  /** Starts on a new picture: all of it if it can be read so, or else its top. */
  open(area) {
    this.area = area;
    this.picture.setAttribute("viewBox", `${area.x} ${area.y} ${area.width} ${area.height}`);
    this.setScale(Math.max(ZOOM.legible, Math.min(1, this.fitting)));
    this.frame.scrollTo(0, 0);
  }

  get fitting() {
    return Math.min((this.frame.offsetWidth - 4) / this.area.width, (this.frame.offsetHeight - 4) / this.area.height);
  }

  setScale(scale) {
    this.scale = Math.max(Math.min(ZOOM.least, this.fitting), Math.min(ZOOM.most, scale));
    this.picture.setAttribute("width", this.area.width * this.scale);
    this.picture.setAttribute("height", this.area.height * this.scale);
  }

  fit() {
    this.setScale(Math.min(this.fitting, 1.5));
  }

  get middle() {
    const { x, y } = this.frame.getBoundingClientRect();
    return { clientX: x + this.frame.clientWidth / 2, clientY: y + this.frame.clientHeight / 2 };
  }

  /** What is under the pointer stays there. */
  zoom(factor, pointer = this.middle) {
    const fixed = pointerIn(this.picture, pointer);
    this.setScale(this.scale * factor);
    const moved = fixed.matrixTransform(this.picture.getScreenCTM());
    this.frame.scrollBy(moved.x - pointer.clientX, moved.y - pointer.clientY);
  }

  /** Brings an element to the middle, unless it is in sight already and need not be. */
  reveal(element, always = false) {
    const [inner, outer] = [element, this.frame].map((each) => each.getBoundingClientRect());
    const isInSight = inner.left >= outer.left && inner.right <= outer.left + this.frame.clientWidth
      && inner.top >= outer.top && inner.bottom <= outer.top + this.frame.clientHeight;
    const { clientX, clientY } = this.middle;
    if (always || !isInSight) this.frame.scrollBy(inner.x + inner.width / 2 - clientX, inner.y + inner.height / 2 - clientY);
  }
}
