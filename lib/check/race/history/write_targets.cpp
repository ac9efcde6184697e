#include "check/race/history/write_targets.h"

#include "analysis/buffer_uses.h"

namespace ptxi::check {

WriteTargets::WriteTargets(const machine::Grid& grid)
    : unknown_(grid.kernel->writeSources.unknown), variables_(grid.kernel->writeSources.variables) {
  for (const auto& [parameter, offset] : grid.kernel->writeSources.parameters)
    for (const machine::Region* region : analysis::regionsOfArgument(grid, parameter, offset))
      regions_.insert(region);
}

bool WriteTargets::contains(const machine::Region& region) const {
  using Kind = machine::Region::Kind;
  return unknown_ || region.kind == Kind::Heap || (variables_ && region.kind == Kind::Variable) ||
         regions_.contains(&region);
}

} // namespace ptxi::check
