#include "check/race/screen/logged_access.h"

#include "support/processor.h"

namespace ptxi::check {
namespace {

using LaneOffsets = std::array<std::uint32_t, kWarpSize>;

inline Hull hullOfOffsets(const LaneOffsets& offsets) {
  std::uint32_t lowest = 0xffffffff;
  std::uint32_t highest = 0;
  for (const std::uint32_t offset : offsets) {
    lowest = std::min(lowest, offset);
    highest = std::max(highest, offset);
  }
  return {lowest, highest};
}

PTXI_AVX2 Hull hullWithAvx2(const LaneOffsets& offsets) { return hullOfOffsets(offsets); }

} // namespace

Hull Hull::ofScattered(const Placement& placement) {
  static const bool avx2 = useAvx2();
  const Hull starts = avx2 ? hullWithAvx2(placement.offsets) : hullOfOffsets(placement.offsets);
  const auto start = static_cast<std::uint32_t>(placement.start);
  return {start + starts.first, start + starts.last + placement.size - 1};
}

Placement LoggedAccess::takeOut(LaneMask these) {
  Placement part = placement();
  part.lanes = these;
  lanes &= ~these;
  return part;
}

AccessClass LoggedAccess::accessClass() const {
  if (kind == machine::AccessKind::Atomic)
    return {kind, size, kScopeCount - 1};
  return {.kind = kind, .traits = epoch.track.isAsync() ? AccessClass::Asynchronous : AccessClass::Trait{}};
}

void LoggedAccess::enter(const History& history, LaneMask these) {
  enterLate(history, takeOut(these), accessClass(), *op, epoch, traits);
}

void LoggedAccess::enterSuperseded(const History& history, LaneMask these) {
  forEachSection(takeOut(these), [&](std::uint64_t index, const Section& section) {
    Line& line = history.line(index);
    history.open(line, index);
    history.enterSuperseded(line, {accessClass(), {op, epoch, section}, section.bytes()});
  });
}

} // namespace ptxi::check
