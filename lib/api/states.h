#pragma once

// What the handles of the public interface refer to.

#include "api/messages.h"
#include "runtime/context.h"

#include <mutex>

namespace ptxi {
namespace api {

/// The part of a device that its buffers keep alive.
struct DeviceMemory {
  DeviceMemory(arch::Arch arch, const runtime::Policy& policy) : context(std::move(arch), policy) {}

  runtime::Context context;
  /// Buffers without a handle that a kernel may still reach by address. They stay until the room is needed.
  std::deque<runtime::Allocation> abandoned;
  /// The last handle of a buffer may die on any thread.
  std::mutex lock;
};

} // namespace api

struct Module::State {
  std::shared_ptr<const ir::Module> module;
  findings::View view = findings::View::Ptx;
};

struct Buffer::State {
  ~State();

  std::shared_ptr<api::DeviceMemory> device;
  machine::Region& region;
  /// One of these two owns the region.
  runtime::Allocation allocation;
  runtime::LoadedModule module;
  /// The bytes are the user's, who may free them along with the last handle.
  bool isBorrowed = false;
  mutable std::atomic<bool> addressTaken = false;
};

} // namespace ptxi
