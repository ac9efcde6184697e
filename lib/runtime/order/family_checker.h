#pragma once

#include "machine/device_queue.h"
#include "runtime/order/history.h"
#include "runtime/order/stretch_recorder.h"

#include <deque>

namespace ptxi::runtime {

/// Finds races among a grid and all the work that descends from it. A command is ordered after its stream's earlier
/// work, and is taken to be ordered after all that its grid has done before issuing it. So every finding is true, and
/// another schedule may show others.
///
/// It must hear of the commands depth first, and of those of one stream in their order.
class FamilyChecker {
public:
  /// Who issued a command: a grid, in the order in which the checker has heard of them, and after how many others.
  struct Issuer {
    std::size_t grid = 0;
    std::size_t commandsBefore = 0;
  };

  /// Begins with the host's launch, which is grid 0.
  FamilyChecker(LoadedModule module, const machine::GlobalMemory& memory, std::uint32_t kernel,
                std::vector<Stretch> stretches);

  /// Checks a command that has run. `stretches` are those of a launch.
  std::vector<findings::Finding> check(const machine::DeviceCommand& command, Issuer issuer,
                                       std::vector<Stretch> stretches);
  /// Whether there were too many commands to check them all.
  bool gaveUp() const { return commands_ > kMostOrderedCommands; }

private:
  struct Member {
    std::size_t parent = 0;
    std::uint64_t streamInParent = 0;
    /// What a command comes after, by the number of commands before the stretch that it follows.
    std::map<std::size_t, VectorClock> afterStretch;
    std::map<std::uint64_t, VectorClock> streams;
    std::map<std::uint64_t, VectorClock> events;
    /// The grid and all its descendants so far.
    VectorClock whole;
  };

  void addGrid(Member member, std::string_view relation, std::uint32_t kernel, std::vector<Stretch> stretches,
               VectorClock& clock);
  void addOperation(Operation described, AccessSet set, bool releases, VectorClock& clock);

  LoadedModule module_;
  History history_;
  std::deque<Member> members_;
  VectorClock all_;
  std::size_t commands_ = 0;
  std::vector<findings::Finding> found_;
};

} // namespace ptxi::runtime
