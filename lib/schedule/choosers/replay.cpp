#include "schedule/choosers/replay.h"

#include "schedule/adversarial/interleaver.h"
#include "schedule/adversarial/wording.h"
#include "schedule/choosers/adversary.h"

#include <algorithm>

namespace ptxi::schedule {
namespace {

class Replayer final : public machine::Chooser {
public:
  explicit Replayer(std::span<const Decision> decisions) {
    for (const Decision& decision : decisions)
      options_[{decision.freedom, decision.warp, decision.ordinal}] = decision.option;
  }

  std::size_t choose(const machine::Choice& choice) override {
    const Decision here = counter_.next(choice, choice.usual);
    const auto found = options_.find({here.freedom, here.warp, here.ordinal});
    if (found == options_.end())
      return choice.usual;
    std::size_t option = found->second;
    if (choice.freedom == machine::Freedom::Warp)
      option = std::ranges::find(choice.candidates, found->second, &machine::Candidate::id) - choice.candidates.begin();
    return option < choice.options ? option : choice.usual;
  }

private:
  ChoiceCounter counter_;
  std::map<std::tuple<machine::Freedom, std::uint64_t, std::uint64_t>, std::uint64_t> options_;
};

/// Moves on to the next block after each atomic that draws a ticket.
class QueueSharer final : public machine::Chooser {
public:
  std::size_t choose(const machine::Choice& choice) override {
    if (choice.freedom != machine::Freedom::Warp || choice.warp == nullptr)
      return choice.usual;
    const machine::Block* block = choice.warp->block;
    const bool hasDrawn = std::exchange(tickets_[block], block->tickets) != block->tickets;
    if (!hasDrawn && choice.op != nullptr)
      return choice.usual;
    // The warps of a block that has not drawn stay ahead of the others, whichever of them is to draw next.
    const auto distance = [&](const machine::Candidate& candidate) {
      return std::pair(candidate.yielded, candidate.warp->block->index - block->index - (hasDrawn ? 1 : 0));
    };
    return std::ranges::min_element(choice.candidates, {}, distance) - choice.candidates.begin();
  }
  bool reordersMemory() const override { return false; }

private:
  std::map<const machine::Block*, std::uint64_t> tickets_;
};

} // namespace

std::unique_ptr<machine::Chooser> chooserFor(const Script& script) {
  if (script.seed)
    return std::make_unique<Adversary>(*script.seed);
  if (script.sharesQueues)
    return std::make_unique<QueueSharer>();
  return std::make_unique<Replayer>(script.decisions);
}

Decision ChoiceCounter::next(const machine::Choice& choice, std::size_t option) {
  const std::uint64_t warp =
      choice.warp != nullptr && choice.freedom != machine::Freedom::Election ? idOf(*choice.warp) : 0;
  return {choice.freedom, warp, counts_[{choice.freedom, warp}]++,
          choice.freedom == machine::Freedom::Warp ? choice.candidates[option].id : option};
}

std::size_t ChoiceRecorder::choose(const machine::Choice& choice) {
  const std::size_t option = chooser_.choose(choice);
  const Decision decision = counter_.next(choice, option);
  if (option != choice.usual) {
    decisions_.push_back(decision);
    if (narrates_)
      sentences_.push_back(describeChoice(choice, option));
  }
  return option;
}

} // namespace ptxi::schedule
