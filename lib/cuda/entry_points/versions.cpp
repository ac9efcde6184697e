// Starting up: versions, and finding the driver's functions by name.

#include "cuda/entry.h"
#include "support/text.h"

#include <dlfcn.h>

#include <algorithm>

namespace ptxi::cuda {
namespace {

struct Release {
  int version;
  std::string_view functions; ///< With a space after each.
};

/// 0 for a function that is older than any program which can ask.
int versionIntroducing(std::string_view symbol) {
  static constexpr Release kReleases[] = {
#include "cuda/entry_points/driver_versions.inc"
  };
  for (const Release& release : kReleases)
    if (std::ranges::count(split(release.functions, ' '), symbol) != 0)
      return release.version;
  return 0;
}

void* ownSymbol(const std::string& name) {
  static void* const library = [] {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&ownSymbol), &self);
    return dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  }();
  return dlsym(library, name.c_str());
}

/// Finds the newest form of a function that `version` has. `status` gets a CUdriverProcAddressQueryResult.
Code findDriverFunction(const char* name, void** function, int version, std::uint64_t flags, int* status) {
  enum : std::uint8_t { kFound, kNotFound, kVersionTooOld };
  constexpr std::uint64_t kPerThreadStream = 2;
  constexpr int kNextRelease = kCuda13 + 10;
  if (name == nullptr || function == nullptr || version >= kNextRelease || flags > kPerThreadStream)
    return Code::InvalidValue;
  *function = nullptr;
  offer(status, kNotFound);
  if (!std::string_view(name).starts_with("cu") || isInRuntime(name) || mentions(name, "_"))
    return Code::Success;
  for (const std::string_view suffix : {"_v4", "_v3", "_v2", ""}) {
    const std::string symbol = concat(name, suffix);
    if (ownSymbol(symbol) == nullptr)
      continue;
    const bool isTooNew = versionIntroducing(symbol) > version;
    offer(status, isTooNew ? kVersionTooOld : kFound);
    if (isTooNew)
      continue;
    const bool perThread = flags == kPerThreadStream || (flags == 0 && usesPerThreadStream());
    for (const std::string_view variant : {"_ptsz", "_ptds", ""})
      if (*function == nullptr && (perThread || variant.empty()))
        *function = ownSymbol(concat(symbol, variant));
    break;
  }
  return Code::Success;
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

PTXI_ENTRY Code cudaGetDriverEntryPointByVersion(const char* name, void** function, int version, std::uint64_t flags,
                                                 Out<int> status) {
  return query([&](Device& /*device*/) {
    require(findDriverFunction(name, function, version, flags, status) == Code::Success);
  });
}

/// CUDA 13 no longer has it, and in CUDA 11 it gives no status.
PTXI_ENTRY Code cudaGetDriverEntryPoint(const char* name, void** function, std::uint64_t flags, Out<int> status) {
  const int version = std::min(host().runtimeVersion(), kCuda13 - 1);
  return cudaGetDriverEntryPointByVersion(name, function, version, flags, version >= kCuda12 ? status : nullptr);
}

PTXI_ENTRY Code cuGetProcAddress_v2(const char* name, void** function, int version, std::uint64_t flags,
                                    Out<int> status) {
  return findDriverFunction(name, function, version, flags, status);
}

PTXI_ENTRY Code cuGetProcAddress(const char* name, void** function, int version, std::uint64_t flags) {
  const Code code = cuGetProcAddress_v2(name, function, version, flags, nullptr);
  return code == Code::Success && *function == nullptr ? Code::NotFound : code;
}

/// The entry points for per-thread default streams call this before and after the plain ones.
extern "C" void ptxiUsePerThreadStream(int uses) { usesPerThreadStream() = uses != 0; }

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
