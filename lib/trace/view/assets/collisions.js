// Finds the two columns of a race. A finding names their warps, their lines and the first byte in dispute.

/** The bytes that some lanes touch at a column. */
function touchesAt(strip, column, lanes) {
  const bulk = strip.isBulkAt(column);
  return strip.accessesAt(column).flatMap(({ kind, space, size, addresses, lanes: used }) => (
    lanesIn(bulk ? used : used & lanes).map((lane) => (
      { kind, space, from: addresses[lane], to: addresses[lane] + size, lanes: bulk ? strip.active[column] : 1 << lane }))));
}

/** Whether a touch has the finding's first byte. Any may, in memory that the launch does not list. */
function disputeOf({ memory, offset }, launch) {
  const region = launch.memory.find(({ name, space }) => name === memory?.name && space === memory.space);
  if (!region) return () => true;
  return ({ space, from, to }) => {
    const start = space === "shared" ? from % SHARED_WINDOW : from;
    return space === region.space && start <= region.start + offset && region.start + offset < start + to - from;
  };
}

/** The columns of one side, up to the finding, that touch the byte; failing that, those that touch anything. */
function suspectsOf(finding, strip, { line, lanes }) {
  if (!strip) return [];
  const columns = Array.from({ length: strip.columnsUpTo(finding.step) }, (_, column) => column).filter((column) => (
    strip.instructionAt(column).row.line === line && strip.effectsAt(column).some(spaceTouched)));
  const isDisputed = disputeOf(finding, strip.launch);
  const disputed = columns.filter((column) => touchesAt(strip, column, lanes).some(isDisputed));
  return disputed.length > 0 ? disputed : columns;
}

/** The touches of `own` that share a byte with one of `others`. */
function overlapping(own, others) {
  return own.filter((a) => others.some((b) => a.space === b.space && a.from < b.to && b.from < a.to));
}

/**
 * The earlier and the later access, each {strip, column, lanes, touches}, or undefined if the page lacks it. A race on a
 * load is reported only once the value is used, so the later access need not be the last before the finding.
 */
function locateRace(trace, finding) {
  const sites = [withMasks(finding.other), finding];
  const [first, second] = sites.map((site) => trace.stripOf(finding.launchNumber, site));
  const [earlier, later] = [suspectsOf(finding, first, sites[0]), suspectsOf(finding, second, sites[1])];
  const withinOneStep = finding.rule === "lanes-store-to-one-address";
  const earlierThan = (column) => earlier[firstWhere(earlier.length, (at) => (
    first.time[earlier[at]] >= second.time[column] + (withinOneStep ? 1 : 0))) - 1];
  const releases = second?.marks.filter(({ event }) => event.action === "release") ?? [];
  const isUnordered = (column) => {
    const last = releases[firstWhere(releases.length, (at) => releases[at].column >= column) - 1];
    return earlierThan(column) !== undefined && !(last?.time > first.time[earlierThan(column)]);
  };
  const reportedAtOnce = second && later.at(-1) === second.columnsUpTo(finding.step) - 1;
  const column = (reportedAtOnce ? undefined : later.find(isUnordered)) ?? later.at(-1);

  const sides = [[first, column === undefined ? earlier.at(-1) : earlierThan(column)], [second, column]].map(
    ([strip, at], side) => (at === undefined ? undefined : { strip, column: at, touches: touchesAt(strip, at, sites[side].lanes) }));
  return sides.map((own, side) => {
    if (!own) return undefined;
    const shared = overlapping(own.touches, sides[1 - side]?.touches ?? []);
    const touches = shared.length > 0 ? shared : own.touches;
    // The later lanes all race, though some of them perhaps with yet another warp.
    const lanes = side === 1 && !own.strip.isBulkAt(own.column) ? finding.lanes : touches.reduce((all, each) => all | each.lanes, 0);
    return { ...own, touches, lanes: lanes || sites[side].lanes };
  });
}
