// A flame graph with zoom, search and keys. It knows a tree of widths, and asks for all else.
"use strict";

class FlameGraph {
  static ROW_PIXELS = 18;
  static NARROWEST_SHARE = 0.001;
  static NARROWEST_NAMED_SHARE = 0.015;
  static SHORTEST_FOLDED_RUN = 8;

  /**
   * Fills `card`. Nodes are indices into `parents`: 0 is the root, and parents come first.
   *   name(node)      the text in its box
   *   color(node)     a CSS colour; see `boxColor`
   *   describe(node)  the lines of its tooltip
   *   onSelect(node)  optional: it was clicked
   *   onSearch(test)  optional: the search changed; `test` takes a name, or is null
   */
  constructor(card, parents, callbacks) {
    Object.assign(this, { parents, onSelect() {}, onSearch() {} }, callbacks);
    this.zoomed = 0;
    this.cursor = 0;
    this.test = null;
    this.isMarked = () => false;
    this.build(card);
    this.listenToPointer();
    this.listenToKeys();
  }

  /** Draws, or draws again. A node's width is at least the sum of its children's. */
  show(widths) {
    this.widths = widths;
    this.children = Array.from(this.parents, () => []);
    for (let node = 1; node < this.parents.length; node++)
      if (widths[node] > 0) this.children[this.parents[node]].push(node);
    for (const nodes of this.children) nodes.sort((a, b) => widths[b] - widths[a] || a - b);
    this.foldRecursion();
    while (this.zoomed && !(widths[this.zoomed] > 0)) this.zoomed = this.parents[this.zoomed];
    this.findMatches();
    this.zoom(this.zoomed);
  }

  /** A long run of boxes with one name and one width is drawn as its last. */
  foldRecursion() {
    const { parents, widths, children } = this;
    this.drawnParents = Array.from(parents);
    this.runLengths = new Map();
    const next = (node) =>
      children[node].find(
        (child) => widths[child] === widths[node] && this.name(child) === this.name(node),
      );
    for (const pending = [0]; pending.length;) {
      const parent = pending.pop();
      children[parent].forEach((first, place) => {
        let [last, length] = [first, 1];
        for (let below; (below = next(last)); length++) last = below;
        pending.push(last);
        if (length < FlameGraph.SHORTEST_FOLDED_RUN) return;
        children[parent][place] = last;
        this.drawnParents[last] = parent;
        this.runLengths.set(last, length);
      });
    }
  }

  zoom(node) {
    this.zoomed = this.cursor = node;
    this.reset.disabled = node === 0;
    this.draw();
  }

  search(query) {
    this.test = query ? nameMatcher(query) : null;
    this.findMatches();
    this.draw();
    this.onSearch(this.test);
  }

  /** Underlines the nodes that pass a test. */
  mark(isMarked) {
    this.isMarked = isMarked;
    for (const [node, box] of this.boxes) box.classList.toggle("marked", isMarked(node));
  }

  build(card) {
    this.matched = element("span", { id: "matched", role: "status" });
    this.input = element("input", {
      id: "search",
      type: "search",
      placeholder: "Search functions  ( / )",
      "aria-label": "Search functions by text or regular expression",
    });
    this.reset = element("button", { id: "reset-zoom" }, "Reset zoom");
    this.layer = element("div", { class: "flame-boxes" });
    this.view = element("div", { class: "flame", tabindex: 0, role: "application" }, this.layer);
    this.view.ariaLabel = "Flame graph. Arrow keys move, Enter zooms in and Escape zooms out.";
    const title = element("h2", {}, "Flame graph");
    const hint = element("span", { class: "muted fill clip" }, "Click to zoom. Callers are above.");
    const bar = element("div", { class: "bar" }, title, hint, this.matched, this.input, this.reset);
    card.append(bar, this.view);
    this.input.addEventListener("input", () => this.search(this.input.value.trim()));
    this.reset.addEventListener("click", () => this.zoom(0));
  }

