// Only the order of execution matters here, not that of memory, so a relaxed signal is as good as a release. A block is
// taken to know what any of its threads does, and locations share mailboxes: both can hide a mistake, never invent one.
#include "check/lifetime_checker.h"

#include "findings/rules/races.h"
#include "machine/grid.h"
#include "machine/report.h"
#include "support/text.h"

#include <llvm/ADT/SmallVector.h>

namespace ptxi::check {
namespace {

/// For each rank, how many of that block's visits to others are known to be over.
class VisitCounts {
public:
  std::uint64_t& operator[](std::size_t rank) {
    counts_.resize(std::max(counts_.size(), rank + 1));
    return counts_[rank];
  }
  VisitCounts& operator|=(const VisitCounts& other) {
    for (std::size_t rank = 0; rank < other.counts_.size(); ++rank)
      (*this)[rank] = std::max((*this)[rank], other.counts_[rank]);
    return *this;
  }

private:
  llvm::SmallVector<std::uint64_t, 4> counts_;
};

/// An access to another block's shared memory.
struct RemoteVisit {
  machine::Warp* warp = nullptr;
  const machine::Op* op = nullptr;
  LaneMask lanes = 0;
  const machine::Region* region = nullptr;
  std::uint64_t number = 0;
};

constexpr unsigned kMailboxes = 32;

struct VisitedBlock {
  VisitCounts known;
  std::map<unsigned, RemoteVisit> lastVisits; ///< By the visitor's rank.
  /// What the strong writes to its shared memory have told.
  std::array<VisitCounts, kMailboxes> mailboxes;
};

struct ClusterVisits {
  std::vector<VisitedBlock> blocks; ///< Empty until the first visit.
  VisitCounts globalMailbox;
  VisitCounts arrived; ///< At the cluster's barrier.
  VisitCounts released;
};

unsigned mailboxOf(machine::Address address) { return address / sizeof(std::uint64_t) % kMailboxes; }

class LifetimeChecker final : public machine::Observer {
public:
  Interests interests() const override { return {.concurrent = true}; }

  void onClusterBegin(machine::Cluster& cluster) override { cluster.attachments.get<ClusterVisits>() = {}; }

  void onAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                const machine::Footprint& footprint) override {
    const machine::Block* owner = footprint.region->block;
    const bool remote = owner != nullptr && owner != warp.block;
    if (!remote && access.order == machine::Order::Weak)
      return;
    ClusterVisits& visits = visitsOf(*warp.block);
    const unsigned rank = warp.block->rank;
    if (remote) {
      visits.blocks.resize(warp.block->cluster->blocks.size());
      visits.blocks[owner->rank].lastVisits[rank] = {&warp, &op, footprint.lanes, footprint.region,
                                                     ++visits.blocks[rank].known[rank]};
    }
    if (access.order == machine::Order::Weak || visits.blocks.empty())
      return;
    const auto exchange = [&, &known = visits.blocks[rank].known](VisitCounts& mailbox) {
      if (op.detail->resultRead)
        known |= mailbox;
      if (access.kind != machine::AccessKind::Load)
        mailbox |= known;
    };
    if (owner == nullptr)
      return exchange(visits.globalMailbox);
    std::uint32_t touched = 0;
    for (const unsigned lane : Lanes(footprint.lanes))
      for (std::uint32_t byte = 0; byte < access.size; byte += sizeof(std::uint64_t))
        touched |= 1U << mailboxOf(footprint.address(lane) + byte);
    for (const unsigned mailbox : Lanes(touched))
      exchange(visits.blocks[owner->rank].mailboxes[mailbox]);
  }

  void onAsyncSignal(machine::Warp& warp, LaneMask /*lanes*/, const machine::AsyncTicket& ticket) override {
    if (std::vector<VisitedBlock>& blocks = visitsOf(*warp.block).blocks; !blocks.empty())
      blocks[ticket.barrier >> machine::kClusterRankShift].mailboxes[mailboxOf(ticket.barrier)] |=
          blocks[warp.block->rank].known;
  }

  void onPhaseArrive(machine::Warp& warp, LaneMask lanes, const machine::PhaseEvent& arrival) override {
    if (arrival.barrier == machine::kClusterBarrier)
      onExit(warp, lanes);
  }

  // The cluster's barrier takes an exit for an arrival.
  void onExit(machine::Warp& warp, LaneMask /*lanes*/) override {
    if (ClusterVisits& visits = visitsOf(*warp.block); !visits.blocks.empty())
      visits.arrived |= visits.blocks[warp.block->rank].known;
  }

  void onPhaseEnd(machine::Cluster& cluster, machine::PhasedBarrier barrier) override {
    if (auto& visits = cluster.attachments.get<ClusterVisits>(); barrier == machine::kClusterBarrier)
      visits.released = visits.arrived;
  }

  void onPhaseSeen(machine::Warp& warp, LaneMask /*lanes*/, const machine::PhaseEvent& wait) override {
    if (ClusterVisits& visits = visitsOf(*warp.block);
        wait.barrier == machine::kClusterBarrier && !visits.blocks.empty())
      visits.blocks[warp.block->rank].known |= visits.released;
  }

  void onBlockEnd(machine::Block& block) override {
    std::vector<VisitedBlock>& blocks = visitsOf(block).blocks;
    if (blocks.empty())
      return;
    for (const auto& [visitor, visit] : blocks[block.rank].lastVisits)
      if (visit.number > blocks[block.rank].known[visitor])
        complain(visit);
  }

private:
  static ClusterVisits& visitsOf(const machine::Block& block) {
    return block.cluster->attachments.get<ClusterVisits>();
  }

  static void complain(const RemoteVisit& visit) {
    const machine::Incident incident = {findings::kRaceRules["block-may-have-exited"], *visit.op, visit.lanes, nullptr,
                                        visit.region};
    machine::report(*visit.warp, incident, [&](findings::Finding& finding) {
      finding.message = concat("this access to ", visit.region->describe(), " in the block of rank ",
                               visit.region->block->rank, " may come after that block has exited");
      finding.notes = {machine::remark("it was in time in this run, but nothing makes that block wait for it; a "
                                       "cluster barrier before the exit keeps its memory alive")};
    });
  }
};

} // namespace

std::unique_ptr<machine::Observer> makeLifetimeChecker() { return std::make_unique<LifetimeChecker>(); }

} // namespace ptxi::check
