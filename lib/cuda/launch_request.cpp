#include "cuda/launch_request.h"

#include "cuda/properties.h"
#include "schedule/validate.h"
#include "support/text.h"

#include <cstring>
#include <utility>

namespace ptxi::cuda {
namespace {

std::vector<std::vector<std::uint8_t>> argumentsOf(const Kernel& kernel, const LaunchRequest& request) {
  std::vector<std::vector<std::uint8_t>> arguments;
  for (const ParameterPlace& parameter : parametersOf(kernel)) {
    require(request.arguments != nullptr || parameter.offset + parameter.size <= request.packedArguments.size());
    const auto* bytes = request.arguments != nullptr
                            ? static_cast<const std::uint8_t*>(request.arguments[arguments.size()])
                            : request.packedArguments.data() + parameter.offset;
    require(bytes != nullptr);
    arguments.emplace_back(bytes, bytes + parameter.size);
  }
  return arguments;
}

void checkResources(const Kernel& kernel, const LaunchRequest& request) {
  const arch::Arch& arch = kernel.module->program->arch();
  const KernelAttributes attributes = attributesOf(kernel);
  if (std::cmp_greater(request.sharedBytes, attributes.maxDynamicSharedBytes))
    throw Failure{Code::InvalidValue,
                  concat("the kernel may have ", counted(attributes.maxDynamicSharedBytes, "byte"),
                         " of dynamic shared memory, not ", request.sharedBytes, "; cudaFuncSetAttribute raises that")};
  if (!request.cooperative)
    return;
  const std::uint64_t resident =
      std::uint64_t{occupancyOf(kernel, request.block.volume(), request.sharedBytes)} * arch.multiprocessors;
  if (request.grid.volume() > resident)
    throw Failure{Code::CooperativeLaunchTooLarge, concat(arch.name, " holds ", counted(resident, "such block"),
                                                          " at once, not ", request.grid.volume())};
}

} // namespace

LaunchRequest& LaunchRequest::with(std::span<const LaunchAttribute> attributes) {
  for (const LaunchAttribute& attribute : attributes) {
    const AttributeValue& value = attribute.value;
    require(attribute.id <= LaunchAttribute::kLast && attribute.id != LaunchAttribute::kUnused);
    switch (attribute.id) {
    case LaunchAttribute::kCooperative: cooperative = value[0] != 0; break;
    case LaunchAttribute::kProgrammaticSerialisation: overlapsPredecessor = value[0] != 0; break;
    case LaunchAttribute::kCluster:
      cluster = {value[0], value[1], value[2]};
      if (cluster == ir::Dim3{0, 0, 0})
        cluster.reset();
      break;
    case LaunchAttribute::kProgrammaticEvent:
    case LaunchAttribute::kCompletionEvent: std::memcpy(&events.emplace_back(), value.data(), sizeof(Handle)); break;
    case LaunchAttribute::kDeviceUpdatable:
      if (value[0] != 0)
        throw Error(Status::Unsupported, "ptxi lacks kernel nodes that the device can update");
      break;
    default: break;
    }
  }
  return *this;
}

std::span<const std::uint8_t> packedArgumentsIn(void** extra) {
  constexpr Address kBufferTag = 1;
  const std::uint8_t* bytes = nullptr;
  std::size_t size = 0;
  for (; extra != nullptr && *extra != nullptr; extra += 2) {
    if (addressOfPointer(extra[0]) == kBufferTag)
      bytes = static_cast<const std::uint8_t*>(extra[1]);
    else
      size = *static_cast<const std::size_t*>(extra[1]);
  }
  return {bytes, bytes != nullptr ? size : 0};
}

std::optional<ir::Dim3> clusterFor(const Kernel& kernel, const LaunchRequest& request) {
  const auto [x, y, z] = attributesOf(kernel).requiredCluster;
  const ir::Dim3 required = {static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)};
  if (request.cluster && required.volume() != 0 && request.cluster != required)
    throw Failure{Code::InvalidClusterSize, concat("the kernel asks for a cluster of ", x, ',', y, ',', z)};
  const std::optional<ir::Dim3> cluster = required.volume() != 0 ? required : request.cluster;
  if (cluster && cluster->volume() > arch::kLargestPortableCluster && !kernel.allowsLargeClusters)
    throw Failure{Code::InvalidClusterSize, "so large a cluster needs cudaFuncAttributeNonPortableClusterSizeAllowed"};
  return cluster;
}

runtime::KernelLaunch prepareLaunch(const Kernel& kernel, const LaunchRequest& request, Code badShape) {
  const runtime::LoadedModule& program = kernel.module->program;
  schedule::Launch launch{runtime::findKernel(program->module(), kernel.name),
                          request.grid,
                          request.block,
                          clusterFor(kernel, request),
                          static_cast<std::uint32_t>(request.sharedBytes),
                          argumentsOf(kernel, request)};
  try {
    schedule::validateLaunch(program->module(), program->arch(), launch);
  } catch (const schedule::LaunchError& error) {
    using enum schedule::LaunchError::Cause;
    const Code code = error.cause() == Cluster ? Code::InvalidClusterSize : Code::InvalidValue;
    throw Failure{error.cause() == Shape ? badShape : code, error.diagnostics().front().message};
  }
  checkResources(kernel, request);
  return {program, std::move(launch), request.cooperative, request.overlapsPredecessor};
}

} // namespace ptxi::cuda
