#include "explore/search/search.h"

#include "explore/search/search_tree.h"
#include "support/text.h"

namespace ptxi::explore {

std::vector<std::string> searchExecutions(const Subject& subject, Tally& tally) {
  const std::uint64_t budget = subject.options.explore.maxExecutions;
  // A long launch spends its budget sooner, so that the search takes about as long whatever the kernel.
  constexpr std::uint64_t kStepsForEachExecution = 1000;
  Sandbox sandbox(subject);
  SearchTree tree;
  std::uint64_t spent = 0;
  do {
    if (spent >= budget) {
      tree.noteIncomplete(concat("it has spent its budget of ", counted(budget, "execution"), ", about ",
                                 tree.percentDone(), "% of the way"));
      break;
    }
    spent += 1 + subject.outcome.statistics.warpInstructions / kStepsForEachExecution;
    try {
      Trial trial = sandbox.run(tree, &tree.events());
      if (trial.wasInterrupted())
        break;
      tree.finishExecution(trial.outcome.end == schedule::Outcome::End::Completed);
      tally.add(std::move(trial), spent, [&] { return schedule::Script{.decisions = tree.decisions()}; });
    } catch (const SearchTree::Pruned&) {
      // The rest of that execution would have shown nothing new.
    }
    if (subject.options.progress)
      subject.options.progress({.schedulesDone = tally.trials()});
  } while (!subject.isInterrupted() && tree.backtrack());
  return tree.incomplete();
}

} // namespace ptxi::explore