  listenToPointer() {
    this.layer.addEventListener("click", ({ target }) => {
      if (target.dataset.node) this.choose(Number(target.dataset.node));
    });
    this.layer.addEventListener("pointermove", ({ target, clientX, clientY }) => {
      if (!target.dataset.node) return tooltip.hide();
      tooltip.show(this.describe(Number(target.dataset.node)), clientX, clientY);
    });
    this.layer.addEventListener("pointerleave", () => tooltip.hide());
  }

  listenToKeys() {
    const sibling = (step) => {
      const row = this.children[this.drawnParents[this.cursor]] ?? [];
      return row[row.indexOf(this.cursor) + step];
    };
    onKeys(this.view, {
      ArrowUp: () => this.moveCursor(this.drawnParents[this.cursor]),
      ArrowDown: () => this.moveCursor(this.children[this.cursor][0]),
      ArrowLeft: () => this.moveCursor(sibling(-1)),
      ArrowRight: () => this.moveCursor(sibling(1)),
      Enter: () => this.choose(this.cursor),
      Escape: () => this.zoom(0),
    });
    this.view.addEventListener("blur", () => tooltip.hide());
    document.addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === this.input) return;
      event.preventDefault();
      this.input.select();
      this.input.focus();
    });
  }

  choose(node) {
    this.zoom(node);
    this.onSelect(node);
  }

  moveCursor(node) {
    if (!this.boxes.has(node)) return;
    this.boxes.get(this.cursor)?.classList.remove("cursor");
    this.cursor = node;
    const box = this.boxes.get(node);
    box.classList.add("cursor");
    box.scrollIntoView({ block: "nearest" });
    const { left, top } = box.getBoundingClientRect();
    tooltip.show(this.describe(node), left, top);
  }

  /** A match below another match adds nothing to the share. */
  findMatches() {
    const count = this.parents.length;
    const covered = new Uint8Array(count);
    this.matches = new Uint8Array(count);
    let width = 0;
    for (let node = 1; this.test && node < count; node++) {
      this.matches[node] = this.test(this.name(node));
      covered[node] = covered[this.parents[node]] | this.matches[node];
      if (this.matches[node] && !covered[this.parents[node]]) width += this.widths[node];
    }
    this.matched.textContent = this.test ? `${formatShare(width, this.widths[0])} matched` : "";
  }

  draw() {
    this.boxes = new Map();
    const above = [];
    for (let node = this.zoomed; node > 0;) above.push((node = this.drawnParents[node]));
    above.reverse().forEach((node, row) => this.addBox(node, row, 0, 1).classList.add("above"));

    let rows = 0;
    const pending = [[this.zoomed, above.length, 0, 1]];
    while (pending.length) {
      const [node, row, left, share] = pending.pop();
      this.addBox(node, row, left, share);
      rows = Math.max(rows, row + 1);
      let next = left;
      for (const child of this.children[node]) {
        const part = this.widths[child] / this.widths[this.zoomed];
        if (part < FlameGraph.NARROWEST_SHARE) break;
        pending.push([child, row + 1, next, part]);
        next += part;
      }
    }

    const all = document.createDocumentFragment();
    for (const box of this.boxes.values()) all.append(box);
    this.layer.replaceChildren(all);
    this.layer.style.height = `${rows * FlameGraph.ROW_PIXELS}px`;
    this.boxes.get(this.cursor)?.classList.add("cursor");
    tooltip.hide();
  }

  addBox(node, row, left, share) {
    const box = element("div", { class: "flame-box", "data-node": node });
    const times = this.runLengths.has(node) ? ` ×${this.runLengths.get(node)}` : "";
    if (share >= FlameGraph.NARROWEST_NAMED_SHARE) box.textContent = this.name(node) + times;
    if (this.matches[node]) box.classList.add("match");
    if (this.isMarked(node)) box.classList.add("marked");
    box.style.top = `${row * FlameGraph.ROW_PIXELS}px`;
    box.style.left = `${100 * left}%`;
    box.style.width = `${100 * share}%`;
    box.style.setProperty("--color", this.color(node));
    this.boxes.set(node, box);
    return box;
  }
}
