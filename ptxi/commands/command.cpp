#include "ptxi/commands/command.h"

#include "support/text.h"

namespace ptxi::cli {

std::span<const Subcommand* const> subcommands() {
  static constexpr const Subcommand* kAll[] = {
      &kRunCommand,  &kExecCommand, &kBuildCommand,   &kAsCommand,   &kReplCommand,
      &kDiffCommand, &kViewCommand, &kExplainCommand, &kArchCommand, &kHelpCommand,
  };
  return kAll;
}

const Subcommand& subcommandNamed(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Subcommand* subcommand : subcommands()) {
    if (subcommand->name == name)
      return *subcommand;
    names.push_back(subcommand->name);
  }
  const bool looksLikeAFile = name.find_first_of("./") != std::string_view::npos;
  const std::string hint = looksLikeAFile ? concat("; did you mean 'ptxi run ", name, "'?") : didYouMean(name, names);
  throw Error(Status::Invalid,
              concat("unknown command ", quote(name), hint.empty() ? "; 'ptxi --help' lists them" : hint));
}

Status invoke(const Subcommand& subcommand, std::span<const std::string> words) {
  const std::unique_ptr<Command> command = subcommand.create();
  OptionTable options;
  command->declare(options);
  return command->run(options.parse(words));
}

} // namespace ptxi::cli
