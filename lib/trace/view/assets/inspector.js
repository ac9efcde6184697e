// All that is known of the pinned step.

const VALUE_TYPES = [["", "as the instruction"], ["u", "as unsigned"], ["s", "as signed"], ["f16", "as f16"], ["bf16", "as bf16"], ["f32", "as f32"], ["f64", "as f64"]];
const MOST_EVENTS = 8;
const HELP = [
  ["Click", "pins a step, or goes to a line's next step"], ["← →", "go to the warp's previous or next step"],
  ["↑ ↓", "go to another lane, or with Shift another warp"], ["+ − 0", "zoom, as do Ctrl and the wheel"],
  ["n p", "open the next or previous finding"], ["1 to 9", "go to a place of the open finding"],
  ["/", "searches the code"], ["Esc", "lets go of the step"],
];

class Inspector {
  constructor(parent, onPin) {
    Object.assign(this, { parent, onPin, type: "" });
  }

  show(cell, story) {
    Object.assign(this, { cell, story });
    const scrolled = this.parent.querySelector(".values")?.scrollTop ?? 0;
    refill(this.parent, ...(cell ? this.partsOf(cell) : [
      element("p", "", "Click a step to see its values and the memory that it touched."),
      element("dl", "", ...HELP.flatMap(([keys, what]) => [element("dt", "", element("kbd", "", keys)), element("dd", "", what)])),
    ]));
    const values = this.parent.querySelector(".values");
    const own = values?.querySelector("tr.own");
    if (own) values.scrollTop = clamp(scrolled, own.offsetTop + own.offsetHeight - values.clientHeight, own.offsetTop - own.offsetHeight - 2);
  }

  partsOf(cell) {
    const { strip, column, lane } = cell;
    const { trace } = strip;
    const { row, text } = strip.instructionAt(column);
    const spot = this.story?.places.flatMap(({ spots }) => spots).find((each) => each.strip === strip && each.column === column);
    const view = { lane, racing: spot?.touches ? spot.lanes : 0, onLane: (other) => this.onPin({ strip, column, lane: other }) };
    const launch = trace.launchCount > 1 ? `, launch ${strip.launchNumber} (${trace.readable(strip.launch.kernel)})` : "";
    return [
      element("div", "spread faint", element("span", "", `${trace.title && `${trace.title}, `}${warpText(trace, strip)}${launch}`),
        element("span", "", `step ${strip.step[column].toLocaleString("en")}`)),
      element("code", "instruction", text),
      element("div", "faint", lineText(row)),
      element("div", "state", laneStateText(cell)),
      this.eventsOf(cell),
      ...memoryViews(strip, column, view),
      ...this.valuesOf(cell, spot, view),
    ];
  }

  /** What else happens at the step, with a way to the other end of its asynchronous work. */
  eventsOf({ strip, column }) {
    const link = (text, to) => button("link", () => this.onPin({ ...to, lane: lowestLane(to.strip.executed[to.column]) }), text);
    const issued = strip.flights.filter(({ issues }) => issues.includes(column)).map((flight) => [
      `${flightText(flight)} is issued, and `,
      flight.waiter ? link(`${warpText(strip.trace, flight.waiter.strip)} waits for it`, flight.waiter)
        : flight.end ? link("completes here", flight.end) : "does not complete on this page"]);
    const awaited = strip.trace.strips.flatMap(({ flights }) => (
      flights.filter(({ waiter }) => waiter?.strip === strip && waiter.column === column))).map((flight) => (
      ["it waits for ", link(flightText(flight), { strip: flight.strip, column: flight.issues[0] })]));
    const waits = strip.stateBefore(column + 1).waits.filter(({ lanes }) => (lanes & strip.active[column]) !== 0);
    const marks = strip.marksAt(column).filter(({ event }) => event.event !== "async");
    const all = [...issued, ...awaited, ...marks.map(({ text }) => [text]), ...waits.map((wait) => [waitText(wait)])];
    const items = all.length > MOST_EVENTS ? [...all.slice(0, MOST_EVENTS - 1), [`and ${all.length - MOST_EVENTS + 1} more`]] : all;
    return items.length > 0 && element("ul", "", ...items.map((parts) => element("li", "", ...parts)));
  }

  valuesOf(cell, spot, view) {
    const sides = spot && this.story.comparesValues ? this.story.places.map(({ spots }) => spots[0]) : [];
    const columns = sides[0] && sides[1] ? pairedColumns(...sides.map((side) => valueColumns(side, this.type))) : valueColumns(cell, this.type);
    if (lanesOfColumns(columns).length === 0) return [];
    const types = element("select", "", ...VALUE_TYPES.map(([value, text]) => Object.assign(element("option", "", text), { value })));
    Object.assign(types, { value: this.type, ariaLabel: "How to read the registers" }).onchange = () => {
      this.type = types.value;
      types.blur();
      this.show(this.cell, this.story);
    };
    const copy = button("copy", () => (copy.textContent = copyText(valuesAsText(columns)) ? "Copied" : "Not allowed"), "Copy");
    const hasRegisters = columns.some(({ isAddress }) => !isAddress);
    return [element("div", "spread tools", element("b", "", "Lanes"), hasRegisters && types, copy), valueTable(columns, view)];
  }
}
