// The state of the page: the open story, the pinned step and the view. Each action changes it, and shows the result.

function summaryOf({ header, launchCount, filters, stepsDrawn, stepsBefore, stepsAfter, end }) {
  const shape = (sizes) => sizes.join("×").replace(/(×1)+$/, "");
  return [
    `${header.arch}${header.device ? " (GPU)" : ""}`, `grid ${shape(header.grid)}`, `block ${shape(header.block)}`,
    header.cluster && `cluster ${shape(header.cluster)}`, launchCount > 1 && `the first of ${launchCount} launches`,
    counted(stepsDrawn, "step"), ...filters.map((filter) => `only ${filter}`),
    stepsBefore > 0 && `${counted(stepsBefore, "earlier step")} left out`,
    stepsAfter > 0 && `${counted(stepsAfter, "later step")} left out`, end.stopped && `stopped by ${end.stopped === "interrupt" ? "an" : "a"} ${end.stopped}`,
  ].filter(Boolean).join(" · ");
}

/** It has only what occurs. */
function legendOf(traces) {
  const strips = traces.flatMap((trace) => trace.strips);
  const kinds = new Set(traces.flatMap(({ marks }) => marks.map(({ event }) => event.event)));
  if (traces.some(({ ptx }) => ptx.rows.some(({ ways }) => ways > 1))) kinds.add("bank conflict");
  const hasTensorWork = traces.some(({ instructions }) => instructions.some(usesTensorCores));
  const swatches = [
    ["compute", "executes"], ["global", "global memory"], ["shared", "shared memory"], hasTensorWork && ["tensor", "tensor cores"],
    ["guarded", "guard false"], ["apart", "on another path"], ["waiting", "waits"],
    strips.some(({ flights }) => flights.length > 0) && ["flight-0", "asynchronous work"],
  ].filter(Boolean);
  const entry = (symbol, property, colour, text) => {
    symbol.style[property] = `var(--${colour})`;
    return element("span", "", symbol, text);
  };
  return [
    ...swatches.map(([colour, text]) => entry(element("i", colour), "background", colour, text)),
    ...MARKS.filter(({ kind }) => kinds.has(kind)).reverse().map(({ kind, glyph, colour }) => entry(element("b", "", glyph), "color", colour, kind)),
  ];
}

class Page {
  constructor(data) {
    this.traces = data.traces.map((each, index) => new Trace(each, index));
    for (const trace of this.traces) {
      findFlights(trace);
      alignStrips(trace);
      trace.countLines();
    }
    this.stories = storiesOf(this.traces, data);
    this.showHeadings();

    const strips = grouped(this.traces.flatMap((trace) => trace.strips), ({ blockKey, warp }) => `${blockKey} ${warp}`).flat();
    this.theme = new Theme();
    this.viewport = new Viewport(strips, byId("scroller"));
    this.painter = new Painter(byId("canvas"), this.viewport, this.theme);
    this.inspector = new Inspector(byId("inspector"), (cell) => this.pin(cell));
    this.code = new CodePanel(this.traces[0], (trace, row) => this.goToLine(trace, row));
    this.storyPanel = new StoryPanel(byId("stories"), this.stories, {
      onStory: (story) => this.open(story === this.story ? undefined : story),
      onPlace: (place) => this.goToPlace(place),
    });
    this.address = new Address(() => this.describe(), (view) => this.restore(view));
    this.restore(this.address.view);
  }

  showHeadings() {
    const [trace] = this.traces;
    document.title = `${trace.readable(trace.header.kernel)} - ptxi trace`;
    Object.assign(byId("kernel"), { textContent: trace.signature, title: trace.signature });
    const summaries = this.traces.map((each) => (each.title ? `${"AB"[each.index]}: ${summaryOf(each)}` : summaryOf(each)));
    refill(byId("summary"), ...summaries.map((summary) => element("div", "", summary)));
    refill(byId("legend"), ...legendOf(this.traces));
  }

  describe() {
    const { pinned, viewport } = this;
    const fits = viewport.scale <= viewport.fittingScale;
    return {
      finding: this.story && this.stories.indexOf(this.story) + 1,
      trace: pinned?.strip.trace.index ? "b" : undefined,
      step: pinned && pinned.strip.time[pinned.column] + 1, lane: pinned?.lane, order: viewport.order,
      zoom: fits ? "fit" : Number(viewport.scale.toPrecision(6)), from: fits ? undefined : Number(viewport.timeAt(GUTTER).toFixed(2)),
    };
  }

  /** An address that says nothing opens the first story. */
  restore(view) {
    const { viewport } = this;
    const number = (key) => Number(view.get(key)) || 0;
    viewport.useOrder((byId("order").value = view.get("order") === "run" ? "run" : "aligned"));
    const story = [...view].length === 0 ? this.stories[0] : this.stories[number("finding") - 1];
    const cell = this.traces[view.get("trace") === "b" ? this.traces.length - 1 : 0].cells[number("step") - 1];
    if (!cell && !view.has("zoom")) return this.open(story, null);
    this.feature(story);
    viewport.zoomTo(number("zoom"), number("from"), GUTTER);
    this.pinned = cell && { ...cell, lane: clamp(Math.floor(number("lane")), 0, viewport.laneCount - 1) };
    const { scrollLeft } = viewport.scroller;
    if (cell) viewport.reveal(cell);
    if (view.has("from")) viewport.scroller.scrollLeft = scrollLeft;
    return this.show();
  }

  feature(story) {
    this.story = story;
    this.storyPanel.open(story);
    const spots = story?.places.flatMap((place) => place.spots) ?? [];
    this.viewport.featured = [...new Set(spots.map(({ strip }) => strip))];
    return spots;
  }

  open(story, action = "jump") {
    const spots = this.feature(story);
    if (spots.length > 0) this.viewport.frame(spots);
    else this.viewport.zoomTo(this.viewport.scale, this.viewport.timeAt(GUTTER) || 0, GUTTER);
    const place = story?.lead ?? story?.places.find((each) => each.spots.length > 0) ?? story?.places[0];
    if (place) this.goToPlace(place, action);
    else this.pin(this.pinned, action);
  }

  goToPlace(place, action = "jump") {
    const [spot] = place.spots;
    this.pin(spot && { strip: spot.strip, column: spot.column, lane: lowestLane(spot.lanes) }, action);
    if (!spot) this.code.show(place, this.story);
  }

  goToLine(trace, row) {
    const cell = trace.nextCellOf(row, this.pinned);
    const lanes = cell.strip.executed[cell.column] || cell.strip.active[cell.column];
    this.pin({ ...cell, lane: hasLane(lanes, this.pinned?.lane ?? 0) ? this.pinned?.lane ?? 0 : lowestLane(lanes) });
  }

  pin(cell, action = "jump") {
    this.pinned = cell && { strip: cell.strip, column: cell.column, lane: cell.lane };
    if (cell) this.viewport.reveal(cell);
    this.show();
    this.address.record(action);
  }

  /** By so many columns, lanes and strips. With nothing pinned, it starts at the beginning. */
  move(columns, lanes, strips) {
    const { viewport, pinned } = this;
    if (!pinned) return this.pin(viewport.strips[0] && { strip: viewport.strips[0], column: 0, lane: 0 }, "move");
    const strip = viewport.strips[clamp(viewport.strips.indexOf(pinned.strip) + strips, 0, viewport.strips.length - 1)];
    const column = viewport.columnFrom(strip, viewport.timeOf(pinned.strip, pinned.column)) + columns;
    return this.pin({ strip, column: clamp(column, 0, strip.length - 1), lane: clamp(pinned.lane + lanes, 0, viewport.laneCount - 1) }, "move");
  }

  /** What is at `x` stays there. Without it, the pinned step does, or else the middle of the view. */
  zoom(factor, x) {
    const { viewport, pinned } = this;
    if (pinned && x === undefined) viewport.reveal(pinned);
    const anchor = x ?? (pinned ? viewport.xOf(pinned.strip, pinned.column) : (GUTTER + viewport.scroller.clientWidth) / 2);
    viewport.zoomTo(viewport.scale * factor, viewport.timeAt(anchor), anchor);
    if (pinned && x === undefined) viewport.reveal(pinned);
    this.paint();
    this.address.record("zoom");
  }

  useOrder(order) {
    const { viewport } = this;
    const fitted = viewport.scale <= viewport.fittingScale;
    viewport.useOrder(order);
    viewport.zoomTo(fitted ? 0 : viewport.scale, 0, GUTTER);
    this.pin(this.pinned);
  }

  resize() {
    const { viewport } = this;
    viewport.zoomTo(this.address.view.get("zoom") === "fit" ? 0 : viewport.scale, viewport.timeAt(GUTTER), GUTTER);
    this.paint();
  }

  hover(cell, event) {
    this.hovered = cell;
    showTooltip(cell, event);
    this.paint();
  }

  paint() {
    this.painter.paint(this);
  }

  show() {
    const { pinned, story } = this;
    this.paint();
    this.storyPanel.markPinned(pinned);
    this.inspector.show(pinned, story);
    this.code.show({ trace: pinned?.strip.trace, row: pinned?.strip.instructionAt(pinned.column).row }, story);
  }
}
