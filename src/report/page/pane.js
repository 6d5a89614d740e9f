// One listing. Only the rows in sight are elements, so its length does not matter.
"use strict";

const ROW_HEIGHT = 18;
const LONGEST_ROW = 2000;

class Pane {
  rows = [];
  linked = [];
  cursor = -1;
  #drawn = new Map();

  /** `onSelect` is given the row that the user has moved to. */
  constructor(id, onSelect) {
    this.id = id;
    this.onSelect = onSelect;
    this.title = html("h3", { id: `${id}-title` });
    this.detail = html("span", { class: "detail" });
    this.count = html("span", { class: "count" });
    this.steps = [-1, 1].map((direction) => {
      const label = direction < 0 ? "Previous linked lines" : "Next linked lines";
      const attributes = { title: label, "aria-label": label, tabindex: -1, onclick: () => this.#step(direction) };
      return html("button", attributes, direction < 0 ? "↑" : "↓");
    });
    this.search = html("input", {
      type: "search",
      placeholder: "Find",
      "aria-label": "Find text",
      oninput: () => this.search.removeAttribute("aria-invalid"),
      onkeydown: (event) => this.#searchKey(event),
    });
    this.sheet = html("div", { class: "sheet", role: "presentation" });
    this.list = html(
      "div",
      {
        class: "list",
        role: "listbox",
        tabindex: 0,
        "aria-labelledby": this.title.id,
        onscroll: () => this.#draw(),
        onkeydown: (event) => this.#key(event),
      },
      this.sheet,
    );
    this.marks = svg("svg", { class: "marks", viewBox: "0 0 1 200", preserveAspectRatio: "none", "aria-hidden": true });
    this.note = html("p", { class: "note" });
    const bar = html("div", { class: "bar" }, this.title, this.detail, this.count, this.steps, this.search);
    const body = html("div", { class: "body" }, this.list, this.marks, this.note);
    this.element = html("section", { id, class: "card pane" }, bar, body);
    new ResizeObserver(() => this.#draw()).observe(this.list);
  }

  /** `margin` gives a row's `{text, title, class}` for the column beside its number. `note` stands in for no rows. */
  show(rows, syntax, margin, note = "") {
    Object.assign(this, { rows, syntax, margin, linked: [], cursor: -1 });
    const most = (measure) => rows.reduce((largest, row) => Math.max(largest, measure(row)), 1);
    this.sheet.style.setProperty("--digits", `${most((row) => row.number)}`.length);
    this.sheet.style.setProperty("--columns", Math.min(most((row) => row.text.length), LONGEST_ROW));
    this.sheet.style.height = `${rows.length * ROW_HEIGHT}px`;
    this.note.textContent = rows.length === 0 ? note : "";
    this.list.hidden = this.search.hidden = rows.length === 0;
    this.#drawn.clear();
    this.sheet.replaceChildren();
    this.list.scrollTo(0, 0);
    this.link([], -1);
  }

  /** Highlights rows, which are in order, and brings the cursor into sight. That is the first of them unless given. */
  link(linked, cursor = linked[0] ?? -1) {
    this.linked = linked;
    this.isLinked = new Set(linked);
    this.cursor = cursor;
    this.count.textContent = linked.length > 1 ? `${number(linked.length)} linked` : "";
    for (const button of this.steps) button.hidden = linked.length < 2;
    const bands = new Set(linked.map((row) => Math.floor((199 * row) / this.rows.length)));
    const scrolls = this.rows.length * ROW_HEIGHT > this.list.clientHeight;
    setChildren(this.marks, scrolls && [...bands].map((y) => svg("rect", { y, width: 1, height: 1.5 })));
    if (cursor >= 0) this.#reveal(cursor);
    this.#draw();
  }

  /** The user's own steps scroll as little as they can. Any other row gets some context. */
  #reveal(row) {
    const top = row * ROW_HEIGHT - this.list.scrollTop;
    const lowest = this.list.clientHeight - ROW_HEIGHT;
    const isWithin = (margin) => top >= margin * ROW_HEIGHT && top <= lowest - margin * ROW_HEIGHT;
    if (document.activeElement === this.list && isWithin(-1)) this.list.scrollTop += top - clamp(top, 0, lowest);
    else if (!isWithin(lowest / ROW_HEIGHT / 4)) this.list.scrollTop += top - lowest / 3;
  }

  #draw() {
    const first = Math.max(Math.floor(this.list.scrollTop / ROW_HEIGHT) - 8, 0);
    const end = Math.min(first + Math.ceil(this.list.clientHeight / ROW_HEIGHT) + 16, this.rows.length);
    for (const [index, element] of this.#drawn) {
      if (index >= first && index < end) continue;
      element.remove();
      this.#drawn.delete(index);
    }
    // Elements are kept, and kept in order, so that text can be selected and copied.
    for (let index = end - 1; index >= first; --index) {
      if (!this.#drawn.has(index)) {
        this.#drawn.set(index, this.sheet.insertBefore(this.#makeRow(index), this.#drawn.get(index + 1) ?? null));
      }
      const element = this.#drawn.get(index);
      element.classList.toggle("linked", this.isLinked.has(index));
      element.ariaSelected = index === this.cursor;
    }
    this.list.setAttribute("aria-activedescendant", this.#drawn.get(this.cursor)?.id ?? "");
  }

  #makeRow(index) {
    const row = this.rows[index];
    const { text, ...margin } = this.margin(row);
    return html(
      "div",
      {
        id: `${this.id}-${index}`,
        class: "row",
        role: "option",
        style: `top: ${index * ROW_HEIGHT}px`,
        onclick: () => this.onSelect(index),
      },
      html("span", { class: "gutter" }, html("span", { class: "number" }, `${row.number}`), html("span", margin, text)),
      html("code", {}, colour(row.text.slice(0, LONGEST_ROW), this.syntax), row.text.length > LONGEST_ROW && "…"),
    );
  }

  /** Moves the cursor to the start of the next or the previous run of linked rows, and keeps the selection. */
  #step(direction) {
    const starts = this.linked.filter((row) => !this.isLinked.has(row - 1));
    if (starts.length === 0) return;
    const next = direction > 0 ? starts.find((row) => row > this.cursor) : starts.findLast((row) => row < this.cursor);
    this.link(this.linked, next ?? starts.at(direction > 0 ? 0 : -1));
  }

  #key(event) {
    const step = stepOf(event, this.rows.length, Math.floor(this.list.clientHeight / ROW_HEIGHT) - 1);
    const commands = { n: () => this.#step(1), p: () => this.#step(-1), "/": () => this.search.focus() };
    if (step !== undefined) this.onSelect(clamp(this.cursor + step, 0, this.rows.length - 1));
    else if (event.key in commands && !event.ctrlKey && !event.metaKey) commands[event.key]();
    else return;
    event.preventDefault();
  }

  #searchKey(event) {
    if (event.key === "Escape") this.list.focus();
    if (event.key !== "Enter") return;
    const wanted = this.search.value.toLowerCase();
    const count = this.rows.length;
    const start = Math.max(this.cursor, event.shiftKey ? 0 : -1) + count;
    for (let distance = 1; distance <= count; ++distance) {
      const index = (start + (event.shiftKey ? -distance : distance)) % count;
      if (this.rows[index].text.toLowerCase().includes(wanted)) return this.onSelect(index);
    }
    this.search.ariaInvalid = true;
  }
}
