// What a step wrote and where it went in memory, lane by lane.

/** Each is {name, lanes, at(lane) → {text, bits}}. A register is read as `type`, or else as the instruction sees it. */
function valueColumns({ strip, column }, type = "") {
  const writes = unpackWrites(strip.effectsAt(column)[0]).map((write) => ({
    name: write.name, lanes: write.lanes,
    at(lane) {
      const value = write.values[lane];
      if (write.type === "pred") return { text: hasLane(write.undefinedLanes, lane) ? "undefined" : numberText("pred", 1, value) };
      const bits = hexText(value, write.digits);
      if (hasLane(write.undefinedLanes, lane)) return { text: "undefined", bits };
      const isPointer = !type && /^[usb]64$/.test(write.type) && regionAt(strip.launch, "global", Number(value));
      return { text: isPointer ? addressText(strip, "global", Number(value)) : numberText(type || write.type, write.digits, value), bits };
    },
  }));
  const accesses = (strip.isBulkAt(column) ? [] : strip.accessesAt(column)).map(({ kind, space, lanes, addresses }) => (
    { name: kind, lanes, isAddress: true, at: (lane) => ({ text: addressText(strip, space, addresses[lane]) }) }));
  return [...writes, ...accesses];
}

const valueText = ({ text, bits }) => (bits ? `${text} (${bits})` : text);
const lanesOfColumns = (columns) => lanesIn(columns.reduce((all, { lanes }) => all | lanes, 0));

/** The columns of the two sides of a difference, each beside its counterpart. */
function pairedColumns(a, b) {
  return Array.from({ length: Math.max(a.length, b.length) }, (_, index) => [
    a[index] && { ...a[index], name: `A ${a[index].name}`, other: b[index] },
    b[index] && { ...b[index], name: `B ${b[index].name}`, other: a[index] },
  ]).flat().filter(Boolean);
}

function valueTable(columns, { lane: own, racing, onLane }) {
  const cellOf = ({ lanes, at, other }, lane) => {
    if (!hasLane(lanes, lane)) return element("td");
    const { text, bits } = at(lane);
    const differs = other && (!hasLane(other.lanes, lane) || valueText(other.at(lane)) !== valueText(at(lane)));
    return element("td", differs ? "differs" : "", text, bits && " ", bits && element("span", "faint", bits));
  };
  const rows = lanesOfColumns(columns).map((lane) => {
    const row = element("tr", lane === own ? "own" : "",
      element("th", hasLane(racing, lane) ? "racing" : "", String(lane)), ...columns.map((column) => cellOf(column, lane)));
    return Object.assign(row, { onclick: () => getSelection().isCollapsed && onLane(lane) });
  });
  const heading = element("tr", "", element("th", "", "lane"), ...columns.map(({ name }) => element("th", "", name)));
  return element("div", "values", element("table", "", element("thead", "", heading), element("tbody", "", ...rows)));
}

/** As a spreadsheet takes it. */
function valuesAsText(columns) {
  const rows = lanesOfColumns(columns).map((lane) => (
    [lane, ...columns.map(({ lanes, at }) => (hasLane(lanes, lane) ? valueText(at(lane)) : ""))]));
  return [["lane", ...columns.map(({ name }) => name)], ...rows].map((row) => `${row.join("\t")}\n`).join("");
}

/** Unlike navigator.clipboard, this also works in a notebook's sandboxed frame. */
function copyText(text) {
  const provide = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", provide);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", provide);
  return copied;
}
