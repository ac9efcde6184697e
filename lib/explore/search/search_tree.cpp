#include "explore/search/search_tree.h"

#include "schedule/adversarial/wording.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::explore {
namespace {

using machine::Freedom;

constexpr std::size_t kMostTransitions = 1 << 13;
/// A loop that waits and also counts has no end of executions.
constexpr unsigned kMostSpins = 2;

template <std::size_t Size>
std::size_t firstOf(const std::bitset<Size>& set) {
  std::size_t index = 0;
  while (!set[index])
    ++index;
  return index;
}

} // namespace

void SearchTree::noteIncomplete(std::string reason) {
  if (std::ranges::find(incomplete_, reason) == incomplete_.end())
    incomplete_.push_back(std::move(reason));
}

std::size_t SearchTree::choose(const machine::Choice& choice) {
  if (choice.freedom == Freedom::NextCluster ||
      (!choice.candidates.empty() && choice.candidates.back().id >= WarpSet().size())) {
    noteIncomplete("the launch has too many warps to search");
    abandoned_ = true;
    throw Pruned();
  }
  const std::size_t option = choice.freedom == Freedom::Warp ? chooseWarp(choice) : chooseAlternative(choice);
  if (const schedule::Decision decision = counter_.next(choice, option); option != choice.usual)
    decisions_.push_back(decision);
  return option;
}

std::size_t SearchTree::chooseAlternative(const machine::Choice& choice) {
  if (choice.freedom == Freedom::Completion)
    return choice.usual;
  std::vector<Alternative>& alternatives = depth_ == 0 ? rootAlternatives_ : path_[depth_ - 1].alternatives;
  if (alternativesTaken_ == alternatives.size()) {
    // Plain accesses of two lane groups either commute or race, and the race checker reports that in any order.
    const bool isPlain =
        choice.freedom == Freedom::Group && choice.op->detail->semantics.exposure == machine::Exposure::PlainAccess;
    const bool isForced = depth_ != 0 && path_[depth_ - 1].forced;
    alternatives.push_back({0, isPlain || isForced ? 1 : choice.options, choice.options, choice.freedom});
    if (choice.freedom == Freedom::FirstLane && choice.options > 2)
      noteIncomplete(concat("of the orders in which lanes can take the atomic at ",
                            schedule::lineOf(*choice.warp->grid, *choice.op), ", it tried only the rotations"));
  }
  return std::min(alternatives[alternativesTaken_++].taken, choice.options - 1);
}

std::size_t SearchTree::chooseWarp(const machine::Choice& choice) {
  if (depth_ == 0) {
    const machine::Grid& grid = *choice.candidates.front().warp->grid;
    const std::size_t warps = grid.size.volume() * choice.candidates.front().warp->block->warps.size();
    clocks_.assign(warps, TraceClock(warps));
    if (std::ranges::count(grid.kernel->sensitiveOps, machine::Sensitivity::BlockOrder, &machine::SensitiveOp::why) !=
        0)
      noteIncomplete("it starts all clusters at once, though the kernel can tell when they start");
  } else {
    finishTransition(choice.warp, true);
  }
  if (const machine::Op* op = events_.signaller(); op != nullptr && choice.warp != nullptr)
    noteIncomplete("it let asynchronous work that signals an mbarrier land only as late as possible");
  if (depth_ == path_.size())
    addNode(choice);
  alternativesTaken_ = 0;
  const auto chosen = std::ranges::find(choice.candidates, path_[depth_++].warp, &machine::Candidate::id);
  if (chosen == choice.candidates.end()) {
    noteIncomplete("an execution did not repeat itself, so something outside the launch must have changed");
    abandoned_ = true;
    throw Pruned();
  }
  return chosen - choice.candidates.begin();
}

