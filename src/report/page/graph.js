// The control-flow graph of one function, coloured by divergence.
"use strict";

/** Layout takes more than linear time, so a larger function is shown a part at a time. */
const MOST_BLOCKS = 60;
const MOST_ARRIVALS = 4;
const NODE = { width: 76, height: 32 };
const LABEL = { width: 46, height: 20 };
const EXIT_LENGTH = 18;

function arrowHead(kind) {
  const shape = { refX: 6, refY: 3, markerWidth: 6, markerHeight: 6, markerUnits: "userSpaceOnUse", orient: "auto" };
  return svg("marker", { id: `arrow-${kind}`, ...shape }, svg("path", { class: `arrow ${kind}`, d: "M0,0L6,3L0,6z" }));
}

class Graph {
  #nodes = new Map();

  /** `onSelect` is given a function and the number of one of its blocks. */
  constructor(card, onSelect) {
    this.onSelect = onSelect;
    this.detail = html("span", { class: "detail" });
    this.turns = [-1, 1].map((direction) => {
      const turn = () => this.#select(this.first + direction * MOST_BLOCKS);
      return html("button", { onclick: turn }, direction < 0 ? "Earlier" : "Later");
    });
    this.view = html("div", {
      class: "view",
      role: "listbox",
      tabindex: 0,
      "aria-label": "Blocks",
      onkeydown: (event) => {
        const step = stepOf(event, this.owner.blocks.length, 10);
        if (step === undefined) return;
        event.preventDefault();
        this.#select(this.current + step);
      },
    });
    const swatch = (kind, text) => html("span", {}, html("i", { class: kind }), text);
    const legend = html(
      "p",
      { class: "legend" },
      ["uniform", "divergent 1", "2", "3+"].map((text, depth) => swatch(divergenceClass(depth), text)),
      swatch("splits", "lanes split"),
      swatch("back", "back edge"),
    );
    const toggle = () => (fit.ariaPressed = this.view.classList.toggle("fitted"));
    const fit = html("button", { "aria-pressed": "false", onclick: toggle }, "Fit");
    const bar = html("div", { class: "bar" }, html("h3", {}, "Control flow"), this.detail, this.turns, fit);
    setChildren(card, bar, this.view, legend);
  }

