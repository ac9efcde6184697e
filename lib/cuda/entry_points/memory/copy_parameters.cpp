#include "cuda/entry_points/memory/copy_parameters.h"

namespace ptxi::cuda {
namespace {

bool isOnDeviceSide(Device& device, Address address) {
  return isSimulated(address) || device.memory().kindOf(address) == MemoryKind::Managed;
}

PitchedPointer pointerOf(Pitched start, Extent extent) {
  return {start.address, start.pitch, extent.width, start.pitch != 0 ? start.slicePitch / start.pitch : 0};
}

} // namespace

runtime::Copy copyOf(Device& device, Pitched to, Pitched from, Extent extent, unsigned direction) {
  require(direction <= kEitherDirection, Code::InvalidDirection);
  if ((direction & kToDevice) != 0 && extent.width != 0)
    device.memory().requireOnDevice(to.address);
  if ((direction & kFromDevice) != 0 && extent.width != 0)
    device.memory().requireOnDevice(from.address);
  return device.makeCopy(to, from, extent);
}

runtime::Copy copyOf(Device& device, const RuntimeCopy3d* copy) {
  require(copy != nullptr && copy->sourceArray == 0 && copy->targetArray == 0);
  require(copy->extent.depth <= 1 || copy->extent.height <= std::min(copy->source.height, copy->target.height),
          Code::InvalidPitch);
  return copyOf(device, copy->target.at(copy->targetPosition), copy->source.at(copy->sourcePosition), copy->extent,
                copy->direction);
}

runtime::Copy copyOf(Device& device, const DriverCopy2d* copy) {
  require(copy != nullptr && (copy->height <= 1 || copy->width <= std::min(copy->to.pitch, copy->from.pitch)));
  return device.makeCopy(copy->to.start(), copy->from.start(), {copy->width, copy->height});
}

runtime::Copy copyOf(Device& device, const DriverCopy3d* copy) {
  require(copy != nullptr &&
          (copy->size.height <= 1 || copy->size.width <= std::min(copy->to.pitch, copy->from.pitch)));
  require(copy->size.depth <= 1 || copy->size.height <= std::min(copy->to.height, copy->from.height));
  return device.makeCopy(copy->to.start(), copy->from.start(), copy->size);
}

runtime::Copy copyOf(Device& device, const SymbolCopy& copy) {
  const Pitched inSymbol{regionOfSymbol(device, copy.symbol).base + copy.offset};
  require((copy.direction & (copy.side | kEitherDirection)) != 0, Code::InvalidDirection);
  return copy.side == kToDevice ? copyOf(device, inSymbol, {copy.other}, {copy.size}, copy.direction)
                                : copyOf(device, {copy.other}, inSymbol, {copy.size}, copy.direction);
}

void describeCopy(Device& device, const runtime::Copy& copy, RuntimeCopy3d* description) {
  const unsigned direction = (isOnDeviceSide(device, copy.to.address) ? kToDevice : 0) |
                             (isOnDeviceSide(device, copy.from.address) ? kFromDevice : 0);
  put(description, RuntimeCopy3d{0,
                                 {0, 0, 0},
                                 pointerOf(copy.from, copy.extent),
                                 0,
                                 {0, 0, 0},
                                 pointerOf(copy.to, copy.extent),
                                 copy.extent,
                                 direction});
}

void describeCopy(Device& device, const runtime::Copy& copy, DriverCopy3d* description) {
  const auto sideOf = [&](Pitched start) {
    const CopyPlace place = isOnDeviceSide(device, start.address) ? CopyPlace{kDeviceMemory, 0, start.address}
                                                                  : CopyPlace{kHostMemory, start.address};
    return DriverCopy3d::Side{{0, 0, 0}, 0, place, nullptr, start.pitch, pointerOf(start, copy.extent).height};
  };
  put(description, DriverCopy3d{sideOf(copy.from), sideOf(copy.to), copy.extent});
}

machine::Region& regionOfSymbol(Device& device, const void* symbol) {
  if (device.memory().kindOf(addressOfPointer(symbol)) == MemoryKind::Managed)
    return *device.memory().regionAt(addressOfPointer(symbol));
  const Symbol& found = registry().symbol(symbol);
  return device.variable(*found.module, found.name, Code::InvalidSymbol);
}

} // namespace ptxi::cuda