void SearchTree::addNode(const machine::Choice& choice) {
  if (path_.size() == kMostTransitions) {
    noteIncomplete(concat("an execution has more than ", kMostTransitions, " events"));
    abandoned_ = true;
    throw Pruned();
  }
  Node node{.usual = choice.candidates[choice.usual].id};
  for (const machine::Candidate& candidate : choice.candidates) {
    node.enabled.set(candidate.id);
    node.yielded[candidate.id] = candidate.yielded;
    node.overspun[candidate.id] = candidate.yielded && candidate.spins >= kMostSpins;
  }
  if (!path_.empty()) {
    const Node& last = path_.back();
    node.forced = last.forced && last.stutters;
    for (const Sleeper& sleeper : last.sleepers)
      if (!conflict(sleeper.touches, last.transition.touches)) {
        node.sleepers.push_back(sleeper);
        node.asleep.set(sleeper.warp);
      }
  }
  if (!pickAnyWarp(node))
    throw Pruned();
  path_.push_back(std::move(node));
}

/// Returns false if all that could follow the node is covered elsewhere.
bool SearchTree::pickAnyWarp(Node& node) {
  const WarpSet awake = node.enabled & ~node.asleep & ~node.overspun;
  if (awake.none()) {
    const auto waits = [&](const Sleeper& sleeper) {
      return (sleeper.waits && !sleeper.moves) || !node.enabled[sleeper.warp];
    };
    if (std::exchange(node.forced, true) || !std::ranges::all_of(node.sleepers, waits))
      return false;
    node.sleepers.clear();
    node.asleep.reset();
  }
  const WarpSet fresh = awake & ~node.yielded;
  node.warp = awake.none() || awake[node.usual] ? node.usual : firstOf(fresh.any() ? fresh : awake);
  node.toTry.set(node.warp);
  return true;
}

/// `warp` is null if it has ended. Unless `goesOn`, the launch has been stopped inside the transition.
void SearchTree::finishTransition(machine::Warp* warp, bool goesOn) {
  const std::size_t index = depth_ - 1;
  Node& node = path_[index];
  Events::Transition transition = events_.takeTransition();
  if (index >= repeated_) {
    node.transition = std::move(transition);
    node.digest = warp != nullptr ? digester_.digestOf(*warp) : std::nullopt;
    findRaces(index);
    node.summary.touches.insert(node.summary.touches.end(), node.transition.touches.begin(),
                                node.transition.touches.end());
    node.stutters = findStutter(index);
    if (node.stutters && !node.forced) {
      for (Alternative& alternative : node.alternatives)
        alternative.worthTrying = alternative.options; // Another lane group may be able to go on.
      throw Pruned();
    }
    if (node.forced && !node.stutters && goesOn)
      noteIncomplete(
          "some lanes could go on only after all others had come to wait, and it tried nothing else for them");
    node.summary.moves |= goesOn;
    node.hasSuccessor |= goesOn || node.forced;
  }
  clocks_[node.warp] = node.clock;
  events_.applyBarriers(clocks_);
}

void SearchTree::findRaces(std::size_t index) {
  Node& node = path_[index];
  node.clock = clocks_[node.warp];
  node.clock[node.warp] = index + 1;
  std::vector<std::size_t> races;
  for (std::size_t i = node.transition.touches.empty() ? 0 : index; i-- > 0;)
    if (const Node& earlier = path_[i];
        node.clock[earlier.warp] <= i && conflict(earlier.transition.touches, node.transition.touches)) {
      races.push_back(i);
      join(node.clock, earlier.clock);
    }
  for (const std::size_t earlier : races)
    reverseRace(earlier, index);
}

