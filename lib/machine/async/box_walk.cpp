// The order in which a tensor copy visits the tensor.
#include "machine/async/tensor_map.h"

#include <algorithm>

namespace ptxi::machine {
namespace {

using Coordinates = std::array<std::int64_t, TensorMap::kMaxRank>;

/// The runs of the box's row that lies `offset` into it. `row` is the address of the tensor's row, if there is one.
void visitBoxRow(const TensorMap& map, std::int64_t first, std::int64_t end, std::uint32_t offset,
                 std::optional<Address> row, llvm::function_ref<void(const BoxRun&)> visit) {
  const std::int64_t unit = map.unitBytes();
  const std::int64_t step = map.interleave != 0 ? map.elementStrides[0] : 1;
  const std::int64_t count = map.visitedAlong(0);
  for (std::int64_t done = 0; done < count;) {
    const std::int64_t at = first + done * step;
    const bool inside = row && at >= 0 && at < end;
    const std::int64_t alike = step != 1 ? 1 : (inside ? end - at : (row && at < 0 ? -at : count));
    const std::int64_t length = map.unitPitch() != unit ? 1 : std::min(alike, count - done);
    visit({static_cast<std::uint32_t>(offset + done * map.unitPitch()), static_cast<std::uint32_t>(length * unit),
           inside, inside ? *row + at * unit : 0});
    done += length;
  }
}

/// The address of the row with these coordinates, if the tensor has it.
std::optional<Address> tensorRowAt(const TensorMap& map, const Coordinates& at) {
  Address address = map.address;
  for (unsigned dimension = 1; dimension < map.rank; ++dimension) {
    if (static_cast<std::uint64_t>(at[dimension]) >= map.dims[dimension])
      return std::nullopt;
    address += at[dimension] * map.strides[dimension - 1];
  }
  return address;
}

Coordinates rowOfTile(const TensorMap& map, Coordinates at, std::uint32_t row) {
  for (unsigned dimension = 1; dimension < map.rank; ++dimension) {
    const std::uint32_t visited = map.visitedAlong(dimension);
    at[dimension] += std::int64_t{row % visited} * map.elementStrides[dimension];
    row /= visited;
  }
  return at;
}

/// Returns the pixel at the cursor plus the offsets, and moves the cursor on.
Coordinates takePixel(const TensorMap& map, Coordinates& cursor, std::uint16_t offsets) {
  Coordinates pixel = cursor;
  bool carries = true;
  for (unsigned axis = 0; axis < map.imageRank(); ++axis) {
    const unsigned dimension = map.firstImageDimension() + axis;
    pixel[dimension] += offsets >> axis * map.cornerBits() & ((1U << map.cornerBits()) - 1);
    if (!carries)
      continue;
    cursor[dimension] += map.elementStrides[dimension];
    carries = cursor[dimension] > map.windowEnd(axis);
    if (carries)
      cursor[dimension] = map.im2col->lower[axis];
  }
  if (carries)
    cursor[map.rank - 1] += map.elementStrides[map.rank - 1];
  return pixel;
}

} // namespace

void forEachBoxRun(const TensorMap& map, std::span<const std::int32_t> corner, std::uint16_t offsets, bool isStore,
                   llvm::function_ref<void(const BoxRun&)> visit) {
  const unsigned unit = map.unitBytes();
  const std::uint64_t units = map.dims[0] / map.unitElements();
  const std::int64_t end = isStore ? alignUp(units * unit, 16) / unit : units;
  const std::uint32_t rows = map.boxBytes() / (map.visitedAlong(0) * unit);
  Coordinates cursor{};
  std::copy_n(corner.begin(), map.rank, cursor.begin());
  for (std::uint32_t row = 0; row < rows; ++row) {
    const Coordinates at = map.im2col ? takePixel(map, cursor, offsets) : rowOfTile(map, cursor, row);
    visitBoxRow(map, at[0] / map.unitElements(), end, row * map.rowPitch(), tensorRowAt(map, at), visit);
  }
}

} // namespace ptxi::machine
