#include "schedule/adversarial/stale_read.h"

#include "machine/grid.h"
#include "schedule/adversarial/wording.h"
#include "support/text.h"

#include <sstream>

namespace ptxi::schedule {
namespace {

/// The first element that the lane loaded.
std::string valueText(const StaleRead& read) {
  const ir::Type type = read.op.instruction().type();
  std::uint64_t bits = 0;
  std::memcpy(&bits, read.value.data(), std::min(ir::bytesOf(type), 8U));
  if (type != ir::Type::F32 && type != ir::Type::F64)
    return bits >> 24 == 0 ? concat(bits) : hex(bits);
  std::ostringstream text;
  text << (type == ir::Type::F32 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                 : std::bit_cast<double>(bits));
  return text.str();
}

/// For message passing: the warp has seen a flag that was stored after the data.
std::string adviceOnFlag(const StaleRead& read) {
  const machine::Grid& grid = *read.warp.grid;
  const Store& flag = *read.flag;
  const Trail::Flag& seen = read.trail.flag;
  const machine::Scope needed = Position::of(read.warp).scopeWith(read.missed.by);
  const std::string scope =
      needed == machine::Scope::Block ? ".cta" : (needed == machine::Scope::Cluster ? ".cluster" : ".gpu");
  const std::string store = lineOf(grid, *flag.op);
  const std::string load = lineOf(grid, *seen.load);
  bool released = false;
  bool releasedWidely = false;
  for (const Release& release : flag.releases)
    if (release.view.has(read.missed.number)) {
      released = true;
      releasedWidely |= release.scope >= needed;
    }
  if ((released && !releasedWidely) || std::min(flag.access.scope, seen.access.scope) < needed)
    return concat("The hand-over from ", store, " to ", load, ", and any fence in it, needs the scope ", scope, '.');
  if (released)
    return concat("Make ", load, " an acquire, or follow it with a fence, of scope ", scope, '.');
  return concat("Make ", store, " a release", acquires(seen.access.order) ? "" : concat(", and ", load, " an acquire"),
                '.');
}

std::string adviceOn(const StaleRead& read) {
  if (read.flag != nullptr && read.flag->number > read.missed.number)
    return ' ' + adviceOnFlag(read);
  if (read.trail.lastStore != nullptr)
    return concat(" Put fence.sc between the store at ", lineOf(*read.warp.grid, *read.trail.lastStore),
                  " and this load, and likewise in the other thread.");
  return "";
}

} // namespace

std::string describeStaleRead(const StaleRead& read) {
  const machine::Grid& grid = *read.warp.grid;
  const std::uint64_t offset = read.footprint.offsetInRegion(read.lane);
  return concat(nameOf(read.warp), " read ", offset == 0 ? "" : concat("byte ", offset, " of "),
                quote(demangle(read.footprint.region->name)), " at ", lineOf(grid, read.op), " and got the old ",
                valueText(read), "; nothing orders it after ", lineOf(grid, *read.missed.op), '.', adviceOn(read));
}

std::string describeOvertaking(const machine::Warp& warp, const machine::Op& op, const Store& earlier) {
  return concat("the store of ", nameOf(warp), " to ", quote(demangle(earlier.footprint.region->name)), " at ",
                lineOf(*warp.grid, op), " took effect before the one at ", lineOf(*warp.grid, *earlier.op),
                ", which overwrote it; nothing orders it after that one.");
}

std::string describeLostUpdate(const machine::Warp& warp, const machine::Op& op, const Store& missed) {
  return concat("the atomic of ", nameOf(warp), " at ", lineOf(*warp.grid, op), " missed what ",
                lineOf(*warp.grid, *missed.op), " had written to ", quote(demangle(missed.footprint.region->name)),
                ". Both must be strong, with scopes that include each other.");
}

} // namespace ptxi::schedule
