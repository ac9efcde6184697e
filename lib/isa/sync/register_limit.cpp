#include "isa/sync/register_limit.h"

#include "machine/grid.h"
#include "machine/sync/collective.h"

namespace ptxi::isa {
namespace {

struct RegisterLimit {
  std::uint32_t limit;
  bool raises;
};

void announceRegisterLimit(machine::Warp& warp, std::span<const machine::Party> parties) {
  const machine::Op& op = *parties.front().op;
  const auto request = machine::unpackFlags<RegisterLimit>(op.flags);
  warp.grid->notify(&machine::Observer::onRegisterLimit, warp, op, request.limit, request.raises);
}

} // namespace

machine::Semantics selectRegisterLimit(const ir::Instruction& instruction) {
  const machine::Handler handler = [](machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
    return machine::arriveAligned(warp, op, lanes, announceRegisterLimit);
  };
  const RegisterLimit request = {static_cast<std::uint32_t>(instruction.operands[0].value), instruction.has("inc")};
  return {.handler = handler, .flags = machine::packFlags(request), .flow = machine::Flow::Custom};
}

} // namespace ptxi::isa
