#include "machine/async/async.h"

#include "findings/rules/control.h"
#include "findings/rules/copies.h"
#include "findings/rules/mbarriers.h"
#include "machine/report.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::machine {
namespace {

/// A kernel that never waits must not fill the host's memory, so beyond this the oldest work completes.
constexpr std::size_t kMaxInGroups = 1024;
constexpr std::size_t kMaxSignalling = 16384;

/// cp.async may be abandoned. A bulk copy may not, though a block's own memory in practice outlasts it.
void checkBlocksAlive(const AsyncWork& work) {
  if (work.ticket.queue == AsyncQueue::Copy)
    return;
  const Block* gone = work.transfer.findBlock([](const Block& block) { return block.exited(); });
  if (gone == nullptr)
    return;
  const bool remote =
      work.transfer.findBlock([&](const Block& block) { return &block != work.warp->block; }) != nullptr;
  const findings::Rule& rule =
      remote ? findings::kCopyRules["exit-during-remote-copy"] : findings::kCopyRules["exit-during-copy"];
  report(*work.warp, {rule, *work.op, work.lanes}, [&](findings::Finding& finding) {
    finding.message = concat(remote ? concat("the block of rank ", gone->rank) : "the block",
                             " exited while this still needed its shared memory");
    finding.notes.push_back(remark(work.barrier
                                       ? "wait for the mbarrier first; a barrier.cluster after that wait keeps "
                                         "the other blocks alive as well"
                                       : "commit the copy, and wait for it with cp.async.bulk.wait_group.read"));
  });
}

void finishWork(AsyncWork& work, LaneMask lanes) {
  checkBlocksAlive(work);
  if (work.computation) {
    lanes = work.lanes; // A product cannot be had lane by lane.
    work.computation->deliver();
  } else {
    work.transfer.deliver(*work.warp, *work.op, lanes);
  }
  work.lanes &= ~lanes;
  work.warp->grid->notify(&Observer::onAsyncComplete, *work.warp, *work.op, lanes, work.ticket);
}

} // namespace

std::uint32_t GroupQueue::newestWhere(llvm::function_ref<bool(const Op&)> wanted) const {
  const auto found = std::find_if(works_.rbegin(), works_.rend(), [&](const auto& work) { return wanted(*work.op); });
  return found != works_.rend() ? found->ticket.number : 0;
}

AsyncWork& GroupQueue::add(Warp& warp, const Op& op, LaneMask lanes, const AsyncTicket& ticket) {
  if (works_.size() == kMaxInGroups)
    completeOldest();
  lastNumber_ = ticket.number;
  if (spares_.empty())
    spares_.emplace_back();
  works_.splice(works_.end(), spares_, spares_.begin());
  AsyncWork& work = works_.back();
  work.warp = &warp;
  work.op = &op;
  work.lanes = lanes;
  work.ticket = ticket;
  return work;
}

void GroupQueue::commit(LaneMask lanes) {
  if (commits_.size() == kMaxInGroups) {
    complete(commits_.front());
    commits_.pop_front();
  }
  commits_.push_back({lanes, lastNumber_});
}

llvm::SmallVector<GroupQueue::Prefix, 2> GroupQueue::olderGroups(LaneMask lanes, std::uint64_t spared) const {
  llvm::SmallVector<Prefix, 2> prefixes;
  if (std::ranges::all_of(commits_, [&](Prefix commit) { return (commit.lanes & lanes) == lanes; })) {
    if (spared < commits_.size() && lanes != 0)
      prefixes.push_back({lanes, commits_[commits_.size() - 1 - spared].number});
    return prefixes;
  }
  std::array<std::uint32_t, kWarpSize> seen{};
  for (auto commit = commits_.rbegin(); commit != commits_.rend() && lanes != 0; ++commit) {
    LaneMask reached = 0;
    for (const unsigned lane : Lanes(commit->lanes & lanes))
      reached |= seen[lane]++ == spared ? laneBit(lane) : 0;
    if (reached != 0)
      prefixes.push_back({reached, commit->number});
    lanes &= ~reached;
  }
  return prefixes;
}

