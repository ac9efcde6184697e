#include "check/race/history/deferred_accesses.h"

#include "support/host.h"

namespace ptxi::check {
namespace {

using Offsets = std::array<std::uint32_t, kWarpSize>;
using Hull = std::pair<std::uint32_t, std::uint32_t>;

inline Hull hullOf(const Offsets& offsets) {
  std::uint32_t lowest = 0xffffffff;
  std::uint32_t highest = 0;
  for (const std::uint32_t offset : offsets) {
    lowest = std::min(lowest, offset);
    highest = std::max(highest, offset);
  }
  return {lowest, highest};
}

PTXI_AVX2 Hull hullWithAvx2(const Offsets& offsets) { return hullOf(offsets); }

} // namespace

void DeferredAccesses::resize(std::uint64_t sharedBytes) { zoneShift_ = std::bit_width(sharedBytes / 64); }

DeferredAccesses::Zones DeferredAccesses::zonesOf(const Placement& placement) const {
  static const bool avx2 = useAvx2();
  if (placement.inQuarters)
    return zonesOfQuarters(placement);
  const auto [lowest, highest] =
      placement.contiguous || placement.uniform
          ? Hull(placement.offsets[lowestLane(placement.lanes)], placement.offsets[std::bit_width(placement.lanes) - 1])
      : avx2 ? hullWithAvx2(placement.offsets)
             : hullOf(placement.offsets);
  return zonesBetween(placement, lowest, highest);
}

bool DeferredAccesses::defer(const Placement& placement, const machine::Op& op, const Epoch& epoch,
                             machine::AccessKind kind, bool quiet, const History& history) {
  constexpr std::size_t kMostEntries = 8192;
  const Zones zones = zonesOf(placement);
  const bool loads = kind == machine::AccessKind::Load;
  (!quiet ? written_ : loads ? loaded_ : updated_) |= zones;
  if ((zones & (written_ | (loads ? updated_ : loaded_))) != 0) {
    if ((zones & waiting_) != 0)
      flush(history);
    return false;
  }
  if (entries_.size() >= kMostEntries)
    flush(history);
  waiting_ |= zones;
  entries_.emplace_back(placement, op, epoch, kind);
  if (!placement.inQuarters)
    scattered_.push_back(placement.offsets);
  return true;
}

void DeferredAccesses::flush(const History& history) {
  const Offsets* scattered = scattered_.data();
  for (const Entry& entry : entries_) {
    const bool hasQuarters = entry.shape == Shape::InQuarters;
    Offsets inQuarters;
    for (unsigned lane = 0; hasQuarters && lane < kWarpSize; ++lane)
      inQuarters[lane] = entry.firsts[lane / machine::kQuarterLanes] + lane % machine::kQuarterLanes * entry.stride;
    const AccessClass accessClass = entry.kind == machine::AccessKind::Load
                                        ? AccessClass{entry.kind}
                                        : AccessClass{entry.kind, entry.size, kScopeCount - 1};
    forEachSection({hasQuarters ? inQuarters : *scattered++, entry.start, entry.lanes, entry.size,
                    entry.shape == Shape::Contiguous, entry.shape == Shape::Uniform, hasQuarters},
                   [&](std::uint64_t index, const Section& section) {
                     Line& line = history.line(index);
                     history.refresh(line);
                     history.enter(line, {accessClass, {entry.op, entry.epoch, section}, section.bytes()});
                   });
  }
  entries_.clear();
  scattered_.clear();
  waiting_ = 0;
}

} // namespace ptxi::check
