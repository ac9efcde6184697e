// The memory that a step touched: its banks of shared memory, or its sectors of global memory.

const SECTOR_BYTES = 32;
const LINE_BYTES = 128;
const MOST_LINES = 32;
const MOST_RANGES = 6;

/** A piece of a picture that some lanes touch. */
function touchedPiece(lanes, title, { lane, racing, onLane }, conflicts = false) {
  const piece = element("i", (lanes & racing) !== 0 ? "racing" : conflicts ? "conflicting" : "");
  piece.classList.toggle("own", hasLane(lanes, lane));
  return Object.assign(piece, { title: `${lanesText(lanes)}: ${title}`, onclick: () => onLane(lowestLane(lanes)) });
}

/** A column for each bank. Each word that is wanted is a cell, and the words that wait for one bank pile up. */
function banksPicture(strip, { size, lanes, addresses }, view) {
  const { count, bytes } = strip.launch.banks;
  const lanesPerPass = size <= bytes ? WARP_SIZE : Math.max(1, Math.floor((count * bytes) / size));
  return grouped(lanesIn(lanes), (lane) => Math.floor(lane / lanesPerPass)).map((pass) => {
    const words = new Map();
    for (const lane of pass)
      for (let word = Math.floor(addresses[lane] / bytes); word * bytes < addresses[lane] + size; word++)
        words.set(word, words.get(word) | (1 << lane));
    const picture = element("div", "banks");
    picture.style.gridTemplateColumns = `repeat(${count}, 1fr)`;
    const piles = grouped([...words.keys()], (word) => word % count);
    picture.style.gridAutoRows = `${clamp(Math.floor((3 * lanesPerPass) / largest(piles, ({ length }) => length)), 3, 12)}px`;
    for (const pile of piles)
      pile.forEach((word, depth) => {
        const title = `${addressText(strip, "shared", word * bytes)}, bank ${word % count}`;
        const piece = touchedPiece(words.get(word), title, view, pile.length > 1);
        piece.style.gridArea = `${depth + 1} / ${(word % count) + 1}`;
        picture.append(piece);
      });
    return picture;
  }).concat(element("div", "scale", element("span", "", "bank 0"), element("span", "", String(count - 1))));
}

/** A row for each cache line, with its four sectors and the bytes that the lanes want of them. */
function sectorsPicture(strip, { size, lanes, addresses }, view) {
  const starts = grouped(lanesIn(lanes).sort((a, b) => addresses[a] - addresses[b]), (lane) => addresses[lane]);
  const lines = grouped(starts, ([lane]) => Math.floor(addresses[lane] / LINE_BYTES));
  const placed = (piece, from, bytes) => {
    Object.assign(piece.style, { left: `${(100 * from) / LINE_BYTES}%`, width: `${(100 * bytes) / LINE_BYTES}%` });
    return piece;
  };
  return lines.slice(0, MOST_LINES).map((line) => {
    const offsets = line.map(([lane]) => addresses[lane] % LINE_BYTES);
    const sectors = new Set(offsets.map((offset) => offset - (offset % SECTOR_BYTES)));
    const pieces = line.map((sharers, index) => placed(touchedPiece(
      sharers.reduce((all, lane) => all | (1 << lane), 0), addressText(strip, "global", addresses[sharers[0]]), view), offsets[index], size));
    const bar = element("div", "sectors", ...[...sectors].map((from) => placed(element("b"), from, SECTOR_BYTES)), ...pieces);
    bar.style.height = `${clamp(Math.floor(96 / lines.length), 3, 12)}px`;
    return bar;
  }).concat(element("div", "scale", element("span", "", `${counted(lines.length, "line")} of ${LINE_BYTES} bytes`)));
}

function costOf({ space, ways, extraPasses, sectors, fewestSectors }) {
  if (space === "global")
    return sectors > fewestSectors
      ? element("span", "costly", `${counted(sectors, "sector")}, where ${fewestSectors} would do`)
      : element("span", "faint", counted(sectors, "sector"));
  if (ways > 1) return element("span", "costly", `${ways}-way bank conflict, ${extraPasses} more ${extraPasses === 1 ? "pass" : "passes"}`);
  return ways === 1 && element("span", "faint", "no bank conflict");
}

/** The runs of bytes that some accesses cover together, in ascending order. */
function rangesOf(accesses) {
  const ranges = [];
  const pieces = accesses.flatMap(({ size, addresses }) => addresses.flatMap((from) => ({ from, to: from + size })));
  for (const piece of pieces.sort((a, b) => a.from - b.from)) {
    if (piece.from <= ranges.at(-1)?.to) ranges.at(-1).to = Math.max(ranges.at(-1).to, piece.to);
    else ranges.push(piece);
  }
  return ranges;
}

function bulkView(strip, accesses) {
  const [{ kind, space }] = accesses;
  const ranges = rangesOf(accesses);
  const bytes = ranges.reduce((sum, { from, to }) => sum + to - from, 0);
  return element("div", "access", element("div", "", element("b", "", `${space} ${kind}`), ` of ${counted(bytes, "byte")}`),
    ...ranges.slice(0, MOST_RANGES).map(({ from, to }) => element("code", "", `${addressText(strip, space, from)}, ${counted(to - from, "byte")}`)),
    ranges.length > MOST_RANGES && element("span", "faint", `and ${counted(ranges.length - MOST_RANGES, "more range")}`));
}

function laneAccessView(strip, access, view) {
  const { kind, space, size, ways } = access;
  const picture = space === "global" && size <= SECTOR_BYTES ? sectorsPicture : ways > 0 ? banksPicture : () => [];
  return element("div", `access ${space}`,
    element("div", "spread", element("span", "", element("b", "", `${space} ${kind}`), ` of ${counted(size, "byte")} a lane`), costOf(access)),
    ...picture(strip, access, view));
}

/** `view` has the pinned `lane`, the `racing` lanes, and what to do `onLane`. */
function memoryViews(strip, column, view) {
  const accesses = strip.accessesAt(column);
  const views = strip.isBulkAt(column)
    ? grouped(accesses, ({ kind, space }) => `${kind} ${space}`).map((group) => bulkView(strip, group))
    : accesses.map((access) => laneAccessView(strip, access, view));
  return views.concat(unpackTensorCells(strip.effectsAt(column)[0]).map(({ kind, first, count }) => (
    element("div", "access", element("div", "", element("b", "", `tensor memory ${kind}`), ` of columns ${first}-${first + count - 1}`)))));
}
