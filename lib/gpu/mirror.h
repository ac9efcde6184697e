#pragma once

#include "gpu/device.h"
#include "lower/program.h"

namespace ptxi::gpu {

/// A copy, on a device, of a program's buffers and variables.
class Mirror {
public:
  /// Both must outlive it.
  Mirror(LoadedModule& device, lower::Program& program);

  /// None for a variable that the device does not have, or does not show.
  std::optional<DeviceAddress> addressOf(const machine::Region& region) const;

  /// A kernel's argument, with the device's addresses for the pointers in it, as in a struct or a tensor map.
  std::vector<std::uint8_t> translate(std::vector<std::uint8_t> argument) const;

  /// The addresses that the device has put into the variables' initialisers.
  std::vector<std::uint64_t> relocatedAddresses() const;

  /// Copies the device's contents back. A GPU cannot tell what is undefined, so afterwards nothing is.
  void fetch() const;

private:
  struct Copy {
    machine::Region* region;
    DeviceAddress address;
    /// Where it holds addresses, which differ between the two sides.
    std::span<const ir::Relocation> relocations;
  };

  void send(const Copy& copy) const;
  void relocateTensorMap(Copy& copy) const;
  /// On the device, if the word there points into memory that has a copy.
  std::optional<DeviceAddress> addressOfPointerAt(const std::uint8_t* bytes) const;
  std::vector<std::uint8_t> contentsOnDevice(const Copy& copy) const;

  LoadedModule& device_;
  lower::Program& program_;
  std::vector<Copy> copies_;
};

} // namespace ptxi::gpu
