// The driver's contexts, which all share the device's memory and modules.

#include "cuda/entry.h"

#include <utility>

namespace ptxi::cuda {
namespace {

/// Those below the calling thread's current one.
std::vector<Handle>& coveredContexts() {
  thread_local std::vector<Handle>& covered = *new std::vector<Handle>;
  return covered;
}

Handle lastContext = kPrimaryContext;

void pushContext(Handle context) {
  require(context != 0 && context <= lastContext, Code::InvalidContext);
  coveredContexts().push_back(std::exchange(currentContext(), context));
}

Handle popContext() {
  const Handle popped = std::exchange(currentContext(), 0);
  if (!coveredContexts().empty()) {
    currentContext() = coveredContexts().back();
    coveredContexts().pop_back();
  }
  return popped;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY Code cuDevicePrimaryCtxRetain(Out<Handle> context, int number) {
  return askDevice(number, [&](Device& /*device*/) { put(context, kPrimaryContext); });
}

PTXI_ENTRY Code cuDevicePrimaryCtxRelease_v2(int number) {
  return askDevice(number, [](Device& device) { device.flushPrinted(); });
}

PTXI_ENTRY Code cuDevicePrimaryCtxReset_v2(int number) {
  return askDevice(number, [](Device& device) { device.reset(); });
}

PTXI_ENTRY Code cuDevicePrimaryCtxSetFlags_v2(int number, unsigned flags) {
  return askDevice(number, [&](Device& device) { device.hints().flags = flags; });
}

PTXI_ENTRY Code cuCtxCreate_v2(Out<Handle> context, unsigned /*flags*/, int number) {
  return askDevice(number, [&](Device& /*device*/) {
    put(context, ++lastContext);
    pushContext(*context);
  });
}

PTXI_ENTRY Code cuCtxCreate_v3(Out<Handle> context, void* /*affinities*/, int /*count*/, unsigned flags, int number) {
  return cuCtxCreate_v2(context, flags, number);
}

PTXI_ENTRY Code cuCtxCreate_v4(Out<Handle> context, void* /*parameters*/, unsigned flags, int number) {
  return cuCtxCreate_v2(context, flags, number);
}

PTXI_ENTRY Code cuCtxDestroy_v2(Handle context) {
  return query([&](Device& device) {
    require(context > kPrimaryContext && context <= lastContext, Code::InvalidContext);
    device.flushPrinted();
    device.forgetFault();
    if (currentContext() == context)
      popContext();
  });
}

PTXI_ENTRY Code cuCtxPushCurrent_v2(Handle context) {
  return query([&](Device& /*device*/) { pushContext(context); });
}

PTXI_ENTRY Code cuCtxPopCurrent_v2(Out<Handle> context) {
  return call([&](Device& /*device*/) { offer(context, popContext()); }, AfterFault::Works);
}

PTXI_ENTRY Code cuCtxSetCurrent(Handle context) {
  return query([&](Device& /*device*/) {
    popContext();
    if (context != 0)
      pushContext(context);
  });
}

PTXI_ENTRY Code cuCtxGetCurrent(Out<Handle> context) {
  return query([&](Device& /*device*/) { put(context, currentContext()); });
}

PTXI_ENTRY Code cuCtxGetDevice(Out<int> number) {
  return call([&](Device& /*device*/) { put(number, 0); }, AfterFault::Works);
}

PTXI_ENTRY Code cuCtxGetDevice_v2(Out<int> number) {
  return query([&](Device& /*device*/) { put(number, 0); });
}

PTXI_ENTRY Code cuCtxGetApiVersion(Handle /*context*/, Out<unsigned> version) {
  constexpr unsigned kSinceCuda32 = 3020;
  return query([&](Device& /*device*/) { put(version, kSinceCuda32); });
}
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda
