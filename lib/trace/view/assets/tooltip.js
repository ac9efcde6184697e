// What is under the mouse, in brief.

const MOST_TOOLTIP_VALUES = 4;

function tooltipLines(cell) {
  const { strip, column, lane, flight, inGap } = cell;
  if (flight) {
    const end = flight.waiter && `${warpText(strip.trace, flight.waiter.strip)} waits for it on ${lineText(flight.waiter.strip.instructionAt(flight.waiter.column).row)}`;
    return [element("code", "instruction", flightText(flight)), element("div", "", `issued on ${lineText(strip.instructionAt(column).row)}`), end && element("div", "", end)];
  }
  if (inGap) return [element("div", "", laneStateText(cell))];
  const { row, text } = strip.instructionAt(column);
  const values = valueColumns(cell).filter(({ lanes }) => hasLane(lanes, lane));
  return [
    element("div", "faint", lineText(row)), element("code", "instruction", text), element("div", "", laneStateText(cell)),
    ...values.slice(0, MOST_TOOLTIP_VALUES).map(({ name, isAddress, at }) => element("code", "", `${name}${isAddress ? "" : " ="} ${valueText(at(lane))}`)),
    values.length > MOST_TOOLTIP_VALUES && element("div", "faint", `and ${values.length - MOST_TOOLTIP_VALUES} more`),
  ];
}

function showTooltip(cell, { clientX, clientY } = {}) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !cell;
  if (!cell) return;
  refill(tooltip, ...tooltipLines(cell));
  Object.assign(tooltip.style, { left: 0, top: 0 });
  const place = (pointer, size, room) => `${Math.max(0, pointer + 16 + size < room ? pointer + 16 : pointer - 12 - size)}px`;
  Object.assign(tooltip.style, { left: place(clientX, tooltip.offsetWidth, innerWidth), top: place(clientY, tooltip.offsetHeight, innerHeight) });
}
