// Threads, places and waits in words.

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** "lane 3" or "lanes 0-4, 7", for numbers that ascend. */
function numbered(noun, numbers) {
  const runs = [];
  for (const number of numbers) {
    if (runs.at(-1)?.last === number - 1) runs.at(-1).last = number;
    else runs.push({ first: number, last: number });
  }
  const list = runs.map(({ first, last }) => (first === last ? first : `${first}-${last}`)).join(", ");
  return `${noun}${numbers.length === 1 ? "" : "s"} ${list}`;
}

const lanesText = (mask) => numbered("lane", lanesIn(mask));
const blockText = ([x, y, z]) => (y === 0 && z === 0 ? `block ${x}` : `block (${x},${y},${z})`);
const isOneBlock = (trace) => trace.launchCount === 1 && trace.header.grid.every((size) => size === 1);
const inBlock = (trace, block) => (isOneBlock(trace) ? "" : ` of ${blockText(block)}`);
const warpText = (trace, { block, warp }) => `warp ${warp}${inBlock(trace, block)}`;

/** "threads 32-36 (warp 1 of block 2)" */
function threadsText(trace, site, lanes) {
  return `${numbered("thread", lanesIn(lanes).map((lane) => site.warp * WARP_SIZE + lane))} (${warpText(trace, site)})`;
}

/** "totals+4" if the address lies in a buffer or a variable. */
function addressText({ trace, launch }, space, address) {
  const found = regionAt(launch, space, address);
  const rank = space === "shared" && launch.cluster ? ` of rank ${Math.floor(address / SHARED_WINDOW)}` : "";
  return found ? `${trace.readable(found.region.name)}+${found.offset}${rank}` : `${space} ${hexText(address)}`;
}

function absentWarpsText({ for_warps: warps = [], missing }) {
  if (warps.length === missing) return numbered("warp", warps);
  if (warps.length > missing) return `${missing} of ${numbered("warp", warps)}`;
  return `${counted(missing, "more warp")}, but ${warps.length ? `only ${numbered("warp", warps)}` : "none"} can still come`;
}

/** What follows "wait": "at barrier 0 for warps 1-3". Older traces do not say for whom. */
function awaitedText(wait) {
  const lanes = wait.forLanes ? lanesText(wait.forLanes) : "";
  switch (wait.reason) {
    case "barrier": return wait.missing ? `at barrier ${wait.barrier} for ${lanes || absentWarpsText(wait)}` : "at a barrier";
    case "collective": return `for ${lanes || "the other lanes of the mask"}`;
    case "join": return `for ${lanes || "the other lanes"} to leave the branch`;
    case "ready": return "here when the run ends";
    default: return `for ${wait.condition ?? "a condition"}`;
  }
}

/** "lanes 0-4 wait for lanes 5-6" */
function waitText(wait, lanes = wait.lanes) {
  const one = lanesIn(lanes).length === 1;
  const verb = wait.reason === "ready" ? (one ? "is" : "are") : one ? "waits" : "wait";
  return `${lanesText(lanes)} ${verb} ${awaitedText(wait)}`;
}

const lineText = ({ line, source }) => (source ? `${source} (PTX line ${line})` : `line ${line}`);

/** What a lane does at a column, or in the gap after it. */
function laneStateText({ strip, column, lane, inGap }) {
  const { kind } = strip.instructionAt(column);
  const active = !inGap && hasLane(strip.active[column], lane);
  if (active && (kind === "step" || kind === "issue"))
    return `lane ${lane} ${hasLane(strip.executed[column], lane) ? "executes" : "is here, but its guard is false"}`;
  const { alive, waits } = strip.stateBefore(inGap || active ? column + 1 : column);
  const wait = waits.find(({ lanes }) => hasLane(lanes, lane));
  if (wait) return `${waitText(wait, 1 << lane)}, on ${lineText(wait)}`;
  if (!hasLane(alive, lane)) return `lane ${lane} ${hasLane(strip.present, lane) ? "has exited" : "has no thread"}`;
  if (inGap) return `lane ${lane} is between two steps`;
  // A trace that was narrowed as it was recorded may lack the lane's wait or its exit.
  const { lines, events } = strip.trace.header.filter ?? {};
  return `lane ${lane} ${lines || events ? "is not here" : "is on another path"}`;
}

function flightText({ strip, operation, issues, mbarrier }) {
  const name = operation.split(".").filter((part) => /^(cp|async|bulk|tensor|reduce|red|st|wgmma|tcgen05|mma|commit|mbarrier|arrive)$/.test(part));
  const count = issues.length > 1 ? ` ×${issues.length}` : "";
  return `${name.join(".") || operation}${count}${mbarrier ? ` → ${addressText(strip, "shared", mbarrier)}` : ""}`;
}
