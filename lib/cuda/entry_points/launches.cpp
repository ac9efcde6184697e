#include "cuda/entry.h"

namespace ptxi::cuda {
namespace {

/// What `<<<...>>>` has given, until the kernel's host function takes it. Its arguments may launch kernels too.
std::vector<LaunchRequest>& pendingLaunches() {
  thread_local std::vector<LaunchRequest>& pending = *new std::vector<LaunchRequest>;
  return pending;
}

Code codeForBadShape(const Device& device, std::string_view entry) {
  return isInRuntime(entry) && device.runtimeVersion() < kCuda13 ? Code::InvalidConfiguration : Code::InvalidValue;
}

Code launchKernel(const void* kernel, const LaunchRequest& request, const char* entry = __builtin_FUNCTION()) {
  return call([&](Device& device) { device.launch(kernel, request, codeForBadShape(device, entry)); },
              AfterFault::Works, entry);
}

template <class Size>
Code launchAsConfigured(const LaunchConfig<Size>* config, const void* kernel, void** arguments, void** extra = nullptr,
                        const char* entry = __builtin_FUNCTION()) {
  return call(
      [&](Device& device) {
        require(config != nullptr && (arguments == nullptr || extra == nullptr));
        require(kernel != nullptr || isInRuntime(entry), Code::InvalidHandle);
        LaunchRequest request = config->request();
        request.arguments = arguments;
        request.packedArguments = packedArgumentsIn(extra);
        device.launch(kernel, request, codeForBadShape(device, entry));
      },
      AfterFault::Works, entry);
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY unsigned __cudaPushCallConfiguration(ir::Dim3 grid, ir::Dim3 block, std::size_t sharedBytes, Handle stream) {
  pendingLaunches().push_back({grid, block, sharedBytes, stream});
  return 0;
}

PTXI_ENTRY Code __cudaPopCallConfiguration(Out<ir::Dim3> grid, Out<ir::Dim3> block, Out<std::size_t> sharedBytes,
                                           Out<Handle> stream) {
  if (pendingLaunches().empty())
    return lastError() = Code::MissingConfiguration;
  const LaunchRequest& request = pendingLaunches().back();
  std::tie(*grid, *block, *sharedBytes, *stream) =
      std::tie(request.grid, request.block, request.sharedBytes, request.stream);
  pendingLaunches().pop_back();
  return Code::Success;
}

PTXI_ENTRY Code cudaLaunchKernel(const void* kernel, ir::Dim3 grid, ir::Dim3 block, void** arguments,
                                 std::size_t sharedBytes, Handle stream) {
  return launchKernel(kernel, {grid, block, sharedBytes, stream, arguments});
}

PTXI_ENTRY Code __cudaLaunchKernel(const void* kernel, ir::Dim3 grid, ir::Dim3 block, void** arguments,
                                   std::size_t sharedBytes, Handle stream) {
  return launchKernel(kernel, {grid, block, sharedBytes, stream, arguments});
}

PTXI_ENTRY Code cudaLaunchCooperativeKernel(const void* kernel, ir::Dim3 grid, ir::Dim3 block, void** arguments,
                                            std::size_t sharedBytes, Handle stream) {
  return launchKernel(kernel, {grid, block, sharedBytes, stream, arguments, {}, {}, true});
}

PTXI_ENTRY Code cudaLaunchKernelExC(const LaunchConfig<std::size_t>* config, const void* kernel, void** arguments) {
  return launchAsConfigured(config, kernel, arguments);
}

PTXI_ENTRY Code cuLaunchKernelEx(const LaunchConfig<unsigned>* config, const void* kernel, void** arguments,
                                 void** extra) {
  return launchAsConfigured(config, kernel, arguments, extra);
}

PTXI_ENTRY Code cuLaunchKernel(const void* kernel, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                               unsigned blockY, unsigned blockZ, unsigned sharedBytes, Handle stream, void** arguments,
                               void** extra) {
  const LaunchConfig<unsigned> config{{gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes, stream, nullptr, 0};
  return launchAsConfigured(&config, kernel, arguments, extra);
}

PTXI_ENTRY Code cuLaunchCooperativeKernel(const void* kernel, unsigned gridX, unsigned gridY, unsigned gridZ,
                                          unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                                          Handle stream, void** arguments) {
  return launchKernel(kernel,
                      {{gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes, stream, arguments, {}, {}, true});
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

} // namespace ptxi::cuda
