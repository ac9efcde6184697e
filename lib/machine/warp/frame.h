#pragma once

#include "machine/code.h"

#include <utility>

namespace ptxi::machine {

/// Where undefined bits came from.
struct Origin {
  enum class Kind : std::uint8_t {
    Register,    ///< `op` read the row `offset` of its frame, which nothing had written.
    Memory,      ///< `op` loaded the byte `offset` of `region`, which nothing had written.
    Shuffle,     ///< `op` took its value from the lane `offset`, which did not take part.
    Unspecified, ///< The ISA leaves this result of `op` undefined.
  };

  Kind kind = Kind::Register;
  /// The value is an unchanged copy of something partly defined, like a struct with padding.
  bool padding = false;
  const Op* op = nullptr; ///< Null if it was an earlier launch's.
  const Region* region = nullptr;
  std::uint64_t offset = 0;
};

/// The undefined part of one lane of a row.
struct Undefined {
  std::uint64_t bits = 0;
  Origin origin;

  explicit operator bool() const { return bits != 0; }
};

/// The undefined bits of one row.
struct UndefinedRow {
  /// The lanes described here. An undefined lane that is not was never written at all.
  LaneMask lanes = 0;
  /// Those of them for which `common` stands. Most rows have no others.
  LaneMask alike = 0;
  Undefined common;
  std::array<Undefined, kWarpSize> ofLanes{};
};

/// Local memory, for all lanes. The lanes of a scalar variable move like a row, and so are aligned like one.
struct LaneBytes {
  std::uint32_t stride = 0; ///< How much of it each lane has.
  RowStorage bytes;
  RowStorage defined; ///< Empty when definedness is not tracked.
};

/// What one `alloca` gave to the lanes that executed it.
struct StackAllocation {
  Region region;
  LaneMask lanes = 0;
  LaneBytes memory;
};

/// One activation of a function, shared by the lanes that called it together.
struct Frame {
  const Routine* routine = nullptr;
  RowStorage registers;
  /// For each row, the lanes that hold an undefined bit. All zero when definedness is not tracked.
  std::vector<LaneMask> undefined;
  /// Until it is, only the rows of Routine::readBeforeWritten are marked as undefined, and no other can be.
  bool tainted = true;
  /// For each row; empty until some row needs one.
  std::vector<std::unique_ptr<UndefinedRow>> undefinedRows;

  LaneBytes locals;
  std::vector<std::unique_ptr<StackAllocation>> allocations;
  Address localBase = kStackBase;
  std::uint32_t stackBytes = 0; ///< A lane's local storage, in this frame and its callers'.
  /// The part of the stack that no compiler can foresee: recursive calls and alloca.
  std::uint32_t dynamicStackBytes = 0;

  LaneMask lanes = 0; ///< Those that have not yet returned.
  Frame* caller = nullptr;
  const Op* call = nullptr;
  std::uint32_t depth = 0;
  Frame* nextIdle = nullptr; ///< In the pool.

  /// The first local address beyond this frame.
  Address localEnd() const;
};

/// Keeps the frames of finished calls for the next ones, which then find them in the cache.
class FramePool {
public:
  FramePool(const Kernel& kernel, arch::UndefinedFill fill, bool tracksDefinedness)
      : fill_(fill), tracksDefinedness_(tracksDefinedness), idle_(kernel.routines.size()) {}

  /// A frame for `lanes` in which nothing is written yet. It is ready to be a kernel's own; a call has more to set.
  Frame& acquire(const Routine& routine, LaneMask lanes) {
    Frame*& idle = idle_[routine.index];
    Frame& frame = idle != nullptr ? *idle : make(routine);
    idle = frame.nextIdle;
    frame.lanes = lanes;
    if (frame.tainted || routine.localBytes != 0 || !routine.readBeforeWritten.empty() || !frame.allocations.empty())
      wipe(frame);
    return frame;
  }
  void release(Frame& frame) { frame.nextIdle = std::exchange(idle_[frame.routine->index], &frame); }
  /// Sizes and fills local memory, as `acquire` does.
  void prepare(LaneBytes& memory, std::uint32_t stride) const;

private:
  Frame& make(const Routine& routine);
  void wipe(Frame& frame) const;

  arch::UndefinedFill fill_;
  bool tracksDefinedness_;
  std::deque<Frame> frames_;
  std::vector<Frame*> idle_; ///< By Routine::index.
};

} // namespace ptxi::machine
