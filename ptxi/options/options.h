#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace ptxi::cli {

struct Option {
  std::string name;  ///< Without the dashes.
  std::string value; ///< What the help calls its value; empty if it takes none.
  std::string help;  ///< Any lines after the first are shown as they are.
  /// Called for each use, in order. The option's name is put before the message of an Error that it throws.
  std::function<void(const std::string& value)> apply;
  char letter = 0; ///< Its short form.
};

/// What is left of a command line once its options are taken.
struct Operands {
  std::vector<std::string> words;
  std::vector<std::string> afterDashes; ///< Whatever follows `--`.
  /// The options that were taken, by name, with their values.
  std::vector<std::pair<std::string, std::string>> options;

  /// The words, one for each of `names`; more or fewer is an Error. Those after `--` count too.
  std::vector<std::string> exactly(std::initializer_list<std::string_view> names) const;
};

/// A command's options. The parser, --help and the manual page all read this one table.
class OptionTable {
public:
  struct Section {
    std::string title;
    std::vector<Option> options;
  };

  /// Later options go under this title.
  void section(std::string title);
  void add(Option option);
  void flag(std::string name, std::string help, bool& target);
  void text(std::string name, std::string value, std::string help, std::string& target, char letter = 0);

  /// An option may call this. The first word that is no long option then acts as if `--` stood before it.
  void endAtFirstOperand() { endsAtFirstOperand_ = true; }

  const std::vector<Section>& sections() const { return sections_; }

  /// Null if there is no option of that name.
  const Option* find(std::string_view name) const;

  /// Applies the options among `words`. Throws Error.
  Operands parse(std::span<const std::string> words) const;

private:
  std::vector<Section> sections_;
  bool endsAtFirstOperand_ = false;
};

} // namespace ptxi::cli
