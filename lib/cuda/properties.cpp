#include "cuda/properties.h"

#include "arch/occupancy.h"
#include "cuda/code.h"
#include "cuda/host.h"
#include "runtime/context.h"
#include "support/text.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ptxi::cuda {
namespace {

constexpr std::uint32_t kRegisterFile = 1 << 16;
/// PTX has no register allocation. With this many, registers never limit occupancy.
constexpr int kRegistersPerThread = 32;
constexpr int kLastAttribute = 147;
constexpr std::size_t kPropertiesBytes11 = 728;
constexpr std::size_t kPropertiesBytes12 = 1032;
constexpr std::size_t kPropertiesBytes13 = 1008;
constexpr std::size_t kTotalMemoryOffset = 288;

struct Property {
  int attribute;
  std::uint64_t value;
  /// Where it is in the cudaDeviceProp of CUDA 12 and 13; 0 where it is not. A wider field has zeros above.
  std::uint16_t offset12;
  std::uint16_t offset13;
};

/// The cards for data centres, from sm_60 to sm_100, are those with a minor number of 0.
unsigned singleToDoubleRatio(unsigned sm) { return sm % 10 == 0 && sm >= 60 && sm <= 100 ? 2 : (sm > 80 ? 64 : 32); }

/// The limits of textures and surfaces, as attributes and values. In cudaDeviceProp they follow one another in this
/// order, from maxTexture2D to maxSurfaceCubemapLayered.
constexpr std::pair<int, std::uint32_t> kImageLimits[] = {
    {22, 131072}, {23, 65536}, {73, 32768}, {74, 32768}, {70, 131072}, {71, 65000}, {72, 2097120}, {45, 32768},
    {46, 32768},  {24, 16384}, {25, 16384}, {26, 16384}, {47, 8192},   {48, 8192},  {49, 32768},   {52, 32768},
    {42, 32768},  {43, 2048},  {27, 32768}, {28, 32768}, {29, 2048},   {53, 32768}, {54, 2046},    {55, 32768},
    {56, 131072}, {57, 65536}, {58, 16384}, {59, 16384}, {60, 16384},  {61, 32768}, {62, 2048},    {63, 32768},
    {64, 32768},  {65, 2048},  {66, 32768}, {67, 32768}, {68, 2046}};

std::vector<Property> propertiesOf(const arch::Arch& arch) {
  const unsigned sm = arch.target.sm;
  // The clocks, the bus and the cache are round numbers, for programs that divide by them.
  std::vector<Property> properties = {
      {1, arch.maxThreadsPerBlock, 320, 320},
      {2, arch.maxBlock.x, 324, 324},
      {3, arch.maxBlock.y, 328, 328},
      {4, arch.maxBlock.z, 332, 332},
      {5, arch.maxGrid.x, 336, 336},
      {6, arch.maxGrid.y, 340, 340},
      {7, arch.maxGrid.z, 344, 344},
      {8, std::min(arch.maxSharedBytes, arch::kPortableSharedBytes), 296, 296},
      {9, 64 << 10, 352, 352}, // totalConstMem
      {10, kWarpSize, 308, 308},
      {11, INT32_MAX, 312, 312}, // memPitch
      {12, kRegisterFile, 304, 304},
      {13, 1'000'000, 348, 0}, // clockRate
      {14, 512, 368, 368},     // textureAlignment
      {15, 1, 384, 0},         // deviceOverlap
      {16, arch.multiprocessors, 388, 384},
      {19, 1, 400, 392},       // canMapHostMemory
      {21, 131072, 408, 396},  // maxTexture1D
      {30, 512, 568, 552},     // surfaceAlignment
      {31, 1, 576, 560},       // concurrentKernels
      {36, 1'000'000, 608, 0}, // memoryClockRate
      {37, 256, 612, 592},     // memoryBusWidth
      {38, 4 << 20, 616, 596}, // l2CacheSize
      {39, arch.maxThreadsPerMultiprocessor, 624, 604},
      {40, 1, 600, 584},     // asyncEngineCount
      {41, 1, 604, 588},     // unifiedAddressing
      {51, 32, 376, 376},    // texturePitchAlignment
      {69, 1 << 28, 416, 0}, // maxTexture1DLinear
      {75, sm / 10, 360, 360},
      {76, sm % 10, 364, 364},
      {77, 32768, 412, 400}, // maxTexture1DMipmap
      {78, 1, 628, 608},     // streamPrioritiesSupported
      {79, 1, 632, 612},     // globalL1CacheSupported
      {80, 1, 636, 616},     // localL1CacheSupported
      {81, arch::sharedBytesPerMultiprocessor(arch), 640, 624},
      {82, kRegisterFile, 648, 632},
      {83, 1, 652, 636}, // managedMemory
      {87, singleToDoubleRatio(sm), 668, 0},
      {89, 1, 676, 656},                                // concurrentManagedAccess
      {90, sm >= 60 ? 1U : 0U, 680, 660},               // computePreemptionSupported
      {91, 1, 684, 664},                                // canUseHostPointerForRegisteredMem
      {95, arch.cooperativeLaunch ? 1U : 0U, 688, 668}, // cooperativeLaunch
      {97, arch.maxSharedBytes, 696, 672},
      {99, 1, 728, 704}, // hostRegisterSupported
      {102, 1, 0, 0},    // virtual memory management
      {106, arch.maxBlocksPerMultiprocessor, 712, 688},
      {108, sm >= 80 ? 2U << 20 : 0U, 620, 600},   // persistingL2CacheMaxSize
      {109, sm >= 80 ? 128U << 20 : 0U, 716, 692}, // accessPolicyMaxWindowSize
      {111, arch.reservedSharedBytes, 720, 696},
      {115, 1, 744, 720}, // memoryPoolsSupported
      {120, arch.maxBlocksPerCluster > 1 ? 1U : 0U, 772, 748},
      {122, 1, 0, 0},                  // 64-bit operations of streams on memory
      {123, 1, 0, 0},                  // waits for a value with NOR
      {126, sm >= 90 ? 4U : 1U, 0, 0}, // memory synchronisation domains
      {127, sm >= 90 ? 1U : 0U, 0, 0}, // tensor maps
  };
  std::uint16_t offset = 404;
  for (const auto& [attribute, value] : kImageLimits) {
    properties.push_back({attribute, value, static_cast<std::uint16_t>(offset + 16), offset});
    offset += sizeof value;
  }
  return properties;
}

const machine::Kernel& loweredFormOf(const Kernel& kernel) {
  lower::Program& program = *kernel.module->program;
  return program.kernel(runtime::findKernel(program.module(), kernel.name), 0);
}

} // namespace

