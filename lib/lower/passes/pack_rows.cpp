#include "lower/passes/pack_rows.h"

#include "analysis/flow_graph.h"

#include <numeric>
#include <utility>

namespace ptxi::lower {
namespace {

/// For each op, how many branch targets there are up to it. Only where that grows can lanes come in from elsewhere.
std::vector<std::uint32_t> segmentsOf(const machine::Routine& routine) {
  std::vector<std::uint32_t> segments(routine.ops.size());
  for (const machine::OpDetail& detail : routine.details)
    for (const machine::Op* target : detail.targets)
      segments[target - routine.ops.data()] = 1;
  for (std::size_t i = 1; i < segments.size(); ++i)
    segments[i] += segments[i - 1];
  return segments;
}

/// For each row, the last op that names it.
std::vector<std::size_t> lastUsesOf(const machine::Routine& routine) {
  std::vector<std::size_t> lastUses(routine.registerOfRow.size());
  for (std::size_t i = 0; i < routine.details.size(); ++i)
    for (const auto* slots : {&routine.details[i].sources, &routine.details[i].destinations})
      for (const machine::Slot& slot : *slots)
        lastUses[slot.row] = i;
  return lastUses;
}

/// Moves the storage that is still in use together.
void closeGaps(machine::Routine& routine) {
  constexpr std::uint32_t kChunk = sizeof(machine::RowChunk);
  const auto forEachSlotInUse = [&](auto visit) {
    for (machine::OpDetail& detail : routine.details) {
      std::ranges::for_each(detail.sources, visit);
      std::ranges::for_each(detail.destinations, visit);
    }
    for (machine::Op& op : routine.ops)
      visit(op.guard);
    std::ranges::for_each(routine.readBeforeWritten, visit);
  };
  // First whether each chunk is in use, and then how many before it are.
  std::vector<std::uint32_t> chunks(routine.frameBytes / kChunk + 1);
  const auto keep = [&](const machine::Slot& slot) {
    if (slot.bank == machine::Bank::Frame)
      std::fill_n(&chunks[slot.offset / kChunk], (bytesOf(slot.kind) + kChunk - 1) / kChunk, 1);
  };
  forEachSlotInUse(keep);
  std::ranges::for_each(analysis::slotsOf(routine, routine.function->parameters), keep);
  std::ranges::for_each(analysis::slotsOf(routine, routine.function->results), keep);
  std::exclusive_scan(chunks.begin(), chunks.end(), chunks.begin(), 0U);

  const auto move = [&](machine::Slot& slot) {
    if (slot.bank == machine::Bank::Frame)
      slot.offset = chunks[slot.offset / kChunk] * kChunk + slot.offset % kChunk;
  };
  forEachSlotInUse(move);
  std::ranges::for_each(routine.registers, move);
  routine.frameBytes = chunks.back() * kChunk;
}

} // namespace

void packShortLivedRows(machine::Routine& routine) {
  const std::vector<bool> writtenOnce = analysis::rowsWrittenOnce(routine);
  const std::vector<std::uint32_t> segments = segmentsOf(routine);
  const std::vector<std::size_t> lastUses = lastUsesOf(routine);
  // Only rows of one kind may share, since other lanes may be using their parts of the storage meanwhile.
  std::array<std::vector<std::uint32_t>, 3> vacant;
  std::vector<std::optional<std::uint32_t>> storageOf(lastUses.size());

  for (std::size_t i = 0; i < routine.details.size(); ++i) {
    machine::OpDetail& detail = routine.details[i];
    for (const machine::Slot& slot : detail.destinations) {
      if (!writtenOnce[slot.row] || slot.kind == machine::RowKind::Predicate ||
          segments[lastUses[slot.row]] != segments[i])
        continue;
      std::vector<std::uint32_t>& places = vacant[static_cast<std::size_t>(slot.kind)];
      storageOf[slot.row] = places.empty() ? slot.offset : places.back();
      if (!places.empty())
        places.pop_back();
    }
    for (auto* slots : {&detail.sources, &detail.destinations})
      for (machine::Slot& slot : *slots)
        slot.offset = storageOf[slot.row].value_or(slot.offset);
    for (const auto* slots : {&detail.sources, &detail.destinations})
      for (const machine::Slot& slot : *slots)
        if (lastUses[slot.row] == i && std::exchange(storageOf[slot.row], std::nullopt))
          vacant[static_cast<std::size_t>(slot.kind)].push_back(slot.offset);
  }
  closeGaps(routine);
  for (machine::Op& op : routine.ops)
    op.refreshSlots();
}

} // namespace ptxi::lower
