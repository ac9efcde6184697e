#include "cuda/entry_points/memory/copy_parameters.h"

#include "cuda/objects/arrays.h"

namespace ptxi::cuda {
namespace {

bool isOnDeviceSide(Device& device, Address address) {
  return isSimulated(address) || device.memory().kindOf(address) == MemoryKind::Managed;
}

PitchedPointer pointerOf(Pitched start, Extent extent) {
  return {start.address, start.pitch, extent.width, start.pitch != 0 ? start.slicePitch / start.pitch : 0};
}

Pitched startOf(Device& device, const DriverCopy3d::Side& side, Extent size) {
  if (side.place.type == kArrayMemory)
    return arrayOf(device, side.place.array).at(side.position, size);
  require((size.height <= 1 || size.width <= side.pitch) && (size.depth <= 1 || size.height <= side.height));
  const Address address = side.place.type == kHostMemory ? side.place.onHost : side.place.onDevice;
  return PitchedPointer{address, side.pitch, 0, side.height}.at(side.position);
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
  require(copy != nullptr);
  // Where an array takes part, the width and both columns count its texels.
  const Handle either = copy->sourceArray != 0 ? copy->sourceArray : copy->targetArray;
  const std::uint64_t unit = either != 0 ? arrayOf(device, either).image.format.bytes() : 1;
  const auto inBytes = [&](Extent texels) { return Extent{texels.width * unit, texels.height, texels.depth}; };
  const Extent extent = inBytes(copy->extent);
  const auto start = [&](Handle array, const PitchedPointer& memory, Extent position) {
    require(array == 0 || memory.address == 0);
    require(array != 0 || extent.depth <= 1 || extent.height <= memory.height, Code::InvalidPitch);
    return array != 0 ? arrayOf(device, array).at(inBytes(position), extent) : memory.at(inBytes(position));
  };
  const Pitched to = start(copy->targetArray, copy->target, copy->targetPosition);
  return copyOf(device, to, start(copy->sourceArray, copy->source, copy->sourcePosition), extent, copy->direction);
}

runtime::Copy copyOf(Device& device, const DriverCopy2d* copy) {
  require(copy != nullptr);
  const auto inVolume = [](const DriverCopy2d::Side& side) {
    return DriverCopy3d::Side{{side.x, side.y, 0}, 0, side.place, nullptr, side.pitch};
  };
  const DriverCopy3d volume = {inVolume(copy->from), inVolume(copy->to), {copy->width, copy->height}};
  return copyOf(device, &volume);
}

runtime::Copy copyOf(Device& device, const DriverCopy3d* copy) {
  require(copy != nullptr);
  const Pitched to = startOf(device, copy->to, copy->size);
  return device.makeCopy(to, startOf(device, copy->from, copy->size), copy->size);
}

runtime::Copy copyOf(Device& device, const SymbolCopy& copy) {
  const machine::Region& region = regionOfSymbol(device, copy.symbol);
  require(copy.size == 0 || copy.offset < region.size);
  const Pitched inSymbol{region.base + copy.offset};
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
