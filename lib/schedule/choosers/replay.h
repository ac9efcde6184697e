#pragma once

#include "schedule/choosers/script.h"

#include <map>
#include <memory>

namespace ptxi::schedule {

/// The chooser that follows a script. A decision that does not fit the launch is passed over.
std::unique_ptr<machine::Chooser> chooserFor(const Script& script);

/// Numbers the choices of one execution, as a Decision does.
class ChoiceCounter {
public:
  /// The decision to take `option`. Call it once for every choice.
  Decision next(const machine::Choice& choice, std::size_t option);

private:
  std::map<std::pair<machine::Freedom, std::uint64_t>, std::uint64_t> counts_;
};

/// Passes choices on to another chooser, and notes where that one leaves the usual path.
class ChoiceRecorder final : public machine::Chooser {
public:
  /// If it `narrates`, each decision gets a sentence.
  explicit ChoiceRecorder(machine::Chooser& chooser, bool narrates = false) : chooser_(chooser), narrates_(narrates) {}

  std::size_t choose(const machine::Choice& choice) override;

  const std::vector<Decision>& decisions() const { return decisions_; }
  const std::vector<std::string>& sentences() const { return sentences_; }

private:
  machine::Chooser& chooser_;
  bool narrates_;
  ChoiceCounter counter_;
  std::vector<Decision> decisions_;
  std::vector<std::string> sentences_;
};

} // namespace ptxi::schedule
