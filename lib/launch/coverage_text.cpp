#include "launch/coverage_text.h"

#include "launch/data/values.h"
#include "support/text.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <bit>

namespace ptxi::launch {
namespace {

constexpr std::string_view kUnreachableOutcomes = "no search reaches load buffering, or stale values within a warp or "
                                                  "across an mbarrier; PTX may still allow those\n";

std::string describeChange(const schedule::RegionChange& change, const ElementTypes& types, std::size_t mostElements) {
  const auto known = types.find(change.name);
  const ir::Type type = known != types.end() && ir::bytesOf(known->second) <= 8
                            ? known->second
                            : (change.size % 4 == 0 ? ir::Type::B32 : ir::Type::B8);
  const unsigned bytes = ir::bytesOf(type);
  std::string text;
  std::size_t shown = 0;
  for (const schedule::RegionChange::Word& word : change.first)
    for (unsigned at = 0; at < sizeof word.actual && shown < mostElements; at += bytes) {
      const std::uint64_t actual = word.actual >> 8 * at & llvm::maskTrailingOnes<std::uint64_t>(8 * bytes);
      const std::uint64_t expected = word.expected >> 8 * at & llvm::maskTrailingOnes<std::uint64_t>(8 * bytes);
      if (actual != expected)
        text += concat(shown++ == 0 ? "" : "; ", demangle(change.name), '[', (word.offset + at) / bytes, "] is ",
                       formatValue(type, actual), ", not ", formatValue(type, expected));
    }
  const std::uint64_t more = change.counts[std::countr_zero(bytes)] - shown;
  return more == 0 ? text : concat(text, ", and ", more, " more differ");
}

std::string describeVariant(const schedule::Variant& variant, const ElementTypes& types, std::size_t mostElements) {
  std::string text;
  for (const std::string& remark : variant.remarks)
    text += concat("  ", remark, '\n');
  for (const schedule::RegionChange& change : variant.changes)
    text += concat("  ", describeChange(change, types, mostElements), '\n');
  return text;
}

std::string describeWitness(const schedule::Exploration& exploration, const ElementTypes& types) {
  std::string text;
  for (std::size_t i = 0; i < exploration.story.size(); ++i)
    text += concat("  ", i + 1, ". ", exploration.story[i], '\n');
  return concat(text, text.empty() ? "" : "and then:\n", describeVariant(*exploration.witness, types, 1),
                "to repeat it:\n  ", exploration.witness->command, '\n');
}

std::string_view printingProviso(const schedule::Exploration& exploration) {
  return exploration.reordersPrinting ? ", but for the order of printf's lines" : "";
}

std::string describeSeeds(const schedule::Exploration& exploration, const ElementTypes& types) {
  const std::string tried = counted(exploration.executions, "adversarial schedule");
  const std::string verdict = exploration.differing == 0
                                  ? concat("the results are the same under ", tried, printingProviso(exploration))
                                  : concat("the results differ under ", exploration.differing, " of ", tried);
  if (!exploration.witness)
    return verdict + '\n';
  return concat(verdict, "; with seed ", exploration.witnessSeed.value_or(0),
                exploration.story.empty() ? "" : ", cut down to what matters", ":\n",
                describeWitness(exploration, types));
}

std::string describeSearch(const schedule::Exploration& exploration, const ElementTypes& types) {
  constexpr std::size_t kMostElements = 16;
  if (exploration.certified)
    return "the results are the same in every execution, since this run decides every schedule\n";
  const std::string count = counted(exploration.executions, "execution");
  const std::string all = exploration.executions == 1 ? "the only execution" : "all " + count;
  const std::string tried = exploration.incomplete.empty() ? all : concat("the ", count, " so far");
  std::string text = exploration.variants.empty()
                         ? concat("the results are the same in ", tried, printingProviso(exploration), '\n')
                         : concat("the results differ: there are ", exploration.variants.size() + 1, " outcomes in ",
                                  tried, "\noutcome 1 is that of this run\n");
  for (std::size_t i = 0; i < exploration.variants.size(); ++i) {
    const schedule::Variant& variant = exploration.variants[i];
    text += concat("outcome ", i + 2, ", with the schedule ", variant.script.text(), ":\n",
                   describeVariant(variant, types, kMostElements));
  }
  if (exploration.witness)
    text += concat(exploration.story.empty() ? "one of them:\n" : "one of them, cut down to what matters:\n",
                   describeWitness(exploration, types));
  return concat(text, kUnreachableOutcomes);
}

} // namespace

std::string describeObstacles(const schedule::Certificate& certificate) {
  constexpr std::size_t kMostPlaces = 4;
  std::vector<std::string> reasons;
  for (const schedule::Certificate::Obstacle& obstacle : certificate.obstacles) {
    std::string places;
    for (std::size_t i = 0; i < std::min(obstacle.places.size(), kMostPlaces); ++i)
      places += concat(i == 0 ? " (" : ", ", obstacle.places[i]);
    reasons.push_back(concat(obstacle.reason, places, obstacle.places.size() > kMostPlaces ? " and more" : "",
                             places.empty() ? "" : ")"));
  }
  return listed(reasons, "and");
}

std::string describe(const schedule::Certificate& certificate) {
  if (certificate.holds())
    return "this run decides every schedule for these inputs";
  return concat("this run does not decide every schedule, because of ", describeObstacles(certificate));
}

std::string describe(const schedule::Exploration& exploration, const ElementTypes& types) {
  std::string text;
  if (exploration.executions != 0)
    text = exploration.exhaustive ? describeSearch(exploration, types) : describeSeeds(exploration, types);
  for (const std::string& reason : exploration.incomplete)
    text += concat("the exploration is incomplete: ", reason, '\n');
  return printable(text);
}

} // namespace ptxi::launch
