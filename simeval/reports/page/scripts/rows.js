import { el, fill } from "./dom.js";

const SPARE_ROWS = 8;

/** Rows of one height, of which only those in sight exist. `scroller` holds `node`, perhaps under a sticky head. */
export class VirtualRows {
  #drawn = new Map();

  constructor(scroller, height, draw) {
    Object.assign(this, { scroller, height, draw, items: [], node: el(".rows") });
    scroller.addEventListener("scroll", () => this.#update(), { passive: true });
    new ResizeObserver(() => this.#update()).observe(scroller);
  }

  show(items) {
    this.items = items;
    this.#drawn.clear();
    fill(this.node).style.height = `${items.length * this.height}px`;
    this.#update();
  }

  /** Scroll no further than it takes to see a row, or so that it's in the middle, and return its element. */
  reveal(index, { centred = false } = {}) {
    const top = index * this.height;
    const lowest = top + this.height + this.node.offsetTop - this.scroller.clientHeight;
    this.scroller.scrollTop = centred ? (top + lowest) / 2 : Math.min(top, Math.max(this.scroller.scrollTop, lowest));
    this.#update();
    return this.#drawn.get(index);
  }

  #update() {
    const { scrollTop, clientHeight } = this.scroller;
    const first = Math.max(0, Math.floor(scrollTop / this.height) - SPARE_ROWS);
    const end = Math.min(this.items.length, Math.ceil((scrollTop + clientHeight) / this.height) + SPARE_ROWS);
    for (const [index, row] of this.#drawn) {
      if (index < first || index >= end) {
        row.remove();
        this.#drawn.delete(index);
      }
    }
    for (let index = end - 1; index >= first; index--) {
      if (this.#drawn.has(index)) continue;
      const row = this.draw(this.items[index], index);
      Object.assign(row.style, { top: `${index * this.height}px`, height: `${this.height}px` });
      const later = [...this.#drawn.keys()].filter((other) => other > index);
      this.node.insertBefore(row, this.#drawn.get(Math.min(...later)) ?? null); // in order, for screen readers
      this.#drawn.set(index, row);
    }
  }
}
