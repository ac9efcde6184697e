#include "launch/checks.h"

#include "launch/data/values.h"
#include "support/text.h"

namespace ptxi::launch {

findings::Checks parseChecks(std::string_view text) {
  std::vector<std::string_view> choices = {"all", "none"};
  choices.insert(choices.end(), findings::findingKindNames().begin(), findings::findingKindNames().end());
  findings::Checks checks = findings::Checks::none();
  for (const std::string_view word : split(text, ',')) {
    const std::string_view choice = choices[parseChoice(trim(word), choices)];
    if (const std::optional<findings::FindingKind> kind = findings::findingKindNamed(choice))
      checks = checks.with(*kind);
    else if (choice == "all")
      checks = findings::Checks::all();
  }
  return checks;
}

} // namespace ptxi::launch
