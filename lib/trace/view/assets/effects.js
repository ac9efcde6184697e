// What an instruction did, as effects.cpp packs it: [writes, accesses, cells of tensor memory].
//   write   [name, type, digits, lanes, values, undefined lanes]
//   access  [kind, space, size, lanes, addresses, two numbers for its cost]
//   cells   [kind, first column, columns]

/** A shared address has the rank of its block within the cluster above these bytes. */
const SHARED_WINDOW = 2 ** 24;

/** An array by lane, from "first+stride" or from a list with an entry for each of `lanes`. */
function unpackRow(lanes, packed) {
  const row = [];
  const parts = lanes === 0 ? [] : packed.split(/[+,]/).map((digits) => BigInt(`0x${digits}`));
  const even = packed.includes("+");
  lanesIn(lanes).forEach((lane, index) => {
    row[lane] = even ? parts[0] + parts[1] * BigInt(lane - lowestLane(lanes)) : parts[index];
  });
  return row;
}

function unpackWrites([writes]) {
  return writes.map(([name, type, digits, lanes, values, undefinedLanes]) => (
    { name, type, digits, lanes, undefinedLanes, values: unpackRow(lanes, values) }));
}

function unpackAccesses([, accesses]) {
  return accesses.map(([kind, space, size, lanes, addresses, cost, bound]) => ({
    kind, space, size, lanes, addresses: unpackRow(lanes, addresses).map(Number),
    ...(space === "global" ? { sectors: cost, fewestSectors: bound } : { ways: cost, extraPasses: bound }),
  }));
}

const unpackTensorCells = ([, , cells]) => cells.map(([kind, first, count]) => ({ kind, first, count }));

// These two are asked of every step, so they unpack nothing.
const spaceTouched = ([, accesses]) => accesses[0]?.[1];
const worstConflict = ([, accesses]) => largest(accesses, ([, space, , , , ways]) => (space === "shared" ? ways : 0));

/** The buffer or variable that holds an address, and the offset within it. */
function regionAt(launch, space, address) {
  const local = space === "shared" ? address % SHARED_WINDOW : address;
  const region = launch.memory.find((each) => each.space === space && local >= each.start && local < each.start + each.size);
  return region && { region, offset: local - region.start };
}
