#include "toolchain/text_compiler.h"

#include "support/diagnostic.h"
#include "support/files.h"
#include "support/text.h"
#include "toolchain/clang_prelude.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <istream>
#include <iterator>

namespace ptxi::toolchain {
namespace {

std::string contentsOfScratchFile(const std::string& path) {
  const std::unique_ptr<std::istream> file = openInput(path);
  return {std::istreambuf_iterator<char>(*file), {}};
}

std::vector<std::string> flagsForText(Compiler compiler, ir::Target target) {
  // The asm statements pass through unread, so the target only has to allow what the compiler itself emits.
  if (compiler == Compiler::Nvcc)
    return {"-ptx", "-lineinfo", "-w", "--expt-relaxed-constexpr",
            concat("-arch=compute_", std::clamp<unsigned>(target.sm, 75, 90))};
  return {"-xcuda",
          "--cuda-device-only",
          "-nocudainc",
          "-nocudalib",
          "-S",
          "-O2",
          "-gline-tables-only",
          "-w",
          "-fno-caret-diagnostics",
          "-fno-spell-checking",
          "-ferror-limit=0",
          "-ftemplate-depth=2048",
          concat("--cuda-gpu-arch=sm_", std::clamp<unsigned>(target.sm, 50, 80)),
          "-Xclang",
          "-target-feature",
          "-Xclang",
          "+ptx70"};
}

/// From `FILE:LINE:COLUMN: error: TEXT` and `FILE(LINE): error: TEXT`.
std::vector<CompilerError> errorsIn(std::string_view messages) {
  const llvm::Regex error("^(.*[^:0-9])?(:([0-9]+):([0-9]+)|\\(([0-9]+)\\)): (fatal )?error: (.*)$");
  const llvm::Regex unknown("(undeclared identifier|unknown type name|^identifier) ['\"]([[:alnum:]_]+)['\"]");
  std::vector<CompilerError> errors;
  for (const std::string_view line : split(messages, '\n')) {
    llvm::SmallVector<llvm::StringRef> parts;
    if (!error.match(line, &parts))
      continue;
    CompilerError& added = errors.emplace_back(CompilerError{.message = parts[7].str()});
    if (std::string_view(parts[1]).ends_with(kTextName)) {
      (parts[3].empty() ? parts[5] : parts[3]).getAsInteger(10, added.line);
      parts[4].getAsInteger(10, added.column);
    }
    if (unknown.match(added.message, &parts))
      added.unknownName = parts[2].str();
  }
  if (errors.empty())
    errors.push_back({.message = concat("the compiler failed: ", quote(trim(messages)))});
  return errors;
}

} // namespace

CompiledText compileText(Compiler compiler, std::string_view header, std::string_view text, ir::Target target) {
  constexpr unsigned kMostSeconds = 60;
  llvm::SmallString<128> folder;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("ptxi", folder))
    throw Error(Status::Invalid, concat("cannot make a temporary folder: ", error.message()));
  const auto remover = llvm::make_scope_exit([&] { llvm::sys::fs::remove_directories(folder); });
  const auto inFolder = [&](std::string_view name) { return concat(folder.str(), '/', name); };
  writeFile(inFolder("header.h"), concat(compiler == Compiler::Clang ? kClangPrelude : "", header));
  writeFile(inFolder(kTextName), text);

  std::vector<std::string> words = flagsForText(compiler, target);
  words.insert(words.begin(), findCompiler(compiler));
  words.insert(words.end(),
               {"-std=c++17", "-include", inFolder("header.h"), "-o", inFolder("ptx"), inFolder(kTextName)});
  const std::string messages = inFolder("messages");
  std::string problem;
  const int status = llvm::sys::ExecuteAndWait(
      words[0], std::vector<llvm::StringRef>(words.begin(), words.end()), {},
      {llvm::StringRef(""), llvm::StringRef(messages), llvm::StringRef(messages)}, kMostSeconds, 0, &problem);
  if (status < 0)
    throw Error(Status::Unsupported, concat(words[0], " did not finish: ", problem));
  if (status != 0)
    return {.errors = errorsIn(contentsOfScratchFile(messages))};
  return {.ptx = contentsOfScratchFile(inFolder("ptx"))};
}

} // namespace ptxi::toolchain
