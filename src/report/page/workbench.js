// One kernel's source, IR, output, pressure and graph, which all follow one selection.
"use strict";

class Workbench {
  #outputs = new Map();

  constructor(data) {
    this.data = data;
    this.source = new Pane("source", (row) => this.selectLine(this.file, row + 1));
    this.ir = new Pane("ir", (row) => this.#selectRow(this.ir, row));
    this.output = new Pane("output", (row) => this.#selectRow(this.output, row));
    this.source.title.textContent = "Source";
    this.ir.title.textContent = "IR";
    this.chooser = html("select", { "aria-label": "Source file", onchange: () => this.#chooseFile() });
    this.source.detail.append(this.chooser);
    byId("panes").append(this.source.element, this.ir.element, this.output.element);
    this.graph = new Graph(byId("graph"), (owner, block) => this.#selectBlock(owner, block));
  }

  show(kernel) {
    this.code = this.data.codes[kernel.code];
    byId("no-code").hidden = Boolean(this.code);
    for (const id of ["trail", "panes", "graph", "pressure"]) byId(id).hidden = !this.code;
    if (!this.code) return;
    if (!this.#outputs.has(this.code)) this.#outputs.set(this.code, new Output(this.code));
    this.kernel = kernel;
    this.places = new Places();
    this.#showIr();
    this.output.title.textContent = kernel.target.startsWith("gfx") ? "Assembly" : "PTX";
    const isStub = this.code.functions[kernel.functions[0]].is_stub;
    this.output.show(this.#outputs.get(this.code).rowsOf(kernel.name, isStub, this.places), SYNTAX.output, () => ({}));
    const instructions = this.output.rows.filter((row) => row.isInstruction).length;
    this.output.detail.textContent = counted(instructions, "instruction") + (this.code.is_as_is ? ", as is" : "");
    this.#listFiles();
    const isOpened = kernel.findings.some((finding) => this.selectPosition(finding));
    if (!isOpened) this.#selectRow(this.ir, Math.max(this.ir.rows.findIndex((row) => row.place), 0));
  }

  #showIr() {
    const functions = this.kernel.functions.map((id) => this.code.functions[id]);
    const { rows, starts } = readIr(functions, this.places);
    this.starts = starts;
    this.ir.show(rows, SYNTAX.ir, (row) => ({
      text: `${row.pressure ?? ""}`,
      title: "Live registers",
      class: `margin ${divergenceClass(row.owner.blocks[row.block].divergent)}`,
    }));
    this.ir.detail.textContent = functions.length > 1 ? counted(functions.length, "function") : "";
    const select = (row) => this.#selectRow(this.ir, row);
    this.pressure = new PressureChart(byId("pressure"), rows, this.kernel.registers, select);
  }

  /** The index of a position's file in the kernel's code, or -1 if the position is not one that can be shown. */
  fileOf(position) {
    return position.line && this.code ? this.code.files.findIndex((file) => file.path === position.file) : -1;
  }

  #isOutput = (file) => file === 0 && this.code.is_as_is;
  #textOf = (file) => this.data.sources[this.code.files[file]?.source];

  #listFiles() {
    const named = new Set(this.places.all.slice(1).map((place) => place.file));
    const files = [...named].filter((file) => !this.#isOutput(file));
    const option = (file) => html("option", { value: file }, baseName(this.code.files[file].path));
    setChildren(this.chooser, files.map(option));
    this.chooser.hidden = files.length === 0;
    this.file = null;
    this.#showFile(files.find(this.#textOf) ?? files[0]);
  }

  #chooseFile() {
    const file = Number(this.chooser.value);
    this.selectLine(file, this.places.all.find((place) => place.file === file).line);
  }

  /** For each line of a file, the instructions of the output that come from it, those of inlined calls included. */
  #countInstructions(file) {
    const totals = new Uint32Array(this.places.all.length);
    for (const row of this.output.rows) if (row.isInstruction) ++totals[row.place];
    const counts = new Map();
    for (let index = totals.length - 1; index > 0; --index) {
      const place = this.places.all[index];
      totals[place.caller] += totals[index];
      if (place.file === file) counts.set(place.line, (counts.get(place.line) ?? 0) + totals[index]);
    }
    return counts;
  }

  #showFile(file) {
    if (file === this.file) return;
    this.file = file;
    const source = this.#textOf(file);
    const path = source?.path ?? this.code.files[file]?.path;
    const rows = source ? linesOf(source.text).map((text, index) => ({ text, number: index + 1 })) : [];
    const counts = this.#countInstructions(file);
    const findings = this.kernel.findings.filter((finding) => this.fileOf(finding) === file);
    const margin = ({ number: line }) => {
      const finding = findings.find((each) => each.line === line);
      const title = finding?.message ?? "Instructions in the output";
      const count = counts.get(line) || "";
      const text = count < 10000 ? `${count}` : `${Math.round(count / 1000)}k`;
      return { text, title, class: finding ? "margin flagged" : "margin" };
    };
    const note = path
      ? `${path} was not found. Put it beside the input to see it here.`
      : "The input has no line information. Build it with -lineinfo or -g to see its source here.";
    this.source.show(rows, path?.endsWith(".ptx") ? SYNTAX.output : SYNTAX.source, margin, note);
    Object.assign(this.chooser, { value: file, title: path ?? "" });
  }

  /** Returns whether the position could be shown. */
  selectPosition(position) {
    const file = this.fileOf(position);
    if (file >= 0) this.selectLine(file, position.line);
    return file >= 0;
  }

  /** Links all that comes from a line, wherever it is inlined. */
  selectLine(file, line) {
    const marks = this.places.within((place) => place.file === file && place.line === line);
    this.#link({ file, line }, marks, new Map());
    this.#showTrail([{ file, line }], 0);
  }

  /**
   * Links all that comes from the same line as a row does, through the same calls. `depth` says which of those lines
   * is meant: unless given, the innermost whose source is at hand.
   */
  #selectRow(pane, row, depth) {
    const chain = this.places.chain(pane.rows[row].place);
    const lines = chain.map((place) => this.places.all[place]);
    depth ??= Math.max(lines.findIndex((place) => this.#textOf(place.file)), 0);
    this.#link(lines[depth], this.places.within((_, index) => index === chain[depth]), new Map([[pane, row]]));
    this.#showTrail(lines, depth, (chosen) => this.#selectRow(pane, row, chosen));
  }

  #selectBlock(owner, block) {
    const label = this.starts.get(owner) + owner.blocks[block].row;
    const rows = this.ir.rows.slice(label, label + owner.blocks[block].instructions + 1);
    this.#selectRow(this.ir, label + Math.max(rows.findIndex((row) => row.place), 0));
  }

  /** `marks` are the linked places, and `cursors` the rows that panes must stay at. */
  #link(position, marks, cursors) {
    const hasSource = position && !this.#isOutput(position.file);
    if (hasSource) this.#showFile(position.file);
    this.source.link(hasSource && position.line <= this.source.rows.length ? [position.line - 1] : []);
    for (const pane of [this.ir, this.output]) {
      const linked = pane.rows.flatMap((row, index) => (marks[row.place] ? [index] : []));
      pane.link(linked, cursors.get(pane));
    }
    this.pressure.link(this.ir.linked, this.ir.cursor);
    const { owner, block } = this.ir.rows[this.ir.cursor] ?? this.#graphRow();
    const linked = this.ir.linked.map((row) => this.ir.rows[row]).filter((row) => row.owner === owner);
    this.graph.link(owner, block, new Set(linked.map((row) => row.block)));
  }

  /** Where the graph stays when the selection has no IR. */
  #graphRow() {
    return this.starts.has(this.graph.owner) ? { owner: this.graph.owner, block: this.graph.current } : this.ir.rows[0];
  }

  #showTrail(lines, depth, choose = () => {}) {
    const trail = byId("trail");
    const hadFocus = trail.contains(document.activeElement);
    const buttons = lines.map(({ file, line }, index) => {
      const { path } = this.code.files[file];
      const attributes = { title: path, "aria-current": index === depth && "true", onclick: () => choose(index) };
      return html("button", attributes, `${baseName(path)}:${line}`);
    });
    const parts = buttons.map((button, index) => [html("span", {}, index === 0 ? "Selected" : "inlined at"), button]);
    setChildren(trail, lines.length === 0 ? "The selected line has no place in the source." : parts);
    if (hadFocus) buttons[depth].focus();
  }
}
