#pragma once

#include "ptxi/options/options.h"
#include "support/diagnostic.h"

#include <memory>

namespace ptxi::cli {

/// One use of a subcommand: it declares options that store into its members, and then runs.
class Command {
public:
  virtual ~Command() = default;

  virtual void declare(OptionTable& options) = 0;
  /// Throws Error to end with a message.
  virtual Status run(const Operands& operands) = 0;
};

struct Subcommand {
  std::string_view name;
  std::string_view operands; ///< As the usage line shows them: "FILE [OPTION...]".
  std::string_view summary;
  std::string_view description; ///< One paragraph a line.
  std::string_view examples;    ///< One a line.
  std::unique_ptr<Command> (*create)();
};

template <class Concrete>
std::unique_ptr<Command> createCommand() {
  return std::make_unique<Concrete>();
}

// Each is defined in the file of its name.
extern const Subcommand kArchCommand;
extern const Subcommand kAsCommand;
extern const Subcommand kBuildCommand;
extern const Subcommand kReplCommand;
extern const Subcommand kRunCommand;
extern const Subcommand kDiffCommand;
extern const Subcommand kExecCommand;
extern const Subcommand kExplainCommand;
extern const Subcommand kHelpCommand;
extern const Subcommand kViewCommand;

/// In the order of the help.
std::span<const Subcommand* const> subcommands();

/// Throws Error.
const Subcommand& subcommandNamed(std::string_view name);

/// Runs a subcommand on the words that follow its name. Throws Error.
Status invoke(const Subcommand& subcommand, std::span<const std::string> words);

} // namespace ptxi::cli
