// A trace, as drawing.cpp packs it. Events are as in a trace file, and most lists are tables that others point into.
//   sources       [file, source event]
//   launches      [file, launch event]
//   instructions  [file, line, text, source, kind of column]
//   states        [the lanes that are alive, their wait events]
//   marks         [event, its description]
//   findings      [number of the launch, file, steps so far, finding event]
//   strips        one for each warp
//     columns     seven numbers each: COLUMN_FIELDS. The state is the one just before the column
//     marks       four numbers each: the strip's columns before it, the page's columns before it, mark, effects

const COLUMN_FIELDS = ["time", "step", "instruction", "active", "executed", "effects", "state"];
/** Besides steps: lanes arrive and must wait, work is issued whose step comes later, or lanes stand at the end. */
const COLUMN_KINDS = ["step", "arrival", "issue", "stop"];

/** The event with its masks as numbers. */
function withMasks(event) {
  return { ...event, lanes: Number(event.lanes ?? 0), forLanes: Number(event.for_lanes ?? 0) };
}

class Strip {
  constructor(trace, { launchNumber, launch, block, warp, present, lastState, columns, marks }) {
    Object.assign(this, { trace, launchNumber, block, warp, present, lastState, launch: trace.launches[launch] });
    this.length = columns.length / COLUMN_FIELDS.length;
    COLUMN_FIELDS.forEach((field, offset) => {
      this[field] = Float64Array.from({ length: this.length }, (_, at) => columns[at * COLUMN_FIELDS.length + offset]);
    });
    this.blockKey = `${launchNumber} ${block}`;
    this.clusterKey = `${launchNumber} ${block.map((at, axis) => Math.floor(at / (this.launch.cluster?.[axis] ?? 1)))}`;
    this.marks = [];
    for (let at = 0; at < marks.length; at += 4) {
      const [before, time, mark, effects] = marks.slice(at, at + 4);
      const { event, text } = trace.marks[mark];
      // A mark belongs to the step that caused it, but a join to the step that follows.
      const column = Math.min(event.event === "join" ? before : before - 1, this.length - 1);
      this.marks.push({ event, text, column, time, effects: trace.effects[effects] });
    }
    this.marks.sort((a, b) => a.column - b.column);
    this.flights = [];
    this.issues = new Map();
  }

  instructionAt(column) {
    return this.trace.instructions[this.instruction[column]];
  }

  stateBefore(column) {
    return this.trace.states[column < this.length ? this.state[column] : this.lastState];
  }

  /** The step's own, and then those of the asynchronous work that it issued. */
  effectsAt(column) {
    return [this.trace.effects[this.effects[column]], ...(this.issues.get(column) ?? []).map(({ effects }) => effects)];
  }

  accessesAt(column) {
    return this.effectsAt(column).flatMap(unpackAccesses);
  }

  conflictAt(column) {
    return largest(this.effectsAt(column), worstConflict);
  }

  /** Whether a unit other than the lanes makes the column's accesses, so that their lanes are only places in a list. */
  isBulkAt(column) {
    return this.issues.get(column)?.[0].event.async_proxy === true;
  }

  firstMarkFrom(column) {
    return firstWhere(this.marks.length, (index) => this.marks[index].column >= column);
  }

  marksAt(column) {
    return this.marks.slice(this.firstMarkFrom(column), this.firstMarkFrom(column + 1));
  }

  /** How many columns it has up to and including that step of the trace. */
  columnsUpTo(step) {
    return firstWhere(this.length, (column) => this.step[column] > step);
  }
}

