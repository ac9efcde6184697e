// The modules that are loaded on the device.

#include "cuda/device.h"

namespace ptxi::cuda {

lower::Program& Device::load(Module& module) {
  if (module.program != nullptr)
    return *module.program;
  const auto [assembled, notes] = module.code.assemble(module.name, arch().target);
  for (const Diagnostic& note : notes)
    host_.warn(note);
  module.program = context_.load(assembled, placeManagedVariables(module, *assembled));
  return *module.program;
}

void Device::unload(Module& module) {
  dropProgram(module);
  registry().remove(module);
}

/// Commands that have yet to run keep the other variables alive.
void Device::dropProgram(Module& module) {
  const runtime::LoadedModule program = std::exchange(module.program, nullptr);
  for (std::uint32_t index = 0; program != nullptr && index < program->module().variables.size(); ++index)
    if (program->module().variables[index].managed)
      memory_.free(MemoryKind::Device, program->regionOf(index)->base);
}

void Device::reloadModulesAfterReset() {
  for (Module& module : registry().modules()) {
    const bool hostUsesVariables = module.program != nullptr && !module.managedPointers.empty();
    if (module.context == 0)
      dropProgram(module);
    if (hostUsesVariables)
      load(module);
  }
}

lower::Imports Device::placeManagedVariables(Module& module, const ir::Module& assembled) {
  lower::Imports imports;
  for (const ir::Variable& variable : assembled.variables) {
    if (!variable.managed)
      continue;
    if (!variable.relocations.empty())
      throw Error(Status::Unsupported, "ptxi cannot initialise a managed variable with an address",
                  assembled.source->locate(variable.range));
    machine::Region& region = memory_.allocateManaged(variable.name, variable.size);
    machine::GlobalMemory::write(region, 0, variable.initialiser);
    imports[variable.name] = &region;
    if (const auto pointer = module.managedPointers.find(variable.name); pointer != module.managedPointers.end())
      *pointer->second = region.bytes;
  }
  return imports;
}

Kernel& Device::kernel(const void* handle) {
  Kernel& kernel = registry().kernel(handle);
  load(*kernel.module);
  return kernel;
}

machine::Region& Device::variable(Module& module, const std::string& name, Code ifAbsent) {
  machine::Region* region = load(module).symbol(name);
  require(region != nullptr, ifAbsent);
  return *region;
}

} // namespace ptxi::cuda
