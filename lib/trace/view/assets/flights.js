// Asynchronous work from its issue to its completion. A flight is what one warp issues together and completes together:
//   {operation, mbarrier, issues (columns), end (the cell at which it completes), waiter (the cell that waits for it)}

/** The mbarrier that a column waits on or changes: its key within the trace, and whether it only looks at it. */
function mbarrierUseAt(strip, column) {
  if (!strip.instructionAt(column).opcode.startsWith("mbarrier")) return undefined;
  const [access] = strip.accessesAt(column);
  return access && { key: `${strip.clusterKey} ${access.addresses[lowestLane(access.lanes)]}`, waits: access.kind === "load" };
}

/** Pairs the strip's issues with their completions. */
function worksOf(strip) {
  const works = new Map();
  for (const mark of strip.marks) {
    const { event, action, id, line } = mark.event;
    if (event !== "async") continue;
    if (action === "issue") {
      entryOf(strip.issues, mark.column, () => []).push(mark);
      entryOf(works, `${id} ${line}`, () => ({ issue: mark }));
    } else if (works.has(`${id} ${line}`)) {
      works.get(`${id} ${line}`).completion = mark;
    }
  }
  return [...works.values()];
}

/** The warp's own wait for a group, which only the results of products can separate from the completion. */
function groupWaiter(strip, { column, event }) {
  while (column > 0 && strip.instructionAt(column).opcode === event.operation) column--;
  return /wait_(group|all)/.test(strip.instructionAt(column).opcode) ? { strip, column } : undefined;
}

function findFlights(trace) {
  const works = trace.strips.map(worksOf);
  if (works.every(({ length }) => length === 0)) return;
  const waits = new Map();
  for (const cell of trace.cells) {
    const use = mbarrierUseAt(cell.strip, cell.column);
    if (use?.waits) entryOf(waits, use.key, () => []).push(cell);
  }
  const mbarrierWaiter = (strip, mbarrier, { time }) => {
    const cells = waits.get(`${strip.clusterKey} ${mbarrier}`) ?? [];
    return cells[firstWhere(cells.length, (at) => cells[at].strip.time[cells[at].column] >= time - 1)];
  };

  trace.strips.forEach((strip, index) => {
    let [commits, counted] = [0, 0];
    const parts = works[index].map(({ issue, completion }) => {
      for (; counted < issue.column; counted++) commits += strip.instructionAt(counted).opcode.includes("commit") ? 1 : 0;
      const mbarrier = Number(issue.event.mbarrier ?? 0);
      const waiter = completion && (mbarrier ? mbarrierWaiter(strip, mbarrier, completion) : groupWaiter(strip, completion));
      const end = (mbarrier ? undefined : waiter) ?? (completion && trace.cells[completion.time - 1]);
      const key = `${issue.event.operation} ${mbarrier} ${commits} ${end?.strip.time[end.column]}`;
      return { key, operation: issue.event.operation, mbarrier, column: issue.column, end, waiter };
    });
    strip.flights = grouped(parts, ({ key }) => key).map((group) => (
      { ...group[0], strip, issues: [...new Set(group.map(({ column }) => column))] }));
  });
}
