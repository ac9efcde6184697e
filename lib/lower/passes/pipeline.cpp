#include "lower/passes/pipeline.h"

#include "lower/passes/basic_blocks.h"
#include "lower/passes/hoist.h"
#include "lower/passes/native_code.h"
#include "lower/passes/pack_rows.h"

#include <algorithm>

namespace ptxi::lower {
namespace {

template <class Visit>
void forEachOp(machine::Kernel& kernel, Visit visit) {
  for (const auto& routine : kernel.routines)
    if (routine)
      std::ranges::for_each(routine->ops, visit);
}

/// Visits the routines whose registers nothing reads from outside.
template <class Visit>
void forEachPrivateRoutine(machine::Kernel& kernel, Visit visit) {
  for (const auto& routine : kernel.routines)
    if (routine && !routine->inspected)
      visit(*routine);
}

bool hasAddress(const machine::Op& op) { return !op.detail->offsets.empty(); }

void useReferenceHandlers(machine::Routine& routine) {
  for (std::size_t i = 0; i < routine.ops.size(); ++i)
    if (machine::Semantics& semantics = routine.details[i].semantics; semantics.reference != nullptr)
      routine.ops[i].handler = semantics.handler = semantics.reference;
}

void numberSites(machine::Kernel& kernel) {
  for (const bool fixed : {true, false}) {
    forEachOp(kernel, [&](machine::Op& op) {
      if (hasAddress(op) && (op.src[0].bank == machine::Bank::Thread) == fixed)
        op.site = kernel.sites++;
    });
    if (fixed)
      kernel.fixedSites = kernel.sites;
  }
  // The other ops that touch memory, such as a call of vprintf, share one.
  forEachOp(kernel, [&](machine::Op& op) { op.site = hasAddress(op) ? op.site : kernel.sites; });
  ++kernel.sites;
}

void refineHandlers(machine::Kernel& kernel, bool instrumented) {
  forEachOp(kernel, [&](machine::Op& op) {
    if (const auto refine = op.detail->semantics.refine; refine != nullptr && !op.detail->hoisted)
      op.handler = refine(op, instrumented);
  });
}

/// With no region to try, every memory handler takes the general path.
const machine::Op* accessUncached(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  warp.sites[op.site] = {};
  return op.detail->semantics.handler(warp, op, lanes);
}

void bypassRegionCache(machine::Kernel& kernel) {
  forEachOp(kernel, [](machine::Op& op) {
    if (hasAddress(op) && !op.detail->hoisted)
      op.handler = accessUncached;
  });
}

} // namespace

void runPasses(machine::Kernel& kernel, SharedRows& rows, const Options& options) {
  const Passes passes = options.passes;
  const bool instrumented = options.instrumentation != Instrumentation::None;
  // Forms select their vectorised handlers and their region cache themselves, so those two passes act when they are
  // off.
  for (const auto& routine : kernel.routines)
    if (routine && !passes.has(Pass::Vectorise))
      useReferenceHandlers(*routine);
  // A snippet's registers are set from outside.
  if (passes.has(Pass::Hoist) && !kernel.module->isSnippet)
    hoistInvariants(kernel, rows);
  if (passes.has(Pass::PackRows))
    forEachPrivateRoutine(kernel, packShortLivedRows);
  numberSites(kernel);
  if (passes.has(Pass::Refine))
    refineHandlers(kernel, instrumented);
  if (!passes.has(Pass::CacheRegions))
    bypassRegionCache(kernel);
  if (passes.has(Pass::BasicBlocks))
    forEachPrivateRoutine(kernel, [&](machine::Routine& routine) { linkBasicBlocks(routine, instrumented); });
  if (passes.has(Pass::Superinstructions))
    forEachPrivateRoutine(kernel, fuseSuperinstructions);
  if (passes.has(Pass::NativeCode))
    generateNativeCode(kernel, instrumented);
}

} // namespace ptxi::lower
