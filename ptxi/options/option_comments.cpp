#include "ptxi/options/option_comments.h"

#include "ptxi/options/launch_options.h"
#include "runtime/kernel_names.h"
#include "toolchain/input_kind.h"

#include <llvm/Support/Allocator.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include <algorithm>

namespace ptxi::cli {
namespace {

std::vector<std::string> shellWords(std::string line) {
  for (std::size_t at = 0; (at = line.find("\u00a0", at)) != std::string::npos;)
    line.replace(at, 2, " ");
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(line, saver, words);
  return {words.begin(), words.end()};
}

/// The lines for one kernel, or for all.
struct CommentGroup {
  explicit CommentGroup(const std::string& folder) : launch(folder) {
    launch.declare(table);
    execution.declare(table, folder);
    // It reaches `ptxi exec` with the other operands, if the file is a whole program.
    table.flag("leaks", "", leaks);
  }

  void apply(const std::vector<std::string>& words, const Location& place) {
    try {
      const Operands line = table.parse(words);
      line.exactly({});
      operands.options.insert(operands.options.end(), line.options.begin(), line.options.end());
    } catch (const Error& error) {
      Diagnostic diagnostic = error.diagnostics().front();
      if (diagnostic.location.file.empty())
        diagnostic.location = place;
      const auto isUnknown = [&](std::string_view word) {
        return word.starts_with("--") && table.find(word.substr(2, word.find('=') - 2)) == nullptr;
      };
      if (std::ranges::any_of(words, isUnknown))
        diagnostic.notes.push_back(
            {{}, "a file can say what to launch and how to run it, but not set outputs or limits"});
      throw Error(error.status(), {diagnostic});
    }
  }

  LaunchOptions launch;
  ExecutionOptions execution;
  bool leaks = false;
  OptionTable table;
  Operands operands;
};

} // namespace

FileOptions readOptionComments(const SourceFile& file, const std::string& folder, const ir::Module* module,
                               const std::string& kernel) {
  std::deque<CommentGroup> groups;
  groups.emplace_back(folder);
  for (const SourceRange range : toolchain::findOptionLines(file.text())) {
    const std::vector<std::string> words = shellWords(std::string(file.text(range)));
    const auto namesKernel = [](std::string_view word) { return word.substr(0, word.find('=')) == "--kernel"; };
    if (std::ranges::any_of(words, namesKernel))
      groups.emplace_back(folder);
    groups.back().apply(words, file.locate(range));
  }

  FileOptions options = {groups.front().launch.spec(), groups.front().execution, groups.front().operands};
  for (std::size_t i = 1; i < groups.size(); ++i) {
    const launch::Spec spec = groups[i].launch.spec();
    if (module != nullptr && !kernel.empty() &&
        runtime::findKernel(*module, kernel) != runtime::findKernel(*module, spec.kernel))
      continue;
    options.spec.overrideWith(spec);
    groups[i].execution.fallBackOn(options.execution);
    options.execution = groups[i].execution;
    break;
  }
  return options;
}

} // namespace ptxi::cli
