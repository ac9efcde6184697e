#pragma once

// What a trace says of the program itself, whoever runs it.

#include "ir/module.h"
#include "trace/event.h"

namespace ptxi::trace {

/// The part of a step that is the same each time an instruction is issued.
struct ListedInstruction {
  struct Destination {
    std::uint32_t index = 0; ///< Into Function::registers.
    ir::Type type = ir::Type::None;
    bool unstable = false;
  };

  unsigned line = 0;
  std::string text; ///< On one line, and without comments.
  std::string source;
  std::vector<Destination> destinations;
};

/// One for each instruction of the function's body.
std::vector<ListedInstruction> listInstructions(const ir::Module& module, const ir::Function& function);

/// "k.cu:12", as in Step::source.
std::string sourcePlace(std::string_view path, unsigned line);

/// The name of the module's file, without its folder.
std::string fileNameOf(const ir::Module& module);

/// Writes the lines that the function spans as Source events, and then those that it was compiled from.
void writeSource(Sink& sink, const ir::Module& module, const ir::Function& function);

} // namespace ptxi::trace
