// Finding kernels, and their attributes.

#include "cuda/entry.h"
#include "cuda/properties.h"

#include <cstring>

namespace ptxi::cuda {
namespace {

Code findKernel(Kernel** kernel, const void* handle, const char* entry = __builtin_FUNCTION()) {
  return query([&](Device& /*device*/) { put(kernel, &registry().kernel(handle)); }, entry);
}

/// For a setting that changes no result.
Code hintOn(const void* kernel, int choice, int lastChoice, const char* entry = __builtin_FUNCTION()) {
  const auto check = [&](Device& /*device*/) {
    registry().kernel(kernel);
    require(choice >= 0 && choice <= lastChoice);
  };
  return call(check, AfterFault::Fails, entry);
}

void describeParameter(Device& device, const void* kernel, std::size_t index, std::size_t* offset, std::size_t* size) {
  const std::vector<ParameterPlace> parameters = parametersOf(device.kernel(kernel));
  require(index < parameters.size());
  put(offset, parameters[index].offset);
  offer(size, parameters[index].size);
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are CUDA's.
PTXI_TWINS(cudaGetFuncBySymbol, cuKernelGetFunction, (Kernel * *kernel, const void* handle), findKernel(kernel, handle))
PTXI_ENTRY Code cudaGetKernel(Out<Kernel*> kernel, const void* function) { return findKernel(kernel, function); }
PTXI_ENTRY Code __cudaGetKernel(Out<Kernel*> kernel, const void* function) { return findKernel(kernel, function); }

PTXI_TWINS(cudaFuncGetName, cuFuncGetName, (const char** name, const void* kernel),
           call([&](Device& /*device*/) { put(name, registry().kernel(kernel).name.c_str()); }))

PTXI_ENTRY Code cudaFuncGetAttributes(Out<KernelAttributes> attributes, const void* kernel) {
  return call([&](Device& device) {
    require(attributes != nullptr);
    const KernelAttributes all = attributesOf(device.kernel(kernel));
    // The struct of CUDA 11 ends before the clusters.
    std::memcpy(attributes, &all,
                device.runtimeVersion() >= kCuda12 ? sizeof(all) : offsetof(KernelAttributes, needsCluster));
  });
}

PTXI_ENTRY Code cuFuncGetAttribute(Out<int> value, int attribute, const void* kernel) {
  return call([&](Device& device) { put(value, attributesOf(device.kernel(kernel))[attribute]); });
}

PTXI_TWINS(cudaFuncSetAttribute, cuFuncSetAttribute, (const void* kernel, int attribute, int value),
           call([&](Device& device) { setAttribute(device.kernel(kernel), attribute, value); }))

PTXI_TWINS(cudaFuncSetCacheConfig, cuFuncSetCacheConfig, (const void* kernel, int config), hintOn(kernel, config, 3))
PTXI_TWINS(cudaFuncSetSharedMemConfig, cuFuncSetSharedMemConfig, (const void* kernel, int config),
           hintOn(kernel, config, 2))

PTXI_TWINS(cudaFuncGetParamInfo, cuFuncGetParamInfo,
           (const void* kernel, std::size_t index, Out<std::size_t> offset, Out<std::size_t> size),
           call([&](Device& device) { describeParameter(device, kernel, index, offset, size); }))

PTXI_TWINS(cuFuncGetModule, cuKernelGetLibrary, (Out<Module*> module, const void* kernel),
           query([&](Device& /*device*/) { put(module, registry().kernel(kernel).module); }))

PTXI_ENTRY Code cuFuncLoad(const void* kernel) {
  return call([&](Device& device) { attributesOf(device.kernel(kernel)); });
}

PTXI_ENTRY Code cuFuncIsLoaded(Out<int> loaded, const void* kernel) {
  return call([&](Device& /*device*/) { put(loaded, registry().kernel(kernel).module->program != nullptr); });
}

// A library's kernel needs no context.

PTXI_ENTRY Code cuKernelGetName(const char** name, const void* kernel) {
  return query([&](Device& /*device*/) { put(name, registry().kernel(kernel).name.c_str()); });
}

PTXI_ENTRY Code cuKernelGetParamInfo(const void* kernel, std::size_t index, Out<std::size_t> offset,
                                     Out<std::size_t> size) {
  return query([&](Device& device) { describeParameter(device, kernel, index, offset, size); });
}

PTXI_ENTRY Code cuKernelGetAttribute(Out<int> value, int attribute, const void* kernel, int number) {
  return askDevice(number, [&](Device& device) { put(value, attributesOf(device.kernel(kernel))[attribute]); });
}

PTXI_ENTRY Code cuKernelSetAttribute(int attribute, int value, const void* kernel, int number) {
  return askDevice(number, [&](Device& device) { setAttribute(device.kernel(kernel), attribute, value); });
}

PTXI_ENTRY Code cudaKernelSetAttributeForDevice(const void* kernel, int attribute, int value, int number) {
  return askDevice(number, [&](Device& device) { setAttribute(device.kernel(kernel), attribute, value); });
}

PTXI_ENTRY Code cuKernelSetCacheConfig(const void* kernel, int /*config*/, int number) {
  return askDevice(number, [&](Device& /*device*/) { registry().kernel(kernel); });
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

} // namespace ptxi::cuda
