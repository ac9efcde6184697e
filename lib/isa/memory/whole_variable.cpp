#include "isa/memory/whole_variable.h"

#include "isa/memory/access_shape.h"
#include "isa/table/wide.h"

namespace ptxi::isa {
namespace {

/// The lanes of a variable of the frame, and their definedness if that is kept.
template <class Word>
struct VariableRows {
  Word* values = nullptr;
  Word* defined = nullptr;
};

/// The op's address is a name, and so always the same in its frame. Gives nothing unless that is all of a variable of
/// the frame, and nobody wants to hear of it.
template <class Word, bool Instrumented>
VariableRows<Word> variableOf(const Warp& warp, const Op& op) {
  const machine::Site& site = warp.sites[op.site];
  if (site.region == nullptr || site.region->bytes != nullptr || site.region->size != sizeof(Word) ||
      (Instrumented && !warp.grid->privateAccessObservers.empty()))
    return {};
  machine::LaneBytes& locals = warp.frame->locals;
  return {reinterpret_cast<Word*>(locals.bytes.data() + site.storage),
          Instrumented && warp.tracksDefinedness ? reinterpret_cast<Word*>(locals.defined.data() + site.storage)
                                                 : nullptr};
}

template <class Word>
bool areDefined(const Word* defined, LaneMask lanes) {
  Word missing = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    missing |= ~defined[lane] & machine::laneSelector<Word>(lanes, lane);
  return missing == 0;
}

/// For a load that cannot be hoisted, because its register is written elsewhere too. Returns false if it has done
/// nothing.
template <class Word, bool Instrumented>
bool loadKernelParameter(Warp& warp, const Op& op, LaneMask lanes) {
  const machine::Region& parameters = warp.grid->parameters;
  const machine::Site& site = warp.sites[op.site];
  if (site.region != &parameters || (Instrumented && !warp.grid->privateAccessObservers.empty()))
    return false;
  const machine::Address offset = warp.read(op.src[0], 0) + op.offset - site.base;
  if (offset % sizeof(Word) != 0 || offset / sizeof(Word) >= parameters.size / sizeof(Word))
    return false;
  std::array<Word, kWarpSize> values;
  values.fill(machine::loadValue<Word>(parameters.bytes + offset));
  machine::assign(warp.row<Word>(op.dst[0]), values.data(), lanes);
  return true;
}

template <class Word, bool Instrumented>
const Op* loadVariable(Warp& warp, const Op& op, LaneMask lanes) {
  const VariableRows<Word> variable = variableOf<Word, Instrumented>(warp, op);
  if (variable.values != nullptr && (variable.defined == nullptr || areDefined(variable.defined, lanes)))
    machine::assign(warp.row<Word>(op.dst[0]), variable.values, lanes);
  else if (!loadKernelParameter<Word, Instrumented>(warp, op, lanes))
    return unrefined(warp, op, lanes);
  if constexpr (Instrumented)
    markDefined(*warp.frame, op.dst[0], lanes);
  return op.next();
}

template <class Word, bool Instrumented>
const Op* storeVariable(Warp& warp, const Op& op, LaneMask lanes) {
  const VariableRows<Word> variable = variableOf<Word, Instrumented>(warp, op);
  if (variable.values == nullptr || (Instrumented && (undefinedLanes(*warp.frame, op.src[1]) & lanes) != 0))
    return unrefined(warp, op, lanes);
  machine::assign(variable.values, warp.row<Word>(op.src[1]), lanes);
  if (variable.defined != nullptr)
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      variable.defined[lane] |= machine::laneSelector<Word>(lanes, lane);
  return op.next();
}

template <class Word, bool Instrumented>
Handler handlerOf(bool loads) {
  return loads ? tunedWide<loadVariable<Word, Instrumented>>() : tunedWide<storeVariable<Word, Instrumented>>();
}

} // namespace

Handler wholeVariableHandler(const Op& op, bool instrumented) {
  const auto access = machine::unpackFlags<machine::Access>(op.flags);
  const bool loads = access.kind == machine::AccessKind::Load;
  const ir::Operand& address = op.instruction().operands[loads ? 1 : 0];
  if (access.space != ir::Space::Param || op.instruction().vectorLength() != 1 || address.elements.size() != 1 ||
      !address.elements.front().is(ir::Operand::Kind::Variable))
    return nullptr;
  if (access.size == 4)
    return instrumented ? handlerOf<std::uint32_t, true>(loads) : handlerOf<std::uint32_t, false>(loads);
  if (access.size == 8)
    return instrumented ? handlerOf<std::uint64_t, true>(loads) : handlerOf<std::uint64_t, false>(loads);
  return nullptr;
}

} // namespace ptxi::isa
