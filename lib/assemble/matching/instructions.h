#pragma once

#include "assemble/builder.h"
#include "assemble/matching/spelling.h"

#include <llvm/ADT/StringMap.h>

namespace ptxi::assemble {

/// Finds each instruction's row, and appends the instruction to a function.
class InstructionReader {
public:
  explicit InstructionReader(ModuleBuilder& module) : module_(module) {}

  void read(const Node& statement, FunctionBuilder& body);

private:
  const Spelling& spellingOf(std::string_view text);

  ModuleBuilder& module_;
  /// By the text as it was written.
  llvm::StringMap<Spelling> spellings_;
};

} // namespace ptxi::assemble
