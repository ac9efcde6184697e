// Where everything is on the timeline: a strip for each warp, with its lanes from top to bottom and time to the right.

const GUTTER = 84; // For the names of the strips.
const RIGHT_MARGIN = 20;
const AXIS_HEIGHT = 22;
const MARKS_HEIGHT = 16;
const OPCODES_HEIGHT = 46;
const FLIGHT_HEIGHT = 15;
const STRIP_GAP = 4;
const MOST_FLIGHT_ROWS = 8;
const WIDEST_STEP = 28;
const NARROWEST_LABELLED_STEP = 11;
const LARGEST_EXTENT = 8e6; // Browsers cannot scroll much further.

class Viewport {
  constructor(strips, scroller) {
    Object.assign(this, { allStrips: strips, strips, scroller, featured: [], scale: 0 });
    this.laneCount = Math.max(1, 32 - Math.clz32(strips.reduce((all, strip) => all | strip.present, 0)));
    this.useOrder("aligned");
  }

  /** "aligned", or "run" for the order in which the steps really happened. */
  useOrder(order) {
    this.order = order;
    const steps = largest(this.strips, (strip) => this.timeOf(strip, strip.length - 1) + 1, 1);
    // Lanes that never get on need room to be seen waiting.
    const stops = this.strips.some((strip) => strip.instructionAt(strip.length - 1).kind === "stop");
    this.duration = stops ? steps + clamp(Math.ceil(steps / 2), 12, 40) : steps;
    for (const strip of this.strips) this.stackFlights(strip);
  }

  timeOf(strip, column) {
    return (this.order === "run" ? strip.time : strip.aligned)[column];
  }

  /** The strip's first column at or after a time. */
  columnFrom(strip, time) {
    return firstWhere(strip.length, (column) => this.timeOf(strip, column) >= time);
  }

  /** Gives each flight its times, and the first row in which it overlaps no other. */
  stackFlights(strip) {
    const ends = [];
    for (const flight of strip.flights) {
      flight.from = this.timeOf(strip, flight.issues[0]);
      const end = flight.end ? this.timeOf(flight.end.strip, flight.end.column) + 1 : this.duration;
      flight.to = Math.max(end, this.timeOf(strip, flight.issues.at(-1)) + 1);
      const free = ends.findIndex((taken) => taken <= flight.from);
      flight.row = free >= 0 ? free : ends.length < MOST_FLIGHT_ROWS ? ends.length : ends.indexOf(Math.min(...ends));
      ends[flight.row] = flight.to;
    }
    strip.flightRows = ends.length;
  }

  get labelsSteps() {
    return this.scale >= NARROWEST_LABELLED_STEP;
  }

  get fittingScale() {
    return Math.min(Math.max(1, this.scroller.clientWidth - GUTTER - RIGHT_MARGIN) / this.duration, WIDEST_STEP);
  }

  /** The height of all of a strip but its lanes. */
  chromeOf(strip) {
    return MARKS_HEIGHT + strip.flightRows * FLIGHT_HEIGHT + (this.labelsSteps ? OPCODES_HEIGHT : 0) + STRIP_GAP;
  }

  /** If not all strips fit, the featured ones go to the top, so that they are seen together. */
  layOut() {
    const fitting = (strips) => {
      const room = strips.reduce((left, strip) => left - this.chromeOf(strip), this.scroller.clientHeight - AXIS_HEIGHT);
      return Math.floor(room / strips.length / this.laneCount);
    };
    const featured = new Set(fitting(this.allStrips) >= 2 ? [] : this.featured);
    this.strips = [...featured, ...this.allStrips.filter((strip) => !featured.has(strip))];
    this.laneHeight = clamp(fitting(this.strips.slice(0, featured.size || 8)), 1, 16);
    this.height = AXIS_HEIGHT;
    for (const strip of this.strips) {
      strip.top = this.height;
      this.height += this.chromeOf(strip) + this.laneCount * this.laneHeight;
    }
    const extent = this.scroller.firstElementChild.style;
    extent.width = `${Math.floor(GUTTER + this.duration * this.scale + RIGHT_MARGIN - 1)}px`;
    extent.height = `${Math.min(this.height, LARGEST_EXTENT)}px`;
  }

