#include "launch/checks.h"

#include "launch/data/values.h"
#include "support/text.h"

namespace ptxi::launch {

machine::Checks parseChecks(std::string_view text) {
  std::vector<std::string_view> choices = {"all", "none"};
  choices.insert(choices.end(), machine::findingKindNames().begin(), machine::findingKindNames().end());
  machine::Checks checks = machine::Checks::none();
  for (const std::string_view word : split(text, ',')) {
    const std::string_view choice = choices[parseChoice(trim(word), choices)];
    if (const std::optional<machine::FindingKind> kind = machine::findingKindNamed(choice))
      checks = checks.with(*kind);
    else if (choice == "all")
      checks = machine::Checks::all();
  }
  return checks;
}

} // namespace ptxi::launch
