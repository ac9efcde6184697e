#include "lower/passes/native_entry.h"

#include "machine/warp/warp.h"
#include "support/processor.h"

namespace ptxi::lower {
namespace {

using machine::Slot;

/// Calls `visit` with the definedness of the variable's lanes.
template <class Visit>
void visitDefinedness(machine::Frame& frame, const Slot& variable, Visit visit) {
  std::uint8_t* defined = frame.locals.defined.data() + variable.offset;
  if (variable.kind == machine::RowKind::Word)
    visit(reinterpret_cast<std::uint32_t*>(defined));
  else
    visit(reinterpret_cast<std::uint64_t*>(defined));
}

/// Returns false, having done nothing, if the run would load an undefined value.
bool defineVariables(machine::Warp& warp, const NativeRun& run, LaneMask lanes) {
  if (!warp.tracksDefinedness)
    return true;
  std::uint64_t missing = 0;
  for (const Slot& variable : run.loaded)
    visitDefinedness(*warp.frame, variable, [&]<class Word>(const Word* defined) {
      Word bits = 0;
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        bits |= ~defined[lane] & machine::laneSelector<Word>(lanes, lane);
      missing |= bits;
    });
  if (missing != 0)
    return false;
  for (const Slot& variable : run.stored)
    visitDefinedness(*warp.frame, variable, [&]<class Word>(Word* __restrict defined) {
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        defined[lane] |= machine::laneSelector<Word>(lanes, lane);
    });
  return true;
}

// There is no native code without AVX2.
[[gnu::noinline]] PTXI_AVX2 bool defineVariablesWithAvx2(machine::Warp& warp, const NativeRun& run, LaneMask lanes) {
  return defineVariables(warp, run, lanes);
}

} // namespace

const machine::Op* enterIfDefined(machine::Warp& warp, const machine::Op& op, LaneMask lanes, const void* run) {
  const auto& native = *static_cast<const NativeRun*>(run);
  LaneMask* undefined = warp.frame->undefined.data();
  LaneMask tainted = 0;
  for (const std::uint32_t row : native.inputs)
    tainted |= undefined[row];
  if ((tainted & lanes) != 0 || (native.movesVariables() && !defineVariablesWithAvx2(warp, native, lanes)))
    return nullptr;
  for (const std::uint32_t row : native.outputs)
    undefined[row] &= ~lanes;
  return native.handler(warp, op, lanes);
}

const machine::Op* enterWithVariables(machine::Warp& warp, const machine::Op& op, LaneMask lanes, const void* run) {
  const auto& native = *static_cast<const NativeRun*>(run);
  if (defineVariablesWithAvx2(warp, native, lanes))
    return native.handler(warp, op, lanes);
  warp.frame->tainted = true;
  return &op;
}

} // namespace ptxi::lower
