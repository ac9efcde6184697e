#pragma once

#include <cstddef>
#include <cstdint>

namespace ptxi::machine {

/// A freedom that PTX leaves to the hardware.
enum class Freedom : std::uint8_t {
  NextCluster, ///< Which of the clusters that have yet to start does so next.
  Cluster,     ///< Which of the clusters in flight runs.
  Warp,        ///< Which warp runs.
  SliceScale,  ///< The binary logarithm of the most steps that its turn may take.
  Slice,       ///< How many steps its turn takes, less one.
  Group,       ///< Which of a warp's ready lane groups runs, counted from the latest.
  Side,        ///< Which side of a divergent branch runs first: 1 for the lanes that take it.
};

struct Choice {
  Freedom freedom;
  std::size_t options; ///< At least one.
};

/// Settles every freedom of a launch, so that one seed fixes all of it. The default and the reverse schedule are fixed
/// orders, and have no chooser to ask.
class Chooser {
public:
  virtual ~Chooser() = default;
  /// Returns a number below `choice.options`.
  virtual std::size_t choose(const Choice& choice) = 0;
};

} // namespace ptxi::machine
