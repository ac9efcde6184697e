#include "check/race/order/clock.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <algorithm>
#include <utility>

namespace ptxi::check {

using machine::AsyncQueue;

Track::Track(unsigned warp, const machine::AsyncTicket& ticket) {
  // Work for different mbarriers completes independently. The few that share a track can only hide a race.
  constexpr unsigned kMbarrierTracks = 1013;
  unsigned queue = 1 + static_cast<unsigned>(ticket.queue);
  if (ticket.queue == AsyncQueue::Mbarrier)
    queue += ticket.barrier / 8 % kMbarrierTracks;
  bits_ = queue * kMaxWarps + (ticket.queue == AsyncQueue::Wgmma ? warp / 4 * 4 : warp);
}

AsyncQueue Track::queue() const {
  return static_cast<AsyncQueue>(std::min(bits_ / kMaxWarps - 1, static_cast<unsigned>(AsyncQueue::Mbarrier)));
}

namespace {

using Node = Clock::Node;
using NodePointer = llvm::IntrusiveRefCntPtr<const Node>;
using Sides = std::array<NodePointer, 2>;

struct Fork : Node {
  Sides sides;
};

struct Leaf : Node {
  /// It has the blocks from `prefix` to this one, which lies in the upper half of its span.
  BlockId last = 0;
  Time floor = 0;
  /// By track, and the latest first. The marks of one track have no lane in common.
  llvm::SmallVector<Mark, 1> marks;

  bool saysTheSameAs(const Leaf& other) const { return floor == other.floor && marks == other.marks; }

  LaneMask covers(Track track, Time time) const {
    if (!track.isAsync() && time < floor)
      return kAllLanes;
    const auto* mark =
        std::partition_point(marks.begin(), marks.end(), [&](const Mark& each) { return each.track < track; });
    LaneMask lanes = 0;
    for (; mark != marks.end() && mark->track == track && mark->before > time; ++mark)
      lanes |= mark->lanes;
    return lanes;
  }
};

const Leaf& asLeaf(const Node& node) { return static_cast<const Leaf&>(node); }
const Sides& sidesOf(const Node& node) { return static_cast<const Fork&>(node).sides; }

const Leaf* leafOf(const Node* node, BlockId block) {
  while (!node->isLeaf)
    node = sidesOf(*node)[node->sideOf(block)].get();
  return block >= node->prefix && block <= asLeaf(*node).last ? &asLeaf(*node) : nullptr;
}

thread_local std::int64_t nodeBytes = 0;

std::int64_t bytesOf(const Node& node) {
  // The allocator adds about this much to each piece.
  constexpr std::size_t kHeader = 16;
  return kHeader + (node.isLeaf ? sizeof(Leaf) + asLeaf(node).marks.capacity_in_bytes() : sizeof(Fork));
}

const Node* tallied(const Node* node) {
  nodeBytes += bytesOf(*node);
  return node;
}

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

/// `first` must be aligned for a span that reaches `last`.
const Node* makeLeaf(BlockId first, BlockId last, Time floor, const llvm::SmallVectorImpl<Mark>& marks) {
  return tallied(
      new Leaf{{.prefix = first, .bit = std::bit_floor(last - first)}, last, floor, {marks.begin(), marks.end()}});
}

const Node* makeFork(BlockId bit, Sides sides) {
  const Node& low = *sides[0];
  const Node& high = *sides[1];
  if (low.isLeaf && high.isLeaf && (low.prefix & (2 * bit - 1)) == 0 && asLeaf(low).last + 1 == high.prefix &&
      asLeaf(low).saysTheSameAs(asLeaf(high)))
    return makeLeaf(low.prefix, asLeaf(high).last, asLeaf(low).floor, asLeaf(low).marks);
  return tallied(new Fork{{.prefix = low.prefix & ~(2 * bit - 1), .bit = bit, .isLeaf = false}, std::move(sides)});
}

/// The sides of a fork, or a leaf cut in two.
class Halves {
public:
  explicit Halves(const Node& node) {
    if (node.isLeaf) {
      const Leaf& leaf = asLeaf(node);
      cut_ = {makeLeaf(leaf.prefix, leaf.prefix + leaf.bit - 1, leaf.floor, leaf.marks),
              makeLeaf(leaf.prefix | leaf.bit, leaf.last, leaf.floor, leaf.marks)};
    }
    const Sides& sides = node.isLeaf ? cut_ : sidesOf(node);
    nodes = {sides[0].get(), sides[1].get()};
  }

