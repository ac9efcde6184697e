#include "repl/debugger/module.h"

#include "assemble/assemble.h"
#include "repl/display/display.h"
#include "repl/snippet/workspace.h"
#include "runtime/default_arch.h"
#include "support/files.h"
#include "support/text.h"

#include <filesystem>

namespace ptxi::repl {
namespace {

bool isAt(const ir::Module& module, const ir::Instruction& instruction, std::string_view file, std::uint64_t line) {
  if (file.empty())
    return module.source->lineOf(instruction.range.offset) >= line;
  const auto named = module.files.find(instruction.debug.file);
  return instruction.debug.line == line && named != module.files.end() && named->second.ends_with(file);
}

std::string linesAround(const SourceFile& file, unsigned line) {
  constexpr unsigned kContext = 5;
  std::string text;
  const unsigned last = file.lineOf(std::max<std::size_t>(file.text().size(), 1) - 1);
  for (unsigned i = std::max(line, kContext + 1) - kContext; i <= std::min(line + kContext, last); ++i)
    text += concat(i == line ? "->" : "  ", rightAligned(concat(i), 5), "  ",
                   shortened(std::string(file.lineText(i)), 200), '\n');
  return text;
}

} // namespace

const ir::Instruction& findInstruction(const ir::Module& module, std::string_view place) {
  const std::size_t colon = place.rfind(':');
  const std::string_view file = place.substr(0, colon == std::string_view::npos ? 0 : colon);
  const std::optional<paste::Scalar> line = paste::parseLiteral(place.substr(colon + 1));
  for (const ir::Function& function : module.functions) {
    const std::string name = demangle(function.name);
    if (!function.body.empty() && (function.name == place || name.substr(0, name.find('(')) == place))
      return function.body.front();
    for (const ir::Label& label : function.labels)
      if (label.name == place && label.instruction < function.body.size())
        return function.body[label.instruction];
    for (const ir::Instruction& instruction : function.body)
      if (line && isAt(module, instruction, file, line->bits))
        return instruction;
  }
  throw Error(Status::Invalid, concat("the module has no instruction at ", quote(place),
                                      "; give a line, a label, a function or FILE:LINE"));
}

const ir::Module& moduleOf(const State& state) {
  if (state.module == nullptr)
    throw Error(Status::Invalid, "no module is loaded; paste one, or use ':load FILE'");
  return *state.module;
}

void loadModule(State& state, paste::SourcePtr source, Environment& environment) {
  const assemble::Assembly assembly = assemble::assemble(std::move(source), {.snippetTarget = state.arch.target});
  for (const Diagnostic& diagnostic : assembly.diagnostics)
    environment.console.show(diagnostic);
  for (std::size_t i = 0; i < state.buffers.size(); ++i)
    if (state.buffers[i].isOfModule)
      state.retireBuffer(std::string(state.buffers[i].name));
  state.module = assembly.module;
  Workspace workspace(underModulesArch(state), environment.policy);
  workspace.load(state.module, [](const Buffer& /*buffer*/) { return false; });
  workspace.store(state);

  std::vector<std::string> kernels;
  for (const ir::Function& function : state.module->functions)
    if (function.isKernel)
      kernels.push_back(demangle(function.name));
  environment.console.text(kernels.empty() ? "loaded a module with no kernel\n"
                                           : concat("loaded ", shortened(listed(kernels, "and"), 400),
                                                    "; :launch runs a kernel, and :debug steps through one\n"));
}

State underModulesArch(State state) {
  const ir::Module& module = moduleOf(state);
  if (!state.isArchChosen)
    state.arch = runtime::defaultArchFor(module);
  return state;
}

std::string sourcePlaceOf(const ir::Module& module, const ir::DebugLocation& place) {
  const auto file = module.files.find(place.file);
  return place.line == 0 || file == module.files.end()
             ? ""
             : concat(file->second.substr(file->second.rfind('/') + 1), ':', place.line);
}

std::string describePlace(const ir::Module& module, const ir::Instruction& instruction) {
  const std::string source = sourcePlaceOf(module, instruction.debug);
  return concat("line ", module.source->lineOf(instruction.range.offset),
                source.empty() ? "" : concat(" (", source, ')'), ": ",
                shortened(instructionText(module, instruction), 200));
}

std::string listAround(const ir::Module& module, const ir::Instruction& instruction, bool prefersSource) {
  const auto file = module.files.find(instruction.debug.file);
  if (std::error_code missing; prefersSource && instruction.debug.line != 0 && file != module.files.end() &&
                               std::filesystem::is_regular_file(file->second, missing))
    return linesAround(SourceFile(file->second, readText(file->second)), instruction.debug.line);
  return linesAround(*module.source, module.source->lineOf(instruction.range.offset));
}

} // namespace ptxi::repl
