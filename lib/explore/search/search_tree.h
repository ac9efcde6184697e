#pragma once

#include "explore/search/events.h"
#include "explore/search/warp_digest.h"
#include "schedule/adversarial/interleaver.h"
#include "schedule/choosers/replay.h"

#include <bitset>

namespace ptxi::explore {

/// Stateless search with source-set dynamic partial-order reduction and sleep sets. It is the chooser of one execution
/// after another: each repeats the path to a choice with an untried option, takes that, and goes on as usual.
///
/// A warp is a process. Its other choices, such as which store a load reads, are alternatives within its transition,
/// and all are tried. A transition that completes an idle round of a loop stutters: the execution is pruned there, and
/// the warp sleeps until something writes what it polls. So waiting adds no executions.
class SearchTree final : public machine::Chooser {
public:
  /// Thrown by `choose`.
  struct Pruned {};

  std::size_t choose(const machine::Choice& choice) override;
  /// It must observe each execution.
  Events& events() { return events_; }

  void finishExecution(bool completed);
  /// Prepares the next execution, and returns whether there is one.
  bool backtrack();

  /// Those of the execution that has just run.
  const std::vector<schedule::Decision>& decisions() const { return decisions_; }
  /// An estimate, which takes all branches to be of one size.
  unsigned percentDone() const;
  void noteIncomplete(std::string reason);
  const std::vector<std::string>& incomplete() const { return incomplete_; }

private:
  using WarpSet = std::bitset<schedule::kInterleavedWarps>;

  struct Alternative {
    std::size_t taken = 0;
    std::size_t worthTrying = 0;
    std::size_t options = 0;
    machine::Freedom freedom;
  };

  /// A warp whose next transition need not be tried until another conflicts with it.
  struct Sleeper {
    std::size_t warp = 0;
    Touches touches;
    bool waits = false; ///< It would stutter on the values that memory now holds.
    bool moves = false; ///< The execution went on after it.
  };

  /// A state, and the transition that the current execution takes from it.
  struct Node {
    WarpSet enabled;
    WarpSet yielded;
    WarpSet overspun; ///< Those that have spun too often to be tried again before the others.
    WarpSet toTry;
    WarpSet asleep;
    std::vector<Sleeper> sleepers;
    std::size_t usual = 0;
    bool hasSuccessor = false;
    /// All warps wait, so they are left to spin until the scheduler helps them or finds a deadlock.
    bool forced = false;

    std::size_t warp = 0;
    std::vector<Alternative> alternatives;
    Sleeper summary; ///< Of all the alternatives that `warp` has been through.
    Events::Transition transition;
    TraceClock clock;
    std::optional<std::size_t> digest;
    bool stutters = false;
  };

  std::size_t chooseWarp(const machine::Choice& choice);
  std::size_t chooseAlternative(const machine::Choice& choice);
  void addNode(const machine::Choice& choice);
  bool pickAnyWarp(Node& node);
  void finishTransition(machine::Warp* warp, bool goesOn);
  void findRaces(std::size_t index);
  void reverseRace(std::size_t earlier, std::size_t later);
  bool findStutter(std::size_t index);
  static bool takeNextAlternative(std::vector<Alternative>& alternatives);

  std::vector<Node> path_;
  std::vector<Alternative> rootAlternatives_; ///< The choices before the first transition.
  std::vector<std::string> incomplete_;
  WarpDigester digester_;
  bool abandoned_ = false;

  // These describe the current execution.
  Events events_;
  std::size_t depth_ = 0;
  std::size_t repeated_ = 0; ///< So many transitions are those of the execution before.
  std::size_t alternativesTaken_ = 0;
  std::vector<TraceClock> clocks_;
  schedule::ChoiceCounter counter_;
  std::vector<schedule::Decision> decisions_;
};

} // namespace ptxi::explore
