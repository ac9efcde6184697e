#include "check/race/history/write_targets.h"

#include <cstring>

namespace ptxi::check {

WriteTargets::WriteTargets(const machine::Grid& grid)
    : unknown_(grid.kernel->writeSources.unknown), variables_(grid.kernel->writeSources.variables) {
  for (const auto& [parameter, offset] : grid.kernel->writeSources.parameters) {
    const std::uint64_t place = grid.kernel->parameterOffsets[parameter] + offset;
    machine::Address pointer = 0;
    if (grid.parameters.size >= sizeof pointer && place <= grid.parameters.size - sizeof pointer)
      std::memcpy(&pointer, grid.parameters.bytes + place, sizeof pointer);
    // It may point just past its buffer, and the host's buffers may lie end to end.
    regions_.insert({grid.memory->nearest(pointer), grid.memory->nearest(pointer - 1)});
  }
}

bool WriteTargets::contains(const machine::Region& region) const {
  using Kind = machine::Region::Kind;
  return unknown_ || region.kind == Kind::Heap || (variables_ && region.kind == Kind::Variable) ||
         regions_.contains(&region);
}

} // namespace ptxi::check