/// Makes sure that some warp is tried before `earlier` that can begin an execution in which `later` comes first.
void SearchTree::reverseRace(std::size_t earlier, std::size_t later) {
  Node& node = path_[earlier];
  WarpSet initials;
  std::vector<std::size_t> firsts; // Of each warp, among the transitions that do not depend on `earlier`.
  WarpSet seen;
  for (std::size_t i = earlier + 1; i <= later; ++i) {
    const Node& each = path_[i];
    if (seen[each.warp] || (i != later && each.clock[node.warp] > earlier))
      continue;
    initials[each.warp] =
        std::ranges::none_of(firsts, [&](std::size_t first) { return each.clock[path_[first].warp] > first; });
    seen.set(each.warp);
    firsts.push_back(i);
  }
  if ((initials & (node.toTry | node.asleep)).any())
    return;
  const WarpSet possible = initials & node.enabled;
  if (possible.none())
    node.toTry |= node.enabled & ~node.overspun;
  else if ((possible & ~node.overspun).any())
    node.toTry.set(firstOf(possible & ~node.overspun));
  else
    noteIncomplete(concat("a loop that waits also counts or reads a clock, and it followed that for only ", kMostSpins,
                          " idle rounds"));
}

/// Whether the transition takes its warp back to an earlier state, with no effect since. If so, the warp will sleep on
/// all that it read in between.
bool SearchTree::findStutter(std::size_t index) {
  Node& node = path_[index];
  if (!node.digest || node.transition.hasEffect)
    return false;
  Touches polled;
  Touches laterTouches;
  bool isUpToDate = true;
  for (std::size_t i = index + 1; i-- > 0;) {
    const Node& each = path_[i];
    const Touches& touches = each.transition.touches;
    if (each.warp != node.warp) {
      laterTouches.insert(laterTouches.end(), touches.begin(), touches.end());
      continue;
    }
    if (i != index && each.digest == node.digest) {
      node.summary.touches.insert(node.summary.touches.end(), polled.begin(), polled.end());
      node.summary.waits |= isUpToDate;
      return true;
    }
    if (each.transition.hasEffect)
      break;
    const auto isStale = [](const Alternative& choice) {
      return choice.freedom == Freedom::ReadFrom && choice.taken != 0;
    };
    const bool onlyReads = std::ranges::none_of(touches, &Touch::writes);
    isUpToDate &= std::ranges::none_of(each.alternatives, isStale) && !(onlyReads && conflict(touches, laterTouches));
    polled.insert(polled.end(), touches.begin(), touches.end());
  }
  return false;
}

void SearchTree::finishExecution(bool completed) {
  if (depth_ != 0)
    finishTransition(nullptr, completed);
}

bool SearchTree::takeNextAlternative(std::vector<Alternative>& alternatives) {
  while (!alternatives.empty() && ++alternatives.back().taken >= alternatives.back().worthTrying)
    alternatives.pop_back();
  return !alternatives.empty();
}

bool SearchTree::backtrack() {
  depth_ = alternativesTaken_ = 0;
  counter_ = {};
  decisions_.clear();
  for (; !abandoned_ && !path_.empty(); path_.pop_back()) {
    Node& node = path_.back();
    repeated_ = path_.size() - 1;
    if (takeNextAlternative(node.alternatives))
      return true;
    node.summary.warp = node.warp;
    node.sleepers.push_back(std::exchange(node.summary, {}));
    node.asleep.set(node.warp);
    if (const WarpSet untried = node.toTry & ~node.asleep; untried.any()) {
      node.warp = firstOf(untried);
      return true;
    }
    // Until some execution goes on from here, the races of the other warps are unknown.
    if (!node.hasSuccessor && pickAnyWarp(node))
      return true;
  }
  repeated_ = 0;
  return !abandoned_ && takeNextAlternative(rootAlternatives_);
}

unsigned SearchTree::percentDone() const {
  double done = 0;
  double share = 1;
  for (const Node& node : path_) {
    share /= static_cast<double>(node.toTry.count());
    done += share * static_cast<double>((node.toTry & node.asleep).count());
    for (const Alternative& alternative : node.alternatives) {
      share /= static_cast<double>(alternative.worthTrying);
      done += share * static_cast<double>(alternative.taken);
    }
  }
  return static_cast<unsigned>(100 * done);
}

} // namespace ptxi::explore