void GroupQueue::fetch(Prefix prefix) {
  for (AsyncWork& work : works_) {
    if (work.ticket.number > prefix.number || (work.lanes & prefix.lanes) == 0)
      continue;
    if (work.computation)
      work.computation->fetch();
    else
      work.transfer.fetch(*work.warp, *work.op);
  }
}

void GroupQueue::complete(Prefix prefix) {
  for (auto next = works_.begin(); next != works_.end() && next->ticket.number <= prefix.number;) {
    const auto work = next++;
    if ((work->lanes & prefix.lanes) != 0)
      finishWork(*work, work->lanes & prefix.lanes);
    if (work->lanes != 0)
      continue;
    work->transfer.clear();
    work->computation.reset();
    spares_.splice(spares_.begin(), works_, work);
  }
}

void GroupQueue::retire(Prefix prefix) {
  complete(prefix);
  for (Prefix& commit : commits_)
    commit.lanes &= commit.number <= prefix.number ? ~prefix.lanes : kAllLanes;
  std::erase_if(commits_, [](Prefix commit) { return commit.lanes == 0; });
}

AsyncState& AsyncState::of(Warp& warp) {
  Cluster& cluster = *warp.block->cluster;
  auto& state = cluster.attachments.get<AsyncState>();
  state.cluster_ = &cluster;
  cluster.background = &state;
  return state;
}

GroupQueue& AsyncState::groupsOf(const Warp& warp, AsyncQueue queue) {
  if (queue == AsyncQueue::TensorCore)
    return tensorCore_;
  queues_.resize(warpsInCluster(warp));
  std::unique_ptr<WarpQueues>& queues = queues_[indexInCluster(warp)];
  if (!queues)
    queues = std::make_unique<WarpQueues>();
  if (queue == AsyncQueue::Copy)
    return queues->copies;
  return queue == AsyncQueue::Wgmma ? queues->products : queues->bulk;
}

void AsyncState::issue(AsyncWork&& work) {
  if (!work.barrier) {
    groupsOf(*work.warp, work.ticket.queue).add(*work.warp, *work.op, work.lanes, work.ticket) = std::move(work);
    return;
  }
  if (signalling_.size() == kMaxSignalling)
    completeSignalling(0);
  signalling_.push_back(std::move(work));
}

void AsyncState::waitForGroups(Warp& warp, LaneMask lanes, AsyncQueue queue, std::uint64_t spared) {
  GroupQueue& groups = groupsOf(warp, queue);
  for (const GroupQueue::Prefix prefix : groups.olderGroups(lanes, spared)) {
    if (queue == AsyncQueue::BulkRead)
      groups.fetch(prefix);
    else
      groups.retire(prefix);
    const Proxy proxy = queue == AsyncQueue::Copy ? Proxy::Generic : Proxy::Async;
    if (queue == AsyncQueue::BulkWrite)
      warp.grid->notify(&Observer::onAsyncWait, warp, prefix.lanes,
                        AsyncTicket{AsyncQueue::BulkRead, prefix.number, proxy});
    warp.grid->notify(&Observer::onAsyncWait, warp, prefix.lanes, AsyncTicket{queue, prefix.number, proxy});
  }
}

void AsyncState::hurry(const Mbarrier& barrier) {
  const auto endsHere = [&](const AsyncWork& work) { return work.ticket.barrier == barrier.name(); };
  std::uint64_t arrivals = 0;
  for (const AsyncWork& work : signalling_)
    arrivals += endsHere(work) && work.ticket.queue != AsyncQueue::Mbarrier ? laneCount(work.lanes) : 0;
  if (arrivals < barrier.pending())
    return;
  const std::uint64_t phase = barrier.phase();
  for (std::size_t index = 0; index < signalling_.size() && barrier.phase() == phase;)
    if (endsHere(signalling_[index])) {
      const bool commits = signalling_[index].ticket.queue == AsyncQueue::TensorCore;
      completeSignalling(index);
      index = commits ? 0 : index; // Earlier commits have gone with it.
    } else {
      ++index;
    }
}

void AsyncState::completeSignalling(std::size_t index) {
  AsyncWork work = std::move(signalling_[index]);
  signalling_.erase(signalling_.begin() + index);
  // A warp's commits arrive in order.
  for (std::size_t earlier = 0; work.ticket.queue == AsyncQueue::TensorCore && earlier < index;)
    if (signalling_[earlier].ticket.queue == AsyncQueue::TensorCore && signalling_[earlier].warp == work.warp) {
      signal(signalling_[earlier]);
      signalling_.erase(signalling_.begin() + earlier);
      --index;
    } else {
      ++earlier;
    }
  signal(work);
}

void AsyncState::signal(AsyncWork& work) {
  const Actor actor = {*work.warp, *work.op, work.lanes};
  const AsyncQueue queue = work.ticket.queue;
  const bool arrives = queue != AsyncQueue::Mbarrier;
  // The tensor core has one pipeline, in which other threads' work may come first.
  if (arrives)
    groupsOf(actor.warp, queue)
        .complete({queue == AsyncQueue::TensorCore ? kAllLanes : work.lanes, work.ticket.number});
  finishWork(work, work.lanes);
  if (work.barrier.region->block->exited())
    return;
  Mbarrier& barrier = mbarriers.at(actor, work.barrier);
  actor.warp.grid->notify(&Observer::onAsyncSignal, actor.warp, actor.lanes, work.ticket);
  if (arrives)
    barrier.arrive(actor, laneCount(actor.lanes));
  else
    barrier.completeBytes(actor, work.bytes);
}

void AsyncState::invalidate(const Actor& actor, Place barrier) {
  const auto isAhead = [&](const AsyncWork& work) {
    return work.barrier == barrier && work.ticket.queue == AsyncQueue::TensorCore;
  };
  for (auto work = std::ranges::find_if(signalling_, isAhead); work != signalling_.end();
       work = std::ranges::find_if(signalling_, isAhead)) {
    report(actor.warp, {findings::kMbarrierRules["mbarrier-invalidated-early"], actor.op, actor.lanes, work->op},
           [&](findings::Finding& finding) {
             finding.message = concat(Mbarrier::describeAt(barrier), " is invalidated before a commit has arrived");
             finding.notes = {noteAt(*actor.warp.grid, *work->op, "the commit"),
                              remark("wait for that phase first, or the arrival may change what is stored there next")};
           });
    completeSignalling(work - signalling_.begin());
  }
  mbarriers.invalidate(barrier);
}

void AsyncState::noteFailedWait(const Actor& actor) {
  if (!stalls_.note(actor.warp, actor.lanes) || !stalls_.review(*cluster_, mbarriers.digest()) || advance())
    return;
  fault(actor.warp, {findings::kControlRules["endless-wait"], actor.op, actor.lanes}, [&](findings::Finding& finding) {
    finding.message = "every thread that could end this wait is itself waiting";
    explainDeadlock(finding.notes);
  });
}

void AsyncState::reset() {
  stalls_ = {};
  mbarriers.clear();
  clusterBarrier.clear();
  unfencedMaps.clear();
  tickets_ = 0;
  queues_.clear();
  tensorCore_ = {};
  signalling_.clear();
}

bool AsyncState::advance() {
  if (!signalling_.empty()) {
    completeSignalling(0);
    return true;
  }
  for (const std::unique_ptr<WarpQueues>& queues : queues_) {
    if (!queues)
      continue;
    // A product can help no other warp along, and is done before its own ends.
    for (GroupQueue* queue : {&queues->copies, &queues->bulk})
      if (!queue->empty()) {
        queue->completeOldest();
        return true;
      }
  }
  return false;
}

void AsyncState::finishRegisters(Warp& warp) {
  if (const std::size_t index = indexInCluster(warp); index < queues_.size() && queues_[index])
    queues_[index]->products.complete({kAllLanes, queues_[index]->products.lastNumber()});
}

void AsyncState::explainDeadlock(std::vector<Note>& notes) {
  mbarriers.explainDeadlock(*cluster_->grid, notes);
  clusterBarrier.explainDeadlock(*cluster_, notes);
}

} // namespace ptxi::machine
