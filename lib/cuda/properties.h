#pragma once

// What the simulated device says of itself and of its kernels.

#include "cuda/module.h"

namespace ptxi::cuda {

std::string deviceName(const arch::Arch& arch);

/// By its number in cudaDeviceAttr and CUdevice_attribute. What ptxi has no notion of is 0. Throws Failure.
int deviceAttribute(const arch::Arch& arch, int attribute);

/// Fills a cudaDeviceProp, which grew with CUDA 12 and changed its layout with CUDA 13.
void fillDeviceProperties(const arch::Arch& arch, std::uint64_t memoryBytes, int cudaVersion, char* properties);

/// The start of a cudaFuncAttributes.
struct KernelAttributes {
  std::size_t sharedBytes = 0;
  std::size_t constBytes = 0;
  std::size_t localBytes = 0;
  int maxThreadsPerBlock = 0;
  int registers = 0;
  int ptxTarget = 0;
  int binaryTarget = 0;
  int cachesInL1 = 0;
  int maxDynamicSharedBytes = 0;
  int sharedCarveout = 0;
  int needsCluster = 0;
  std::array<int, 3> requiredCluster{};
  int clusterPolicy = 0;
  int allowsLargeClusters = 0;

  /// By its number in CUfunction_attribute. Throws Failure.
  int operator[](int attribute) const;
};

/// The kernel's module must have been loaded. Throws Error if ptxi cannot run it.
KernelAttributes attributesOf(const Kernel& kernel);
/// By its number in cudaFuncAttribute and CUfunction_attribute. Throws Failure.
void setAttribute(Kernel& kernel, int attribute, int value);

/// Where a parameter is among the packed arguments of a launch.
struct ParameterPlace {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

std::vector<ParameterPlace> parametersOf(const Kernel& kernel);
/// Whether the kernel can reach a function that the driver supplies, such as "malloc".
bool callsRuntimeFunction(const Kernel& kernel, std::string_view name);

/// How many blocks of the kernel a multiprocessor holds.
std::uint32_t occupancyOf(const Kernel& kernel, std::uint64_t threads, std::uint64_t dynamicSharedBytes);

} // namespace ptxi::cuda
