// The driver's contexts.

#include "cuda/entry.h"

#include <utility>

namespace ptxi::cuda {
namespace {

/// Those below the calling thread's current one.
std::vector<Handle>& coveredContexts() {
  thread_local std::vector<Handle>& covered = *new std::vector<Handle>;
  return covered;
}

bool mayBeCurrent(Device& device, Handle context) {
  return context == kPrimaryContext || device.contexts().exists(context);
}

void pushContext(Device& device, Handle context) {
  require(context != 0);
  require(mayBeCurrent(device, context), Code::InvalidContext);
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

/// Null stands for the current one.
Handle contextNamed(Device& device, Handle context) {
  context = context != 0 ? context : currentContext();
  require(device.contexts().exists(context), Code::InvalidContext);
  return context;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY Code cuDevicePrimaryCtxRetain(Out<Handle> context, int number) {
  return askDevice(number, [&](Device& device) {
    put(context, kPrimaryContext);
    device.contexts().retainPrimary();
  });
}

PTXI_ENTRY Code cuDevicePrimaryCtxRelease_v2(int number) {
  return askDevice(number, [](Device& device) {
    if (device.contexts().releasePrimary())
      device.destroyContext(kPrimaryContext);
  });
}

PTXI_ENTRY Code cuDevicePrimaryCtxReset_v2(int number) {
  return askDevice(number, [](Device& device) { device.destroyContext(kPrimaryContext); });
}

PTXI_ENTRY Code cuDevicePrimaryCtxSetFlags_v2(int number, unsigned flags) {
  return askDevice(number, [&](Device& device) { device.contexts().setFlags(kPrimaryContext, flags); });
}

PTXI_ENTRY Code cuDevicePrimaryCtxGetState(int number, Out<unsigned> flags, Out<int> active) {
  return askDevice(number, [&](Device& device) {
    put(flags, device.contexts().primaryFlags());
    put(active, device.contexts().exists(kPrimaryContext));
  });
}

PTXI_ENTRY Code cuCtxCreate_v2(Out<Handle> context, unsigned flags, int number) {
  return askDevice(number, [&](Device& device) {
    require(context != nullptr);
    pushContext(device, *context = device.contexts().create(flags));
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
    require(context != 0);
    require(context != kPrimaryContext && device.contexts().exists(context), Code::InvalidContext);
    device.destroyContext(context);
    if (currentContext() == context)
      popContext();
  });
}

PTXI_ENTRY Code cuCtxPushCurrent_v2(Handle context) {
  return query([&](Device& device) { pushContext(device, context); });
}

PTXI_ENTRY Code cuCtxPopCurrent_v2(Out<Handle> context) {
  return query([&](Device& /*device*/) {
    require(currentContext() != 0, Code::InvalidContext);
    offer(context, popContext());
  });
}

PTXI_ENTRY Code cuCtxSetCurrent(Handle context) {
  return query([&](Device& device) {
    require(context == 0 || mayBeCurrent(device, context), Code::InvalidContext);
    popContext();
    if (context != 0)
      pushContext(device, context);
  });
}

PTXI_ENTRY Code cuCtxGetCurrent(Out<Handle> context) {
  return query([&](Device& /*device*/) { put(context, currentContext()); });
}

PTXI_ENTRY Code cuCtxGetDevice_v2(Out<int> number, Handle context) {
  return query([&](Device& device) {
    contextNamed(device, context);
    put(number, 0);
  });
}

PTXI_ENTRY Code cuCtxGetDevice(Out<int> number) { return cuCtxGetDevice_v2(number, 0); }

PTXI_ENTRY Code cuCtxGetId(Handle context, Out<std::uint64_t> id) {
  return query([&](Device& device) { put(id, contextNamed(device, context)); });
}

PTXI_ENTRY Code cuCtxGetFlags(Out<unsigned> flags) {
  return call([&](Device& device) { put(flags, device.contexts().current().flags); });
}

PTXI_ENTRY Code cuCtxSetFlags(unsigned flags) {
  return call([&](Device& device) { device.contexts().setFlags(currentContext(), flags); });
}

PTXI_ENTRY Code cuCtxGetApiVersion(Handle context, Out<unsigned> version) {
  constexpr unsigned kSinceCuda32 = 3020;
  return query([&](Device& device) {
    contextNamed(device, context);
    put(version, kSinceCuda32);
  });
}

/// Two contexts on one device are no peers.
PTXI_ENTRY Code cuCtxEnablePeerAccess() {
  return call([](Device& /*device*/) { require(false, Code::PeerAccessUnsupported); });
}

PTXI_ENTRY Code cuCtxDisablePeerAccess() {
  return call([](Device& /*device*/) { require(false, Code::PeerAccessNotEnabled); });
}
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda
