// Builds elements. Strings become text nodes and never markup, so nothing from the input can act on the page.
"use strict";

const byId = (id) => document.getElementById(id);

/** Attributes and children that are null, undefined or false are left out. A function is an event's handler. */
function fill(element, attributes, children) {
  const isGiven = (value) => value !== null && value !== undefined && value !== false;
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (isGiven(value)) element.setAttribute(name, value);
  }
  const fragment = new DocumentFragment();
  for (const child of children.flat(2)) if (isGiven(child)) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const setChildren = (element, ...children) => fill(element, {}, children);

const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (fraction) => `${Math.round(100 * fraction)}%`;
const baseName = (path) => path.split(/[\\/]/).pop();
const divergenceClass = (depth) => `divergence-${Math.min(depth, 3)}`;

/** How far a key moves a cursor among `count` things, or undefined. */
function stepOf(event, count, page) {
  if (event.ctrlKey || event.metaKey || event.altKey) return undefined;
  return { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -count, End: count }[event.key];
}
