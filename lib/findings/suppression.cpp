#include "findings/suppression.h"

#include "findings/names.h"
#include "findings/stack.h"
#include "support/text.h"

#include <algorithm>
#include <filesystem>

namespace ptxi::findings {
namespace {

std::string withoutSpaces(std::string_view code) {
  std::string text = oneLine(code);
  std::erase(text, ' ');
  constexpr std::string_view kNoBreakSpace = "\u00a0"; // Code that is copied from a web page has them.
  for (std::size_t at = 0; (at = text.find(kNoBreakSpace, at)) != std::string::npos;)
    text.erase(at, kNoBreakSpace.size());
  return text;
}

bool matchesLine(const LinePattern& pattern, const Location& line, std::optional<std::string_view> text) {
  return (pattern.file.empty() || matchesPath(pattern.file, line.file)) &&
         (pattern.line == 0 || pattern.line == line.line) &&
         (pattern.code.empty() || !text || withoutSpaces(*text) == withoutSpaces(pattern.code));
}

bool matchesPlace(const LinePattern& pattern, const CodePlace& place) {
  return matchesLine(pattern, place.instruction, place.instruction.excerpt) ||
         std::ranges::any_of(place.sources, [&](const Location& line) {
           return matchesLine(pattern, line, pattern.code.empty() ? std::nullopt : textOfLine(line));
         });
}

LinePattern patternFor(std::span<const Location> stack) {
  const Location* line = ownLine(stack);
  if (line == nullptr)
    return {};
  return {.file = std::filesystem::path(line->file).filename(), .code = oneLine(textOfLine(*line).value_or(""))};
}

/// They cancel out, as when an exclusive sum is the inclusive one less the thread's own value. An undefined value from
/// the program's buffers is another matter, and so is one that line information traces to the user's functor.
bool usesSpareThreadsValues(const Finding& finding) {
  const auto* use = std::get_if<UndefinedUse>(&finding.payload);
  const bool inOwnStorage = use != nullptr && (use->origin == UndefinedUse::Origin::Register ||
                                               (finding.memory && finding.memory->space == ir::Space::Shared));
  if (!inOwnStorage || !finding.other || finding.other->sources.empty() ||
      use->origin != UndefinedUse::Origin::Register)
    return inOwnStorage;
  const std::string& origin = finding.other->sources.front().file;
  return isLibraryFile(origin) || matchesPath("cub/*", origin) || matchesPath("thrust/*", origin);
}

/// A block overwrites the input of earlier ones once it has their counts, which depend on that input.
bool overwritesAnotherBlocksInput(const Finding& finding) {
  const auto* race = std::get_if<RacingAccesses>(&finding.payload);
  return race != nullptr && race->operation == Operation::Store && race->earlierOperation == Operation::Load &&
         race->distance == RacingAccesses::Distance::OtherBlock;
}

} // namespace

bool Suppression::matches(const Finding& finding) const {
  if (!matchesPattern(rule, finding.rule->id) && rule != nameOf(finding.kind))
    return false;
  if ((applies != nullptr && !applies(finding)) || !KernelName(finding.kernel).matches(kernel))
    return false;
  const CodePlace own = {finding.location, stackOf(finding)};
  // The other side of a race is not known in every run.
  if (!finding.other)
    return matchesPlace(place, own) || (other != LinePattern() && matchesPlace(other, own));
  return (matchesPlace(place, own) && matchesPlace(other, *finding.other)) ||
         (matchesPlace(other, own) && matchesPlace(place, *finding.other));
}

Suppression suppressionFor(const Finding& finding, const std::string& kernel) {
  return {.rule = std::string(finding.rule->id),
          .kernel = kernel.empty() ? "*" : KernelName(kernel).bare,
          .place = patternFor(stackOf(finding)),
          .other = finding.other ? patternFor(finding.other->sources) : LinePattern(),
          .reason = concat("not yet reviewed: ", finding.message)};
}

std::span<const Suppression> builtInSuppressions() {
  const auto spareThreads = [](const char* kernel) {
    return Suppression{.rule = "undefined-value",
                       .kernel = kernel,
                       .reason = "spare threads of Thrust and CUB do this harmlessly; if you passed a functor, check "
                                 "its variables",
                       .applies = usesSpareThreadsValues};
  };
  const auto compaction = [](const char* kernel) {
    return Suppression{.rule = "data-race",
                       .kernel = kernel,
                       .reason =
                           "Thrust and CUB do this when they compact in place, and rely on a flag without a fence",
                       .applies = overwritesAnotherBlocksInput};
  };
  // Programs launch kernels from their destructors, so the table must outlive all static objects.
  static const auto& kTable = *new std::vector<Suppression>{
      spareThreads("_ZN3cub*"),
      spareThreads("_ZN6thrust*"),
      compaction("_ZN3cub*DeviceSelectSweepKernel*"),
      compaction("_ZN3cub*DeviceUniqueByKeySweepKernel*"),
      compaction("_ZN6thrust*UniqueAgent*"),
  };
  return kTable;
}

} // namespace ptxi::findings
