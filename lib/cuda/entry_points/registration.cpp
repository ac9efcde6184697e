// What nvcc's generated code calls, before `main` and after it, to tell the runtime of the program's device code.

#include "cuda/entry.h"
#include "support/text.h"

namespace ptxi::cuda {

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY Module* __cudaRegisterFatBinary(const char* wrapper) {
  const auto lock = lockEntryPoints();
  const std::size_t number = registry().modules().size() + 1;
  return &registry().add({concat("<PTX ", number, " of the program>"), DeviceCode(wrapper)});
}

PTXI_ENTRY void __cudaRegisterFatBinaryEnd(Module* /*module*/) {}

PTXI_ENTRY void __cudaUnregisterFatBinary(Module* module) {
  const auto lock = lockEntryPoints();
  registry().remove(*module);
}

PTXI_ENTRY void __cudaRegisterFunction(Module* module, const void* hostFunction, const char* name) {
  const auto lock = lockEntryPoints();
  registry().addKernel(hostFunction, module->kernel(name));
}

PTXI_ENTRY void __cudaRegisterVar(Module* module, const void* hostVariable, const char* name) {
  const auto lock = lockEntryPoints();
  registry().addSymbol(hostVariable, {module, name});
}

PTXI_ENTRY void __cudaRegisterManagedVar(Module* module, void** hostPointer, const char* name) {
  const auto lock = lockEntryPoints();
  module->managedPointers[name] = hostPointer;
}

/// Called before the host first uses a managed variable, which it then does whatever the answer.
PTXI_ENTRY char __cudaInitModule(Module* module) {
  if (call([&](Device& device) { device.load(*module); }, AfterFault::Works) != Code::Success)
    std::exit(static_cast<int>(Status::Unsupported));
  return 1;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

} // namespace ptxi::cuda
