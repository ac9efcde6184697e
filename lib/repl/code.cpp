#include "repl/code.h"

#include "paste/c/preprocessor.h"
#include "paste/readers/language.h"
#include "repl/compiling.h"
#include "repl/debugger/module.h"
#include "repl/lane_values.h"
#include "repl/snippet/assembling.h"
#include "support/text.h"
#include "toolchain/cuda_compiler.h"

#include <algorithm>
#include <filesystem>

namespace ptxi::repl {
namespace {

/// If `#if` keeps all the asm out, a newer architecture may let it in.
paste::Paste readForSomeArch(State& state, const paste::SourcePtr& source, Environment& environment) {
  const paste::Definitions before = mentions(source->text(), "#if") ? state.definitions : paste::Definitions();
  paste::Paste paste = paste::read(source, state.arch.target, state.definitions, uniformVariables(state));
  for (const arch::Arch* arch : paste.leavesAsmOut ? otherArchsFor(state) : std::vector<const arch::Arch*>()) {
    paste::Definitions definitions = before;
    if (paste::Paste other = paste::read(source, arch->target, definitions, uniformVariables(state));
        !other.leavesAsmOut) {
      state.definitions = std::move(definitions);
      switchArch(state, *arch, environment);
      return other;
    }
  }
  return paste;
}

bool namesAsm(paste::Tokens tokens) {
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i)
    if ((mentions(tokens[i].text, "asm") || mentions(tokens[i].text, "ptx")) &&
        tokens[i].is(paste::Token::Kind::Name) && isAnyOf(tokens[i + 1].text, {"(", "!", "volatile"}) &&
        !paste::tokenAt(tokens, i - 1).is("def"))
      return std::ranges::count(tokens, paste::Token::Kind::String, &paste::Token::kind) != 0;
  return false;
}

/// Says why an input with no statement to run is not a mistake, or throws the Error that it is.
void explainIdleness(const paste::Paste& paste, const SourceFile& source, Console& console) {
  const std::vector<paste::Token> code =
      paste::tokenize(paste.source->text(), paste.language.value_or(paste::Language::C));
  if (paste.leavesAsmOut || namesAsm(code))
    throw Error(Status::Unsupported,
                paste.leavesAsmOut
                    ? "no asm statement ran, since #if leaves them all out; see :arch, or #define what it asks for"
                    : "no asm statement ran: none is reached, or it has a form that ptxi does not read");
  const std::vector<paste::Token> pasted = paste::tokenize(source.text(), paste::Language::C);
  if (paste::holdsAsmStatement(pasted) && paste::tokenAt(pasted, 1).is("define"))
    console.note(concat("defined the macro ", pasted[2].text, "; use it to run its asm"));
  else
    console.note("no asm statement ran; later inputs can use what this defines, and :set gives a variable its value");
}

/// Empty if there is nothing to compile, or if the asm must run without the C; `paste` then says why.
std::optional<bool> runC(State& state, paste::Paste& paste, Environment& environment) {
  const paste::Program program(paste, state.definitions);
  if (!program.kernels().empty() && paste.statements.empty()) {
    loadModule(state, compileKernels(program, state, environment), environment);
    return true;
  }
  if (program.entries().empty() && paste.statements.empty() && !program.functions().empty() && !paste.leavesAsmOut) {
    environment.console.note(concat("defined ", listed(program.functions(), "and"), "; later inputs can call ",
                                    program.functions().size() == 1 ? "it" : "them"));
    return true;
  }
  if (program.entries().empty() || paste.leavesAsmOut || (paste.skipped.empty() && !program.needsCompiler()))
    return std::nullopt;
  std::optional<paste::Paste> compiled;
  try {
    compiled = compileProgram(program, state, environment);
  } catch (const Error& error) {
    if (paste.statements.empty())
      throw;
    paste.whyNotCompiled = error.diagnostics().front();
    paste.lacksCompiler = error.status() == Status::Unsupported;
    return std::nullopt;
  }
  warnOfMistakes(state, paste, environment);
  for (const Diagnostic& remark : compiled->remarks)
    environment.showOnce(remark);
  return runSnippet(state, std::move(*compiled), environment);
}

} // namespace

bool runCode(State& state, const paste::SourcePtr& source, Environment& environment) {
  if (source->text().size() > paste::kLongestPaste && !mentions(source->text(), ".version"))
    throw Error(Status::Unsupported, concat("the paste is longer than the limit of ", byteSize(paste::kLongestPaste)));
  paste::Paste paste = readForSomeArch(state, source, environment);
  for (const Diagnostic& remark : paste.remarks)
    environment.showOnce(remark);
  if (paste.isBarePtx() && paste::isModule(paste.source->text())) {
    loadModule(state, paste.source, environment);
    return true;
  }
  if (paste.language == paste::Language::C && !paste.isBarePtx())
    if (const std::optional<bool> completed = runC(state, paste, environment))
      return *completed;
  if (paste.statements.empty())
    explainIdleness(paste, *source, environment.console);
  return paste.statements.empty() || runSnippet(state, std::move(paste), environment);
}

void loadCudaFile(State& state, const std::string& path, Environment& environment) {
  const toolchain::CudaCompiler compiler(path, state.arch.target, {});
  const std::string name = concat("<PTX of ", std::filesystem::path(path).filename().string(), '>');
  loadModule(state, std::make_shared<SourceFile>(name, compiler.compileKernels()), environment);
}

void defineAllOf(const paste::SourcePtr& source, State& state) {
  paste::Paste paste = {.source = source};
  try {
    preprocess(paste, state.arch.target, state.definitions.macros);
  } catch (const Error&) {
    return; // The file's conditions may need its headers, which only the compiler has read.
  }
  const paste::Program kept(paste, state.definitions);
}

} // namespace ptxi::repl
