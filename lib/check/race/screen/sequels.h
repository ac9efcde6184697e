#pragma once

#include "check/race/screen/logged_access.h"

#include <vector>

namespace ptxi::check {

/// Goes through a log from its end, and finds the accesses that the history would not keep if it were given them all.
///
/// A store supersedes all earlier accesses to its bytes. But a store that repeats its value must still come after the
/// last loads before it, or else after the stores of the last other value.
class Sequels {
public:
  /// A granule has 2 to the power `shift` bytes.
  Sequels(const AccessSites& sites, std::size_t granules, unsigned shift)
      : sites_(sites), sequels_(granules), shift_(shift) {}

  /// Takes the next older access, and returns its lanes that are still needed.
  LaneMask pass(const LoggedAccess& access);

private:
  /// What the later accesses have done to a granule. Only the last has its highest bit.
  enum class Sequel : std::uint8_t { Nothing, Stored, Changed, LoadedAndStored, Superseded };

  static bool passStore(Sequel& sequel, bool changes, bool supersedes);
  static bool passLoad(Sequel& sequel, bool standsForOthers);
  bool isSuperseded(const LoggedAccess& wholeWarp) const;

  const AccessSites& sites_;
  std::vector<Sequel> sequels_;
  unsigned shift_;
};

} // namespace ptxi::check
