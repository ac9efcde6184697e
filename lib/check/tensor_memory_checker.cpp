// Tensor memory has an ordering of its own. Any synchronisation carries it, even a relaxed one, and work counts as done
// only after a wait or a commit. So this checker keeps its own vector clocks, with one thread for each warp.

#include "check/tensor_memory_checker.h"

#include "findings/rules/tensor_memory.h"
#include "machine/grid.h"
#include "machine/memory/tensor_memory.h"
#include "machine/report.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::check {
namespace {

using machine::TensorOrdering;
using machine::TensorTile;
using machine::TensorUse;

/// What can be known of a warp's accesses to tensor memory.
enum class Progress : std::uint8_t { Issued, Fenced, LoadsDone, StoresDone, PipelineDone };
constexpr std::size_t kProgressCount = 5;

/// For each warp of a cluster, the number of the last access that is known to have made each kind of progress.
class TensorClock {
public:
  std::uint64_t at(unsigned warp, Progress progress) const {
    const auto found = llvm::find_if(warps_, [&](const Entry& entry) { return entry.warp == warp; });
    return found != warps_.end() ? found->numbers[static_cast<std::size_t>(progress)] : 0;
  }

  void raise(unsigned warp, Progress progress, std::uint64_t number) {
    std::uint64_t& known = entryOf(warp).numbers[static_cast<std::size_t>(progress)];
    known = std::max(known, number);
  }

  /// Takes all that `issued` knows to have been issued for having left the pipeline.
  void completePipeline(const TensorClock& issued) {
    for (const Entry& entry : issued.warps_)
      raise(entry.warp, Progress::PipelineDone, entry.numbers[static_cast<std::size_t>(Progress::Issued)]);
  }

  TensorClock& operator|=(const TensorClock& other) {
    for (const Entry& theirs : other.warps_) {
      Entry& ours = entryOf(theirs.warp);
      for (std::size_t i = 0; i < kProgressCount; ++i)
        ours.numbers[i] = std::max(ours.numbers[i], theirs.numbers[i]);
    }
    return *this;
  }

private:
  struct Entry {
    unsigned warp;
    std::array<std::uint64_t, kProgressCount> numbers{};
  };

  Entry& entryOf(unsigned warp) {
    const auto found = llvm::find_if(warps_, [&](const Entry& entry) { return entry.warp == warp; });
    return found != warps_.end() ? *found : warps_.emplace_back(Entry{warp});
  }

  std::vector<Entry> warps_; ///< Only those that have touched tensor memory.
};

struct TensorAccess {
  const machine::Warp* warp;
  const machine::Op* op;
  TensorTile tile;
  TensorUse use;
  std::uint64_t number;
};

struct TensorHistory {
  struct WarpClocks {
    TensorClock known;
    TensorClock fenced; ///< What it knew at its last tcgen05.fence::after_thread_sync.
    /// What each lane knew when it last put work into the pipeline, which is what its commit covers.
    std::map<unsigned, TensorClock> pipelined;
  };
  struct Phases {
    TensorClock arrived;
    TensorClock ended;
  };

  std::uint64_t lastNumber = 0;
  /// The last access of each warp to each tile, for each use.
  std::vector<TensorAccess> accesses;
  std::map<unsigned, WarpClocks> warps;
  std::map<std::pair<unsigned, unsigned>, TensorClock> barriers; ///< By rank and number.
  std::map<machine::PhasedBarrier, Phases> phases;
  std::map<machine::Address, TensorClock> flags;
  /// The commits that have yet to arrive, by their ticket's number and their mbarrier.
  std::map<std::pair<std::uint32_t, machine::PhasedBarrier>, TensorClock> commits;
};

unsigned tensorThreadOf(const machine::Warp& warp) { return warp.block->rank * warp.block->warps.size() + warp.index; }
TensorHistory& tensorHistoryOf(const machine::Block& block) { return block.cluster->attachments.get<TensorHistory>(); }
TensorHistory::WarpClocks& clocksOf(const machine::Warp& warp) {
  return tensorHistoryOf(*warp.block).warps[tensorThreadOf(warp)];
}

bool isPipelined(TensorUse use) { return use == TensorUse::CoreRead || use == TensorUse::CoreWrite; }

Progress completionOf(TensorUse use) {
  return isPipelined(use) ? Progress::PipelineDone
                          : (use == TensorUse::Load ? Progress::LoadsDone : Progress::StoresDone);
}

std::optional<machine::TensorAddress> firstCommonCell(const TensorTile& a, const TensorTile& b) {
  const unsigned column = std::max(a.column, b.column);
  if (a.block != b.block || column >= std::min(a.column + a.columns, b.column + b.columns))
    return std::nullopt;
  for (unsigned quarter = 0; quarter < machine::kTensorQuarters; ++quarter)
    if (const LaneMask lanes = a.lanes[quarter] & b.lanes[quarter])
      return machine::TensorAddress{quarter * kWarpSize + lowestLane(lanes), column};
  return std::nullopt;
}

std::string_view verbOf(TensorUse use) {
  return use == TensorUse::Free ? "frees" : (onlyReads(use) ? "reads" : "writes");
}

std::string_view cureFor(TensorUse earlier) {
  if (isPipelined(earlier))
    return "the thread that issued it must run tcgen05.commit, and a wait at that mbarrier must come before this";
  return earlier == TensorUse::Load
             ? "its warp must run tcgen05.wait::ld, and then synchronise with this one if they differ"
             : "its warp must run tcgen05.wait::st, and then synchronise with this one if they differ";
}

class TensorMemoryChecker final : public machine::Observer {
public:
  Interests interests() const override { return {.concurrent = true}; }