  /** Makes a step that many pixels wide, but no narrower than shows them all, and puts `time` at `x`. */
  zoomTo(scale, time, x) {
    for (let pass = 0; pass < 2; pass++) { // The first may add or remove a scroll bar.
      this.scale = Math.min(Math.max(scale, this.fittingScale), WIDEST_STEP, LARGEST_EXTENT / this.duration);
      this.layOut();
    }
    this.scroller.scrollLeft = time * this.scale - (x - GUTTER);
  }

  /** Zooms so that the cells are in view with room around them, and as close as lets their steps be read. */
  frame(cells) {
    const times = cells.map(({ strip, column }) => this.timeOf(strip, column));
    const [from, to] = [-largest(times, (time) => -time, -Infinity), largest(times, (time) => time + 1)];
    const width = this.scroller.clientWidth - GUTTER;
    const closest = this.featured.length > 2 ? NARROWEST_LABELLED_STEP - 1 : NARROWEST_LABELLED_STEP + 3;
    this.zoomTo(Math.min((0.6 * width) / (to - from), closest), (from + to) / 2, GUTTER + width / 2);
    this.scroller.scrollTop = 0;
  }

  /** How many pixels of strips one pixel of scrolling passes. */
  get gearing() {
    const { clientHeight } = this.scroller;
    return this.height > LARGEST_EXTENT ? (this.height - clientHeight) / (LARGEST_EXTENT - clientHeight) : 1;
  }

  get top() {
    return Math.round(this.scroller.scrollTop * this.gearing);
  }

  timeAt(x) {
    return (x - GUTTER + this.scroller.scrollLeft) / this.scale;
  }

  xAt(time) {
    return GUTTER + time * this.scale - this.scroller.scrollLeft;
  }

  xOf(strip, column) {
    return this.xAt(this.timeOf(strip, column));
  }

  yOf(strip, lane) {
    return strip.top - this.top + MARKS_HEIGHT + lane * this.laneHeight;
  }

  yOfFlight({ strip, row }) {
    return this.yOf(strip, this.laneCount) + row * FLIGHT_HEIGHT + 2;
  }

  stripIndexAt(y) {
    return firstWhere(this.strips.length, (index) => this.strips[index].top > y + this.top) - 1;
  }

  visibleStrips() {
    return this.strips.slice(Math.max(0, this.stripIndexAt(0)), this.stripIndexAt(this.scroller.clientHeight) + 1);
  }

  /** The cell at a point of the view. In a gap it is the one before; on a flight, the one that issued it. */
  cellAt(x, y) {
    const strip = this.strips[this.stripIndexAt(y)];
    const time = this.timeAt(x);
    if (!strip || x < GUTTER || y < AXIS_HEIGHT || time >= this.duration) return undefined;
    const row = Math.floor((y - this.yOf(strip, this.laneCount)) / FLIGHT_HEIGHT);
    const flight = strip.flights.findLast((each) => each.row === row && each.from <= time && time < each.to);
    if (flight) return { strip, column: flight.issues[0], lane: lowestLane(strip.executed[flight.issues[0]]), flight };
    const column = this.columnFrom(strip, Math.floor(time) + 1) - 1;
    const lane = clamp(Math.floor((y - this.yOf(strip, 0)) / this.laneHeight), 0, this.laneCount - 1);
    return column < 0 ? undefined : { strip, column, lane, inGap: this.xOf(strip, column) + Math.max(this.scale, 2) < x };
  }

  reveal({ strip, column }) {
    const { scroller } = this;
    const x = this.xOf(strip, column);
    if (x < GUTTER || x + this.scale > scroller.clientWidth) scroller.scrollLeft += x - (GUTTER + scroller.clientWidth) / 2;
    const top = strip.top - AXIS_HEIGHT;
    const bottom = strip.top + this.chromeOf(strip) + this.laneCount * this.laneHeight - scroller.clientHeight;
    if (this.top > top || this.top < bottom) scroller.scrollTop = Math.min(top, Math.max(this.top, bottom)) / this.gearing;
  }
}
