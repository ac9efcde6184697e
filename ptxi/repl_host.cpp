#include "ptxi/repl_host.h"

#include "launch/coverage_text.h"
#include "ptxi/coverage.h"
#include "ptxi/options/launch_options.h"
#include "ptxi/options/option_comments.h"
#include "ptxi/terminal/terminal.h"

#include <filesystem>

namespace ptxi::cli {

void ReplHost::print(std::string_view text) { cli::print(text); }

void ReplHost::show(const Diagnostic& diagnostic) { cli::show(diagnostic); }

unsigned ReplHost::width() const { return terminalWidth(); }

launch::Spec ReplHost::parseLaunch(const ir::Module& module, std::span<const std::string> words) const {
  LaunchOptions options;
  OptionTable table;
  options.declare(table);
  table.parse(words).exactly({});
  const launch::Spec given = options.spec();
  const std::string folder = std::filesystem::path(module.source->name()).parent_path();
  launch::Spec spec = readOptionComments(*module.source, folder, &module, given.kernel).spec;
  spec.overrideWith(given);
  return spec;
}

void ReplHost::onOutcome(const schedule::Outcome& outcome, const arch::Arch& /*arch*/) {
  if (outcome.exploration)
    showAsNote(launch::describe(*outcome.exploration));
}

void ReplHost::onPlan(const launch::Plan& plan) { cli::show(notesOnDefaults(plan)); }

repl::Settings replSettings(const ExecutionOptions& execution, const launch::ArchChoice* arch) {
  return {.arch = arch != nullptr ? std::optional(arch->resolve()) : std::nullopt,
          .options = execution.runOptions(),
          .policy = execution.policy};
}

} // namespace ptxi::cli
