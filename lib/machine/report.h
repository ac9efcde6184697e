#pragma once

#include "findings/finding.h"
#include "machine/memory/footprint.h"
#include "machine/warp/warp.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace ptxi::machine {

struct Worker;

/// Thrown to end the launch where a GPU would end it, after the finding has been reported.
struct Halt {};

/// What is wrong, where, and with whom.
struct Incident {
  const findings::Rule& rule;
  const Op& op;
  LaneMask lanes;
  /// The other instruction of a pair, such as the earlier access of a race.
  const Op* other = nullptr;
  /// The memory that is concerned.
  const Region* region = nullptr;
};

/// Records a finding unless its check is off, and ends the launch if the rule says so. `explain` fills in the message,
/// the notes and the payload; it is not called for a repeat.
void report(Warp& warp, const Incident& incident, llvm::function_ref<void(findings::Finding&)> explain);

/// `report` for a rule that always ends the launch.
[[noreturn]] void fault(Warp& warp, const Incident& incident, llvm::function_ref<void(findings::Finding&)> explain);

/// Ends the launch with Status::Unsupported, for a limit that was reached or a case outside the subset.
[[noreturn]] void giveUp(const Warp& warp, const Op& op, const std::string& message, Setting setting = {});

/// Says that a check has been cut short. The launch goes on, and its result is marked as incomplete.
void noteIncomplete(Worker& worker, findings::Shortfall shortfall);

Location locate(const Grid& grid, const Op& op);
/// A note at another instruction, which names its source line too if `.loc` gives one.
Note noteAt(const Grid& grid, const Op& op, std::string message);
/// A note with no place, for a rule or a fix.
inline Note remark(std::string message, Setting setting = {}) { return {{}, std::move(message), setting}; }

constexpr findings::Operation operationOf(AccessKind kind) {
  using enum findings::Operation;
  return kind == AccessKind::Load ? Load : (kind == AccessKind::Store ? Store : Atomic);
}

/// "threads 32-36 of block (1,0,0)".
std::string describeThreads(const Warp& warp, LaneMask lanes);
/// "lanes 5-6 wait on line 12 at barrier 0", or where they run.
std::string describeGroup(const Warp& warp, const LaneGroup& group);

} // namespace ptxi::machine