  std::array<const Node*, 2> nodes;

private:
  Sides cut_;
};

/// `b` lies within the span of `a`. Returns null if no one leaf can say what the two do.
const Node* joinLeaves(const Leaf& a, const Leaf& b) {
  // In a chain of blocks, each adds itself to all before it.
  if (b.last > a.last)
    return b.prefix <= a.last + 1 && a.saysTheSameAs(b) ? makeLeaf(a.prefix, b.last, a.floor, a.marks) : nullptr;
  const Time floor = std::max(a.floor, b.floor);
  llvm::SmallVector<Mark, 64> marks(a.marks.size() + b.marks.size());
  std::merge(a.marks.begin(), a.marks.end(), b.marks.begin(), b.marks.end(), marks.begin(), comesFirst);
  dropRedundant(marks, floor);
  if (floor == a.floor && marks == a.marks)
    return &a;
  if (a.prefix != b.prefix || a.last != b.last)
    return nullptr;
  return floor == b.floor && marks == b.marks ? &b : makeLeaf(a.prefix, a.last, floor, marks);
}

bool saysAtLeast(const Leaf& a, const Leaf& b) {
  return a.floor >= b.floor && llvm::all_of(b.marks, [&](const Mark& mark) {
           return mark.before == 0 || (mark.lanes & ~a.covers(mark.track, mark.before - 1)) == 0;
         });
}

/// Whether `a` has each block from `first` to `last`, and says at least of each what `b` does.
bool includesThroughout(const Node& a, BlockId first, BlockId last, const Leaf& b) {
  if (!a.spans(first) || !a.spans(last))
    return false;
  if (a.isLeaf)
    return last <= asLeaf(a).last && saysAtLeast(asLeaf(a), b);
  const BlockId middle = a.prefix | a.bit;
  return (first >= middle || includesThroughout(*sidesOf(a)[0], first, std::min(last, middle - 1), b)) &&
         (last < middle || includesThroughout(*sidesOf(a)[1], std::max(first, middle), last, b));
}

bool includesNode(const Node& a, const Node& b) {
  if (&a == &b)
    return true;
  if (a.bit < b.bit || !a.spans(b.prefix))
    return false;
  if (!a.isLeaf && a.bit > b.bit)
    return includesNode(*sidesOf(a)[a.sideOf(b.prefix)], b);
  if (b.isLeaf)
    return includesThroughout(a, b.prefix, asLeaf(b).last, asLeaf(b));
  return includesNode(a, *sidesOf(b)[0]) && includesNode(a, *sidesOf(b)[1]);
}

/// Returns `a` or `b` itself where that has everything, which keeps later joins short. Otherwise it returns a new node,
/// to which nothing refers yet: counting references on the way would cost more than the walk.
const Node* joinNodes(const Node* a, const Node* b) {
  if (a == b)
    return a;
  if (a->bit < b->bit)
    return joinNodes(b, a);
  if (!a->spans(b->prefix)) {
    const BlockId bit = std::bit_floor(a->prefix ^ b->prefix);
    return (a->prefix & bit) == 0 ? makeFork(bit, {a, b}) : makeFork(bit, {b, a});
  }
  if (a->isLeaf && b->isLeaf)
    if (const Node* joined = joinLeaves(asLeaf(*a), asLeaf(*b)))
      return joined;
  const Halves before(*a);
  std::array sides = before.nodes;
  if (a->bit == b->bit) {
    const Halves others(*b);
    sides = {joinNodes(sides[0], others.nodes[0]), joinNodes(sides[1], others.nodes[1])};
    if (sides == before.nodes)
      return a;
    return sides == others.nodes ? b : makeFork(a->bit, {sides[0], sides[1]});
  }
  const Node*& side = sides[a->sideOf(b->prefix)];
  side = joinNodes(side, b);
  return sides == before.nodes ? a : makeFork(a->bit, {sides[0], sides[1]});
}

} // namespace

void Clock::Node::destroy() const {
  nodeBytes -= bytesOf(*this);
  if (isLeaf)
    delete &asLeaf(*this);
  else
    delete static_cast<const Fork*>(this);
}

std::int64_t Clock::takeBytesOfThisThread() { return std::exchange(nodeBytes, 0); }

Clock::Clock(BlockId block, Time floor, std::span<const Mark> marks) {
  llvm::SmallVector<Mark, 64> sorted(marks.begin(), marks.end());
  std::sort(sorted.begin(), sorted.end(), comesFirst);
  dropRedundant(sorted, floor);
  if (floor != 0 || !sorted.empty())
    root_ = makeLeaf(block, block, floor, sorted);
}

Clock& Clock::operator|=(const Clock& other) {
  if (other.root_ && other.root_ != root_)
    root_ = root_ ? joinNodes(root_.get(), other.root_.get()) : other.root_.get();
  return *this;
}

bool Clock::includes(const Clock& other) const { return !other.root_ || (root_ && includesNode(*root_, *other.root_)); }

bool Clock::mentions(BlockId block) const { return root_ && leafOf(root_.get(), block) != nullptr; }

LaneMask Clock::lookUp(const Epoch& epoch) const {
  const Leaf* leaf = leafOf(root_.get(), epoch.block);
  return leaf != nullptr ? leaf->covers(epoch.track, epoch.time) : 0;
}

} // namespace ptxi::check
