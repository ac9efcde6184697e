#include "machine/async/tensor_map.h"

#include "support/text.h"

#include <algorithm>
#include <bit>
#include <optional>

namespace ptxi::machine {
namespace {

struct MapBits {
  unsigned first;
  unsigned count;

  /// Of several fields in a row.
  constexpr MapBits operator[](unsigned index) const { return {first + index * count, count}; }
};

// Found by encoding maps with driver 580 on an H200. Sizes are stored less one, and strides in units of 16 bytes.
constexpr MapBits kMapAddress = {0, 64};
constexpr MapBits kMapRank = {68, 3};
constexpr MapBits kMapElement = {71, 4};
constexpr MapBits kMapInterleave = {75, 2};
constexpr MapBits kMapSwizzle = {77, 2};
constexpr MapBits kMapFill = {79, 1};
constexpr MapBits kMapRoundsToTf32 = {80, 1};
constexpr MapBits kMapStrideLow = {96, 32};
constexpr MapBits kMapStrideHigh = {224, 4};
constexpr MapBits kMapDim = {256, 32};
constexpr MapBits kMapElementStride = {416, 3};
constexpr MapBits kMapBox = {440, 8};
/// Hopper has no such field, so this place is ptxi's own.
constexpr MapBits kMapSwizzleAtom = {83, 2};

/// By the numbers of tensormap.replace. The tf32 types are stored as the f32 types, with kMapRoundsToTf32.
constexpr std::array kElementsByCode = {
    TensorElement::U8,      TensorElement::U16,   TensorElement::U32,      TensorElement::S32,
    TensorElement::U64,     TensorElement::S64,   TensorElement::F16,      TensorElement::F32,
    TensorElement::F32Ftz,  TensorElement::F64,   TensorElement::Bf16,     TensorElement::Tf32,
    TensorElement::Tf32Ftz, TensorElement::B4x16, TensorElement::B4x16P64, TensorElement::B6x16P32};
constexpr unsigned kFirstTf32Code = 11;
constexpr unsigned kFirstF32Code = 7;

std::uint64_t readMapBits(const TensorMapBytes& bytes, MapBits field) {
  std::uint64_t value = 0;
  for (unsigned done = 0; done < field.count; done += 8 - (field.first + done) % 8)
    value |= std::uint64_t{bytes[(field.first + done) / 8]} >> (field.first + done) % 8 << done;
  return value & ~std::uint64_t{0} >> (64 - field.count);
}

void writeMapBits(TensorMapBytes& bytes, MapBits field, std::uint64_t value) {
  for (unsigned i = 0; i < field.count; ++i) {
    std::uint8_t& byte = bytes[(field.first + i) / 8];
    const unsigned bit = (field.first + i) % 8;
    byte = (byte & ~(1U << bit)) | (value >> i & 1) << bit;
  }
}

std::string problemOfDimension(const TensorMap& map, unsigned dimension, unsigned alignment) {
  const auto outside = [&](std::string_view what, std::uint64_t value, std::uint64_t most) {
    return value >= 1 && value <= most
               ? std::string()
               : concat("the ", what, " of dimension ", dimension, " is ", value, "; it must be from 1 to ", most);
  };
  for (std::string problem :
       {outside("size", map.dims[dimension], std::uint64_t{1} << 32), outside("box", map.box[dimension], 256),
        outside("element stride", map.elementStrides[dimension], 8)})
    if (!problem.empty())
      return problem;
  const std::uint64_t stride = dimension > 0 ? map.strides[dimension - 1] : 0;
  if (stride % alignment != 0 || stride >> 40 != 0)
    return concat("the stride of dimension ", dimension, " is ", stride, " bytes; it must be a multiple of ", alignment,
                  " below 2^40");
  return {};
}

std::string problemOfLayout(const TensorMap& map) {
  if (map.rank < 1 || map.rank > TensorMap::kMaxRank)
    return concat("a tensor has 1 to 5 dimensions, not ", map.rank);
  if (map.interleave != 0 && map.interleave != 16 && map.interleave != 32)
    return concat("the interleave is 0, 16 or 32 bytes, not ", map.interleave);
  if (map.swizzle != 0 && map.swizzle != 32 && map.swizzle != 64 && map.swizzle != 128)
    return concat("the swizzle is 0, 32, 64 or 128 bytes, not ", map.swizzle);
  if (map.interleave != 0 && map.rank < 3)
    return "an interleaved tensor has at least 3 dimensions";
  if (map.interleave == 32 && map.swizzle != 32)
    return "an interleave of 32 bytes needs a swizzle of 32 bytes";
  if (map.element > TensorElement::B6x16P32)
    return "the type of the elements is unknown";
  if (map.atom != SwizzleAtom::Bytes16 && map.swizzle != 128)
    return "only the swizzle of 128 bytes has atoms of more than 16";
  if (map.unitElements() > 1 && (map.interleave != 0 || (map.dims[0] | map.box[0]) % map.unitElements() != 0))
    return concat("elements of this type come in groups of ", map.unitElements(), ", and cannot be interleaved");
  if (map.unitPitch() != map.unitBytes() && (map.box[0] != 128 || map.dims[0] % 128 != 0))
    return "with padded elements, a row of the box has 128 of them, and a row of the tensor a multiple of that";
  if (map.fillsWithNan && !ir::isFloat(storageTypeOf(map.element)))
    return "only a floating-point tensor can be filled with NaN";
  return {};
}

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

} // namespace

std::span<const std::string_view> tensorElementNames() {
  static constexpr std::string_view kNames[] = {"u8",       "u16",   "u32",       "s32",      "u64",     "s64",
                                                "f16",      "f32",   "f64",       "bf16",     "f32.ftz", "tf32",
                                                "tf32.ftz", "b4x16", "b4x16_p64", "b6x16_p32"};
  return kNames;
}

ir::Type storageTypeOf(TensorElement element) {
  using enum ir::Type;
  static constexpr std::array kTypes = {U8, U16, U32, S32, U64, S64, F16, F32, F64, BF16, F32, F32, F32, U8, U8, U8};
  return kTypes[static_cast<std::size_t>(element)];
}

std::string TensorMap::problem() const {
  if (std::string problem = problemOfLayout(*this); !problem.empty())
    return problem;
  const unsigned alignment = std::max(interleave, 16U);
  if (address % alignment != 0)
    return concat("the tensor's address must be a multiple of ", alignment);
  for (unsigned dimension = 0; dimension < rank; ++dimension)
    if (std::string problem = problemOfDimension(*this, dimension, alignment); !problem.empty())
      return problem;
  const unsigned rowBytes = box[0] / unitElements() * unitPitch();
  if (rowBytes % 16 != 0)
    return concat("a row of the box has ", counted(rowBytes, "byte"), "; it must be a multiple of 16");
  if (interleave == 0 && swizzle != 0 && rowBytes > swizzle)
    return concat("a row of the box has ", rowBytes, " bytes, more than the swizzle of ", swizzle);
  return {};
}

TensorMapBytes TensorMap::encode() const {
  using enum TensorMapField;
  TensorMapBytes bytes{};
  replaceField(bytes, GlobalAddress, 0, address);
  replaceField(bytes, Rank, 0, rank - 1);
  replaceField(bytes, ElementType, 0, std::ranges::find(kElementsByCode, element) - kElementsByCode.begin());
  replaceField(bytes, InterleaveLayout, 0, interleave / 16);
  replaceField(bytes, SwizzleMode, 0, std::bit_width(swizzle / 32));
  replaceField(bytes, SwizzleAtomicity, 0, static_cast<unsigned>(atom));
  replaceField(bytes, FillMode, 0, fillsWithNan ? 1 : 0);
  for (unsigned dimension = 0; dimension < rank; ++dimension) {
    replaceField(bytes, GlobalDim, dimension, dims[dimension]);
    replaceField(bytes, BoxDim, dimension, box[dimension]);
    replaceField(bytes, ElementStride, dimension, elementStrides[dimension]);
    if (dimension + 1 < rank)
      replaceField(bytes, GlobalStride, dimension, strides[dimension]);
  }
  return bytes;
}

TensorMap TensorMap::decode(const TensorMapBytes& bytes) {
  const auto read = [&](MapBits field) { return readMapBits(bytes, field); };
  TensorMap map;
  const unsigned code = read(kMapElement) + read(kMapRoundsToTf32) * (kFirstTf32Code - kFirstF32Code);
  map.element = code < kElementsByCode.size() ? kElementsByCode[code] : static_cast<TensorElement>(code);
  map.rank = read(kMapRank) + 1;
  map.address = read(kMapAddress);
  map.interleave = read(kMapInterleave) * 16;
  map.swizzle = read(kMapSwizzle) == 0 ? 0 : 16U << read(kMapSwizzle);
  map.fillsWithNan = read(kMapFill) != 0;
  map.atom = static_cast<SwizzleAtom>(read(kMapSwizzleAtom));
  for (unsigned dimension = 0; dimension < std::min(map.rank, kMaxRank); ++dimension) {
    map.dims[dimension] = read(kMapDim[dimension]) + 1;
    map.box[dimension] = read(kMapBox[dimension]) + 1;
    map.elementStrides[dimension] = read(kMapElementStride[dimension]) + 1;
    if (dimension > 0)
      map.strides[dimension - 1] =
          (read(kMapStrideHigh[dimension - 1]) << 32 | read(kMapStrideLow[dimension - 1])) * 16;
  }
  return map;
}

unsigned TensorMap::unitElements() const {
  return element > TensorElement::B4x16 ? 16 : (element == TensorElement::B4x16 ? 2 : 1);
}

unsigned TensorMap::unitBytes() const {
  if (element > TensorElement::B4x16)
    return element == TensorElement::B4x16P64 ? 8 : 12;
  return interleave != 0 ? interleave : ir::bytesOf(storageTypeOf(element));
}

unsigned TensorMap::unitPitch() const { return element > TensorElement::B4x16 ? 16 : unitBytes(); }

std::uint32_t TensorMap::visitedAlong(unsigned dimension) const {
  // An interleaved box has one slice of channels. Without interleaving, dimension 0 has no stride.
  if (interleave != 0 && dimension == rank - 2)
    return 1;
  const std::uint32_t step = dimension == 0 && interleave == 0 ? unitElements() : elementStrides[dimension];
  return (box[dimension] + step - 1) / step;
}

std::uint64_t TensorMap::boxBytes() const {
  std::uint64_t bytes = unitBytes();
  for (unsigned dimension = 0; dimension < rank; ++dimension)
    bytes *= visitedAlong(dimension);
  return bytes;
}

std::uint32_t TensorMap::rowPitch() const {
  return swizzle != 0 && interleave == 0 ? swizzle : visitedAlong(0) * unitPitch();
}

void replaceField(TensorMapBytes& bytes, TensorMapField field, unsigned dimension, std::uint64_t value) {
  switch (field) {
  case TensorMapField::GlobalAddress: return writeMapBits(bytes, kMapAddress, value);
  case TensorMapField::Rank: return writeMapBits(bytes, kMapRank, value);
  case TensorMapField::BoxDim: return writeMapBits(bytes, kMapBox[dimension], value - 1);
  case TensorMapField::GlobalDim: return writeMapBits(bytes, kMapDim[dimension], value - 1);
  case TensorMapField::ElementStride: return writeMapBits(bytes, kMapElementStride[dimension], value - 1);
  case TensorMapField::InterleaveLayout: return writeMapBits(bytes, kMapInterleave, value);
  case TensorMapField::SwizzleMode: return writeMapBits(bytes, kMapSwizzle, value);
  case TensorMapField::SwizzleAtomicity: return writeMapBits(bytes, kMapSwizzleAtom, value);
  case TensorMapField::FillMode: return writeMapBits(bytes, kMapFill, value);
  case TensorMapField::GlobalStride:
    if (dimension + 1 < TensorMap::kMaxRank) {
      writeMapBits(bytes, kMapStrideLow[dimension], value >> 4);
      writeMapBits(bytes, kMapStrideHigh[dimension], value >> 36);
    }
    return;
  case TensorMapField::ElementType:
    const bool isTf32 = value - kFirstTf32Code < 2;
    writeMapBits(bytes, kMapRoundsToTf32, isTf32 ? 1 : 0);
    return writeMapBits(bytes, kMapElement, isTf32 ? value - kFirstTf32Code + kFirstF32Code : value);
  }
}

void forEachBoxRun(const TensorMap& map, std::span<const std::int32_t> corner, bool isStore,
                   llvm::function_ref<void(const BoxRun&)> visit) {
  const unsigned unit = map.unitBytes();
  const std::uint64_t units = map.dims[0] / map.unitElements();
  const std::int64_t end = isStore ? alignUp(units * unit, 16) / unit : units;
  const std::uint32_t rows = map.boxBytes() / (map.visitedAlong(0) * unit);
  for (std::uint32_t row = 0; row < rows; ++row) {
    Address address = map.address;
    bool inside = true;
    for (std::uint32_t dimension = 1, rest = row; dimension < map.rank; ++dimension) {
      const std::uint32_t visited = map.visitedAlong(dimension);
      const std::uint64_t at = corner[dimension] + std::int64_t{rest % visited} * map.elementStrides[dimension];
      inside &= at < map.dims[dimension];
      address += at * map.strides[dimension - 1];
      rest /= visited;
    }
    visitBoxRow(map, corner[0] / static_cast<std::int32_t>(map.unitElements()), end, row * map.rowPitch(),
                inside ? std::optional(address) : std::nullopt, visit);
  }
}

} // namespace ptxi::machine
