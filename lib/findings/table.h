#pragma once

#include "findings/rule.h"

namespace ptxi::findings {

struct TopicView {
  std::string_view title;
  std::span<const Rule> rules;
};

/// The table of all rules, in the order of the manual.
std::span<const TopicView> allTopics();
std::vector<const Rule*> allRules();
/// Null if there is none.
const Rule* ruleNamed(std::string_view id);

} // namespace ptxi::findings
