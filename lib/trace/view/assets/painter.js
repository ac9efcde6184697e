// Paints the part of the timeline that is in view: the strips with their marks and flights, the story, and the axis.

/** The later of two marks at one place is the one that shows. */
const MARKS = [
  { kind: "return", glyph: "↑", colour: "faint" },
  { kind: "call", glyph: "↓", colour: "faint" },
  { kind: "printf", glyph: "¶", colour: "faint" },
  { kind: "join", glyph: "▶", colour: "faint" },
  { kind: "split", glyph: "◀", colour: "faint" },
  { kind: "barrier", glyph: "■", colour: "ink" },
  { kind: "bank conflict", glyph: "×", colour: "warning" },
];
const MARK_RANKS = new Map(MARKS.map(({ kind }, rank) => [kind, rank]));
const FLIGHT_COLOURS = ["flight-0", "flight-1", "flight-2", "flight-3", "flight-4"];
const MOST_TIES = 80;

class Painter {
  constructor(canvas, viewport, theme) {
    Object.assign(this, { canvas, viewport, theme, context: canvas.getContext("2d"), lanes: new LanesPainter(viewport, theme) });
    this.flightColours = new Map();
  }

  paint({ stories, story, pinned, hovered }) {
    const { canvas, context, viewport } = this;
    const { clientWidth: width, clientHeight: height } = viewport.scroller;
    if (width <= GUTTER || height === 0) return;
    Object.assign(this, { width, height });
    resizeCanvas(canvas, Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio));
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.textBaseline = "middle";
    this.fill("ground", 0, 0, width, height);

