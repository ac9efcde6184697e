#include "runtime/streams/transfer.h"

#include "support/text.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <cstring>

namespace ptxi::runtime {
namespace {

std::uint64_t rowStart(Pitched layout, Extent extent, std::uint64_t row) {
  return row / extent.height * layout.slicePitch + row % extent.height * layout.pitch;
}

/// The first byte of an undefined stretch that is too long to be a struct's padding, or is all there is.
std::optional<std::uint64_t> findUndefined(std::span<const std::uint8_t> definedness) {
  constexpr std::size_t kLongerThanPadding = 16;
  const auto found = std::search_n(definedness.begin(), definedness.end(),
                                   static_cast<std::ptrdiff_t>(std::min(definedness.size(), kLongerThanPadding)), 0);
  return found == definedness.end() ? std::nullopt : std::optional<std::uint64_t>(found - definedness.begin());
}

/// A null `definedness` says that all the bytes are defined.
void setDefinedness(machine::GlobalMemory& memory, const Place& place, std::uint64_t at, std::uint64_t size,
                    const std::uint8_t* definedness) {
  if (place.region == nullptr)
    return;
  if (definedness != nullptr)
    std::memmove(memory.definednessOf(*place.region) + place.offset + at, definedness, size);
  else if (size == place.region->size)
    place.region->defined = nullptr;
  else if (std::uint8_t* defined = place.region->defined)
    std::memset(defined + place.offset + at, 0xff, size);
}

} // namespace

std::uint64_t Block::span() const {
  const std::uint64_t lastRow = llvm::SaturatingMultiplyAdd(extent.height - 1, start.pitch, extent.width);
  return llvm::SaturatingMultiplyAdd(extent.depth - 1, start.slicePitch, lastRow);
}

void Block::forEachRow(llvm::function_ref<void(std::uint64_t)> visit) const {
  for (std::uint64_t row = 0; extent.width != 0 && row < extent.height * extent.depth; ++row)
    visit(rowStart(start, extent, row));
}

Place locate(const machine::GlobalMemory& memory, const Block& block) {
  const Address address = block.start.address;
  if (address == 0)
    throw BadBlock{"a pointer is null"};
  machine::Region* region = isSimulated(address) ? memory.nearest(address) : memory.find(address);
  if (!isSimulated(address) && (region == nullptr || region->freed))
    return {reinterpret_cast<std::uint8_t*>(address)}; // NOLINT(performance-no-int-to-ptr)
  if (region == nullptr)
    throw BadBlock{concat("nothing is allocated at ", hex(address))};
  if (region->freed)
    throw BadBlock{concat(region->describe(), " has been freed"), region};
  const std::uint64_t offset = address - region->base;
  if (offset > region->size || block.span() > region->size - offset)
    throw BadBlock{concat(counted(block.span(), "byte"), " at offset ", static_cast<std::int64_t>(offset),
                          " do not fit in ", region->describe(), ", which has ", region->size)};
  return {region->bytes + offset, isSimulated(address) ? region : nullptr, offset};
}

std::optional<Address> copy(machine::GlobalMemory& memory, Pitched to, Pitched from, Extent extent) {
  if (extent.empty())
    return std::nullopt;
  const Place target = locate(memory, {to, extent});
  const Place source = locate(memory, {from, extent});
  const std::uint8_t* defined = source.region != nullptr ? source.region->defined.load() : nullptr;
  std::optional<Address> undefined;
  for (std::uint64_t row = 0; row < extent.height * extent.depth; ++row) {
    const std::uint64_t out = rowStart(to, extent, row);
    const std::uint64_t in = rowStart(from, extent, row);
    const std::uint8_t* definedness = defined != nullptr ? defined + source.offset + in : nullptr;
    std::memmove(target.bytes + out, source.bytes + in, extent.width);
    setDefinedness(memory, target, out, extent.width, definedness);
    if (definedness != nullptr && target.region == nullptr && !undefined)
      if (const std::optional<std::uint64_t> at = findUndefined({definedness, extent.width}))
        undefined = from.address + in + *at;
  }
  return undefined;
}

void fill(machine::GlobalMemory& memory, const Block& to, std::span<const std::uint8_t> pattern) {
  if (to.extent.empty())
    return;
  const Place target = locate(memory, to);
  const std::uint64_t width = to.extent.width;
  to.forEachRow([&](std::uint64_t offset) {
    std::uint8_t* bytes = target.bytes + offset;
    std::ranges::copy(pattern, bytes);
    for (std::uint64_t done = pattern.size(); done < width; done *= 2)
      std::memcpy(bytes + done, bytes, std::min(done, width - done));
    setDefinedness(memory, target, offset, width, nullptr);
  });
}

} // namespace ptxi::runtime
