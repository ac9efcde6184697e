// Starting up: versions, and finding the driver's functions by name.

#include "cuda/entry.h"
#include "support/text.h"

#include <dlfcn.h>

#include <algorithm>

namespace ptxi::cuda {
namespace {

/// Null if the driver has no such function.
void* driverFunction(std::string_view name, int cudaVersion) {
  // The newest version of a function is the right one, but for those that changed while CUDA 12 was current.
  static constexpr std::pair<std::string_view, int> kIntroduced[] = {
      {"cuCtxCreate_v3", 11040},        {"cuCtxCreate_v4", 12050},     {"cuGetProcAddress_v2", 12000},
      {"cuMemPrefetchAsync_v2", 12020}, {"cuMemAdvise_v2", 12020},     {"cuStreamGetCtx_v2", 12050},
      {"cuCtxGetDevice_v2", 13000},     {"cuCtxSynchronize_v2", 13000}};
  static void* const library = [] {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&driverFunction), &self);
    return dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  }();
  for (const std::string_view suffix : {"_v4", "_v3", "_v2", ""}) {
    const std::string versioned = concat(name, suffix);
    const auto* introduced = std::ranges::find(kIntroduced, versioned, &std::pair<std::string_view, int>::first);
    if (name.starts_with("cu") && (introduced == std::end(kIntroduced) || introduced->second <= cudaVersion))
      if (void* function = dlsym(library, versioned.c_str()))
        return function;
  }
  return nullptr;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY Code cuInit(unsigned flags) {
  initialiseDriver();
  return flags == 0 ? Code::Success : Code::InvalidValue;
}

PTXI_ENTRY Code cudaRuntimeGetVersion(Out<int> version) {
  return query([&](Device& device) { put(version, device.runtimeVersion()); });
}

PTXI_ENTRY Code cudaDriverGetVersion(Out<int> version) {
  return query([&](Device& /*device*/) { put(version, kCuda13); });
}

/// It works before cuInit.
PTXI_ENTRY Code cuDriverGetVersion(Out<int> version) {
  offer(version, kCuda13);
  return version != nullptr ? Code::Success : Code::InvalidValue;
}

PTXI_ENTRY Code cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                                 std::uint64_t /*flags*/, Out<int> notFound) {
  return query([&](Device& /*device*/) {
    require(name != nullptr);
    put(function, driverFunction(name, static_cast<int>(version)));
    offer(notFound, *function == nullptr);
  });
}

/// Only CUDA 12 has it.
PTXI_ENTRY Code cudaGetDriverEntryPoint(const char* name, void** function, std::uint64_t flags, Out<int> notFound) {
  return cudaGetDriverEntryPointByVersion(name, function, 12000, flags, notFound);
}

PTXI_ENTRY Code cuGetProcAddress_v2(const char* name, void** function, int version, std::uint64_t /*flags*/,
                                    Out<int> notFound) {
  if (name == nullptr || function == nullptr)
    return Code::InvalidValue;
  *function = driverFunction(name, version);
  offer(notFound, *function == nullptr);
  return Code::Success;
}

PTXI_ENTRY Code cuGetProcAddress(const char* name, void** function, int version, std::uint64_t flags) {
  const Code code = cuGetProcAddress_v2(name, function, version, flags, nullptr);
  return code == Code::Success && *function == nullptr ? Code::NotFound : code;
}

/// The body of each entry point that ptxi lacks.
extern "C" Code ptxiLacks(const char* entry) {
  initialiseDriver(); // Or the answer would be that it has not been.
  return query(
      [&](Device& /*device*/) {
        throw Error(Status::Unsupported, concat("the program calls ", entry, ", which ptxi lacks"));
      },
      entry);
}
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda
