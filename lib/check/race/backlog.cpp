#include "check/race/backlog.h"

#include "check/race/block_order.h"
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

void Backlog::resize(std::uint64_t sharedBytes) { zoneShift_ = std::bit_width(sharedBytes / 64); }

Backlog::Zones Backlog::zonesOf(const Spread& spread) const {
  static const bool avx2 = useAvx2();
  if (spread.inRuns)
    return zonesOfRuns(spread);
  const auto [lowest, highest] =
      spread.contiguous || spread.uniform
          ? Hull(spread.offsets[lowestLane(spread.lanes)], spread.offsets[std::bit_width(spread.lanes) - 1])
      : avx2 ? hullWithAvx2(spread.offsets)
             : hullOf(spread.offsets);
  return zonesBetween(spread, lowest, highest);
}

bool Backlog::defer(const Spread& spread, const machine::Op& op, const Moment& moment, machine::AccessKind kind,
                    bool quiet, const History& history) {
  constexpr std::size_t kMostEntries = 8192;
  const Zones zones = zonesOf(spread);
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
  entries_.emplace_back(spread, op, moment, kind);
  if (!spread.inRuns)
    scattered_.push_back(spread.offsets);
  return true;
}

void Backlog::flush(const History& history) {
  const Offsets* scattered = scattered_.data();
  for (const Entry& entry : entries_) {
    const bool hasRuns = entry.shape == Shape::InRuns;
    Offsets inRuns;
    for (unsigned lane = 0; hasRuns && lane < kWarpSize; ++lane)
      inRuns[lane] = entry.firsts[lane / machine::kRunLanes] + lane % machine::kRunLanes * entry.stride;
    const Manner manner =
        entry.kind == machine::AccessKind::Load ? Manner{entry.kind} : Manner{entry.kind, entry.size, kScopeCount - 1};
    forEachRun({hasRuns ? inRuns : *scattered++, entry.start, entry.lanes, entry.size, entry.shape == Shape::Contiguous,
                entry.shape == Shape::Uniform, hasRuns},
               [&](std::uint64_t index, const Run& run) {
                 Line& line = history.shadow->line(index);
                 history.refresh(line);
                 history.enter(line, manner, *entry.op, entry.moment, run, run.bytes());
               });
  }
  entries_.clear();
  scattered_.clear();
  waiting_ = 0;
}

} // namespace ptxi::check
