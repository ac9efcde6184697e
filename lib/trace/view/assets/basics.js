// Small tools for all the scripts. Text from a trace reaches the page only as text nodes and through fillText.

const WARP_SIZE = 32;

const hasLane = (mask, lane) => ((mask >>> lane) & 1) === 1;
const lowestLane = (mask) => Math.max(0, 31 - Math.clz32(mask & -mask));
const lanesIn = (mask) => Array.from({ length: WARP_SIZE }, (_, lane) => lane).filter((lane) => hasLane(mask, lane));
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
const largest = (items, measure, least = 0) => items.reduce((most, item) => Math.max(most, measure(item)), least);
const byId = (id) => document.getElementById(id);

/** The first index below `length` for which `holds` is true; it must be true for all that follow. */
function firstWhere(length, holds) {
  let low = 0;
  for (let high = length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** What a map holds for a key, which `make` gives the first time. */
function entryOf(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

/** The items in lists, one for each key. */
function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) entryOf(groups, keyOf(item), () => []).push(item);
  return [...groups.values()];
}

/** Children are nodes or text. Those that are false, empty or undefined are left out. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function button(className, onClick, ...children) {
  return Object.assign(element("button", className, ...children), { onclick: onClick });
}

/** Replaces an element's children, and keeps the keyboard's focus on the control in the same place. */
function refill(parent, ...children) {
  const controls = () => [...parent.querySelectorAll("button, select")];
  const focused = controls().indexOf(document.activeElement);
  parent.replaceChildren(...children.filter(Boolean));
  controls()[focused]?.focus({ preventScroll: true });
}
