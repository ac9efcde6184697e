#pragma once

#include "cuda/module.h"
#include "cuda/objects/graphs.h"

namespace ptxi::cuda {

/// A cudaLaunchAttribute or a CUlaunchAttribute.
struct LaunchAttribute {
  enum Id : std::uint8_t {
    kAccessPolicyWindow = 1,
    kCooperative = 2,
    kSynchronisationPolicy = 3,
    kCluster = 4,
    kProgrammaticSerialisation = 6,
    kProgrammaticEvent = 7,
    kPriority = 8,
    kSyncDomainMap = 9,
    kSyncDomain = 10,
    kCompletionEvent = 12,
    kDeviceUpdatable = 13,
    kUnused = 15,
    kLast = 16,
  };

  /// The union has grown over the years, so no more of it is written than an attribute needs.
  static std::size_t wordsIn(int id) { return id == kAccessPolicyWindow ? 8 : (id == kCluster ? 3 : 1); }

  std::uint32_t id;
  std::uint32_t padding;
  AttributeValue value;
};

/// A launch as a program asks for it.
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
  bool overlapsPredecessor = false;
  /// They may fire before the kernel ends, and ptxi records them after it.
  std::vector<Handle> events;

  /// Takes those that can change a result. Throws Failure.
  LaunchRequest& with(std::span<const LaunchAttribute> attributes);
};

/// A cudaLaunchConfig_t or a CUlaunchConfig, which differ in the type of one field.
template <class Size>
struct LaunchConfig {
  ir::Dim3 grid;
  ir::Dim3 block;
  Size sharedBytes;
  Handle stream;
  const LaunchAttribute* attributes;
  unsigned attributeCount;

  LaunchRequest request() const {
    require(attributes != nullptr || attributeCount == 0);
    return LaunchRequest{grid, block, sharedBytes, stream}.with({attributes, attributeCount});
  }
};

/// The `extra` of a launch is pairs of a tag and a value.
std::span<const std::uint8_t> packedArgumentsIn(void** extra);

/// The cluster that the launch would have. Throws Failure if the kernel cannot have it.
std::optional<ir::Dim3> clusterFor(const Kernel& kernel, const LaunchRequest& request);

/// Checks the launch as a driver would, and copies its arguments. `badShape` is the failure for a grid or a block that
/// the device cannot have. The kernel's module must have been loaded.
runtime::KernelLaunch prepareLaunch(const Kernel& kernel, const LaunchRequest& request, Code badShape);

} // namespace ptxi::cuda
