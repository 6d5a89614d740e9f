// The charts of register pressure and of occupancy.
"use strict";

/** A plot that fills its element. `paint` draws it whenever the size changes. Both scales start at 0. */
class Plot {
  constructor(attributes, xMost, yMost, paint) {
    Object.assign(this, { xMost, yMost, paint });
    this.canvas = svg("svg", { "aria-hidden": true });
    this.element = html("div", { class: "plot", ...attributes }, this.canvas);
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  draw() {
    const { clientWidth, clientHeight } = this.element;
    if (clientWidth === 0) return;
    Object.assign(this, { left: 44, right: clientWidth - 16, top: 8, bottom: clientHeight - 20 });
    setChildren(this.canvas, this.paint(this));
  }

  x = (value) => this.left + ((this.right - this.left) * value) / this.xMost;
  y = (value) => this.bottom - ((this.bottom - this.top) * value) / this.yMost;

  /** The value along x under the pointer. */
  valueAt(event) {
    const offset = event.clientX - this.element.getBoundingClientRect().left - this.left;
    return clamp((offset / (this.right - this.left)) * this.xMost, 0, this.xMost);
  }

  rule = (value, kind) => svg("path", { class: kind, d: `M${this.left},${this.y(value)}H${this.right}` });

  /** Ticks are pairs of a value and its label. */
  axes(xTicks, yTicks) {
    return [
      ...xTicks.map(([value, label]) => svg("text", { x: this.x(value), y: this.bottom + 16, class: "x" }, label)),
      ...yTicks.map(([value, label]) => svg("text", { x: this.left - 8, y: this.y(value) + 4, class: "y" }, label)),
      ...yTicks.map(([value]) => this.rule(value, "grid")),
    ];
  }

  /** Each pair is where a level ends, and the level. */
  steps(levels) {
    const outline = levels.map(([end, level]) => `V${this.y(level)}H${this.x(end)}`).join("");
    return [
      svg("path", { class: "area", d: `M${this.left},${this.bottom}${outline}V${this.bottom}Z` }),
      svg("path", { class: "curve", d: `M${this.left},${this.y(levels[0][1])}${outline}` }),
    ];
  }
}

/** Multiples of a power of two, at most `count` of them after 0. */
function ticks(most, count, label = number) {
  const step = 2 ** Math.max(Math.ceil(Math.log2(most / count)), 0);
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, index) => [index * step, label(index * step)]);
}

class PressureChart {
  /** `rows` are the IR's. Those that are no instruction keep the level before them. */
  constructor(card, rows, registers, onSelect) {
    let level = 0;
    this.levels = rows.map((row) => (level = row.pressure ?? level));
    this.peak = this.levels.reduce((best, each, row) => (each > this.levels[best] ? row : best), 0);
    Object.assign(this, { rows, registers, linked: [], cursor: -1 });
    const select = (row) => onSelect(clamp(Math.floor(row), 0, rows.length - 1));
    const attributes = {
      role: "slider",
      tabindex: 0,
      "aria-label": "Register pressure at each line of the IR",
      "aria-valuemin": 1,
      "aria-valuemax": rows.length,
      onclick: (event) => select(this.plot.valueAt(event)),
      onkeydown: (event) => {
        const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? stepOf(event, rows.length, rows.length / 20);
        if (step === undefined) return;
        event.preventDefault();
        select(this.cursor + step);
      },
    };
    const top = Math.max(this.levels[this.peak], registers, 4) * 1.12;
    this.plot = new Plot(attributes, rows.length, top, (plot) => this.#paint(plot));
    this.readout = html("span", { class: "count" });
    const bar = html(
      "div",
      { class: "bar" },
      html("h3", {}, "Register pressure"),
      html("span", { class: "detail" }, "estimated, by line of IR; loops are shaded"),
      this.readout,
      html("button", { id: "peak", onclick: () => select(this.peak) }, `Go to the peak of ${this.levels[this.peak]}`),
    );
    setChildren(card, bar, this.plot.element);
  }

  link(linked, cursor) {
    Object.assign(this, { linked, cursor });
    this.readout.textContent = cursor < 0 ? "" : `${this.levels[cursor]} live here`;
    this.plot.element.ariaValueNow = Math.max(cursor, 0) + 1;
    this.plot.element.ariaValueText = this.readout.textContent;
    this.plot.draw();
  }

  /** The greatest of the values that fall on each pixel, as steps. */
  #condense(values, plot) {
    const size = Math.ceil(values.length / Math.max(plot.right - plot.left, 1));
    const levels = [];
    for (let first = 0; first < values.length; first += size) {
      levels.push([Math.min(first + size, values.length), Math.max(...values.slice(first, first + size))]);
    }
    return levels;
  }

