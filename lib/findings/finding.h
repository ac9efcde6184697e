#pragma once

#include "findings/payload.h"
#include "findings/rule.h"
#include "ir/dim3.h"

#include <map>
#include <set>

namespace ptxi::findings {

/// An instruction, in the PTX and in the source that it was compiled from.
struct CodePlace {
  Location instruction;
  /// The line that `.loc` gives, and then the calls that inlined it. They have no excerpts.
  std::vector<Location> sources;
};

/// A call that was not inlined.
struct Call {
  std::string callee;
  CodePlace place;
};

/// A broken rule. Repeats of one mistake are one finding, which describes the first.
struct Finding {
  FindingKind kind = FindingKind::Trap;
  Severity severity = Severity::Error;
  std::string message;
  Location location; ///< In the PTX.
  /// As in CodePlace.
  std::vector<Location> sources;

  std::string kernel;
  ir::Dim3 block;
  unsigned warp = 0;
  LaneMask lanes = 0;
  /// The other side, the origin, the rule that is broken and the likely fix.
  std::vector<Note> notes;
  std::uint64_t count = 1;

  const Rule* rule = nullptr;
  /// The innermost comes first.
  std::vector<Call> calls;
  /// The other instruction of a pair: the earlier access of a race, or where an undefined value came from.
  std::optional<CodePlace> other;
  std::optional<Memory> memory;
  Payload payload;

  /// The launch in which it was first met, counted from 1. It is 0 for a snippet or a mistake of the host.
  std::uint64_t launch = 0;
  /// An earlier launch made the same mistake, so the user has seen it.
  bool isRepeat = false;
  bool endedLaunch = false;
  /// The reason of the suppression that accepts it, if one does.
  std::string suppressedBecause;
};

/// A finding of `rule` with no place in a kernel.
Finding makeFinding(const Rule& rule, std::string message);

/// Which text the user has in front of them.
enum class View : std::uint8_t {
  Ptx,
  Source, ///< A compiler made the PTX. Without line information, this is the same as Ptx.
};

/// As a compiler would put it, with the kind, the threads, the stack, the kernel and the rule.
Diagnostic toDiagnostic(const Finding& finding, View view = View::Ptx);

/// "threads 32-36 of block (1,0,0)".
std::string describeThreads(ir::Dim3 block, unsigned warp, LaneMask lanes);

/// A check that was cut short, so that a clean result proves less.
struct Shortfall {
  FindingKind check = FindingKind::DataRace;
  std::string reason;
  /// Raising it would let the check finish.
  Setting setting{};

  bool operator==(const Shortfall&) const = default;
};

/// The findings of a stretch of a launch, in the order of their first occurrence.
class FindingList {
public:
  /// Recognises a repeat before any text is made for it.
  struct Key {
    const Rule* rule;
    const void* instruction;
    const void* other;
    std::size_t calls;

    auto operator<=>(const Key&) const = default;
  };

  /// Counts a repeat and returns true, if `add` has had that key.
  bool fold(const Key& key);
  /// It folds too, if an earlier finding has its identity.
  void add(const Key& key, Finding finding);
  void add(Shortfall shortfall);
  /// Appends those of a later part of the launch.
  void merge(FindingList&& later);

  /// Is true once for each instruction, kind and severity. Traces record findings by that measure.
  bool isFirstAt(const void* instruction, FindingKind kind, Severity severity) {
    return firsts_.emplace(instruction, kind, severity).second;
  }

  const std::vector<Finding>& all() const { return findings_; }
  const std::vector<Shortfall>& shortfalls() const { return shortfalls_; }

private:
  /// Returns the position of the finding, or of the one that it has folded into.
  std::size_t insert(Finding finding);

  std::vector<Finding> findings_;
  std::vector<Shortfall> shortfalls_;
  std::map<Key, std::size_t> byKey_;
  std::map<std::string, std::size_t> byIdentity_;
  std::set<std::tuple<const void*, FindingKind, Severity>> firsts_;
};

} // namespace ptxi::findings
