// What the page has to tell: each finding, a witness's choices, or the difference between two traces.
//   story  {tone, label, message, rule, places, notes, isPair, lead (the place to show first)}
//   place  {badge, title, text, trace, row, source, spots}; it has no spots if its step is not on the page
//   spot   {strip, column, lanes}

function placeAt(trace, file, { line, source }, spots, words) {
  const found = spots.filter(Boolean);
  const row = found[0]?.strip.instructionAt(found[0].column).row ?? trace.ptx.find(file, line);
  return { trace, row, line: row?.line ?? line, source: source ?? row?.source, spots: found, ...words };
}

/** The warp's column at a line that is nearest to a step: its last one before, unless the very next one is there. */
function spotAt(strip, step, { line, lanes }) {
  if (!strip) return undefined;
  const isThere = (column) => strip.instructionAt(column)?.row.line === line && (strip.active[column] & lanes) !== 0;
  let column = strip.columnsUpTo(step) - 1;
  if (!isThere(column) && isThere(column + 1)) column++;
  while (column >= 0 && !isThere(column)) column--;
  return column < 0 ? undefined : { strip, column, lanes: lanes & strip.active[column] };
}

function notePlace(trace, finding, note) {
  const site = { line: note.line, lanes: -1 };
  const spot = spotAt(trace.stripOf(finding.launchNumber, finding), finding.step, site) ?? trace.strips
    .filter(({ launchNumber }) => launchNumber === finding.launchNumber)
    .reduce((found, strip) => found ?? spotAt(strip, finding.step, site), undefined);
  return placeAt(trace, finding.file, note, [spot], { title: note.message, isAside: true });
}

function raceParts(trace, finding) {
  const sites = [withMasks(finding.other), finding];
  const sides = locateRace(trace, finding);
  const note = finding.notes?.find(({ line }) => line === sites[0].line);
  const places = sides.map((side, index) => {
    const touch = side?.touches[0];
    const access = `${side?.strip.issues.has(side.column) ? "asynchronous " : ""}${touch?.kind ?? "access"}`;
    const what = touch ? `${access} of ${addressText(side.strip, touch.space, touch.from)}` : access;
    const site = { ...sites[index], source: index === 0 ? note?.source : finding.source };
    return placeAt(trace, finding.file, site, [side], {
      badge: String(index + 1), title: `${["Earlier", "Later"][index]} ${what}`,
      text: `by ${threadsText(trace, site, side?.lanes ?? site.lanes)}`,
    });
  });
  if (sides[0] && sides[0].strip === sides[1]?.strip && sides[0].column === sides[1].column)
    return { places: [{ ...places[1], badge: "!", title: places[1].title.replace("Later", "One") }], told: [] };
  return { places, told: [note], isPair: true, lead: places[1].spots.length > 0 ? places[1] : places[0] };
}

function stopOf(trace, wait) {
  const strip = trace.stripOf(trace.launchCount, wait);
  return spotAt(strip, Infinity, wait);
}

/** One place for the warps of a block that stand alike. */
function stopPlaces(trace, notes = []) {
  const file = trace.launches.at(-1)?.file;
  const groups = grouped(trace.end.waits, (wait) => `${wait.block} ${wait.line} ${waitText(wait)}`);
  return groups.map((waits, index) => {
    const [first] = waits;
    const note = first.reason === "ready" && notes.find(({ line }) => line === first.line);
    const words = note ? { text: note.message }
      : { title: `${numbered("Warp", waits.map(({ warp }) => warp))}${inBlock(trace, first.block)}:`, text: waitText(first) };
    return placeAt(trace, file, first, waits.map((wait) => stopOf(trace, wait)), { badge: String(index + 1), ...words });
  });
}

function hangParts(trace, finding) {
  const places = stopPlaces(trace, finding.notes);
  const told = finding.notes?.filter(({ line }) => places.some((place) => place.line === line));
  const lead = places.find(({ line, spots }) => line === finding.line && spots.length > 0);
  return { places, told, lead };
}