class Trace {
  constructor(data, index) {
    const { title, signature, header, launchCount, filters, stepsDrawn, stepsBefore, stepsAfter, effects } = data;
    Object.assign(this, { index, title, signature, header, launchCount, filters, stepsDrawn, stepsBefore, stepsAfter });
    this.effects = effects;
    this.names = new Map(data.names);
    this.end = { stopped: data.end.stopped, waits: (data.end.waits ?? []).map(withMasks), choices: data.end.choices ?? [] };
    this.marks = data.marks.map(([event, text]) => ({ event: withMasks(event), text: this.readable(text) }));
    this.states = data.states.map(([alive, events]) => {
      const waits = events.map(withMasks);
      return { alive, waits, waiting: waits.reduce((all, { lanes }) => all | lanes, 0) };
    });
    this.launches = data.launches.map(([file, launch]) => ({
      banks: { count: 32, bytes: 4 }, ...launch, file: data.files[file],
      memory: launch.memory.map((region) => ({ ...region, start: Number(region.address) })),
    }));
    this.readCode(data);
    this.strips = data.strips.map((strip) => new Strip(this, strip));
    this.stripsByKey = new Map(this.strips.map((strip) => [`${strip.blockKey} ${strip.warp}`, strip]));
    this.findings = data.findings.map(([launchNumber, file, step, event]) => (
      { ...withMasks(event), launchNumber, step, file: data.files[file] }));

    /** The strip and the column of each time. */
    this.cells = [];
    for (const strip of this.strips) strip.time.forEach((time, column) => (this.cells[time] = { strip, column }));
  }

  readCode({ files, sources, instructions }) {
    [this.ptx, this.source] = [new Listing(), new Listing()];
    for (const [file, { line, lines, origin }] of sources) {
      this.ptx.addAll(files[file], { line, lines: lines.map((text) => this.readable(text)) });
      if (origin) this.source.addAll(origin.file, origin);
    }
    const lines = instructions.map(([file, line, text, source]) => {
      const row = this.ptx.add(files[file], line, this.readable(text));
      return Object.assign(row, { source: source || row.source });
    });
    this.instructions = instructions.map(([, , stated, , kind], index) => {
      const row = lines[index];
      const text = this.readable(stated) || row.text.trim().replace(/\s+/g, " ");
      const opcode = text.replace(/^[{\s]*(\S+:\s+)?(@\S+\s+)?/, "").split(/[\s;]/)[0];
      return { row, sourceRow: this.sourceRowAt(row.source), text, opcode, kind: COLUMN_KINDS[kind] };
    });
    this.ptx.arrange((row) => !/^\s*(\.loc\s.*|\/\/ (begin|end) inline asm)?\s*$/.test(row.text));
    this.source.arrange(() => true);
  }

  /** Counts how often each line was issued, and its worst bank conflict. */
  countLines() {
    for (const { strip, column } of this.cells) {
      const { row, sourceRow, kind } = strip.instructionAt(column);
      const ways = strip.conflictAt(column);
      row.issued += kind === "step" ? 1 : 0;
      row.ways = Math.max(row.ways, ways);
      row.reached = true;
      if (!sourceRow) continue;
      sourceRow.issued = Math.max(sourceRow.issued, row.issued);
      sourceRow.ways = Math.max(sourceRow.ways, ways);
      sourceRow.reached = true;
    }
  }

  /** For a place such as "k.cu:12". */
  sourceRowAt(place = "") {
    const colon = place.lastIndexOf(":");
    return this.source.find(place.slice(0, colon), Number(place.slice(colon + 1)));
  }

  /** The text with its C++ symbols demangled. */
  readable(text) {
    return text.replace(/_Z\w+/g, (symbol) => this.names.get(symbol) ?? symbol);
  }

  stripOf(launchNumber, { block, warp }) {
    return this.stripsByKey.get(`${launchNumber} ${block} ${warp}`);
  }

  /** The warp's strip in the launch that has that step of the trace. */
  stripNear(step, site) {
    const cell = this.cells[firstWhere(this.cells.length, (time) => {
      const { strip, column } = this.cells[time];
      return strip.step[column] >= step;
    })] ?? this.cells.at(-1);
    return cell && this.stripOf(cell.strip.launchNumber, site);
  }

  /** The next column of a line after `from`, going through the strips in turn and round again. */
  nextCellOf(row, from) {
    const start = from?.strip.trace === this ? from : { strip: this.strips[0], column: -1 };
    const first = this.strips.indexOf(start.strip);
    for (let turn = 0; first >= 0 && turn <= this.strips.length; turn++) {
      const strip = this.strips[(first + turn) % this.strips.length];
      for (let column = turn === 0 ? start.column + 1 : 0; column < strip.length; column++) {
        const instruction = strip.instructionAt(column);
        if (instruction.row === row || instruction.sourceRow === row) return { strip, column };
      }
    }
    return undefined;
  }
}
