#include "findings/table.h"
#include "launch/data/values.h"
#include "ptxi/commands/command.h"
#include "ptxi/explain/examples.h"
#include "ptxi/explain/manual.h"
#include "ptxi/terminal/terminal.h"
#include "support/text.h"

namespace ptxi::cli {
namespace {

const findings::Rule& requireRule(std::string_view id) {
  if (const findings::Rule* rule = findings::ruleNamed(id))
    return *rule;
  std::vector<std::string_view> ids;
  for (const findings::Rule* rule : findings::allRules())
    ids.push_back(rule->id);
  const std::string hint = didYouMean(id, ids);
  throw Error(Status::Invalid,
              concat("there is no rule ", quote(id), hint.empty() ? "; 'ptxi explain' lists them" : hint));
}

class ExplainCommand final : public Command {
public:
  void declare(OptionTable& options) override {
    static constexpr std::string_view kSides[] = {"wrong", "right"};
    options.add(
        {"example", "WHICH", "Print only the rule's wrong or right example, ready to run",
         [this](const std::string& text) { wantsRight_ = kSides[launch::parseChoice(text, kSides)] == "right"; }});
    options.flag("markdown", "Print all the rules as a page of the manual", markdown_);
  }

  Status run(const Operands& operands) override {
    if (markdown_ || (operands.words.empty() && !wantsRight_)) {
      operands.exactly({});
      print(markdown_ ? rulesPage() : listRules(std::nullopt));
      return Status::Ok;
    }
    const std::string name = operands.exactly({"RULE"}).front();
    if (const std::optional<findings::FindingKind> kind = findings::findingKindNamed(name); kind && !wantsRight_)
      print(listRules(kind));
    else
      print(wantsRight_ ? exampleText(requireRule(name), *wantsRight_) : explainRule(requireRule(name)));
    return Status::Ok;
  }

private:
  static std::string exampleText(const findings::Rule& rule, bool right) {
    const std::optional<Example> example = exampleOf(rule);
    if (!example)
      throw Error(Status::Unsupported, concat("the rule ", quote(rule.id), " has no example"));
    return right ? example->right() : example->wrong();
  }

  std::optional<bool> wantsRight_;
  bool markdown_ = false;
};

} // namespace

const Subcommand kExplainCommand = {
    .name = "explain",
    .operands = "[RULE | KIND]",
    .summary = "Describe the rule behind a finding",
    .description = "Each finding names the rule that was broken. Given that name, this command describes the rule, and "
                   "shows a program that breaks it and the mended program. Given a kind of finding, such as data-race, "
                   "it lists the rules of that kind. Given nothing, it lists them all.",
    .examples = "ptxi explain data-race\n"
                "ptxi explain missing-acquire\n"
                "ptxi explain missing-acquire --example wrong | ptxi run -",
    .create = createCommand<ExplainCommand>,
};

} // namespace ptxi::cli
