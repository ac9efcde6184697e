#include "explore/witness.h"

#include "findings/folding.h"
#include "schedule/choosers/replay.h"

#include <algorithm>

namespace ptxi::explore {
namespace {

using Decisions = std::vector<schedule::Decision>;

constexpr std::size_t kMostToldChoices = 16;
/// Shrinking stops after so many trials or steps, so that its result is the same on every machine.
constexpr std::uint64_t kMostShrinkingTrials = 1000;
constexpr std::uint64_t kMostShrinkingSteps = 1 << 25;

/// Delta debugging on the decisions of an execution.
class Shrinker {
public:
  Shrinker(const Subject& subject, const Trial& odd) : subject_(subject), odd_(odd), sandbox_(subject) {}

  Decisions shrink() {
    keepIfOdd(odd_.variant.script);
    for (unsigned kind = 0; kind <= static_cast<unsigned>(machine::Freedom::Placement); ++kind) {
      Decisions others = decisions_;
      if (std::erase_if(others,
                        [&](const schedule::Decision& each) {
                          return each.freedom == static_cast<machine::Freedom>(kind);
                        }) != 0 &&
          hasBudget())
        keepIfOdd({.decisions = others});
    }
    for (std::size_t run = std::bit_ceil(decisions_.size()) / 2; run > 1; run /= 2)
      dropRuns(run);
    while (dropRuns(1)) {
    }
    return decisions_;
  }

private:
  bool hasBudget() const {
    return trials_ < kMostShrinkingTrials && steps_ < kMostShrinkingSteps && !subject_.isInterrupted();
  }

  bool isOdd(const Trial& trial) const {
    const auto isFound = [&](const findings::Finding& wanted) {
      return std::ranges::any_of(trial.outcome.findings,
                                 [&](const findings::Finding& each) { return identityOf(each) == identityOf(wanted); });
    };
    if (odd_.differs())
      return trial.differs() && trial.outcome.end == odd_.outcome.end;
    return isFound(odd_.outcome.findings.front());
  }

  /// It keeps only those decisions that took effect.
  bool keepIfOdd(const schedule::Script& script) {
    const std::unique_ptr<machine::Chooser> chooser = chooserFor(script);
    schedule::ChoiceRecorder recorder(*chooser);
    const Trial trial = sandbox_.run(recorder);
    steps_ += trial.outcome.statistics.warpInstructions;
    const bool keeps = trials_++ == 0 || isOdd(trial);
    if (keeps)
      decisions_ = recorder.decisions();
    return keeps;
  }

  /// Tries to do without each run of `length` decisions, from the last to the first. Returns whether it could.
  bool dropRuns(std::size_t length) {
    bool dropped = false;
    for (std::size_t end = decisions_.size(); end > 0 && hasBudget();) {
      const std::size_t begin = end - std::min(end, length);
      Decisions others = decisions_;
      others.erase(others.begin() + begin, others.begin() + end);
      // Without a stale read, say, a loop makes fewer rounds, so the warp's later choices come sooner.
      Decisions sooner = others;
      for (const schedule::Decision& gone : std::span(decisions_).subspan(begin, end - begin))
        for (schedule::Decision& later : std::span(sooner).subspan(begin))
          later.ordinal -= later.freedom == gone.freedom && later.warp == gone.warp ? 1 : 0;
      dropped |= keepIfOdd({.decisions = others}) || (sooner != others && keepIfOdd({.decisions = sooner}));
      end = std::min(begin, decisions_.size());
    }
    return dropped;
  }

  const Subject& subject_;
  const Trial& odd_;
  Sandbox sandbox_;
  Decisions decisions_;
  std::uint64_t trials_ = 0;
  std::uint64_t steps_ = 0;
};

} // namespace

void findWitness(const Subject& subject, const Trial& odd, schedule::Exploration& exploration) {
  exploration.witness = odd.variant;
  exploration.witnessSeed = odd.variant.script.seed;
  if (!subject.isInterrupted()) {
    const schedule::Script script{.decisions = Shrinker(subject, odd).shrink()};
    if (script.decisions.size() <= kMostToldChoices && !subject.isInterrupted()) {
      const std::unique_ptr<machine::Chooser> chooser = chooserFor(script);
      schedule::ChoiceRecorder narrator(*chooser, true);
      exploration.witness = Sandbox(subject).run(narrator).variant;
      exploration.witness->script = script;
      exploration.story = narrator.sentences();
      if (exploration.story.empty())
        exploration.story.emplace_back(
            "each warp ran until it had to wait, in ascending order, and so did the blocks.");
    }
  }
  exploration.witness->script = subject.script(exploration.witness->script);
  exploration.witness->command = subject.commandFor(exploration.witness->script);
}

} // namespace ptxi::explore
