#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <cstdint>
#include <span>
#include <string>

namespace ptxi::machine {

class Warp;
struct Op;

/// A freedom that PTX leaves to the hardware. The random schedule takes those up to Side.
enum class Freedom : std::uint8_t {
  NextCluster, ///< Which of the clusters that have yet to start does so next.
  Cluster,     ///< Which of the clusters in flight runs.
  Warp,        ///< Which warp runs.
  SliceScale,  ///< The binary logarithm of the most steps that its turn may take.
  Slice,       ///< How many steps its turn takes, less one.
  Group,       ///< Which of a warp's ready lane groups runs, counted from the latest.
  Side,        ///< Which side of a divergent branch runs first: 1 for the lanes that take it.
  Join,        ///< 1 if the sides of a branch rejoin late.
  ReadFrom,    ///< How many of the latest stores a load or an atomic does not see yet.
  Overtaking,  ///< How many of the latest stores to its word take effect after a store, though they were executed
               ///< before.
  FirstLane,   ///< Which of the lanes that meet at one word of an atomic goes first.
  Completion,  ///< 1 if some asynchronous work lands now.
  Election,    ///< For the whole launch: the lane from which elect.sync looks for its leader.
  Placement,   ///< For the whole launch: what is added to %warpid and %smid.
};

/// A warp that can run.
struct Candidate {
  Warp* warp = nullptr;
  std::uint64_t id = 0; ///< Its number in the grid.
  /// It has spun, or used up its turn. A fair chooser seldom takes it while there are others.
  bool yielded = false;
  /// How many rounds of a loop it has made since it last saw something new.
  unsigned spins = 0;
};

struct Choice {
  Freedom freedom;
  std::size_t options; ///< At least one.

  // The random schedule is given nothing more.

  /// The option that surprises least.
  std::size_t usual = 0;
  /// Whom it concerns, and where. For Freedom::Warp it is the warp that ran last. Either may be null.
  Warp* warp = nullptr;
  const Op* op = nullptr;
  /// The options of Freedom::Warp.
  std::span<const Candidate> candidates;
  /// Tells a reader what an option means, where the members above do not.
  llvm::function_ref<std::string(std::size_t option)> describe;
};

/// Settles every freedom of a launch, so that one seed fixes all of it. The default and the reverse schedule are fixed
/// orders, and have no chooser to ask.
class Chooser {
public:
  virtual ~Chooser() = default;
  /// Returns a number below `choice.options`.
  virtual std::size_t choose(const Choice& choice) = 0;
  /// False if it always takes the usual option for ReadFrom and Overtaking, which then need not be worked out.
  virtual bool reordersMemory() const { return true; }
};

} // namespace ptxi::machine
