#include "api/states.h"

namespace ptxi {
namespace {

void checkBounds(const machine::Region& region, std::size_t count, std::size_t offset) {
  if (offset > region.size || count > region.size - offset)
    throw Exception(concat("error: ", counted(count, "byte"), " at offset ", offset, " do not fit in ",
                           region.describe(), ", which has ", region.size, '\n'),
                    false);
}

} // namespace

Buffer::State::~State() {
  const std::lock_guard lock(device->lock);
  if (allocation && addressTaken && !isBorrowed)
    device->abandoned.push_back(std::move(allocation));
  allocation.reset();
  module.reset();
}

std::uint64_t Buffer::address() const {
  const State& state = api::stateOf(state_, "Buffer");
  state.addressTaken = true;
  return state.region.base;
}

std::size_t Buffer::size() const { return api::stateOf(state_, "Buffer").region.size; }

void Buffer::readBytes(void* to, std::size_t count, std::size_t offset) const {
  const machine::Region& region = api::stateOf(state_, "Buffer").region;
  checkBounds(region, count, offset);
  std::copy_n(region.bytes + offset, count, static_cast<std::uint8_t*>(to));
}

void Buffer::writeBytes(const void* from, std::size_t count, std::size_t offset) const {
  machine::Region& region = api::stateOf(state_, "Buffer").region;
  checkBounds(region, count, offset);
  machine::GlobalMemory::write(region, offset, {static_cast<const std::uint8_t*>(from), count});
}

Argument Argument::pointer(const Buffer& buffer, std::size_t offset) {
  Argument argument(buffer);
  argument.offset_ = offset;
  return argument;
}

Argument Argument::value(const void* bytes, std::size_t size) {
  Argument argument;
  argument.bytes_.assign(static_cast<const std::uint8_t*>(bytes), static_cast<const std::uint8_t*>(bytes) + size);
  return argument;
}

} // namespace ptxi
