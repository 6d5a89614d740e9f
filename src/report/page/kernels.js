// The table of kernels, and the findings of one.
"use strict";

const MOST_TABLE_ROWS = 300;

const figure = (value) => (value === null ? "?" : value === undefined ? "" : number(value));
const meter = (fraction) => [html("i", { class: "meter", style: `--fraction: ${fraction}` }), percent(fraction)];

/** A column with `isNeeded` is left out unless that holds for the kernels. One with `warns` marks what is above 0. */
const COLUMNS = [
  { title: "Kernel", value: (kernel) => kernel.readable_name, isText: true },
  { title: "File", value: (kernel) => kernel.file, format: baseName, isText: true, isNeeded: "differs" },
  { title: "Target", value: (kernel) => kernel.target, isText: true, isNeeded: "differs" },
  { title: "Registers", value: (kernel) => kernel.registers },
  { title: "Scalar", value: (kernel) => kernel.scalar_registers, isNeeded: "known" },
  { title: "Local bytes", value: (kernel) => kernel.local_bytes, warns: true },
  { title: "Spilt", value: (kernel) => kernel.spill_store_bytes, warns: true },
  { title: "Shared", value: (kernel) => kernel.shared_bytes },
  { title: "Constant", value: (kernel) => kernel.constant_bytes },
  { title: "Max block", value: (kernel) => kernel.max_threads },
  { title: "Occupancy", value: (kernel) => kernel.occupancy.fraction, format: meter },
  { title: "Findings", value: (kernel) => kernel.findings.length },
];

class KernelTable {
  order = { column: null, sign: 1 };

  /** A kernel's row links to `#` and its `index`. */
  constructor(card, filter, kernels) {
    Object.assign(this, { filter, kernels });
    this.columns = COLUMNS.filter(({ value, isNeeded }) => {
      if (isNeeded === "differs") return new Set(kernels.map(value)).size > 1;
      return !isNeeded || kernels.some((kernel) => value(kernel) !== undefined);
    });
    this.heads = this.columns.map((column) => {
      const button = html("button", { onclick: () => this.#sort(column) }, column.title);
      return html("th", { scope: "col", class: column.isText && "text" }, button);
    });
    this.body = html("tbody");
    this.note = html("p", { class: "note" });
    setChildren(card, html("table", {}, html("thead", {}, html("tr", {}, this.heads)), this.body), this.note);
    filter.hidden = kernels.length < 6;
    filter.oninput = () => this.#draw();
    this.#draw();
  }

  mark(current) {
    this.current = current;
    for (const [kernel, row] of this.rows) row.querySelector("a").ariaCurrent = kernel === current;
  }

  /** Figures sort with the largest first, until asked again. */
  #sort(column) {
    this.order = { column, sign: this.order.column === column ? -this.order.sign : column.isText ? 1 : -1 };
    const direction = this.order.sign > 0 ? "ascending" : "descending";
    this.heads.forEach((head, index) => (head.ariaSort = this.columns[index] === column ? direction : null));
    this.#draw();
  }

  #draw() {
    const wanted = this.filter.value.toLowerCase();
    const matches = ({ readable_name, name, file, target }) =>
      [readable_name, name, file, target].some((text) => text.toLowerCase().includes(wanted));
    const kernels = this.kernels.filter(matches);
    const { column, sign } = this.order;
    const compare = (a, b) => (column.isText ? a.localeCompare(b, "en", { numeric: true }) : (a ?? -1) - (b ?? -1));
    if (column) kernels.sort((a, b) => sign * compare(column.value(a), column.value(b)));
    this.rows = new Map(kernels.slice(0, MOST_TABLE_ROWS).map((kernel) => [kernel, this.#row(kernel)]));
    setChildren(this.body, [...this.rows.values()]);
    const hidden = kernels.length - this.rows.size;
    this.note.textContent = hidden > 0 ? `${number(hidden)} more; sort or filter to reach them.` : "";
    if (kernels.length === 0) this.note.textContent = "No kernels.";
    this.mark(this.current);
  }

  #row(kernel) {
    const link = html("a", { href: `#${kernel.index}`, title: kernel.readable_name }, kernel.readable_name);
    const cells = this.columns.slice(1).map(({ value, format, isText, warns }) => {
      const content = value(kernel);
      const attributes = { class: isText ? "text" : warns && content > 0 && "warning", title: isText && content };
      return html("td", attributes, (format ?? (isText ? String : figure))(content));
    });
    const onclick = () => (location.hash = kernel.index);
    return html("tr", { onclick }, html("th", { scope: "row", class: "text" }, link), cells);
  }
}

function showHeading(kernel) {
  byId("name").textContent = kernel.readable_name;
  byId("name").title = kernel.name;
  const measure = kernel.measured_by === "estimate" ? "figures are estimated" : `measured by ${kernel.measured_by}`;
  const { launch } = kernel;
  setChildren(
    byId("about"),
    `${kernel.target}, ${measure}`,
    kernel.unlinked && "; not linked yet, so without the functions that it calls",
    launch?.fits && "; the launch fits",
    launch?.reason && ["; ", html("span", { class: "warning" }, `the launch fails: ${launch.reason}`)],
  );
}

/** A button that selects a position, or only its name if there is no code for it. */
function positionLink(position, workbench) {
  if (!position.line) return null;
  const text = `${baseName(position.file)}:${position.line}`;
  if (workbench.fileOf(position) < 0) return html("span", { class: "position", title: position.file }, text);
  const onclick = () => {
    workbench.selectPosition(position);
    byId("panes").scrollIntoView({ block: "nearest" });
  };
  return html("button", { class: "position", title: position.file, onclick }, text);
}

/** Messages put names between backticks. */
const prose = (text) => text.split(/`([^`]*)`/).map((part, index) => (index % 2 === 1 ? html("code", {}, part) : part));

function findingItem(finding, workbench) {
  const tag = (text, kind = "") => html("span", { class: `tag ${kind}` }, text);
  const what = [
    html("b", {}, finding.kind.replaceAll("-", " ")),
    positionLink(finding, workbench),
    finding.bytes > 0 && tag(counted(finding.bytes, "byte"), "warning"),
    tag(finding.measured ? "measured" : "estimated"),
    finding.removed_by_heddle === true && tag("Heddle removes it", "good"),
    finding.removed_by_heddle === false && tag("Heddle keeps it"),
  ];
  const related = finding.related.map((place) =>
    html("li", {}, positionLink(place, workbench), " ", prose(place.message)),
  );
  const summary = html("summary", {}, counted(related.length, "related place"));
  const why = [
    html("p", {}, prose(finding.message)),
    html("p", { class: "advice" }, prose(finding.advice)),
    related.length > 0 && html("details", {}, summary, html("ul", {}, related)),
  ];
  return html("li", {}, html("div", { class: "what" }, what), html("div", { class: "why" }, why));
}

function showFindings(kernel, workbench) {
  const items = kernel.findings.map((finding) => findingItem(finding, workbench));
  setChildren(byId("findings"), items.length > 0 ? items : html("li", { class: "note" }, "No findings."));
  byId("findings").scrollTop = 0;
}
