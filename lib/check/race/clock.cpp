#include "check/race/clock.h"

#include <llvm/ADT/SmallVector.h>

#include <algorithm>

namespace ptxi::check {

using machine::AsyncQueue;

Track::Track(unsigned warp, const machine::AsyncTicket& ticket) {
  // Work for different mbarriers completes independently. The few that share a track can only hide a race.
  constexpr unsigned kMbarrierTracks = 1019;
  unsigned queue = 1 + static_cast<unsigned>(ticket.queue);
  if (ticket.queue == AsyncQueue::Mbarrier)
    queue += ticket.barrier / 8 % kMbarrierTracks;
  bits_ = queue * kMaxWarps + (ticket.queue == AsyncQueue::Wgmma ? warp / 4 * 4 : warp);
}

AsyncQueue Track::queue() const {
  return static_cast<AsyncQueue>(std::min(bits_ / kMaxWarps - 1, static_cast<unsigned>(AsyncQueue::Mbarrier)));
}

/// A node of a Patricia tree of blocks. A leaf says the same of all the blocks that it spans, so the many blocks that
/// have run alike take little room.
struct Clock::Node {
  /// The bits above `bit` that all its blocks have in common.
  BlockId prefix = 0;
  BlockId bit = 0;                                  ///< What tells its halves apart; 0 for a single block.
  std::array<std::shared_ptr<const Node>, 2> sides; ///< Null in a leaf.

  Time floor = 0;
  /// By track, and the latest first. The marks of one track have no lane in common.
  llvm::SmallVector<Mark, 2> marks;

  bool isLeaf() const { return !sides[0]; }
  bool spans(BlockId block) const { return (block & ~(bit != 0 ? 2 * bit - 1 : 0)) == prefix; }
  unsigned sideOf(BlockId block) const { return (block & bit) != 0 ? 1 : 0; }
};

namespace {

using Node = Clock::Node;
using NodePointer = std::shared_ptr<const Node>;

bool comesFirst(const Mark& a, const Mark& b) { return a.track != b.track ? a.track < b.track : a.before > b.before; }

/// Leaves out of sorted marks what later ones or the floor say already.
void dropRedundant(llvm::SmallVectorImpl<Mark>& marks, Time floor) {
  std::size_t kept = 0;
  LaneMask taken = 0;
  for (Mark mark : marks) {
    const bool sameTrack = kept > 0 && marks[kept - 1].track == mark.track;
    taken = sameTrack ? taken : 0;
    mark.lanes &= ~taken;
    if (mark.lanes == 0 || (!mark.track.isAsync() && mark.before <= floor))
      continue;
    taken |= mark.lanes;
    if (sameTrack && marks[kept - 1].before == mark.before)
      marks[kept - 1].lanes |= mark.lanes;
    else
      marks[kept++] = mark;
  }
  marks.resize(kept);
}

NodePointer makeLeaf(BlockId prefix, BlockId bit, Time floor, const llvm::SmallVectorImpl<Mark>& marks) {
  auto leaf = std::make_shared<Node>();
  leaf->prefix = prefix;
  leaf->bit = bit;
  leaf->floor = floor;
  leaf->marks.assign(marks.begin(), marks.end());
  return leaf;
}

using Sides = std::array<NodePointer, 2>;

NodePointer makeFork(BlockId bit, Sides sides) {
  const auto& [low, high] = sides;
  const auto fillsHalf = [&](const Node& side) { return side.isLeaf() && side.bit == bit / 2; };
  if (fillsHalf(*low) && fillsHalf(*high) && low->floor == high->floor && low->marks == high->marks)
    return makeLeaf(low->prefix, bit, low->floor, low->marks);
  auto fork = std::make_shared<Node>();
  fork->prefix = low->prefix & ~(2 * bit - 1);
  fork->bit = bit;
  fork->sides = std::move(sides);
  return fork;
}

Sides halvesOf(const Node& node) {
  if (!node.isLeaf())
    return node.sides;
  return {makeLeaf(node.prefix, node.bit / 2, node.floor, node.marks),
          makeLeaf(node.prefix | node.bit, node.bit / 2, node.floor, node.marks)};
}

/// `b` spans no more than `a`. Null if the two say different things, and `b` is the smaller.
NodePointer joinLeaves(const NodePointer& a, const NodePointer& b) {
  const Time floor = std::max(a->floor, b->floor);
  llvm::SmallVector<Mark, 64> marks(a->marks.size() + b->marks.size());
  std::merge(a->marks.begin(), a->marks.end(), b->marks.begin(), b->marks.end(), marks.begin(), comesFirst);
  dropRedundant(marks, floor);
  if (floor == a->floor && marks == a->marks)
    return a;
  if (a->bit != b->bit)
    return nullptr;
  return floor == b->floor && marks == b->marks ? b : makeLeaf(a->prefix, a->bit, floor, marks);
}

/// Returns `a` or `b` itself where that has everything, which keeps later joins short.
NodePointer joinNodes(const NodePointer& a, const NodePointer& b) {
  if (a == b)
    return a;
  if (a->bit < b->bit)
    return joinNodes(b, a);
  if (!a->spans(b->prefix)) {
    const BlockId bit = std::bit_floor(a->prefix ^ b->prefix);
    return (a->prefix & bit) == 0 ? makeFork(bit, {a, b}) : makeFork(bit, {b, a});
  }
  if (a->isLeaf() && b->isLeaf())
    if (NodePointer joined = joinLeaves(a, b))
      return joined;
  const Sides before = halvesOf(*a);
  Sides sides = before;
  if (a->bit == b->bit) {
    const Sides others = halvesOf(*b);
    sides = {joinNodes(before[0], others[0]), joinNodes(before[1], others[1])};
    if (sides == others && sides != before)
      return b;
  } else {
    NodePointer& side = sides[a->sideOf(b->prefix)];
    side = joinNodes(side, b);
  }
  return sides == before ? a : makeFork(a->bit, std::move(sides));
}

} // namespace

Clock::Clock(BlockId block, Time floor, std::span<const Mark> marks) {
  llvm::SmallVector<Mark, 64> sorted(marks.begin(), marks.end());
  std::sort(sorted.begin(), sorted.end(), comesFirst);
  dropRedundant(sorted, floor);
  if (floor != 0 || !sorted.empty())
    root_ = makeLeaf(block, 0, floor, sorted);
}

Clock& Clock::operator|=(const Clock& other) {
  if (other.root_ && other.root_ != root_)
    root_ = root_ ? joinNodes(root_, other.root_) : other.root_;
  return *this;
}

bool Clock::staysWithin(BlockId block) const { return !root_ || (root_->bit == 0 && root_->prefix == block); }

LaneMask Clock::lookUp(const Epoch& epoch) const {
  const Node* node = root_.get();
  while (!node->isLeaf())
    node = node->sides[node->sideOf(epoch.block)].get();
  if (!node->spans(epoch.block))
    return 0;
  if (!epoch.track.isAsync() && epoch.time < node->floor)
    return kAllLanes;
  const auto* mark = std::partition_point(node->marks.begin(), node->marks.end(),
                                          [&](const Mark& each) { return each.track < epoch.track; });
  LaneMask lanes = 0;
  for (; mark != node->marks.end() && mark->track == epoch.track && mark->before > epoch.time; ++mark)
    lanes |= mark->lanes;
  return lanes;
}

} // namespace ptxi::check
