#pragma once

#include "paste/snippet.h"
#include "repl/snippet/outline.h"

namespace ptxi::repl {

/// A snippet assembled among what earlier inputs have left: their open scopes, registers, memory and waiting lanes.
struct Fitted {
  /// A label that threads wait for, or that the snippet branches to before it exists.
  struct Awaited {
    std::string label;
    std::uint32_t before = 0; ///< The predicate of the threads that wait as the snippet begins,
    std::uint32_t after = 0;  ///< and of those that still do when it ends.
  };

  std::shared_ptr<const paste::Snippet> snippet;
  Outline outline;
  bool isBare = false;

  std::shared_ptr<const ir::Module> module;
  /// Its registers are the operands', then the predicates of `awaited`, then those that the PTX names.
  const ir::Function* function = nullptr;
  std::uint32_t firstNamed = 0;
  std::uint32_t predeclared = 0;
  std::vector<Awaited> awaited;
  SourceRange userText;                   ///< The snippet, within the module's text.
  std::vector<std::uint32_t> scopeStarts; ///< Where the text reopens each inherited scope.
  std::vector<Diagnostic> diagnostics;

  /// As Outline numbers them.
  std::size_t scopeOf(std::uint32_t index) const;
  /// The registers that got their types from their use.
  std::vector<const ir::Register*> undeclared(const State& state) const;
  /// The buffer of `state` that a variable stands for; null if the snippet declares it.
  const Buffer* bufferOf(const ir::Variable& variable, const State& state) const;
};

struct FitOptions {
  bool isBare = false;
  bool labelsMayFollow = false;
  /// The snippet begins at kEntryLabel. Earlier inputs have run what precedes that; it is there to branch back to.
  bool resumes = false;
  /// Asm may name registers that nothing declares, as bare PTX always may.
  bool infersPredicates = false;
  /// The launch has a second block, which only stays alive until the first exits.
  bool hasPeer = false;
};

inline constexpr std::string_view kEntryLabel = "$__entry";

/// What the snippet declares again leaves `state`. Throws Error.
Fitted fit(State& state, std::shared_ptr<const paste::Snippet> snippet, FitOptions options);

} // namespace ptxi::repl
