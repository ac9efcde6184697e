#pragma once

#include "cuda/host.h"
#include "cuda/memory.h"
#include "cuda/module.h"
#include "cuda/timeline.h"

namespace ptxi::cuda {

/// A cudaLaunchAttribute or a CUlaunchAttribute.
struct LaunchAttribute {
  std::uint32_t id;
  std::uint32_t padding;
  std::array<std::uint32_t, 16> value;
};

struct LaunchRequest {
  ir::Dim3 grid;
  ir::Dim3 block;
  std::uint64_t sharedBytes = 0;
  Handle stream = 0;
  /// One pointer for each parameter; or, if that is null, all of them laid out in `packedArguments`.
  void** arguments = nullptr;
  std::span<const std::uint8_t> packedArguments;
  std::optional<ir::Dim3> cluster;
  bool cooperative = false;

  /// Takes those that can change a result.
  LaunchRequest& with(std::span<const LaunchAttribute> attributes);
};

/// Settings that a program can read back, and that change no result.
struct Hints {
  unsigned flags = 0;
  int cacheConfig = 0;
  std::uint64_t releaseThreshold = 0;
};

/// The one GPU that a program sees. Its functions throw Failure where CUDA would refuse, and Error where ptxi must.
class Device {
public:
  explicit Device(Host& host);

  const arch::Arch& arch() const { return context_.arch(); }
  int runtimeVersion() const { return runtimeVersion_; }
  Hints& hints() { return hints_; }
  Memory& memory() { return memory_; }
  Timeline& timeline() { return timeline_; }
  std::uint64_t totalBytes() { return context_.memory().limit(); }
  std::uint64_t freeBytes() { return totalBytes() - context_.memory().bytesInUse(); }

  lower::Program& load(Module& module);
  /// Frees its variables, and takes it out of the registry.
  void unload(Module& module);
  /// With its module loaded.
  Kernel& kernel(const void* handle);
  machine::Region& variable(Module& module, const std::string& name, Code ifAbsent);

  /// A fault is not this call's failure but that of the later ones, as on a GPU. `badShape` is the failure for a
  /// grid or a block that the device cannot have.
  void launch(const void* handle, const LaunchRequest& request, Code badShape);
  /// Copies and reports. It is also a synchronisation, unless a stream is named.
  void copy(Pitched to, Pitched from, Extent extent, std::optional<Handle> stream = std::nullopt);
  void set(Pitched to, std::span<const std::uint8_t> pattern, Extent extent, Handle stream);
  /// Prints what kernels have printed, and requires health.
  void synchronise(Handle stream = 0);
  /// Fails for good once a kernel has faulted.
  void requireHealthy();
  void forgetFault() { fault_ = stickyError_ = Code::Success; }
  void flushPrinted();
  void reset();

  /// By its number in cudaLimit and CUlimit.
  std::uint64_t limit(int which) const;
  void setLimit(int which, std::uint64_t value);

private:
  lower::Imports placeManagedVariables(Module& module, const ir::Module& assembled);
  schedule::Launch prepare(const Kernel& kernel, const LaunchRequest& request, Code badShape);
  void freeManagedVariables(const lower::Program& program);
  void checkResources(const Kernel& kernel, const LaunchRequest& request) const;

  Host& host_;
  int runtimeVersion_;
  runtime::Context context_;
  Memory memory_;
  Timeline timeline_;
  std::string printed_;
  Code fault_ = Code::Success;
  Code stickyError_ = Code::Success; ///< The fault, once the program has been told of it.
  Hints hints_;
  /// By their numbers. Only the heap's has any effect.
  std::map<int, std::uint64_t> limits_;
  runtime::Allocation gridWorkspace_;
};

} // namespace ptxi::cuda
