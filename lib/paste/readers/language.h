#pragma once

#include "paste/c/macros.h"

namespace ptxi::paste {

/// The language around the PTX in a repaired text; none if it is PTX on its own.
std::optional<Language> languageOf(std::string_view text, const Macros& macros = {});

/// Longer text is refused as a paste, unless it is a module of PTX.
inline constexpr std::size_t kLongestPaste = 16 << 20;

/// Whether a file holds inline assembly in another language.
bool holdsInlineAsm(std::string_view text);

/// Whether the text is PTX with functions of its own, rather than loose instructions.
bool isModule(std::string_view text);

/// How far typed or piped text has come.
enum class Completeness : std::uint8_t {
  Open,       ///< Inside a bracket, a string or a comment.
  Unfinished, ///< More is expected: a semicolon, a closing brace, an #endif, a line after a backslash.
  Complete,
};
Completeness completenessOf(std::string_view text, const Macros& macros);

/// Whether the C token at `index` begins an asm statement, and is not just that word in prose.
bool beginsAsmStatement(Tokens tokens, std::size_t index);
/// Whether the C tokens from `index` on are a line of PTX.
bool beginsPtxLine(Tokens tokens, std::size_t index);
/// Whether the token at `index` names an MLIR operation with inline assembly.
bool isMlirAsm(Tokens tokens, std::size_t index);
bool isPythonAsmFunction(std::string_view name);
/// Whether the text is a constraint string of the `$0` dialect, such as "=r,r,~{memory}".
bool isConstraintString(std::string_view text);

} // namespace ptxi::paste