  #paint(plot) {
    const inLoop = this.rows.map((row) => (row.owner.blocks[row.block].loops > 0 ? plot.yMost : 0));
    const [loops] = plot.steps(this.#condense(inLoop, plot));
    loops.setAttribute("class", "loops");
    const width = Math.max(plot.x(1) - plot.left, 2);
    const starts = new Set(this.linked.map((row) => Math.round(plot.x(row))));
    const linked = [...starts].map((x) => `M${x},${plot.bottom}h${width}v4h${-width}z`).join("");
    const cursor = `M${plot.x(this.cursor + 0.5)},${plot.top}V${plot.bottom}`;
    const used = { class: "y", x: plot.right, y: plot.y(this.registers) - 4 };
    return [
      loops,
      plot.axes(ticks(plot.xMost, (plot.right - plot.left) / 70), ticks(plot.yMost, 4)),
      plot.steps(this.#condense(this.levels, plot)),
      plot.rule(this.registers, "reference"),
      svg("text", used, `the kernel has ${counted(this.registers, "register")}`),
      svg("path", { class: "links", d: linked }),
      this.cursor >= 0 && svg("path", { class: "cursor", d: cursor }),
    ];
  }
}

/** Occupancy as one need varies. `steps` run from the largest amount down; the dot is at `own`. */
function occupancyChart({ title, unit, label }, steps, own, mostWarps) {
  const levels = [...steps].reverse();
  const xMost = steps[0][0];
  const levelAt = (amount) => levels.find(([end]) => amount <= end) ?? [amount, 0];
  const caption = html("figcaption");
  const describe = (text) => setChildren(caption, html("b", {}, title), " ", text);
  const describeLevel = ([end, warps]) => `up to ${number(end)}${unit}: ${percent(warps / mostWarps)}`;
  const describeOwn = () => describe(`${number(own)}${unit}`);
  const attributes = {
    role: "img",
    "aria-label": `${title}, ${levels.map(describeLevel).join("; ")}`,
    onpointermove: (event) => describe(describeLevel(levelAt(chart.valueAt(event)))),
    onpointerleave: describeOwn,
  };
  const chart = new Plot(attributes, xMost, mostWarps, (plot) => [
    plot.axes(
      ticks(xMost, (plot.right - plot.left) / 40, label),
      [0, 0.5, 1].map((fraction) => [fraction * mostWarps, percent(fraction)]),
    ),
    plot.steps(levels),
    svg("circle", { class: "own", cx: plot.x(Math.min(own, xMost)), cy: plot.y(levelAt(own)[1]), r: 4.5 }),
  ]);
  describeOwn();
  return html("figure", {}, caption, chart.element);
}

const OCCUPANCY_AXES = {
  registers: { title: "Registers", unit: "" },
  threads: { title: "Block", unit: " threads" },
  shared_bytes: { title: "Shared", unit: " bytes", label: (bytes) => (bytes === 0 ? "0" : `${bytes / 1024}K`) },
};

function showOccupancy(card, kernel) {
  const { warps, max_warps: mostWarps, limit, next_step: step } = kernel.occupancy;
  const savings = [
    step?.registers_to_save && counted(step.registers_to_save, "register"),
    step?.shared_bytes_to_save && `${counted(step.shared_bytes_to_save, "byte")} of shared memory`,
  ].filter(Boolean);
  const summary = [
    `${warps} of ${mostWarps} ${kernel.target.startsWith("gfx") ? "waves on a SIMD" : "warps on a multiprocessor"}`,
    limit && `limited by ${limit}`,
    step && `save ${savings.join(" and ")} for ${percent(step.warps / mostWarps)}`,
  ].filter(Boolean);
  const charts = Object.entries(OCCUPANCY_AXES).map(([need, axis]) =>
    occupancyChart(axis, kernel.curves[need], kernel.needs[need], mostWarps),
  );
  const title = html("h3", {}, `Occupancy ${percent(warps / mostWarps)}`);
  const bar = html("div", { class: "bar" }, title, html("span", { class: "summary" }, summary.join("; ")));
  setChildren(card, bar, html("div", { class: "curves" }, charts));
}
