// Setting memory to a value.

#include "cuda/entry.h"

namespace ptxi::cuda {
namespace {

/// The width counts values of the type.
template <class T>
Code issueFill(Pitched to, T value, Extent extent, std::optional<Handle> stream = std::nullopt,
               const char* entry = __builtin_FUNCTION()) {
  extent.width = std::min<std::uint64_t>(extent.width, UINT64_MAX / sizeof(T)) * sizeof(T);
  return call([&](Device& device) { device.fill(device.makeFill(to, runtime::argument(value), extent), stream); },
              AfterFault::Fails, entry);
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY Code cudaMemset(Address to, int value, std::size_t size) {
  return issueFill<std::uint8_t>({to}, value, {size});
}

PTXI_ENTRY Code cudaMemsetAsync(Address to, int value, std::size_t size, Handle stream) {
  return issueFill<std::uint8_t>({to}, value, {size}, stream);
}

PTXI_ENTRY Code cudaMemset2D(Address to, std::size_t pitch, int value, std::size_t width, std::size_t height) {
  return issueFill<std::uint8_t>({to, pitch}, value, {width, height});
}

PTXI_ENTRY Code cudaMemset2DAsync(Address to, std::size_t pitch, int value, std::size_t width, std::size_t height,
                                  Handle stream) {
  return issueFill<std::uint8_t>({to, pitch}, value, {width, height}, stream);
}

PTXI_ENTRY Code cudaMemset3D(PitchedPointer to, int value, Extent extent) {
  return issueFill<std::uint8_t>(to.at({0, 0, 0}), value, extent);
}

PTXI_ENTRY Code cudaMemset3DAsync(PitchedPointer to, int value, Extent extent, Handle stream) {
  return issueFill<std::uint8_t>(to.at({0, 0, 0}), value, extent, stream);
}

// The driver has each of its four for three sizes of value.
#define PTXI_FILLS(bits)                                                                                               \
  PTXI_ENTRY Code cuMemsetD##bits##_v2(Address to, std::uint##bits##_t value, std::size_t count) {                     \
    return issueFill({to}, value, {count});                                                                            \
  }                                                                                                                    \
  PTXI_ENTRY Code cuMemsetD##bits##Async(Address to, std::uint##bits##_t value, std::size_t count, Handle stream) {    \
    return issueFill({to}, value, {count}, stream);                                                                    \
  }                                                                                                                    \
  PTXI_ENTRY Code cuMemsetD2D##bits##_v2(Address to, std::size_t pitch, std::uint##bits##_t value, std::size_t width,  \
                                         std::size_t height) {                                                         \
    return issueFill({to, pitch}, value, {width, height});                                                             \
  }                                                                                                                    \
  PTXI_ENTRY Code cuMemsetD2D##bits##Async(Address to, std::size_t pitch, std::uint##bits##_t value,                   \
                                           std::size_t width, std::size_t height, Handle stream) {                     \
    return issueFill({to, pitch}, value, {width, height}, stream);                                                     \
  }

PTXI_FILLS(8)
PTXI_FILLS(16)
PTXI_FILLS(32)
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda
