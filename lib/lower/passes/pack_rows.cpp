#include "lower/passes/pack_rows.h"

#include "analysis/flow_graph.h"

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
    routine.ops[i].refreshSlots();
  }
}

} // namespace ptxi::lower
