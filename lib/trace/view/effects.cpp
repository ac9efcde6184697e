#include "trace/view/effects.h"

#include "support/text.h"
#include "trace/format/json_string.h"
#include "trace/profile/traffic.h"
#include "trace/values.h"
#include "trace/view/json_list.h"

#include <llvm/ADT/SmallVector.h>

namespace ptxi::trace {
namespace {

/// The lanes, and then "10+4" if the values rise evenly from lane to lane, which most do; else "10,3f,...", in hex.
std::string packRow(const Row& row) {
  const auto digits = [](Bits value) { return showBits(value, value >> 64 == 0 ? 1 : 2 * sizeof(Bits)).substr(2); };
  if (row.lanes == 0)
    return R"(0,"")";
  const unsigned first = lowestLane(row.lanes);
  const Bits stride = first + 1 < kWarpSize && row[first + 1] > row[first] ? row[first + 1] - row[first] : 0;
  bool even = true;
  for (const unsigned lane : Lanes(row.lanes))
    even = even && row[lane] >= row[first] && row[lane] == row[first] + stride * (lane - first);
  if (even)
    return concat(row.lanes, ",\"", digits(row[first]), '+', digits(stride), '"');
  std::string list;
  for (const unsigned lane : Lanes(row.lanes))
    list += concat(lane == first ? "" : ",", digits(row[lane]));
  return concat(row.lanes, ",\"", list, '"');
}

/// By the profile's rules: the ways of a bank conflict and the extra passes, or the sectors and the fewest possible.
std::string packCost(const Access& access, Banks banks, bool throughLanes) {
  llvm::SmallVector<Touch, kWarpSize> touches;
  for (const unsigned lane : Lanes(access.addresses.lanes))
    touches.push_back({lane, static_cast<std::uint64_t>(access.addresses[lane]), access.size});
  Counts counts;
  if (access.space == ir::Space::Global) {
    countSectors(touches, counts);
    return concat(counts.sectors, ',', counts.fewestSectors);
  }
  if (access.space == ir::Space::Shared && throughLanes && access.size <= kWidestLaneAccess)
    countBanks(touches, banks.count, banks.bytes, counts);
  return concat(counts.worstConflict, ',', counts.bankConflicts);
}

std::string packAccesses(const std::vector<Access>& accesses, Banks banks, bool throughLanes) {
  JsonList list;
  for (const Access& access : accesses)
    list.add(concat("[\"", nameOf(access.kind), "\",\"", ir::nameOf(access.space), "\",", access.size, ',',
                    packRow(access.addresses), ',', packCost(access, banks, throughLanes), ']'));
  return list.json();
}

} // namespace

std::string packEffects(const Step& step, Banks banks) {
  JsonList writes;
  for (const Write& write : step.writes)
    writes.add(concat('[', jsonString(write.name), ",\"", ir::nameOf(write.type), "\",", write.values.digits, ',',
                      packRow(write.values), ',', write.undefined.lanes, ']'));
  JsonTable cells;
  for (const TensorCells& each : step.tensorMemory)
    cells.indexOf(concat("[\"", nameOf(each.kind), "\",", each.column, ',', each.columns, ']'));
  return concat('[', writes.json(), ',', packAccesses(step.accesses, banks, true), ',', cells.json(), ']');
}

std::string packEffects(const Async& issue, Banks banks) {
  return concat("[[],", packAccesses(issue.accesses, banks, !issue.asyncProxy), ",[]]");
}

} // namespace ptxi::trace
