#pragma once

#include "findings/rule.h"

namespace ptxi::cli {

/// A table of the rules, or of those of one kind.
std::string listRules(std::optional<findings::FindingKind> kind);

/// The rule, its source and its examples, for a terminal.
std::string explainRule(const findings::Rule& rule);

/// All of that in Markdown: the page docs/reference/findings.md.
std::string rulesPage();

} // namespace ptxi::cli