    const strips = viewport.visibleStrips();
    for (const strip of strips) this.paintStrip(strip);
    this.paintFlights(strips, hovered ?? pinned);
    for (const other of stories) if (other !== story) this.paintSpots(other);
    if (hovered && !hovered.inGap) this.paintCursor(hovered, "faint");
    if (story) this.paintStory(story);
    if (pinned) this.paintCursor(pinned, "ink");
    this.fill("ground", 0, 0, GUTTER - 1, height);
    for (const strip of strips) this.paintName(strip);
    this.paintAxis();
    if (strips.length === 0) this.write("This page has no step.", GUTTER, AXIS_HEIGHT + 24, "faint", "13px");
  }

  fill(colour, x, y, width, height) {
    this.context.fillStyle = this.theme.colour(colour);
    this.context.fillRect(x, y, width, height);
  }

  write(text, x, y, colour, font, textAlign = "left") {
    Object.assign(this.context, { fillStyle: this.theme.colour(colour), font: `${font} system-ui, sans-serif`, textAlign });
    this.context.fillText(text, x, y);
  }

  /** Writes the first of the texts that fits between two places, if any does. */
  writeWithin(texts, left, right, y, colour) {
    const [from, to] = [Math.max(left, GUTTER) + 5, Math.min(right, this.width) - 3];
    this.context.font = "11px system-ui, sans-serif";
    const text = to - from > 20 && texts().find((each) => this.context.measureText(each).width <= to - from);
    if (text) this.write(text, from, y, colour, "11px");
  }

  paintStrip(strip) {
    const { viewport } = this;
    const from = Math.max(0, viewport.columnFrom(strip, Math.floor(viewport.timeAt(GUTTER))) - 1);
    const to = viewport.columnFrom(strip, Math.ceil(viewport.timeAt(this.width)));
    this.lanes.paint(this.context, strip, this.width - GUTTER);
    if (viewport.scale >= 5) this.paintGrid(strip, from, to);
    if (viewport.labelsSteps) this.paintOpcodes(strip, from, to);
    this.paintMarks(strip, from, to);
    this.paintWaits(strip, from, to);
  }

  paintGrid(strip, from, to) {
    const { viewport } = this;
    const { laneCount, laneHeight, scale } = viewport;
    for (let column = from; column < to; column++) {
      const x = Math.round(viewport.xOf(strip, column));
      this.fill("ground", Math.round(viewport.xOf(strip, column) + scale) - 1, viewport.yOf(strip, 0), 1, laneCount * laneHeight);
      for (let lane = 1; laneHeight >= 5 && lane < laneCount; lane++) this.fill("ground", x, viewport.yOf(strip, lane) - 1, scale, 1);
    }
  }

  paintOpcodes(strip, from, to) {
    const { context, viewport } = this;
    const top = viewport.yOfFlight({ strip, row: strip.flightRows }) + 1;
    context.save();
    context.rotate(-Math.PI / 2);
    for (let column = from; column < to; column++) {
      const name = strip.instructionAt(column).opcode.split(".")[0].slice(0, 8);
      this.write(name, -top, viewport.xOf(strip, column) + viewport.scale / 2, "faint", "10px", "right");
    }
    context.restore();
  }

  paintMarks(strip, from, to) {
    const { viewport } = this;
    const shown = new Map();
    const offer = (column, kind, ways = "") => {
      const slot = Math.floor((viewport.timeOf(strip, column) * viewport.scale + 0.01) / Math.max(viewport.scale, 13));
      const rank = MARK_RANKS.get(kind) + ways / 100;
      if (rank > (shown.get(slot)?.rank ?? -1)) shown.set(slot, { column, rank, ways });
    };
    for (let index = strip.firstMarkFrom(from); strip.marks[index]?.column < to; index++)
      offer(strip.marks[index].column, strip.marks[index].event.event);
    for (let column = from; column < to; column++)
      if (strip.instructionAt(column).row.ways > 1 && strip.conflictAt(column) > 1) offer(column, "bank conflict", strip.conflictAt(column));
    for (const [slot, { column, rank, ways }] of shown) {
      const { glyph, colour } = MARKS[Math.floor(rank)];
      const hasRoom = ways && (viewport.scale >= 22 || (!shown.has(slot - 1) && !shown.has(slot + 1)));
      const x = viewport.xOf(strip, column) + viewport.scale / 2;
      this.write(hasRoom ? `${glyph}${ways}` : glyph, x, viewport.yOf(strip, 0) - 7, colour, ways ? "bold 11px" : "9px", "center");
    }
  }

  /** Says in each wide gap what its lanes wait for. */
  paintWaits(strip, from, to) {
    const { viewport } = this;
    for (let column = from; column < to; column++) {
      const end = column + 1 < strip.length ? viewport.timeOf(strip, column + 1) : viewport.duration;
      if ((end - viewport.timeOf(strip, column) - 1) * viewport.scale < 40) continue;
      for (const wait of strip.stateBefore(column + 1).waits) {
        const first = lowestLane(wait.lanes);
        const run = lanesIn(wait.lanes).filter((lane, index) => lane === first + index).length;
        if (run * viewport.laneHeight < 11) continue;
        const texts = () => [waitText(wait), awaitedText(wait), wait.reason];
        const left = viewport.xOf(strip, column) + viewport.scale;
        this.writeWithin(texts, left, viewport.xAt(end), viewport.yOf(strip, first + run / 2), "on-waiting");
      }
    }
  }

  /** Flights that signal one mbarrier have one colour, and a line leads from each to the step that waits for it. */
  paintFlights(strips, cell) {
    const { viewport } = this;
    const isInView = ({ from, to }) => viewport.xAt(to) > GUTTER && viewport.xAt(from) < this.width;
    const flights = strips.flatMap((strip) => strip.flights.filter(isInView));
    for (const flight of flights) {
      const { strip, mbarrier, operation, issues, waiter } = flight;
      const colour = entryOf(this.flightColours, mbarrier || operation, () => FLIGHT_COLOURS[this.flightColours.size % FLIGHT_COLOURS.length]);
      const [left, right, y] = [viewport.xAt(flight.from), viewport.xAt(flight.to), viewport.yOfFlight(flight)];
      this.fill(colour, left, y, Math.max(right - left - 1, 1), FLIGHT_HEIGHT - 2);
      const texts = () => [flightText(flight), mbarrier ? addressText(strip, "shared", mbarrier) : operation.split(".")[0]];
      this.writeWithin(texts, left, right, y + FLIGHT_HEIGHT / 2 - 0.5, "ground");
      const isChosen = cell && ((cell.strip === strip && issues.includes(cell.column)) || (cell.strip === waiter?.strip && cell.column === waiter.column));
      if (isChosen) this.outline("ink", 1, left - 0.5, y - 0.5, right - left, FLIGHT_HEIGHT - 1);
      if (waiter && (isChosen || flights.length <= MOST_TIES)) this.paintTie(flight, isChosen ? "ink" : colour);
    }
  }

  paintTie(flight, colour) {
    const { context, viewport } = this;
    const { strip, column } = flight.waiter;
    const start = [viewport.xAt(flight.to) - viewport.scale / 2, viewport.yOfFlight(flight) + FLIGHT_HEIGHT / 2];
    const isBelow = strip.top > flight.strip.top;
    const end = [viewport.xOf(strip, column) + viewport.scale / 2, viewport.yOf(strip, isBelow ? 0 : viewport.laneCount)];
    Object.assign(context, { strokeStyle: this.theme.colour(colour), fillStyle: this.theme.colour(colour), lineWidth: 1.5 });
    context.stroke(new Path2D(`M${start} L${end}`));
    context.beginPath();
    context.arc(...end, 3, 0, 2 * Math.PI);
    context.fill();
  }

  outline(colour, lineWidth, ...box) {
    Object.assign(this.context, { strokeStyle: this.theme.colour(colour), lineWidth });
    this.context.strokeRect(...box);
  }

  paintSpots({ tone, places }) {
    const { viewport } = this;
    const width = Math.max(viewport.scale - 1, 3);
    for (const { strip, column, lanes } of places.filter(({ isAside }) => !isAside).flatMap(({ spots }) => spots))
      for (const lane of lanesIn(lanes))
        this.fill(tone, Math.round(viewport.xOf(strip, column)), viewport.yOf(strip, lane), width, Math.max(viewport.laneHeight, 3));
  }

  /** Gives each place its badge, and joins a pair by an arrow from lanes to lanes. */
  paintStory(story) {
    const { context, viewport } = this;
    const colour = this.theme.colour(story.tone);
    const xOf = ({ strip, column }) => viewport.xOf(strip, column) + Math.max(viewport.scale, 3) / 2;
    const pair = story.isPair ? story.places.slice(0, 2).map(({ spots }) => spots[0]) : [];
    if (pair[0] && pair[1]) {
      const middleOf = ({ strip, lanes }) => viewport.yOf(strip, lanesIn(lanes)[lanesIn(lanes).length >> 1] + 0.5);
      const [[x0, y0], [x1, y1]] = pair.map((spot) => [xOf(spot), middleOf(spot)]);
      const side = x1 - x0 > 60 ? -1 : 1;
      const tip = x1 + side * (viewport.scale / 2 + 1);
      const curve = new Path2D(`M${x0},${y0} C${x0 + (x0 - x1 > 60 ? -50 : 50)},${y0} ${tip + side * 50},${y1} ${tip + side * 6},${y1}`);
      const head = new Path2D(`M${tip},${y1} l${side * 10},-5 v10 z`);
      Object.assign(context, { strokeStyle: this.theme.colour("ground"), lineWidth: 5 });
      context.stroke(curve);
      context.stroke(head);
      Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineWidth: 2 });
      context.stroke(curve);
      context.fill(head);
    }
    this.paintSpots(story);
    for (const { badge, spots } of story.places)
      for (const spot of badge ? spots : []) {
        const [x, y] = [xOf(spot), viewport.yOf(spot.strip, 0)];
        this.outline(story.tone, 1, Math.round(viewport.xOf(spot.strip, spot.column)) - 0.5, y - 0.5, Math.max(viewport.scale, 4), viewport.laneCount * viewport.laneHeight + 1);
        context.fillStyle = colour;
        context.beginPath();
        context.arc(x, y - 8, 7.5, 0, 2 * Math.PI);
        context.fill();
        this.write(badge, x, y - 7.5, "ground", "bold 11px", "center");
      }
  }

  paintCursor({ strip, column, lane }, colour) {
    const { viewport } = this;
    const [x, width] = [Math.round(viewport.xOf(strip, column)), Math.max(viewport.scale - 1, 2)];
    this.outline(colour, 1, x - 0.5, viewport.yOf(strip, 0) - 0.5, width + 1, viewport.laneCount * viewport.laneHeight + 1);
    this.outline(colour, 2, x - 1, viewport.yOf(strip, lane) - 1, width + 2, viewport.laneHeight + 2);
  }

  paintName(strip) {
    const { viewport } = this;
    const { trace, launchNumber, block, warp } = strip;
    const top = viewport.yOf(strip, 0);
    this.write(`${trace.title ? `${"AB"[trace.index]} · ` : ""}warp ${warp}`, 8, top - 6, "ink", "bold 12px");
    if (!isOneBlock(trace)) this.write(blockText(block).replace("block (", "("), 8, top + 9, "faint", "11px");
    if (trace.launchCount > 1) this.write(`launch ${launchNumber}`, 8, top + 23, "faint", "11px");
    const stride = [1, 4, 8, 16].find((lanes) => lanes * viewport.laneHeight >= 12);
    for (let lane = 0; viewport.laneHeight > 1 && lane < viewport.laneCount; lane += stride)
      this.write(lane, GUTTER - 5, viewport.yOf(strip, lane) + Math.max(viewport.laneHeight / 2, 4), "faint", "9px", "right");
  }

  paintAxis() {
    const { viewport } = this;
    this.fill("panel", 0, 0, this.width, AXIS_HEIGHT - 1);
    this.fill("rule", 0, AXIS_HEIGHT - 1, this.width, 1);
    this.write("steps →", 8, AXIS_HEIGHT / 2, "faint", "11px");
    const least = Math.max(1, 70 / viewport.scale);
    const stride = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(least))).find((each) => each >= least);
    const end = Math.min(viewport.duration, viewport.timeAt(this.width));
    for (let time = Math.ceil(viewport.timeAt(GUTTER) / stride) * stride; time <= end; time += stride) {
      this.fill("faint", Math.round(viewport.xAt(time)), AXIS_HEIGHT - 8, 1, 7);
      this.write(time.toLocaleString("en"), viewport.xAt(time) + 4, AXIS_HEIGHT / 2, "faint", "11px");
    }
  }
}
