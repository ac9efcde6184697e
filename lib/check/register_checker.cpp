#include "check/register_checker.h"

#include "findings/rules/barriers.h"
#include "machine/grid.h"
#include "machine/report.h"
#include "support/text.h"

#include <algorithm>
#include <utility>

namespace ptxi::check {
namespace {

constexpr unsigned kWarpsInGroup = 4;

struct LimitRequest {
  const machine::Op* op = nullptr;
  unsigned limit = 0;
  bool raises = false;
};

/// What each warp of a block has asked for, in its own order.
struct LimitRequests {
  std::vector<std::vector<LimitRequest>> byWarp;
};

/// The registers with which each thread starts. ptxas ignores setmaxnreg in a kernel whose directives do not fix them.
std::optional<unsigned> registersAtEntry(const machine::Grid& grid) {
  // A multiprocessor deals its warps to four partitions, each of which has 512 registers for each lane.
  constexpr unsigned kPartitions = 4;
  constexpr unsigned kRegistersInPartition = 512;
  constexpr unsigned kMostInThread = 256;
  constexpr unsigned kGranule = 8;
  const ir::Function& kernel = *grid.kernel->entry->function;
  if (kernel.maximumRegisters)
    return machine::alignUp(*kernel.maximumRegisters, kGranule);
  const std::optional<ir::Dim3> block = kernel.requiredBlock ? kernel.requiredBlock : kernel.maximumBlock;
  if (!block || !kernel.minimumBlocksPerSm)
    return std::nullopt;
  const std::uint64_t warps = machine::alignUp(block->volume(), kWarpSize) / kWarpSize * *kernel.minimumBlocksPerSm;
  const std::uint64_t inPartition = std::max<std::uint64_t>(machine::alignUp(warps, kPartitions) / kPartitions, 1);
  return std::min<std::uint64_t>(kRegistersInPartition / inPartition, kMostInThread) / kGranule * kGranule;
}

/// Plays the requests of a block's warps through its pool, in an order that serves as many as can be.
class RegisterPool {
public:
  RegisterPool(machine::Block& block, const LimitRequests& requests, unsigned atEntry)
      : block_(block), requests_(requests.byWarp), limits_(requests_.size(), atEntry), served_(requests_.size()) {}

  void check() {
    serve();
    const std::optional<unsigned> waiting = firstWaiting();
    if (!waiting)
      return;
    const LimitRequest request = requests_[*waiting][served_[*waiting]];
    const unsigned has = limits_[*waiting];
    const unsigned free = free_;
    reclaimFromBystanders();
    serve();
    const bool hangs = firstWaiting().has_value();
    const findings::Rule& rule = hangs ? findings::kBarrierRules["register-pool-exhausted"]
                                       : findings::kBarrierRules["registers-of-exited-warps"];
    machine::Warp& warp = block_.warps[*waiting];
    machine::report(warp, {rule, *request.op, warp.present}, [&](findings::Finding& finding) {
      finding.message = concat("this warp asks for ", request.limit - has,
                               " more registers a thread, but the other warps "
                               "leave only ",
                               free, hangs ? ", so a GPU waits here for ever" : " until they exit");
      finding.notes = {machine::remark("the limits of all warps together must stay within what the block started with; "
                                       "ask for fewer, or give up more with setmaxnreg.dec")};
    });
  }

private:
  /// Serves the smallest request first, since that leaves most for the others.
  void serve() {
    for (;;) {
      std::optional<unsigned> best;
      const auto demandOf = [&](unsigned warp) {
        return static_cast<int>(requests_[warp][served_[warp]].limit) - static_cast<int>(limits_[warp]);
      };
      for (unsigned warp = 0; warp < requests_.size(); ++warp)
        if (served_[warp] < requests_[warp].size() && (!best || demandOf(warp) < demandOf(*best)))
          best = warp;
      if (!best || demandOf(*best) > free_)
        return;
      const LimitRequest& request = requests_[*best][served_[*best]];
      if (request.raises ? demandOf(*best) < 0 : demandOf(*best) > 0)
        complainOfDirection(*best, request);
      free_ -= demandOf(*best);
      limits_[*best] = request.limit;
      ++served_[*best];
    }
  }

  std::optional<unsigned> firstWaiting() const {
    for (unsigned warp = 0; warp < requests_.size(); ++warp)
      if (served_[warp] < requests_[warp].size())
        return warp;
    return std::nullopt;
  }

  /// Takes the registers of the warps that have no part in setmaxnreg, and so may exit at once. The others work
  /// together with those that wait.
  void reclaimFromBystanders() {
    for (unsigned warp = 0; warp < requests_.size(); ++warp)
      if (requests_[warp].empty())
        free_ += static_cast<int>(std::exchange(limits_[warp], 0));
  }

  void complainOfDirection(unsigned index, const LimitRequest& request) {
    machine::Warp& warp = block_.warps[index];
    machine::report(warp, {findings::kBarrierRules["register-limit-wrong-way"], *request.op, warp.present},
                    [&](findings::Finding& finding) {
                      finding.message =
                          concat("this ", request.raises ? "would lower" : "would raise", " the warp's limit from ",
                                 limits_[index], " registers to ", request.limit);
                    });
  }

  machine::Block& block_;
  const std::vector<std::vector<LimitRequest>>& requests_;
  std::vector<unsigned> limits_;
  std::vector<std::size_t> served_;
  int free_ = 0; ///< In registers for each thread of one warp.
};

/// Triton gives the warps of one warpgroup different code, so only the limits must agree, and not the instructions.
void checkWarpgroups(machine::Block& block, const LimitRequests& requests) {
  for (unsigned index = 0; index < requests.byWarp.size(); ++index) {
    const unsigned leader = index / kWarpsInGroup * kWarpsInGroup;
    const auto &own = requests.byWarp[index], &first = requests.byWarp[leader];
    const auto [mine, theirs] =
        std::mismatch(own.begin(), own.end(), first.begin(), first.end(),
                      [](const LimitRequest& a, const LimitRequest& b) { return a.limit == b.limit; });
    if (mine == own.end() && theirs == first.end())
      continue;
    const bool executed = mine != own.end();
    machine::Warp& warp = block.warps[executed ? index : leader];
    machine::report(
        warp, {findings::kBarrierRules["divided-register-limit"], *(executed ? mine : theirs)->op, warp.present},
        [&](findings::Finding& finding) {
          finding.message = concat("warp ", executed ? leader : index, " of the same warpgroup did not set this limit");
        });
  }
}

class RegisterChecker final : public machine::Observer {
public:
  Interests interests() const override { return {.concurrent = true}; }

  void onRegisterLimit(machine::Warp& warp, const machine::Op& op, unsigned limit, bool raises) override {
    auto& byWarp = warp.block->attachments.get<LimitRequests>().byWarp;
    byWarp.resize(warp.block->warps.size());
    // A warp that keeps changing its limit goes round a cycle, of which this much shows enough.
    constexpr std::size_t kMostRequests = 1024;
    if (byWarp[warp.index].size() < kMostRequests)
      byWarp[warp.index].push_back({&op, limit, raises});
  }

  void onBlockEnd(machine::Block& block) override {
    const LimitRequests requests = std::exchange(block.attachments.get<LimitRequests>(), {});
    checkWarpgroups(block, requests);
    if (const std::optional<unsigned> atEntry = registersAtEntry(*block.cluster->grid))
      RegisterPool(block, requests, *atEntry).check();
  }
};

} // namespace

std::unique_ptr<machine::Observer> makeRegisterChecker() { return std::make_unique<RegisterChecker>(); }

} // namespace ptxi::check
