#include "schedule/choosers/script.h"

#include "support/diagnostic.h"
#include "support/text.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>

namespace ptxi::schedule {
namespace {

using machine::Freedom;

constexpr std::string_view kScriptVersion = "v1";
constexpr std::array<std::pair<Freedom, std::string_view>, 10> kFreedomNames = {{{Freedom::NextCluster, "start"},
                                                                                 {Freedom::Warp, "warp"},
                                                                                 {Freedom::Group, "group"},
                                                                                 {Freedom::Join, "join"},
                                                                                 {Freedom::ReadFrom, "read"},
                                                                                 {Freedom::Overtaking, "store"},
                                                                                 {Freedom::FirstLane, "lane"},
                                                                                 {Freedom::Completion, "land"},
                                                                                 {Freedom::Election, "elect"},
                                                                                 {Freedom::Placement, "place"}}};

bool takeNumberAfter(llvm::StringRef& text, std::string_view prefix, std::uint64_t& number) {
  return text.consume_front(prefix) && !text.consumeInteger(10, number);
}

bool addPart(Script& script, llvm::StringRef part) {
  if (part == "share") {
    script.sharesQueues = true;
    return true;
  }
  if (part.find('@') == llvm::StringRef::npos) {
    const bool isSeed = part.find("seed=") == 0;
    return takeNumberAfter(part, isSeed ? "seed=" : "launch=", (isSeed ? script.seed : script.launch).emplace()) &&
           part.empty();
  }
  for (const auto& [freedom, name] : kFreedomNames)
    if (part.consume_front(name)) {
      Decision& decision = script.decisions.emplace_back(Decision{freedom});
      return takeNumberAfter(part, "@", decision.warp) && takeNumberAfter(part, ".", decision.ordinal) &&
             takeNumberAfter(part, "=", decision.option) && part.empty();
    }
  return false;
}

} // namespace

Script Script::parse(std::string_view text) {
  const std::vector<std::string_view> parts = split(trim(text), ',');
  if (parts.empty() || parts.front() != kScriptVersion)
    throw Error(Status::Invalid,
                concat(quote(text), " is not a schedule that this ptxi printed; those begin with ", kScriptVersion));
  Script script;
  for (const std::string_view part : std::span(parts).subspan(1))
    if (!addPart(script, part))
      throw Error(Status::Invalid,
                  concat(quote(part), " is no part of a schedule; copy the whole word as it was printed"));
  if (int{script.seed.has_value()} + int{script.sharesQueues} + int{!script.decisions.empty()} > 1)
    throw Error(Status::Invalid, "a schedule has a seed, or 'share', or single choices, but only one of those");
  return script;
}

std::string Script::text() const {
  std::string text = concat(kScriptVersion, launch ? concat(",launch=", *launch) : "",
                            seed ? concat(",seed=", *seed) : "", sharesQueues ? ",share" : "");
  for (const Decision& decision : decisions) {
    const auto* name = std::ranges::find(kFreedomNames, decision.freedom, &std::pair<Freedom, std::string_view>::first);
    text += concat(',', name->second, '@', decision.warp, '.', decision.ordinal, '=', decision.option);
  }
  return text;
}

} // namespace ptxi::schedule