std::string deviceName(const arch::Arch& arch) { return concat("ptxi ", arch.name); }

int deviceAttribute(const arch::Arch& arch, int attribute) {
  require(attribute > 0 && attribute <= kLastAttribute);
  const std::vector<Property> properties = propertiesOf(arch);
  const auto found = std::ranges::find(properties, attribute, &Property::attribute);
  return found == properties.end() ? 0 : static_cast<int>(found->value);
}

void fillDeviceProperties(const arch::Arch& arch, std::uint64_t memoryBytes, int cudaVersion, char* properties) {
  constexpr std::size_t kLongestName = 255;
  const bool forCuda13 = cudaVersion >= kCuda13;
  const std::size_t size =
      forCuda13 ? kPropertiesBytes13 : (cudaVersion >= kCuda12 ? kPropertiesBytes12 : kPropertiesBytes11);
  std::memset(properties, 0, size);
  deviceName(arch).copy(properties, kLongestName);
  std::memcpy(properties + kTotalMemoryOffset, &memoryBytes, sizeof(memoryBytes));
  for (const Property& property : propertiesOf(arch))
    if (const std::size_t offset = forCuda13 ? property.offset13 : property.offset12; offset != 0 && offset < size)
      std::memcpy(properties + offset, &property.value, sizeof(std::uint32_t));
}

int KernelAttributes::operator[](int attribute) const {
  const std::array values = {maxThreadsPerBlock,
                             static_cast<int>(sharedBytes),
                             static_cast<int>(constBytes),
                             static_cast<int>(localBytes),
                             registers,
                             ptxTarget,
                             binaryTarget,
                             cachesInL1,
                             maxDynamicSharedBytes,
                             sharedCarveout,
                             needsCluster,
                             requiredCluster[0],
                             requiredCluster[1],
                             requiredCluster[2],
                             allowsLargeClusters,
                             clusterPolicy};
  require(attribute >= 0 && attribute < std::ssize(values));
  return values[attribute];
}

