#include "gpu/mirror.h"

#include "machine/async/tensor_map.h"

#include <algorithm>
#include <cstring>

namespace ptxi::gpu {
namespace {

/// Each side keeps its own addresses.
void copyRelocations(std::span<const ir::Relocation> relocations, const std::uint8_t* from, std::uint8_t* to) {
  for (const ir::Relocation& relocation : relocations)
    std::copy_n(from + relocation.offset, relocation.size, to + relocation.offset);
}

} // namespace

Mirror::Mirror(LoadedModule& device, lower::Program& program) : device_(device), program_(program) {
  for (machine::Region* region : program.memory().liveRegions())
    if (region->kind == machine::Region::Kind::Buffer)
      copies_.push_back({region, device.allocate(region->size)});

  const std::vector<ir::Variable>& variables = program.module().variables;
  for (std::uint32_t i = 0; i < variables.size(); ++i)
    if (program.regionOf(i) != nullptr && variables[i].owner == ir::Variable::kModuleScope)
      if (const std::optional<DeviceAddress> address = device.addressOf(variables[i].name))
        copies_.push_back({program.regionOf(i), *address, variables[i].relocations});

  for (Copy& copy : copies_) {
    send(copy);
    if (copy.region->size == sizeof(machine::TensorMapBytes))
      relocateTensorMap(copy);
  }
}

void Mirror::send(const Copy& copy) const {
  if (copy.relocations.empty())
    return device_.write(copy.address, copy.region->contents());
  std::vector<std::uint8_t> bytes(copy.region->bytes, copy.region->bytes + copy.region->size);
  copyRelocations(copy.relocations, contentsOnDevice(copy).data(), bytes.data());
  device_.write(copy.address, bytes);
}

/// A map has the driver's layout already, and begins with the address of its tensor.
void Mirror::relocateTensorMap(Copy& copy) const {
  static const ir::Relocation firstWord;
  if (const std::optional<DeviceAddress> address = addressOfPointerAt(copy.region->bytes)) {
    device_.write(copy.address, std::bit_cast<std::array<std::uint8_t, sizeof(DeviceAddress)>>(*address));
    if (copy.relocations.empty())
      copy.relocations = {&firstWord, 1};
  }
}

std::vector<std::uint8_t> Mirror::contentsOnDevice(const Copy& copy) const {
  std::vector<std::uint8_t> bytes(copy.region->size);
  device_.read(copy.address, bytes);
  return bytes;
}

std::optional<DeviceAddress> Mirror::addressOf(const machine::Region& region) const {
  const auto found = std::ranges::find(copies_, &region, &Copy::region);
  return found == copies_.end() ? std::nullopt : std::optional(found->address);
}

std::optional<DeviceAddress> Mirror::addressOfPointerAt(const std::uint8_t* bytes) const {
  machine::Address pointer = 0;
  std::memcpy(&pointer, bytes, sizeof(pointer));
  const machine::Region* region = program_.memory().find(pointer);
  const std::optional<DeviceAddress> base = region != nullptr ? addressOf(*region) : std::nullopt;
  return base ? std::optional(*base + (pointer - region->base)) : std::nullopt;
}

std::vector<std::uint8_t> Mirror::translate(std::vector<std::uint8_t> argument) const {
  for (std::size_t at = 0; at + sizeof(DeviceAddress) <= argument.size(); at += sizeof(DeviceAddress))
    if (const std::optional<DeviceAddress> address = addressOfPointerAt(&argument[at]))
      std::memcpy(&argument[at], &*address, sizeof(DeviceAddress));
  return argument;
}

std::vector<std::uint64_t> Mirror::relocatedAddresses() const {
  std::vector<std::uint64_t> addresses;
  for (const Copy& copy : copies_) {
    if (copy.relocations.empty())
      continue;
    const std::vector<std::uint8_t> bytes = contentsOnDevice(copy);
    for (const ir::Relocation& relocation : copy.relocations)
      std::memcpy(&addresses.emplace_back(), &bytes[relocation.offset], relocation.size);
  }
  return addresses;
}

void Mirror::fetch() const {
  for (const Copy& copy : copies_) {
    machine::Region& region = *copy.region;
    std::vector<std::uint8_t> bytes = contentsOnDevice(copy);
    copyRelocations(copy.relocations, region.bytes, bytes.data());
    if (region.defined != nullptr || !std::ranges::equal(bytes, region.contents()))
      region.written = true;
    machine::GlobalMemory::write(region, 0, bytes);
  }
}

} // namespace ptxi::gpu
