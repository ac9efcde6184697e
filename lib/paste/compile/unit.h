#pragma once

#include "paste/compile/inputs.h"
#include "paste/compile/program.h"

namespace ptxi::paste {

/// A translation unit for a compiler, which includes kHarness before it.
struct Unit {
  struct Variable {
    std::string name;
    SourceRange range;
    bool isLabel = false; ///< The name stands for the only element.
  };

  /// It reports places in the pastes.
  SourcePtr text;
  /// The asm statements that its markers number. Their ranges, and all others, are of Program::source.
  Paste original;
  std::vector<Variable> variables;
  /// The declarations of the variables whose values do not tell their types.
  std::map<std::string, std::string> declarations;
  /// The element types of the arrays that it defines in device memory.
  std::map<std::string, ir::Type, std::less<>> arrays;
  MappedText mapping;
};

/// A kernel that runs the program's entries on the dialogue's variables. `undeclared` are the names that a compiler has
/// missed in an earlier unit. Throws Error if an entry cannot run without a caller.
Unit makeUnit(const Program& program, const Holdings& holdings, const Definitions& definitions,
              const std::set<std::string, std::less<>>& undeclared);

/// The program's kernels and what they use, as they were pasted.
SourcePtr kernelsOf(const Program& program);

} // namespace ptxi::paste