  void onLaunchBegin(const machine::Grid& grid) override { usesFences_ = grid.kernel->needs.tensorMemoryFences; }

  void onClusterBegin(machine::Cluster& cluster) override { cluster.attachments.get<TensorHistory>() = {}; }

  void onBlockEnd(machine::Block& block) override {
    // A snippet may show a part of a kernel.
    if (block.cluster->grid->module().isSnippet)
      return;
    const machine::TensorMemory& memory = machine::TensorMemory::of(block);
    for (unsigned column = 0; column < machine::kTensorColumns; column += machine::TensorMemory::kAllocationUnit)
      if (const machine::TensorMemory::Owner owner = memory.ownerOf(column); owner.op != nullptr)
        return machine::report(*owner.warp,
                               {findings::kTensorMemoryRules["tensor-memory-leaked"], *owner.op, owner.warp->present},
                               [&](findings::Finding& finding) {
                                 finding.message = concat("the block exits with ", memory.allocatedColumns(),
                                                          " columns of tensor memory that it never freed");
                               });
  }

  void onTensorAccess(machine::Warp& warp, const machine::Op& op, LaneMask lanes, const TensorTile& tile,
                      TensorUse use) override {
    TensorHistory& history = tensorHistoryOf(*warp.block);
    const TensorAccess access = {&warp, &op, tile, use, ++history.lastNumber};
    for (const TensorAccess& earlier : history.accesses)
      if (const auto cell = firstCommonCell(tile, earlier.tile); cell && !(onlyReads(use) && onlyReads(earlier.use)))
        if (const findings::Rule* rule = ruleBrokenBy(access, earlier))
          complain(warp, {*rule, op, lanes, earlier.op}, access, earlier, *cell);

    std::erase_if(history.accesses, [&](const TensorAccess& earlier) {
      return use == TensorUse::Free ? firstCommonCell(tile, earlier.tile).has_value()
                                    : earlier.warp == &warp && earlier.use == use && earlier.tile == tile;
    });
    if (use != TensorUse::Free)
      history.accesses.push_back(access);
    TensorHistory::WarpClocks& clocks = clocksOf(warp);
    clocks.known.raise(tensorThreadOf(warp), Progress::Issued, access.number);
    if (isPipelined(use))
      clocks.pipelined[lowestLane(lanes)] = clocks.known;
  }

  void onTensorOrdering(machine::Warp& warp, TensorOrdering ordering) override {
    TensorHistory::WarpClocks& clocks = clocksOf(warp);
    const auto reach = [&](Progress progress) {
      clocks.known.raise(tensorThreadOf(warp), progress, tensorHistoryOf(*warp.block).lastNumber);
    };
    switch (ordering) {
    case TensorOrdering::WaitForLoads: return reach(Progress::LoadsDone);
    case TensorOrdering::WaitForStores: return reach(Progress::StoresDone);
    case TensorOrdering::FenceBefore: return reach(Progress::Fenced);
    case TensorOrdering::FenceAfter: clocks.fenced = clocks.known;
    }
  }

  /// The only work of the pipeline that touches an mbarrier is a commit.
  void onAsyncAccess(machine::Warp& warp, const machine::Op& /*op*/, const machine::Access& /*access*/,
                     const machine::Footprint& footprint, const machine::AsyncTicket& ticket) override {
    if (ticket.queue != machine::AsyncQueue::TensorCore || ticket.barrier == 0)
      return;
    TensorHistory::WarpClocks& clocks = clocksOf(warp);
    TensorClock& promised = tensorHistoryOf(*warp.block).commits[{ticket.number, ticket.barrier}] = clocks.known;
    promised.completePipeline(clocks.pipelined[lowestLane(footprint.lanes)]);
  }

  void onAsyncSignal(machine::Warp& warp, LaneMask /*lanes*/, const machine::AsyncTicket& ticket) override {
    TensorHistory& history = tensorHistoryOf(*warp.block);
    if (const auto commit = history.commits.extract({ticket.number, ticket.barrier}))
      history.phases[ticket.barrier].arrived |= commit.mapped();
    else if (ticket.proxy == machine::Proxy::Generic)
      history.phases[ticket.barrier].arrived |= clocksOf(warp).known;
  }