KernelAttributes attributesOf(const Kernel& kernel) {
  const lower::Program& program = *kernel.module->program;
  const ir::Module& module = program.module();
  const arch::Arch& arch = program.arch();
  const machine::Kernel& lowered = loweredFormOf(kernel);
  const ir::Function& function = *lowered.entry->function;
  const ir::Dim3 block = function.requiredBlock.value_or(function.maximumBlock.value_or(arch.maxBlock));
  const std::uint32_t byDefault = std::min(arch::kPortableSharedBytes, arch.maxSharedBytes);

  KernelAttributes attributes{
      .sharedBytes = lowered.staticSharedBytes,
      .localBytes = lowered.entry->localBytes,
      .maxThreadsPerBlock = static_cast<int>(std::min<std::uint64_t>(block.volume(), arch.maxThreadsPerBlock)),
      .registers = kRegistersPerThread,
      .ptxTarget = module.target.sm,
      .binaryTarget = arch.target.sm,
      .maxDynamicSharedBytes = static_cast<int>(
          kernel.maxDynamicSharedBytes.value_or(byDefault - std::min(byDefault, lowered.staticSharedBytes))),
      .sharedCarveout = kernel.sharedCarveout,
      .needsCluster = function.explicitCluster || function.requiredCluster ? 1 : 0,
      .requiredCluster = kernel.requiredCluster,
      .clusterPolicy = kernel.clusterPolicy,
      .allowsLargeClusters = kernel.allowsLargeClusters ? 1 : 0};
  if (const std::optional<ir::Dim3> cluster = function.requiredCluster)
    attributes.requiredCluster = {static_cast<int>(cluster->x), static_cast<int>(cluster->y),
                                  static_cast<int>(cluster->z)};
  for (const ir::Variable& variable : module.variables)
    attributes.constBytes += variable.space == ir::Space::Const ? variable.size : 0;
  return attributes;
}

void setAttribute(Kernel& kernel, int attribute, int value) {
  enum : std::uint8_t {
    kMaxDynamicShared = 8,
    kCarveout = 9,
    kClusterWidth = 11,
    kLargeClusters = 14,
    kClusterPolicy = 15
  };
  if (attribute == kMaxDynamicShared) {
    const arch::Arch& arch = kernel.module->program->arch();
    if (value < 0 || value + attributesOf(kernel).sharedBytes > arch.maxSharedBytes)
      throw Failure{Code::InvalidValue, concat("a block on ", arch.name, " has at most ", byteSize(arch.maxSharedBytes),
                                               " of shared memory")};
    kernel.maxDynamicSharedBytes = value;
  } else if (attribute == kCarveout) {
    require(value >= -1 && value <= 100);
    kernel.sharedCarveout = value;
  } else if (attribute == kLargeClusters) {
    kernel.allowsLargeClusters = value != 0;
  } else if (attribute == kClusterPolicy) {
    kernel.clusterPolicy = value;
  } else {
    require(attribute >= kClusterWidth && attribute < kLargeClusters && value >= 0 &&
            !loweredFormOf(kernel).entry->function->requiredCluster);
    kernel.requiredCluster[attribute - kClusterWidth] = value;
  }
}

std::vector<ParameterPlace> parametersOf(const Kernel& kernel) {
  const ir::Module& module = kernel.module->program->module();
  std::vector<ParameterPlace> places;
  std::uint64_t end = 0;
  for (const ir::Operand& operand : module.functions[runtime::findKernel(module, kernel.name)].parameters) {
    const ir::Variable& parameter = module.variables[operand.index];
    places.push_back({machine::alignUp(end, parameter.alignment), parameter.size});
    end = places.back().offset + parameter.size;
  }
  return places;
}

bool callsRuntimeFunction(const Kernel& kernel, std::string_view name) {
  return std::ranges::any_of(loweredFormOf(kernel).routines, [&](const std::unique_ptr<machine::Routine>& routine) {
    return routine != nullptr && !routine->function->hasBody && routine->function->name == name;
  });
}

std::uint32_t occupancyOf(const Kernel& kernel, std::uint64_t threads, std::uint64_t dynamicSharedBytes) {
  require(threads != 0);
  const arch::Arch& arch = kernel.module->program->arch();
  const KernelAttributes attributes = attributesOf(kernel);
  if (std::cmp_greater(threads, attributes.maxThreadsPerBlock) ||
      std::cmp_greater(dynamicSharedBytes, attributes.maxDynamicSharedBytes))
    return 0;
  return arch::occupancy(arch, {threads, attributes.sharedBytes + dynamicSharedBytes});
}

} // namespace ptxi::cuda
