#pragma once

#include "ir/dim3.h"
#include "machine/memory/address.h"

#include <map>
#include <optional>
#include <vector>

namespace ptxi::machine {

/// Work that a thread has put into one of the device's own streams.
struct DeviceCommand {
  enum class Kind : std::uint8_t { Launch, Copy, Fill, RecordEvent, WaitEvent };

  Kind kind = Kind::Launch;
  /// It is in the tail stream, and so comes after all the grid's other work.
  bool isTail = false;
  /// Tells the streams of one grid apart. A command that is fired and forgotten has one to itself.
  std::uint64_t stream = 0;
  std::uint64_t event = 0;

  std::uint32_t kernel = 0;
  ir::Dim3 grid;
  ir::Dim3 block;
  std::uint32_t sharedBytes = 0;
  std::vector<std::vector<std::uint8_t>> arguments;

  Address to = 0;
  std::uint64_t from = 0; ///< For a fill, the byte.
  std::uint64_t size = 0;
};

/// What the threads of one grid have asked of the device runtime.
struct DeviceQueue {
  std::vector<DeviceCommand> issued;
  /// The launches whose parameters are being written, by the address of their buffer. Some are described later.
  std::map<Address, std::optional<DeviceCommand>> prepared;
  /// By block and thread.
  std::map<std::pair<std::uint64_t, unsigned>, std::uint32_t> lastErrors;
  /// How many streams and events have been made.
  std::uint64_t handles = 0;
};

} // namespace ptxi::machine