  void onAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                const machine::Footprint& footprint) override {
    if (access.order == machine::Order::Weak || op.instruction().effects->useOf(0).role == ir::Role::Mbarrier ||
        op.instruction().effects->useOf(1).role == ir::Role::Mbarrier)
      return;
    // Flags that share a slot can only hide a race.
    constexpr machine::Address kFlagSlots = 4093;
    TensorClock& known = clocksOf(warp).known;
    for (const unsigned lane : Lanes(footprint.lanes)) {
      TensorClock& flag = tensorHistoryOf(*warp.block).flags[footprint.address(lane) % kFlagSlots];
      if (op.detail->resultRead)
        known |= flag;
      if (access.kind != machine::AccessKind::Load)
        flag |= known;
    }
  }

  void onBarrierArrive(machine::Warp& warp, const machine::Op& /*op*/, unsigned barrier, bool /*waits*/) override {
    tensorHistoryOf(*warp.block).barriers[{warp.block->rank, barrier}] |= clocksOf(warp).known;
  }

  void onBarrierRelease(machine::Block& block, unsigned barrier, std::uint64_t warps) override {
    if (const auto met = tensorHistoryOf(block).barriers.extract({block.rank, barrier}))
      for (const machine::Warp& warp : block.warps)
        if ((warps >> warp.index & 1) != 0)
          clocksOf(warp).known |= met.mapped();
  }

  void onPhaseArrive(machine::Warp& warp, LaneMask /*lanes*/, const machine::PhaseEvent& arrival) override {
    tensorHistoryOf(*warp.block).phases[arrival.barrier].arrived |= clocksOf(warp).known;
  }

  void onPhaseEnd(machine::Cluster& cluster, machine::PhasedBarrier barrier) override {
    TensorHistory::Phases& phases = cluster.attachments.get<TensorHistory>().phases[barrier];
    phases.ended = phases.arrived;
  }

  void onPhaseSeen(machine::Warp& warp, LaneMask /*lanes*/, const machine::PhaseEvent& wait) override {
    clocksOf(warp).known |= tensorHistoryOf(*warp.block).phases[wait.barrier].ended;
  }

private:
  const findings::Rule* ruleBrokenBy(const TensorAccess& access, const TensorAccess& earlier) const {
    const TensorHistory::WarpClocks& clocks = clocksOf(*access.warp);
    const auto knows = [&](const TensorClock& clock, Progress progress) {
      return clock.at(tensorThreadOf(*earlier.warp), progress) >= earlier.number;
    };
    // The hardware's one pipeline keeps more pairs in order than the manual lists, and CUTLASS relies on that.
    const bool inOrder = isPipelined(access.use) && isPipelined(earlier.use);
    const Progress needed = inOrder ? Progress::Issued : completionOf(earlier.use);
    if (!knows(clocks.known, needed)) {
      if (earlier.use != TensorUse::Load || !knows(clocks.known, Progress::Issued))
        return &findings::kTensorMemoryRules["tensor-memory-race"];
      return access.use == TensorUse::Free ? nullptr : &findings::kTensorMemoryRules["tensor-load-not-awaited"];
    }
    const bool synchronised = earlier.warp != access.warp || needed == Progress::PipelineDone;
    const bool fenced = knows(clocks.fenced, completionOf(earlier.use)) && isPipelined(earlier.use)
                            ? true // A commit is a fence as well.
                            : knows(clocks.fenced, needed) && knows(clocks.fenced, Progress::Fenced);
    return usesFences_ && synchronised && !fenced && access.use != TensorUse::Free
               ? &findings::kTensorMemoryRules["missing-tcgen05-fence"]
               : nullptr;
  }

  static void complain(machine::Warp& warp, const machine::Incident& incident, const TensorAccess& access,
                       const TensorAccess& earlier, machine::TensorAddress cell) {
    machine::report(warp, incident, [&](findings::Finding& finding) {
      const bool lacksFence = &incident.rule == &findings::kTensorMemoryRules["missing-tcgen05-fence"];
      finding.message =
          concat("this ", verbOf(access.use), " lane ", cell.lane, ", column ", cell.column, " of tensor memory ",
                 lacksFence ? "after an instruction that " : "while an earlier instruction that ", verbOf(earlier.use),
                 " it", lacksFence ? ", but no pair of fences orders them" : " may still be in flight");
      const std::string who =
          earlier.warp == &warp
              ? "this warp"
              : concat("warp ", earlier.warp->index,
                       earlier.warp->block != warp.block ? concat(" of the block of rank ", earlier.warp->block->rank)
                                                         : "");
      finding.notes = {machine::noteAt(*warp.grid, *earlier.op, concat(who, " issued that here")),
                       machine::remark(std::string(
                           lacksFence ? "put tcgen05.fence::before_thread_sync before the synchronisation, unless it "
                                        "is a commit, and tcgen05.fence::after_thread_sync after it"
                                      : cureFor(earlier.use)))};
    });
  }

  bool usesFences_ = false;
};

} // namespace

std::unique_ptr<machine::Observer> makeTensorMemoryChecker() { return std::make_unique<TensorMemoryChecker>(); }

} // namespace ptxi::check
