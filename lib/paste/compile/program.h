#pragma once

#include "paste/compile/structure.h"
#include "paste/paste.h"

namespace ptxi::paste {

/// The C of a paste, sorted into what is kept for later and what runs now.
class Program {
public:
  /// `paste` is in C. What it defines joins `definitions`.
  Program(const Paste& paste, Definitions& definitions);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  /// The definitions that the code uses, and then the paste. All tokens are of this text.
  const SourcePtr& source() const { return source_; }
  Tokens tokens() const { return tokens_; }
  const std::vector<Chunk>& definitions() const { return definitions_; }
  /// The paste's statements, each run of them as one chunk. If it has none, the functions with asm that nothing calls.
  const std::vector<Chunk>& entries() const { return entries_; }
  /// The paste's kernels.
  const std::vector<Chunk>& kernels() const { return kernels_; }
  /// The names of the paste's functions.
  const std::vector<std::string>& functions() const { return functions_; }

  /// Whether running the asm statements alone would leave something out.
  bool needsCompiler() const;

private:
  SourcePtr source_;
  std::vector<Token> tokens_;
  std::vector<Chunk> definitions_;
  std::vector<Chunk> entries_;
  std::vector<Chunk> kernels_;
  std::vector<std::string> functions_;
};

/// Whether the entries use the name as they would a variable, and not as a type, a function or a namespace.
bool mayBeVariable(std::string_view name, const Program& program);

} // namespace ptxi::paste
