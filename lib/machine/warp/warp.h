#pragma once

#include "machine/attachments.h"
#include "machine/warp/rows.h"

namespace ptxi::machine {

struct Block;
struct Grid;
struct Worker;

/// A place where lanes that parted at a branch or a call will meet again.
struct Join {
  const Op* op = nullptr;
  Frame* frame = nullptr;
  LaneMask members = 0; ///< The lanes that it still expects, or that wait there.
  Join* outer = nullptr;
  const Op* split = nullptr; ///< The branch or call.
  bool parted = false;       ///< False for a call that all lanes make and leave together.
};

/// Lanes that arrived at a collective together.
struct Party {
  const Op* op = nullptr;
  Rows rows;
  LaneMask lanes = 0;
};

/// Carries out a collective once all its parties are there. There are several only if they are at different ops or in
/// different frames.
using Completion = void (*)(Warp& warp, std::span<const Party> parties);

/// Something that lanes can wait for.
struct Condition {
  /// Finishes the sentence "the lanes wait for ...".
  std::string_view what;
  bool (*holds)(Warp& warp, const Party& party) = nullptr;
  /// Runs once it holds, before the lanes go on. May be null.
  void (*then)(Warp& warp, const Party& party) = nullptr;
};

struct Wait {
  enum class For : std::uint8_t {
    Nothing,
    Join,          ///< The other members of the group's join.
    Collective,    ///< The lanes of `members`, at the same operation with the same mask.
    WarpAtBarrier, ///< The rest of the warp, at `barrier`.
    Barrier,       ///< The other warps, at `barrier`.
    Condition,
  };

  For reason = For::Nothing;
  std::uint8_t barrier = 0;
  LaneMask members = 0;
  /// Awaited lanes that went on past the join instead of coming.
  LaneMask skipped = 0;
  /// Awaited lanes that executed the op alongside, with another mask.
  LaneMask mismatched = 0;
  /// Only lanes at this very op will do.
  bool aligned = false;
  Completion completion = nullptr;
  const Condition* condition = nullptr;
};

/// Lanes at one place, which execute together.
struct LaneGroup {
  LaneMask lanes = 0;
  /// What it runs next; or, while it waits for anything but a join, the op that it is in.
  const Op* op = nullptr;
  Frame* frame = nullptr;
  Join* join = nullptr; ///< The innermost.
  Wait wait;
  /// A digest of what it polled in the last round of a loop.
  std::uint64_t lastPolls = 0;

  bool ready() const { return wait.reason == Wait::For::Nothing; }
};

inline constexpr unsigned kQuarterLanes = 8;
inline constexpr unsigned kQuarterCount = kWarpSize / kQuarterLanes;

/// Where a warp's access lies, if it has the shape that machine/memory/quarters.h looks for.
struct Quarters {
  Region* region = nullptr;
  /// Of each quarter's first lane, within the region.
  std::array<std::uint32_t, kQuarterCount> offsets{};
  bool repeated = false; ///< Equal rather than consecutive.
};

/// The region that a memory instruction touched last, and the address by which it knew it.
struct Site {
  Region* region = nullptr;
  Address base = 0;          ///< For a local variable, less the frame's base.
  std::uint32_t storage = 0; ///< Only for a local variable.
};

/// Room for a row of any kind.
struct alignas(64) SpareRow {
  std::array<std::uint8_t, bytesOf(RowKind::DoubleWord)> bytes;
};

/// A warp is a set of lane groups. Its base class gives access to the registers of the group that is running.
class Warp : public Rows {
public:
  /// What the running group tells the scheduler when it stops.
  enum class Yield : std::uint8_t {
    None,
    SliceOver, ///< Its time slice ran out, and it has just taken a backward branch.
    Spinning,  ///< It has just taken a backward branch, in a loop that saw nothing new.
    Split,     ///< It has parted, and the group that is now last can run at once.
    AtJoin,    ///< It may have come to its join.
  };

  LaneMask active = 0; ///< The lanes of the running group.
  bool tracksDefinedness = false;
  bool observed = false; ///< Whether the grid has any observer.
  bool stepped = false;  ///< Whether any of those wants steps.
  bool usesAvx2 = false;
  bool interleaved = false; ///< Worker::interleaves.
  Site* sites = nullptr;    ///< The block's.
  /// By Op::site: the accesses to shared memory whose addresses depend on the thread alone, and so never change.
  std::vector<Quarters> fixedQuarters;
  /// Instructions issued so far. Each takes a nanosecond on the clock.
  std::uint64_t steps = 0;
  /// The step limit counts from here. See schedule/warp_turn.cpp.
  std::uint64_t stepsForgiven = 0;
  std::uint64_t ticketsWhenForgiven = 0;
  /// The step after which a backward branch yields.
  std::uint64_t sliceEnd = 0;
  /// Under a random schedule: any instruction yields then, not only a backward branch.
  bool sliceEndsAnywhere = false;
  /// A digest of what the running group has polled since its last backward branch.
  std::uint64_t polls = 0;
  /// Whether any poll of this turn saw something new.
  bool sawChange = false;
  /// Whether any loop of this turn polled at all.
  bool polled = false;
  Yield yield = Yield::None;

  Block* block = nullptr;
  Grid* grid = nullptr;
  Worker* worker = nullptr;
  unsigned index = 0;   ///< Within the block.
  LaneMask present = 0; ///< Fewer than all in a block's last warp.
  LaneMask live = 0;    ///< Present, and not exited.
  bool started = false;
  std::uint64_t nanosecondsSlept = 0;

  /// The running group is the last.
  std::vector<LaneGroup> groups;
  std::deque<Join> joins;
  std::vector<Join*> idleJoins;
  RowStorage threadBank;
  Attachments attachments;
  /// For results of which some lanes must be blended away. On the stack they would cost every handler a prologue.
  std::array<SpareRow, 2> spares;

  LaneGroup& running() { return groups.back(); }
  /// The running lanes for which the op's guard holds.
  LaneMask guardedLanes(const Op& op) const { return op.guarded ? active & predicate(op.guard) : active; }
  unsigned firstThread() const { return index * kWarpSize; }
  Rows rowsOf(Frame& other) const {
    Rows rows = *this;
    rows.enter(other);
    return rows;
  }

  /// Says that the op looked at something that another thread may change, and what it saw. A loop that sees the same
  /// twice running is spinning, and lets others run.
  void notePoll(std::uint64_t seen) { polls = (polls * 0x9e3779b97f4a7c15 + seen) << 1 | 1; }
};

} // namespace ptxi::machine