function plainParts(trace, finding) {
  if (finding.lanes === 0) return { places: finding.line ? [placeAt(trace, finding.file, finding, [], { title: "Here" })] : [] };
  const spot = spotAt(trace.stripOf(finding.launchNumber, finding), finding.step, finding);
  const culprits = Number(finding.culprits ?? 0);
  const text = culprits ? `because of ${lanesText(culprits)}` : "";
  return { places: [placeAt(trace, finding.file, finding, [spot], { badge: "!", title: `In ${threadsText(trace, finding, finding.lanes)}`, text })] };
}

function findingStory(trace, finding) {
  const hangs = finding.kind === "deadlock" && finding.launchNumber === trace.launchCount && trace.end.waits.length > 0;
  const { places, told = [], ...rest } = (finding.other?.lanes ? raceParts : hangs ? hangParts : plainParts)(trace, finding);
  const untold = (finding.notes ?? []).filter((note) => !told.includes(note));
  const isPlaced = ({ line, source }) => line || source;
  return {
    tone: finding.severity === "warning" ? "warning" : "error", label: finding.kind, rule: finding.rule,
    message: `${trace.title ? `${trace.title}: ` : ""}${finding.message}`, ...rest,
    places: [...places, ...untold.filter(isPlaced).map((note) => notePlace(trace, finding, note))],
    notes: untold.filter((note) => !isPlaced(note)).map(({ message }) => message),
  };
}

function witnessStory(trace) {
  const places = trace.end.choices.map((choice, index) => {
    const strip = choice.block && trace.stripNear(choice.step, choice);
    const column = strip && Math.min(strip.columnsUpTo(choice.step - 1), strip.length - 1);
    const spot = strip && { strip, column, lanes: strip.executed[column] || strip.active[column] };
    return placeAt(trace, undefined, {}, [spot], { badge: String(index + 1), text: choice.text, isEverywhere: !choice.block });
  });
  const message = `this run differs from the usual schedule in ${counted(places.length, "choice")}`;
  return { tone: "note", label: "witness", message, places, notes: [] };
}

function stoppedStory(trace) {
  const message = trace.end.stopped === "limit" ? "the run reached a limit" : "the run was interrupted";
  return { tone: "warning", label: "stopped", message, places: stopPlaces(trace), notes: [] };
}

function differenceStory(traces, { by, difference, notes }, steps) {
  const places = [difference.a, difference.b].map((side, index) => {
    const trace = traces[index];
    const step = steps[index] || Infinity;
    const strip = side.block && trace.stripNear(step, side);
    const site = { line: side.line, lanes: 1 << side.lane };
    const last = strip && { strip, column: Math.max(0, strip.columnsUpTo(step) - 1), lanes: site.lanes };
    return placeAt(trace, side.file, side, [spotAt(strip, step, site) ?? last], {
      badge: "AB"[index], title: `${side.trace}${side.block ? `, ${threadsText(trace, side, site.lanes)}` : ""}`,
      text: trace.readable(side.effects ?? ""), isEverywhere: !side.block,
    });
  });
  return { tone: "error", label: `different by ${by}`, message: difference.message, places, notes, isPair: true, comparesValues: true };
}

/** The most telling comes first. */
function storiesOf(traces, { verdict, steps }) {
  const stories = verdict ? [differenceStory(traces, verdict, steps)] : [];
  for (const trace of traces) {
    if (trace.end.choices.length > 0) stories.push(witnessStory(trace));
    const findings = trace.findings.map((finding) => findingStory(trace, finding));
    stories.push(...findings.sort((a, b) => (a.tone === "warning") - (b.tone === "warning")));
    if (trace.end.waits.length > 0 && trace.end.stopped !== "fault") stories.push(stoppedStory(trace));
  }
  return stories;
}
