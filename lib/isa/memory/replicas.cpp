#include "isa/memory/replicas.h"

#include "findings/rules/memory.h"
#include "machine/grid.h"
#include "machine/report.h"
#include "support/text.h"

namespace ptxi::isa {

ReplicaSet replicasFor(machine::Warp& warp, const machine::Op& op, unsigned lane, machine::Address address,
                       std::uint32_t size) {
  const unsigned count = machine::replicasAt(address);
  const machine::Region* region = warp.grid->memory->find(machine::inFirstReplica(address));
  if (count == 0 && region != nullptr)
    machine::report(warp, {findings::kMemoryRules["not-a-multimem-address"], op, laneBit(lane), nullptr, region},
                    [&](findings::Finding& finding) {
                      finding.message =
                          concat(region->describe(), " is accessed by an ordinary address, not a multimem one");
                      finding.notes = {machine::remark("a buffer has a multimem address if it is made with replicas")};
                    });
  if (count == 0 || region == nullptr || region->freed)
    return {};
  const std::uint64_t stride = region->size / count;
  const std::uint64_t offset = machine::inFirstReplica(address) - region->base;
  if (offset + size <= stride)
    return {count, stride};
  machine::report(warp, {findings::kMemoryRules["access-out-of-bounds"], op, laneBit(lane), nullptr, region},
                  [&](findings::Finding& finding) {
                    finding.message = concat("a multimem access at offset ", offset, " of ", region->describe(),
                                             ", whose replicas have ", counted(stride, "byte"), " each");
                  });
  return {0, 0};
}

} // namespace ptxi::isa
