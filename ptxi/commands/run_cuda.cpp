#include "ptxi/commands/run_cuda.h"

#include "ptxi/commands/command.h"
#include "ptxi/options/option_comments.h"
#include "support/text.h"
#include "toolchain/cuda_compiler.h"

#include <algorithm>
#include <filesystem>

namespace ptxi::cli {
namespace {

FileOptions optionsInCudaFile(const SourceFile& source) {
  return readOptionComments(source, std::filesystem::path(source.name()).parent_path(), nullptr, "");
}

/// The oldest of the architectures, so that all can run the code.
ir::Target targetToCompileFor(ExecutionOptions execution, const FileOptions& inFile) {
  execution.fallBackOn(inFile.execution);
  std::vector<ir::Target> targets;
  for (const launch::ArchChoice& choice : execution.archs)
    targets.push_back(choice.resolve().target);
  return targets.empty() ? ir::Target() : std::ranges::min(targets, {}, &ir::Target::sm);
}

} // namespace

bool runsAsProgram(toolchain::InputKind kind, const Operands& operands) {
  const auto launchesKernel = [](const auto& option) {
    return option.first == "kernel" || option.first == "launch" || option.first == "arg";
  };
  return kind == toolchain::InputKind::CudaProgram && std::ranges::none_of(operands.options, launchesKernel);
}

Status runCudaProgram(const SourceFile& source, const Operands& operands, const ExecutionOptions& execution) {
  const FileOptions inFile = optionsInCudaFile(source);
  std::vector<std::string> words;
  for (const Operands* given : {&inFile.operands, &operands})
    for (const auto& [name, value] : given->options) {
      const bool isBesideSource = given != &operands && name == "arch" && value.ends_with(".json");
      const std::filesystem::path folder = isBesideSource ? std::filesystem::path(source.name()).parent_path() : "";
      words.push_back(concat("--", name, value.empty() ? "" : "=", (folder / value).string()));
    }

  const Subcommand& exec = subcommandNamed("exec");
  try { // Before the compiler takes its time.
    OptionTable options;
    const std::unique_ptr<Command> command = exec.create();
    command->declare(options);
    for (const Operands* given : {&inFile.operands, &operands})
      for (const auto& [name, value] : given->options)
        if (options.find(name) == nullptr)
          throw Error(Status::Invalid, concat("a whole program does not take --", name));
    options.parse(words);
  } catch (const Error& error) {
    Diagnostic diagnostic = error.diagnostics().front();
    diagnostic.notes.push_back(
        {{.file = source.name()},
         "this file has a main, so it takes the options of 'ptxi exec'; --kernel launches one kernel instead"});
    throw Error(error.status(), {diagnostic});
  }
  words.emplace_back("--");
  words.push_back(toolchain::CudaCompiler(source.name(), targetToCompileFor(execution, inFile), operands.afterDashes)
                      .buildProgram());
  return invoke(exec, words);
}

std::shared_ptr<const SourceFile> compileCudaKernels(const SourceFile& source, const Operands& operands,
                                                     const ExecutionOptions& execution) {
  const toolchain::CudaCompiler compiler(source.name(), targetToCompileFor(execution, optionsInCudaFile(source)),
                                         operands.afterDashes);
  return std::make_shared<SourceFile>(concat("<PTX of ", std::filesystem::path(source.name()).filename().string(), '>'),
                                      compiler.compileKernels());
}

} // namespace ptxi::cli
