// Puts the warps side by side in time, as a GPU would run them if every step took equally long: a warp's steps follow
// each other at once, except that it cannot get past a barrier before those that it waits for have come.

/** Gives each strip `aligned`, the time of each of its columns. */
function alignStrips(trace) {
  const clocks = new Map(trace.strips.map((strip) => [strip, 0]));
  const signalled = new Map();
  const signal = (strip, key) => signalled.set(key, Math.max(signalled.get(key) ?? 0, clocks.get(strip)));
  const awaitSignal = (strip, key) => clocks.set(strip, Math.max(clocks.get(strip), signalled.get(key) ?? 0));

  const barriers = trace.strips
    .flatMap((strip) => strip.marks.filter(({ event }) => event.event === "barrier").map((mark) => ({ strip, ...mark })))
    .sort((a, b) => a.time - b.time || (a.event.action === "release") - (b.event.action === "release"));
  let next = 0;
  for (const strip of trace.strips) strip.aligned = new Float64Array(strip.length);

  trace.cells.forEach(({ strip, column }, time) => {
    for (; barriers[next]?.time <= time; next++) {
      const { strip: other, event } = barriers[next];
      (event.action === "release" ? awaitSignal : signal)(other, `${other.blockKey} barrier ${event.id}`);
    }
    const use = mbarrierUseAt(strip, column);
    if (use?.waits) awaitSignal(strip, use.key);
    if (column > 0 && strip.instructionAt(column - 1).opcode.startsWith("barrier.cluster.wait"))
      awaitSignal(strip, strip.clusterKey);

    strip.aligned[column] = clocks.get(strip);
    clocks.set(strip, clocks.get(strip) + 1);

    if (use && !use.waits) signal(strip, use.key);
    if (strip.instructionAt(column).opcode.startsWith("barrier.cluster.arrive")) signal(strip, strip.clusterKey);
    for (const { event } of strip.issues.get(column) ?? [])
      if (event.mbarrier) signal(strip, `${strip.clusterKey} ${Number(event.mbarrier)}`);
  });
}
