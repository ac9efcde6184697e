#pragma once

#include "machine/code.h"

#include <map>

// Hands out rows while a kernel is lowered.
namespace ptxi::lower {

machine::RowKind rowKindOf(ir::Type type);

/// The rows outside frames, each of which is made once.
class SharedRows {
public:
  explicit SharedRows(machine::Kernel& kernel) : kernel_(kernel) {}

  machine::Slot constant(machine::RowKind kind, std::uint64_t value);
  /// With no `special`, the address of the shared memory at offset `argument`.
  machine::Slot special(machine::RowKind kind, std::optional<ir::Special> special, std::uint64_t argument);
  /// A row of the Thread or Block bank for the caller to fill.
  machine::Slot fresh(machine::Bank bank, machine::RowKind kind);
  /// Writes the constants into the kernel.
  void finish();

private:
  machine::Kernel& kernel_;
  std::uint32_t constantBytes_ = 0;
  std::map<std::pair<machine::RowKind, std::uint64_t>, machine::Slot> constants_;
  std::map<std::tuple<machine::RowKind, std::optional<ir::Special>, std::uint64_t>, machine::Slot> specials_;
};

/// The rows of one routine's frame: its registers, then whatever lowering needs besides.
class FrameRows {
public:
  explicit FrameRows(machine::Routine& routine);

  /// A row that is the caller's until `releaseTemporaries`.
  machine::Slot temporary(machine::RowKind kind);
  void releaseTemporaries() { temporariesInUse_ = {}; }

private:
  machine::Slot add(machine::RowKind kind, std::uint32_t owner);

  machine::Routine& routine_;
  std::uint32_t nextPredicate_ = 0;
  std::array<std::vector<machine::Slot>, 3> temporaries_;
  std::array<std::size_t, 3> temporariesInUse_{};
};

} // namespace ptxi::lower
