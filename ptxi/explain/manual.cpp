#include "ptxi/explain/manual.h"

#include "findings/table.h"
#include "ptxi/explain/examples.h"
#include "ptxi/terminal/terminal.h"
#include "support/text.h"

namespace ptxi::cli {
namespace {

std::string wrappedProse(std::string_view words, std::size_t width) {
  std::string text;
  std::size_t column = 0;
  for (const std::string_view word : split(words, ' ')) {
    const bool breaks = column + 1 + word.size() > width;
    if (column != 0)
      text += breaks ? '\n' : ' ';
    column = (breaks || column == 0 ? 0 : column + 1) + word.size();
    text += word;
  }
  return text + '\n';
}

std::string indentedCode(std::string_view code) {
  std::string text;
  for (const std::string_view line : split(code, '\n'))
    text += line.empty() ? "" : concat("    ", line, '\n');
  return text;
}

std::string_view describeConsequence(findings::Consequence consequence) {
  switch (consequence) {
  case findings::Consequence::FaultsAccess: return " It ends the launch, unless --keep-going is given.";
  case findings::Consequence::Faults: return " It ends the launch.";
  case findings::Consequence::Hangs: return " It would hang a GPU, so it ends the launch.";
  case findings::Consequence::Continues: break;
  }
  return "";
}

std::string proseOf(const findings::Rule& rule, std::size_t width) {
  const std::string standing = concat("This is ", rule.severity == Severity::Error ? "an error" : "a warning",
                                      " of the kind ", nameOf(rule.kind), '.', describeConsequence(rule.consequence));
  return concat(wrappedProse(rule.help, width), '\n',
                wrappedProse(concat(standing, " Source: ", rule.source, '.'), width));
}

} // namespace

std::string listRules(std::optional<findings::FindingKind> kind) {
  std::vector<std::vector<std::string>> rows = {{"rule", "kind", "severity"}};
  for (const findings::Rule* rule : findings::allRules())
    if (!kind || rule->kind == *kind)
      rows.push_back({std::string(rule->id), std::string(nameOf(rule->kind)), std::string(nameOf(rule->severity))});
  return tabulate(rows);
}

std::string explainRule(const findings::Rule& rule) {
  constexpr std::size_t kWidth = 80;
  std::string text = concat(rule.id, "\n\n", proseOf(rule, kWidth));
  if (const std::optional<Example> example = exampleOf(rule))
    text += concat("\nWrong:\n", indentedCode(example->wrong()), "\nRight:\n", indentedCode(example->right()),
                   "\nTo try it: ptxi explain ", rule.id, " --example wrong ",
                   example->isCuda ? "> wrong.cu && ptxi run wrong.cu\n" : "| ptxi run -\n");
  return text;
}

std::string rulesPage() {
  constexpr std::size_t kWidth = 120;
  std::string page = R"(# The rules behind findings

<!-- `ptxi explain --markdown` writes this page from lib/findings/rules and ptxi/explain/examples. -->

Each finding names one of these rules, and `ptxi explain ID` prints it. An id never changes, so a
[suppression](../guides/ci.md#suppressions) can hold it. In an example, the lines marked `-` are only in the wrong
program and those marked `+` only in the right one. The tests run both. [Checks](checks.md) explains the kinds.
)";
  for (const findings::TopicView& topic : findings::allTopics()) {
    page += concat("\n## ", topic.title, '\n');
    for (const findings::Rule& rule : topic.rules) {
      page += concat("\n### ", rule.id, "\n\n", proseOf(rule, kWidth));
      if (const std::optional<Example> example = exampleOf(rule))
        page += concat("\n```diff\n", example->difference, "```\n");
    }
  }
  return page;
}

} // namespace ptxi::cli
