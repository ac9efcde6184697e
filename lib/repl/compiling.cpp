#include "repl/compiling.h"

#include "paste/compile/harness.h"
#include "paste/compile/splice.h"
#include "repl/lane_values.h"
#include "support/text.h"
#include "toolchain/text_compiler.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

using toolchain::CompiledText;
using toolchain::Compiler;

/// The type that C sees. Bits that have no other meaning are unsigned, and a number that was typed is an int or a
/// float.
ir::Type cTypeOf(const Value& value) {
  const ir::Type shown =
      ir::kindOf(value.type) == ir::TypeKind::Bits || ir::isFloat(value.view) ? value.view : value.type;
  if (shown == ir::Type::F64 && value.typing != Value::Typing::Fixed)
    return ir::Type::F32;
  constexpr std::array kOwn = {ir::Type::Pred,   ir::Type::F16, ir::Type::BF16, ir::Type::F16x2,
                               ir::Type::BF16x2, ir::Type::F32, ir::Type::F64};
  if (std::ranges::count(kOwn, shown) != 0 || (ir::isSigned(shown) && partTypeOf(shown) == shown))
    return shown;
  return ir::typeWith(ir::TypeKind::Unsigned, std::min(ir::bitsOf(value.type), 64U));
}

paste::Holdings holdingsOf(const State& state) {
  paste::Holdings holdings = {.uniform = uniformVariables(state)};
  const auto elementOf = [](const Buffer& buffer) { return cTypeOf(Value{buffer.type, buffer.type}); };
  for (const auto& [name, value] : state.variables) {
    const Buffer* target = state.findBuffer(value.pointee);
    // An offset into shared memory is no pointer to C.
    const bool points = target != nullptr && value.at(0).bits >= machine::kSharedWindow;
    const bool isOffset = target != nullptr && !points && value.typing != Value::Typing::Fixed;
    holdings.variables[name] = {isOffset ? ir::Type::U32 : cTypeOf(value),
                                points ? std::optional(elementOf(*target)) : std::nullopt};
  }
  for (const Buffer& buffer : state.buffers)
    if (!buffer.name.empty() && buffer.space != ir::Space::Local)
      holdings.buffers[buffer.name] = {buffer.symbol, elementOf(buffer), buffer.space == ir::Space::Shared};
  return holdings;
}

/// Whether it may be one of the many names of CUDA that only nvcc's headers have, rather than one of a library's.
bool mayBeCudas(const toolchain::CompilerError& error, const SourceFile& text) {
  const std::string_view name = error.unknownName;
  const bool isMath = name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123") == std::string_view::npos &&
                      mentions(text.text(), concat(name, '('));
  return !name.empty() && (name.starts_with("__") || name.starts_with("make_") || name.starts_with("atomic") ||
                           name.starts_with("CUDART_") || paste::isVectorType(name) || isMath);
}

bool usesHalves(std::string_view text) { return mentions(text, "half") || mentions(text, "bfloat16"); }

CompiledText compileWithAny(const SourceFile& text, ir::Target target, const Environment& environment) {
  const bool hasClang = environment.mayCompile && !findCompiler(Compiler::Clang).empty();
  const bool hasNvcc = environment.mayCompile && !findCompiler(Compiler::Nvcc).empty();
  if (!hasClang && !hasNvcc)
    throw Error(Status::Unsupported,
                "C needs a compiler, and there is none; install clang, or the CUDA toolkit for nvcc");
  const std::string header =
      concat(mentions(text.text(), "std::") ? "#include <cstdint>\n#include <limits>\n#include <type_traits>\n" : "",
             paste::kHarness);
  CompiledText result = hasClang ? compileText(Compiler::Clang, header, text.text(), target) : CompiledText();
  const auto needsNvcc = [&](const toolchain::CompilerError& error) {
    return mayBeCudas(error, text) || usesHalves(error.message);
  };
  if (hasClang && !std::ranges::any_of(result.errors, needsNvcc))
    return result;
  if (!hasNvcc) {
    std::ranges::find_if(result.errors, needsNvcc)->message += "; if that is CUDA's, install the CUDA toolkit for nvcc";
    return result;
  }
  return compileText(Compiler::Nvcc,
                     concat(usesHalves(text.text()) ? "#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n" : "",
                            "#include <math_constants.h>\n", header),
                     text.text(), target);
}

[[noreturn]] void refuseCompilation(const CompiledText& result, const SourceFile& text) {
  constexpr std::size_t kMostShown = 5;
  std::vector<Diagnostic> errors;
  for (const toolchain::CompilerError& error :
       std::span(result.errors).first(std::min(result.errors.size(), kMostShown)))
    errors.push_back({Severity::Error,
                      error.line == 0 ? Location() : text.locate(paste::placeIn(text, error.line, error.column)),
                      error.message});
  throw Error(Status::Invalid, std::move(errors));
}

} // namespace

paste::Paste compileProgram(const paste::Program& program, State& state, const Environment& environment) {
  const paste::Holdings holdings = holdingsOf(state);
  // The compiler knows best which names nothing declares. They are inputs, so it is asked again with them.
  for (std::set<std::string, std::less<>> undeclared;;) {
    const paste::Unit unit = makeUnit(program, holdings, state.definitions, undeclared);
    const CompiledText result = compileWithAny(*unit.text, state.arch.target, environment);
    if (result.errors.empty()) {
      for (const auto& [name, declaration] : unit.declarations)
        if (declaration.empty())
          state.definitions.declarations.erase(name);
        else
          state.definitions.declarations[name] = declaration;
      return splice(unit, result.ptx, toolchain::kTextName, holdings);
    }
    const bool isFirstTry = undeclared.empty();
    for (const toolchain::CompilerError& error : result.errors)
      if (!error.unknownName.empty() && paste::mayBeVariable(error.unknownName, program))
        undeclared.insert(error.unknownName);
    if (!isFirstTry || undeclared.empty())
      refuseCompilation(result, *unit.text);
  }
}

paste::SourcePtr compileKernels(const paste::Program& program, const State& state, const Environment& environment) {
  const paste::SourcePtr text = kernelsOf(program);
  CompiledText result = compileWithAny(*text, state.arch.target, environment);
  if (!result.errors.empty())
    refuseCompilation(result, *text);
  return std::make_shared<SourceFile>("<PTX of the paste>",
                                      paste::withPastesPlaces(result.ptx, *text, toolchain::kTextName));
}

} // namespace ptxi::repl
