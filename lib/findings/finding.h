#pragma once

#include "ir/dim3.h"
#include "support/diagnostic.h"
#include "support/lane_mask.h"

#include <map>
#include <optional>
#include <span>

namespace ptxi::findings {

enum class FindingKind : std::uint8_t {
  OutOfBounds,
  Misaligned,
  Uninitialized,
  DataRace,
  MemberMask,
  BarrierDivergence,
  Deadlock,
  Trap,
  InvalidFree,
};

/// "out-of-bounds" and so on, in the order of FindingKind.
std::span<const std::string_view> findingKindNames();
std::string_view nameOf(FindingKind kind);
std::optional<FindingKind> findingKindNamed(std::string_view name);

/// The kinds to look for. Bounds, alignment, traps, frees and deadlocks are checked whatever this says.
class Checks {
public:
  static constexpr Checks all() { return Checks(0xffff); }
  static constexpr Checks none() { return Checks(0); }

  constexpr bool has(FindingKind kind) const { return (bits_ >> static_cast<unsigned>(kind) & 1) != 0; }
  constexpr Checks with(FindingKind kind) const { return Checks(bits_ | 1U << static_cast<unsigned>(kind)); }

private:
  constexpr explicit Checks(unsigned bits) : bits_(bits) {}
  unsigned bits_;
};

/// Something wrong with a kernel. Repeats at one place are one finding, which describes the first.
struct Finding {
  FindingKind kind = FindingKind::Trap;
  Severity severity = Severity::Error;
  std::string message;
  Location location; ///< In the PTX.
  Location source;   ///< From `.loc`, without an excerpt; its line is 0 if there is none.
  std::string kernel;
  ir::Dim3 block;
  unsigned warp = 0;
  LaneMask lanes = 0;
  /// The other side, the origin, the rule that is broken and the likely fix.
  std::vector<Note> notes;
  std::uint64_t count = 1;
};

/// As a compiler would put it, with the kind, the threads and the count.
Diagnostic toDiagnostic(const Finding& finding);

/// "threads 32-36 of block (1,0,0)".
std::string describeThreads(ir::Dim3 block, unsigned warp, LaneMask lanes);

/// Findings in the order of their first occurrence.
class FindingList {
public:
  /// What makes two findings the same: the instruction, and whatever is on the other side.
  struct Key {
    FindingKind kind;
    Severity severity;
    const void* place;
    const void* other;

    auto operator<=>(const Key&) const = default;
  };

  /// Counts a repeat and returns true, if there is such a finding already.
  bool fold(const Key& key, std::uint64_t count = 1);
  void add(const Key& key, Finding finding);
  /// Appends those of a later part of the launch.
  void merge(FindingList&& later);

  const std::vector<Finding>& all() const { return findings_; }

private:
  std::vector<Finding> findings_;
  std::vector<Key> keys_;
  std::map<Key, std::size_t> positions_;
};

} // namespace ptxi::findings
