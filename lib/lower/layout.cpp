#include "lower/layout.h"

#include "lower/specials.h"
#include "support/diagnostic.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::lower {
namespace {

using machine::alignUp;

/// Hopper keeps the first kibibyte for itself, so kernels find their shared memory aligned to that.
constexpr std::uint64_t kFirstSharedAddress = 1024;
/// A matrix descriptor cannot address more.
constexpr std::uint64_t kSharedAddresses = 256 << 10;
/// A whole row of banks, so that a variable's first word is in bank 0.
constexpr std::uint64_t kSharedAlignment = 128;
constexpr std::uint64_t kWidestGap = 4096;

[[noreturn]] void refuseSize(const ir::Module& module, const ir::Function& function, std::string_view what,
                             std::uint64_t size, std::uint64_t limit, const arch::Arch& arch) {
  throw Error(Status::Invalid,
              concat(quote(demangle(function.name)), " needs ", byteSize(size), " of ", what, ", but ", arch.name,
                     " allows ", byteSize(limit)),
              module.source->locate(function.range));
}

bool isDynamic(const ir::Variable& variable) { return variable.linkage == ir::Linkage::Extern && variable.size == 0; }

void placeParameters(machine::Kernel& kernel, const ir::Function& entry, const arch::Arch& arch, Placement& placement) {
  std::uint64_t end = 0;
  for (const ir::Operand& parameter : entry.parameters) {
    const ir::Variable& variable = kernel.module->variables[parameter.index];
    const std::uint64_t offset = alignUp(end, variable.alignment);
    end = offset + variable.size;
    if (end > arch.maxParameterBytes)
      refuseSize(*kernel.module, entry, "parameters", end, arch.maxParameterBytes, arch);
    kernel.parameterOffsets.push_back(offset);
    placement[parameter.index] = machine::kKernelParameterBase + offset;
  }
  kernel.parameterBytes = end;
}

void placeShared(machine::Kernel& kernel, const ir::Function& entry, const analysis::Reach& reach,
                 const arch::Arch& arch, Placement& placement) {
  const ir::Module& module = *kernel.module;
  std::vector<std::uint32_t> fixed;
  std::vector<std::uint32_t> dynamic;
  std::uint64_t packed = 0;
  for (const std::uint32_t index : reach.variables) {
    const ir::Variable& variable = module.variables[index];
    if (variable.space != ir::Space::Shared)
      continue;
    (isDynamic(variable) ? dynamic : fixed).push_back(index);
    packed = isDynamic(variable) ? packed : alignUp(packed, variable.alignment) + variable.size;
  }
  const std::uint64_t total = packed + kernel.dynamicSharedBytes;
  if (total > arch.maxSharedBytes)
    refuseSize(module, entry, "shared memory", total, arch.maxSharedBytes, arch);
  kernel.staticSharedBytes = packed;

  const std::uint64_t reserved = total + 2 * kFirstSharedAddress + fixed.size() * kSharedAlignment;
  const std::uint64_t gap =
      std::min(kWidestGap, (kSharedAddresses - std::min(reserved, kSharedAddresses)) / (fixed.size() + 1));
  if (reach.reservedShared)
    kernel.shared.push_back({"%reserved_smem", 0, kReservedSharedInUse});
  std::uint64_t next = kFirstSharedAddress;
  const auto place = [&](const ir::Variable& variable, std::uint64_t size, std::uint64_t alignment) {
    const std::uint64_t offset = alignUp(next, std::max<std::uint64_t>(variable.alignment, alignment));
    if (offset + size > machine::kSharedOffsetMask)
      refuseSize(module, entry, "shared addresses", offset + size, machine::kSharedOffsetMask, arch);
    kernel.shared.push_back({variable.name, static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(size)});
    next = offset + size + gap;
    return offset;
  };
  for (const std::uint32_t index : fixed)
    placement[index] = place(module.variables[index], module.variables[index].size, kSharedAlignment);
  if (dynamic.empty())
    return;
  // All unsized extern arrays are names for the one dynamic allocation.
  const std::uint64_t offset = place(module.variables[dynamic.front()], kernel.dynamicSharedBytes, kFirstSharedAddress);
  for (const std::uint32_t index : dynamic)
    placement[index] = offset;
}

} // namespace

Placement placeKernelVariables(machine::Kernel& kernel, const ir::Function& entry, const analysis::Reach& reach,
                               const arch::Arch& arch) {
  Placement placement;
  placeParameters(kernel, entry, arch, placement);
  placeShared(kernel, entry, reach, arch, placement);
  return placement;
}

void placeLocals(machine::Routine& routine, const ir::Module& module, std::span<const std::uint32_t> variables,
                 const arch::Arch& arch) {
  constexpr std::uint64_t kLocalGap = 1024;
  constexpr std::uint64_t kLocalAlignment = 16;
  std::uint64_t storage = 0;
  std::uint64_t address = kLocalGap;
  for (const std::uint32_t index : variables) {
    const ir::Variable& variable = module.variables[index];
    // The last parameter may be unsized, for a variable number of arguments.
    constexpr std::uint64_t kUnsizedParameterBytes = 1024;
    const std::uint64_t size = variable.size != 0 ? variable.size : kUnsizedParameterBytes;
    if (storage + size > arch.maxLocalBytes)
      refuseSize(module, *routine.function, "local memory", storage + size, arch.maxLocalBytes, arch);
    machine::LocalVariable& local = routine.locals.emplace_back();
    local.variable = index;
    local.storage = storage * kWarpSize;
    local.region.name = variable.name;
    local.region.kind = machine::Region::Kind::Variable;
    local.region.space = variable.space;
    local.region.base = alignUp(address, std::max<std::uint64_t>(variable.alignment, kLocalAlignment));
    local.region.size = local.region.allocatedSize = size;
    storage += size;
    address = local.region.base + size + kLocalGap;
  }
  // Alignment takes addresses but no memory.
  constexpr std::uint64_t kWidestFrame = 1 << 30;
  if (address > kWidestFrame)
    throw Error(Status::Unsupported,
                concat("alignment spreads the local variables of ", quote(demangle(routine.function->name)),
                       " over more than ", byteSize(kWidestFrame), ", which is ptxi's limit"),
                module.source->locate(routine.function->range));
  routine.localBytes = storage;
  routine.localSpan = alignUp(address, kLocalGap);
}

} // namespace ptxi::lower
