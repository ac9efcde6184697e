#pragma once

// A real GPU, as little of it as a launch needs. Every function throws Error if the driver refuses.

#include "findings/finding.h"
#include "ir/dim3.h"
#include "ir/target.h"

#include <atomic>
#include <memory>

namespace ptxi::gpu {

using DeviceAddress = std::uint64_t;

/// Host memory that kernels can use as well. What they wrote there can be read even after a fault.
struct SharedBytes {
  std::span<std::uint8_t> host;
  DeviceAddress address = 0;
};

struct KernelLaunch {
  std::string kernel;
  ir::Dim3 grid;
  ir::Dim3 block;
  std::optional<ir::Dim3> cluster;
  std::uint32_t sharedBytes = 0;
  std::vector<std::vector<std::uint8_t>> arguments;
  /// Its blocks synchronise, so they must all be resident.
  bool cooperative = false;
  /// What it needs of the driver; 0 leaves the default.
  std::uint32_t stackBytes = 0;
  std::uint32_t heapBytes = 0;
  /// The driver prints on the process's standard output, which is redirected while such a kernel runs.
  bool prints = false;
  const std::atomic<bool>* interrupt = nullptr;
};

/// After a fault or an interrupt, the process can make no more use of the GPU.
struct LaunchResult {
  struct Fault {
    const findings::Rule* rule;
    std::string message;
  };

  std::optional<Fault> fault;
  bool interrupted = false;
  std::string printed;

  bool completed() const { return !fault && !interrupted; }
};

/// A module that has been compiled for a device, and the memory for its launches. It frees both when it goes.
class LoadedModule {
public:
  virtual ~LoadedModule() = default;

  virtual DeviceAddress allocate(std::uint64_t size) = 0;
  /// It starts as zeros.
  virtual SharedBytes allocateShared(std::uint64_t size) = 0;
  /// Of a .global or .const variable; none if the compiler has dropped it.
  virtual std::optional<DeviceAddress> addressOf(const std::string& variable) = 0;
  virtual void write(DeviceAddress to, std::span<const std::uint8_t> bytes) = 0;
  virtual void read(DeviceAddress from, std::span<std::uint8_t> bytes) = 0;
  /// Waits for the kernel to end.
  virtual LaunchResult launch(const KernelLaunch& launch) = 0;
};

class Card {
public:
  virtual ~Card() = default;

  /// "NVIDIA H100 80GB HBM3"
  virtual std::string name() const = 0;
  /// The newest target that it runs, such as sm_90a.
  virtual ir::Target target() const = 0;
  /// The device must outlive the result. A result that changes without `optimise` points to a fault of ptxas.
  virtual std::unique_ptr<LoadedModule> compile(const std::string& ptx, bool optimise) = 0;

  std::unique_ptr<LoadedModule> load(const std::string& ptx) { return compile(ptx, true); }
};

/// The first GPU that the CUDA driver shows. The driver is loaded now, so ptxi itself needs none.
std::unique_ptr<Card> openDevice(const std::string& driverLibrary = "libcuda.so.1");

} // namespace ptxi::gpu
