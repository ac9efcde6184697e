#pragma once

#include "launch/plan.h"
#include "runtime/context.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace ptxi::launch {

/// A .global or .const variable. Throws an Error at `location` that suggests a name.
machine::Region& findSymbol(const lower::Program& program, std::string_view name, const Location& location = {});

/// Where the buffers of a launch live.
struct BufferStore {
  /// Gives the memory of a buffer argument, with its contents.
  llvm::function_ref<machine::Region&(const Argument&)> provide;
  /// Null unless the name picks out one buffer.
  llvm::function_ref<machine::Region*(std::string_view name)> find;
};

/// Makes a plan's buffers and tensor maps, sets its symbols, and gives the launch with its arguments. Throws Error.
schedule::Launch bindArguments(const Plan& plan, const arch::Arch& arch, const lower::Program& program,
                               BufferStore store);

} // namespace ptxi::launch