  #select(block) {
    this.onSelect(this.owner, clamp(block, 0, this.owner.blocks.length - 1));
  }

  /** Shows the part of a function that has the `current` block, and marks the set of `linked` ones. */
  link(owner, current, linked) {
    const first = current - (current % MOST_BLOCKS);
    if (owner !== this.owner || first !== this.first) this.#draw(owner, first);
    this.current = current;
    for (const [block, node] of this.#nodes) {
      node.classList.toggle("linked", linked.has(block));
      node.ariaSelected = block === current;
    }
    const node = this.#nodes.get(current);
    this.view.setAttribute("aria-activedescendant", node.id);
    const [box, view] = [node.getBoundingClientRect(), this.view.getBoundingClientRect()];
    if (box.top < view.top || box.bottom > view.bottom) this.view.scrollTop += box.top - view.top - view.height / 3;
    if (box.left < view.left || box.right > view.right) this.view.scrollLeft += box.left - view.left - view.width / 3;
  }

  #draw(owner, first) {
    Object.assign(this, { owner, first });
    const count = owner.blocks.length;
    const end = Math.min(first + MOST_BLOCKS, count);
    this.detail.textContent = count > MOST_BLOCKS ? `b${first} to b${end - 1} of ${count}` : counted(count, "block");
    this.detail.title = owner.name;
    for (const button of this.turns) button.hidden = count <= MOST_BLOCKS;
    this.turns[0].ariaDisabled = first === 0;
    this.turns[1].ariaDisabled = end === count;

    const layout = this.#layOut(first, end);
    const nodes = layout.nodes().map((name) => layout.node(name));
    this.#nodes = new Map(nodes.map((node) => [node.block, this.#node(node)]));
    const edges = layout.edges().map((edge) => this.#edge(layout.edge(edge), layout.node(edge.v), layout.node(edge.w)));
    const exits = nodes.flatMap((node) => node.exits.map((target, index) => this.#exit(node, target, 1 - 2 * index)));
    const parts = [["plain", "splits"].map(arrowHead), edges, exits, [...this.#nodes.values()]];
    const canvas = svg("svg", { role: "presentation" }, parts);
    setChildren(this.view, canvas);
    const { x, y, width, height } = canvas.getBBox();
    fill(canvas, { width, height, viewBox: `${x} ${y} ${width} ${height}` }, parts);
  }

  /**
   * An edge is drawn beside its block, as an exit, if its target is the block itself, is outside the part, or is far
   * and has many edges. The last kind would cost most of the layout's time and of the graph's width. Back edges go in
   * reversed, to keep the blocks in order.
   */
  #layOut(first, end) {
    const layout = new dagre.graphlib.Graph({ multigraph: true });
    layout.setGraph({ nodesep: 20, edgesep: 12, ranksep: 22 });
    const targets = this.owner.blocks.slice(first, end).flatMap((block) => block.successors);
    const isCrowded = (target) => targets.filter((each) => each === target).length > MOST_ARRIVALS;
    for (let block = first; block < end; ++block) {
      const exits = [];
      for (const target of this.owner.blocks[block].successors) {
        const edge = { block, target, weight: target === block + 1 ? 3 : 1 };
        const isOutside = target < first || target >= end;
        if (target === block || isOutside || (Math.abs(target - block) > 2 && isCrowded(target))) exits.push(target);
        else layout.setEdge(Math.min(block, target), Math.max(block, target), edge, `from ${block}`);
      }
      const room = Math.max(0, ...exits.map((target) => EXIT_LENGTH + (target === block ? 0 : LABEL.width)));
      layout.setNode(block, { block, exits, width: NODE.width + 2 * room, height: NODE.height });
    }
    dagre.layout(layout);
    return layout;
  }

  /** A smooth curve, which between the ends runs from the middle of each segment to that of the next. */
  #arrow(block, target, points) {
    const corners = points.slice(1, -1).map(({ x, y }, index) => {
      const next = points[index + 2];
      return `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}`;
    });
    const kind = this.owner.blocks[block].splits ? "splits" : "plain";
    return svg("path", {
      class: `edge ${kind}${target <= block ? " back" : ""}`,
      d: `M${points[0].x},${points[0].y}${corners.join("")}L${points.at(-1).x},${points.at(-1).y}`,
      "marker-end": `url(#arrow-${kind})`,
    });
  }

  #edge({ block, target, points }, upper, lower) {
    // The layout's ends lie on boxes that include the room for exits.
    const reach = NODE.width / 2 - 8;
    const port = (node, { x }, side) => ({
      x: clamp((node.x + x) / 2, node.x - reach, node.x + reach),
      y: node.y + (side * NODE.height) / 2,
    });
    const bends = points.slice(1, -1);
    const path = [port(upper, bends[0], 1), ...bends, port(lower, bends.at(-1), -1)];
    return this.#arrow(block, target, target < block ? path.reverse() : path);
  }

  /** `side` is 1 for the right and -1 for the left. */
  #exit({ block, x, y }, target, side) {
    const at = (out, down) => ({ x: x + side * (NODE.width / 2 + out), y: y + down });
    if (target === block) {
      return this.#arrow(block, target, [at(0, 9), at(EXIT_LENGTH, 14), at(EXIT_LENGTH, -14), at(0, -9)]);
    }
    const label = this.#box(target, at(EXIT_LENGTH + LABEL.width / 2, 0), LABEL, svg("text", { y: 4 }, `b${target}`));
    label.classList.add("elsewhere");
    return svg("g", { "aria-hidden": true }, this.#arrow(block, target, [at(0, 0), at(EXIT_LENGTH, 0)]), label);
  }

  #node(node) {
    const size = counted(this.owner.blocks[node.block].instructions, "op");
    const texts = [svg("text", { class: "name", y: -2 }, `b${node.block}`), svg("text", { y: 11 }, size)];
    return Object.assign(this.#box(node.block, node, NODE, texts), { id: `block-${node.block}`, role: "option" });
  }

  #box(index, { x, y }, { width, height }, texts) {
    const block = this.owner.blocks[index];
    const description =
      `b${index}: ${counted(block.instructions, "instruction")}, loop depth ${block.loops}, ` +
      `divergent depth ${block.divergent}${block.splits ? "; its branch is divergent" : ""}`;
    return svg(
      "g",
      {
        class: `node ${divergenceClass(block.divergent)}`,
        transform: `translate(${x},${y})`,
        onclick: () => this.#select(index),
      },
      svg("title", {}, description),
      svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: 5 }),
      texts,
    );
  }
}
