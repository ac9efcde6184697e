#pragma once

#include "findings/finding.h"
#include "machine/warp/warp.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace ptxi::machine {

/// Thrown to end the launch where a GPU would end it, after the finding has been reported.
struct Halt {};

/// What is wrong, where, and with whom.
struct Incident {
  findings::FindingKind kind;
  const Op& op;
  LaneMask lanes;
  Severity severity = Severity::Error;
  /// Tells apart the findings of one kind at one instruction: the other side of a race, say.
  const void* other = nullptr;
};

/// Records a finding. `explain` fills in its message and notes, and is called only for the first at its place.
void report(Warp& warp, const Incident& incident, llvm::function_ref<void(findings::Finding&)> explain);

/// Reports, then ends the launch.
[[noreturn]] void fault(Warp& warp, const Incident& incident, llvm::function_ref<void(findings::Finding&)> explain);

/// Ends the launch with Status::Unsupported, for a limit that was reached or a case outside the subset.
[[noreturn]] void giveUp(const Warp& warp, const Op& op, const std::string& message);

Location locate(const Grid& grid, const Op& op);
/// A note at another instruction, which names its source line too if `.loc` gives one.
Note noteAt(const Grid& grid, const Op& op, std::string message);
/// A note with no place, for a rule or a fix.
inline Note remark(std::string message) { return {{}, std::move(message)}; }

/// "threads 32-36 of block (1,0,0)".
std::string describeThreads(const Warp& warp, LaneMask lanes);
/// "lanes 5-6 wait at line 12 for barrier 0", or where they run.
std::string describeGroup(const Warp& warp, const LaneGroup& group);

} // namespace ptxi::machine
