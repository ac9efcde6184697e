#include "toolchain/input_kind.h"

#include "paste/readers/language.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::toolchain {
namespace {

using paste::tokenAt;
using paste::Tokens;

bool definesMain(Tokens tokens) {
  for (std::size_t i = 1; i < tokens.size(); ++i)
    if (tokens[i].is("main") && isAnyOf(tokens[i - 1].text, {"int", "auto", "__host__", "__cdecl"}) &&
        tokenAt(tokens, i + 1).is("("))
      return true;
  return false;
}

InputKind kindOfCuda(std::string_view text) {
  const std::vector<paste::Token> tokens = paste::tokenize(text, paste::Language::C);
  if (definesMain(tokens))
    return InputKind::CudaProgram;
  const bool hasKernel = std::ranges::find(tokens, "__global__", &paste::Token::text) != tokens.end();
  return !hasKernel && paste::holdsInlineAsm(text) ? InputKind::InlineAsm : InputKind::CudaKernels;
}

/// The `.global` of `ld.global.u32` adjoins its opcode, and declares nothing.
bool hasModuleDirective(Tokens tokens) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool isSuffix =
        tokenAt(tokens, i - 1).is(paste::Token::Kind::Name) && tokens[i - 1].range().end() == tokens[i].offset;
    if (tokens[i].is(".") && !isSuffix &&
        isAnyOf(tokenAt(tokens, i + 1).text, {"version", "target", "entry", "func", "global"}))
      return true;
  }
  return false;
}

} // namespace

InputKind kindOf(const SourceFile& source) {
  const std::string_view text = source.text();
  if (isCudaPath(source.name()))
    return kindOfCuda(text);
  // Searching takes much longer than assembling, so a long file must give a reason for it.
  constexpr std::size_t kLongestSearched = 1 << 20;
  if (text.size() > kLongestSearched)
    return !mentions(text, ".version") && mentions(text, "asm") ? InputKind::InlineAsm : InputKind::Ptx;
  if (paste::holdsInlineAsm(text))
    return InputKind::InlineAsm;
  const std::vector<paste::Token> tokens = paste::tokenize(text, paste::Language::C);
  const bool isLoose =
      !tokens.empty() && !hasModuleDirective(tokens) && findOptionLines(text).empty() && !paste::languageOf(text);
  return isLoose ? InputKind::Instructions : InputKind::Ptx;
}

std::vector<SourceRange> findOptionLines(std::string_view text) {
  constexpr std::string_view kMark = "ptxi:";
  std::vector<SourceRange> ranges;
  for (std::size_t mark = text.find(kMark); mark != std::string_view::npos;) {
    const std::size_t lineStart = text.rfind('\n', mark) + 1;
    const std::size_t lineEnd = std::min(text.find('\n', mark), text.size());
    const std::string_view options = trim(text.substr(mark + kMark.size(), lineEnd - mark - kMark.size()));
    if (trim(text.substr(lineStart, mark - lineStart)) == "//")
      ranges.push_back(rangeWithin(text, options));
    mark = text.find(kMark, lineEnd);
  }
  return ranges;
}

} // namespace ptxi::toolchain
