#include "machine/async/tensor_map.h"

#include "support/text.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <bit>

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
constexpr MapBits kMapIm2col = {64, 1};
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
/// In im2col mode these take the place of the box beyond its first dimension.
constexpr MapBits kMapCorners = {448, 16};
constexpr MapBits kMapPixels = {480, 10};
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

std::string problemOfIm2col(const TensorMap& map) {
  if (map.rank < 3)
    return "a tensor in im2col mode has at least 3 dimensions";
  if (map.im2col->pixels < 1 || map.im2col->pixels > 1024)
    return concat("a column has 1 to 1024 pixels, not ", map.im2col->pixels);
  const std::int32_t limit = 1 << (map.cornerBits() - 1);
  for (unsigned axis = 0; axis < map.imageRank(); ++axis) {
    const auto [least, most] = std::minmax(map.im2col->lower[axis], map.im2col->upper[axis]);
    if (least < -limit || most >= limit)
      return concat("in ", map.rank, " dimensions the corners must be from ", -limit, " to ", limit - 1);
    if (map.windowEnd(axis) < map.im2col->lower[axis])
      return concat("the corners leave no room along dimension ", map.firstImageDimension() + axis);
  }
  if (map.box[0] * ir::bytesOf(storageTypeOf(map.element)) % 16 != 0 && map.unitElements() == 1)
    return "the channels of a pixel must fill a multiple of 16 bytes";
  return {};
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
  if (std::string problem = im2col ? problemOfIm2col(*this) : ""; !problem.empty())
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
  if (im2col) {
    writeMapBits(bytes, kMapIm2col, 1);
    writeMapBits(bytes, kMapPixels, im2col->pixels - 1);
    for (unsigned axis = 0; axis < imageRank(); ++axis) {
      writeMapBits(bytes, MapBits{kMapCorners[0].first, cornerBits()}[axis], im2col->lower[axis]);
      writeMapBits(bytes, MapBits{kMapCorners[1].first, cornerBits()}[axis], im2col->upper[axis]);
    }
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
  if (read(kMapIm2col) != 0) {
    std::fill(map.box.begin() + 1, map.box.end(), 1);
    map.im2col = Im2col{.pixels = static_cast<std::uint32_t>(read(kMapPixels) + 1)};
    for (unsigned axis = 0; map.rank <= kMaxRank && axis + 2 < map.rank; ++axis) {
      const auto corner = [&](unsigned which) {
        return llvm::SignExtend32(read(MapBits{kMapCorners[which].first, map.cornerBits()}[axis]), map.cornerBits());
      };
      map.im2col->lower[axis] = corner(0);
      map.im2col->upper[axis] = corner(1);
    }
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
  if (interleave != 0 && (dimension == rank - 2 || im2col))
    return 1;
  const std::uint32_t step = dimension == 0 && interleave == 0 ? unitElements() : elementStrides[dimension];
  return (box[dimension] + step - 1) / step;
}

std::uint64_t TensorMap::boxBytes() const {
  std::uint64_t bytes = std::uint64_t{unitBytes()} * (im2col ? im2col->pixels : 1);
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

} // namespace ptxi::machine
