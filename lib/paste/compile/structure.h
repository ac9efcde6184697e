#pragma once

// As much of C++'s syntax as it takes to tell definitions from statements, and to find the names that code declares.
// The compiler does the rest.

#include "paste/tokens.h"

namespace ptxi::paste {

/// One name of a declaration, such as the `*p` of `const float a, *p = &a;`.
struct Declarator {
  Tokens type;
  Tokens shape; ///< The name with its stars, ampersands and extents.
  std::string_view name;
  Tokens initialiser; ///< Without its `=`.

  bool has(std::string_view word) const;
  /// The declaration of a plain variable that can be assigned: no `const`, reference or initialiser.
  std::string assignable() const;
};

/// A variable that a statement declares. The numbers are indices of tokens.
struct Local {
  Declarator declarator;
  std::size_t begin = 0;
  std::size_t end = 0; ///< Past the declaration's semicolon.
  std::size_t scopeEnd = 0;
  bool isLoopVariable = false;
};

std::vector<Local> localsIn(Tokens code);
/// The named ones of a function's or a template's parameters.
std::vector<Declarator> parametersIn(Tokens list);

/// A piece of a paste's top level.
struct Chunk {
  enum class Kind : std::uint8_t {
    Statement,
    Definition, ///< Of a type, a constant, a namespace or a variable in device memory.
    Function,
    Kernel,
    HostFunction,
  };

  Kind kind = Kind::Statement;
  Tokens tokens;
  std::vector<std::string_view> names; ///< What it defines.

  // These are parts of a function.
  Tokens templateParameters;
  Tokens head; ///< From the end of the template's parameters up to the name.
  Tokens parameters;
  Tokens body; ///< Without its braces.

  bool hasBody() const { return kind == Kind::Function || kind == Kind::Kernel; }
};

std::vector<Chunk> chunksOf(Tokens tokens);

/// Whether the word only says where or how a function is compiled, as `static` and a library's `CUTE_DEVICE` do.
bool isFunctionSpecifier(const Token& token);

bool holdsWord(Tokens tokens, std::string_view word);
bool holdsAsmStatement(Tokens tokens);
/// Whether statements compute anything beside their asm: declarations and constants alone need no compiler.
bool computes(Tokens code);

} // namespace ptxi::paste
