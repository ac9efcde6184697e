#include "lower/passes/tune.h"

#include "lower/passes/basic_blocks.h"

#include <algorithm>

namespace ptxi::lower {
namespace {

template <class Visit>
void forEachOp(machine::Kernel& kernel, Visit visit) {
  for (const auto& routine : kernel.routines)
    if (routine)
      std::ranges::for_each(routine->ops, visit);
}

void numberSites(machine::Kernel& kernel) {
  for (const bool fixed : {true, false}) {
    forEachOp(kernel, [&](machine::Op& op) {
      if (!op.detail->offsets.empty() && (op.src[0].bank == machine::Bank::Thread) == fixed)
        op.site = kernel.sites++;
    });
    if (fixed)
      kernel.fixedSites = kernel.sites;
  }
  // The other ops that touch memory, such as a call of vprintf, share one.
  forEachOp(kernel, [&](machine::Op& op) { op.site = op.detail->offsets.empty() ? kernel.sites : op.site; });
  ++kernel.sites;
}

} // namespace

void tuneOps(machine::Kernel& kernel, machine::Scrutiny scrutiny) {
  const bool watched = scrutiny != machine::Scrutiny::None;
  numberSites(kernel);
  forEachOp(kernel, [&](machine::Op& op) {
    if (const auto refine = op.detail->semantics.refine; refine != nullptr && !op.detail->hoisted)
      op.handler = refine(op, watched);
  });
  for (const auto& routine : kernel.routines)
    if (routine && !routine->inspected)
      findBasicBlocks(*routine, watched);
}

} // namespace ptxi::lower
