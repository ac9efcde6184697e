#include "explore/certificate/certificate.h"

#include "schedule/adversarial/wording.h"

#include <algorithm>
#include <map>

namespace ptxi::explore {
namespace {

using machine::Sensitivity;

std::string_view reasonFor(Sensitivity sensitivity) {
  switch (sensitivity) {
  case Sensitivity::StrongAccess: return "volatile or ordered accesses";
  case Sensitivity::Atomic: return "atomics whose order shows";
  case Sensitivity::Phase: return "barrier phases that no wait fixes";
  case Sensitivity::Election: return "the elected lane";
  case Sensitivity::Convergence: return "activemask after a branch";
  case Sensitivity::Placement: return "%warpid or %smid";
  case Sensitivity::Clock: return "a clock";
  case Sensitivity::BlockOrder: return "the order in which blocks start";
  case Sensitivity::DeviceRuntime: break;
  }
  return "calls of the device runtime";
}

} // namespace

schedule::Certificate certify(const machine::Grid& grid, const schedule::Outcome& outcome, const PhaseOrder* phases) {
  schedule::Certificate certificate;
  using enum findings::FindingKind;
  const auto isOn = [&](findings::FindingKind check) { return grid.checks.has(check); };
  if (!std::ranges::all_of(std::array{DataRace, Uninitialized, MemberMask, BarrierDivergence}, isOn))
    return {{{"the checks that were off"}}};
  if (!outcome.shortfalls.empty())
    certificate.obstacles.push_back({"a check that was cut short"});
  if (!outcome.findings.empty())
    certificate.obstacles.push_back({"the findings"});

  const bool mayJoinLate =
      grid.arch->scheduling == arch::Scheduling::Independent && outcome.statistics.divergentBranches != 0;
  std::map<Sensitivity, std::vector<const machine::Op*>> ops;
  for (const machine::SensitiveOp& each : grid.kernel->sensitiveOps)
    if (each.why != Sensitivity::Convergence || mayJoinLate)
      ops[each.why].push_back(each.op);
  if (phases != nullptr)
    for (const machine::Op* op : phases->unorderedOps())
      ops[Sensitivity::Phase].push_back(op);

  // This runs after every launch, so a large kernel is not described in full.
  constexpr std::size_t kMostDescribedOps = 8;
  for (const auto& [sensitivity, some] : ops) {
    std::vector<std::string> places;
    for (const machine::Op* op : std::span(some).first(std::min(some.size(), kMostDescribedOps)))
      if (std::string place = schedule::lineOf(grid, *op); std::ranges::find(places, place) == places.end())
        places.push_back(std::move(place));
    certificate.obstacles.push_back({std::string(reasonFor(sensitivity)), std::move(places)});
  }
  return certificate;
}

} // namespace ptxi::explore
