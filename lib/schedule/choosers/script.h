#pragma once

#include "machine/chooser.h"

#include <optional>
#include <string_view>
#include <vector>

namespace ptxi::schedule {

/// An option other than the usual one. It is found again by the warp that it concerns and by its number among that
/// warp's choices of its kind, so that it keeps its meaning when other decisions are left out.
struct Decision {
  machine::Freedom freedom;
  std::uint64_t warp = 0; ///< 0 for a choice that concerns no warp.
  std::uint64_t ordinal = 0;
  std::uint64_t option = 0; ///< For Freedom::Warp, the number in the grid of the warp to run.

  bool operator==(const Decision&) const = default;
};

/// All that it takes to repeat an execution. As text it is one shell word, such as `v1,warp@0.2=1,read@1.0=1`.
struct Script {
  /// The launch that it is for, counted from 1; the others run under the default schedule. If absent, it is for all.
  std::optional<std::uint64_t> launch;
  /// The adversary with this seed makes all the choices.
  std::optional<std::uint64_t> seed;
  /// Blocks take turns at their atomics, so that all get items of a work queue.
  bool sharesQueues = false;
  /// Without either of those, all choices but these are the usual ones.
  std::vector<Decision> decisions;

  /// Throws Error.
  static Script parse(std::string_view text);
  std::string text() const;
  bool operator==(const Script&) const = default;
};

} // namespace ptxi::schedule
