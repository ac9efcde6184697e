#pragma once

#include "machine/memory/address.h"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <array>
#include <optional>
#include <span>
#include <string>

namespace ptxi::machine {

/// In the order of CUtensorMapDataType.
enum class TensorElement : std::uint8_t {
  U8,
  U16,
  U32,
  S32,
  U64,
  S64,
  F16,
  F32,
  F64,
  Bf16,
  F32Ftz,
  Tf32,
  Tf32Ftz,
  B4x16,
  B4x16P64,
  B6x16P32
};

/// "u8" to "b6x16_p32", in the same order.
std::span<const std::string_view> tensorElementNames();
/// The type in memory: a tf32 is an f32 there, and elements of less than a byte are bytes.
ir::Type storageTypeOf(TensorElement element);

/// Exchanges the pieces of `atom` bytes in shared memory within each `span` of 32, 64 or 128 bytes, by the number of
/// the 128-byte line that they lie in, counted from `firstLine`. A span of 0 changes nothing.
constexpr std::uint32_t swizzled(std::uint32_t address, unsigned span, unsigned firstLine = 0, unsigned atom = 16) {
  return span == 0 ? address : address ^ ((address >> 7) - firstLine) % (span / atom) * atom;
}

/// The 128 bytes that a kernel sees. Their fields lie where the driver puts them for sm_90.
using TensorMapBytes = std::array<std::uint8_t, 128>;

/// What a 128-byte swizzle keeps together, in the order of tensormap.replace.
enum class SwizzleAtom : std::uint8_t { Bytes16, Bytes32, Bytes32Flipped, Bytes64 };

/// What a map in im2col mode has in the place of a box. A copy takes a column of pixels, each with TensorMap::box[0]
/// channels. It walks them through a window of the image row by row, and goes on in the next image.
struct Im2col {
  /// How far the window's corners are from the image's, along W, H and D.
  std::array<std::int32_t, 3> lower{};
  std::array<std::int32_t, 3> upper{};
  std::uint32_t pixels = 1;

  bool operator==(const Im2col&) const = default;
};

/// A tensor map, as cuTensorMapEncodeTiled or cuTensorMapEncodeIm2col takes it. Dimension 0 is the innermost.
struct TensorMap {
  static constexpr unsigned kMaxRank = 5;
  static constexpr unsigned kAlignment = 64;

  TensorElement element = TensorElement::U8;
  unsigned rank = 1;
  Address address = 0;
  std::array<std::uint64_t, kMaxRank> dims = {1, 1, 1, 1, 1};
  std::array<std::uint64_t, kMaxRank - 1> strides{}; ///< In bytes, of dimensions 1 and up.
  std::array<std::uint32_t, kMaxRank> box = {1, 1, 1, 1, 1};
  std::array<std::uint32_t, kMaxRank> elementStrides = {1, 1, 1, 1, 1};
  unsigned interleave = 0; ///< In bytes: 0, 16 or 32.
  unsigned swizzle = 0;    ///< In bytes: 0, 32, 64 or 128.
  bool fillsWithNan = false;
  SwizzleAtom atom = SwizzleAtom::Bytes16;
  std::optional<Im2col> im2col;

  /// Why the driver would refuse it, or nothing. Only a map without a problem may be encoded or walked.
  std::string problem() const;
  TensorMapBytes encode() const;
  static TensorMap decode(const TensorMapBytes& bytes);

  /// The unit in which dimension 0 is copied: an element, a group of interleaved channels, or several elements of less
  /// than a byte. These are its bytes in the tensor and in shared memory, and how far it advances the coordinate.
  unsigned unitBytes() const;
  unsigned unitPitch() const;
  unsigned unitElements() const;
  unsigned atomBytes() const { return atom == SwizzleAtom::Bytes16 ? 16 : (atom == SwizzleAtom::Bytes64 ? 64 : 32); }
  /// How many units or rows of the box a copy visits along a dimension.
  std::uint32_t visitedAlong(unsigned dimension) const;
  /// What a load adds to its mbarrier.
  std::uint64_t boxBytes() const;
  /// The distance between the box's rows in shared memory. A swizzle pads short rows.
  std::uint32_t rowPitch() const;

  /// In im2col mode: how many dimensions an image has, and which is W. Interleaved channels come after them.
  unsigned imageRank() const { return rank - 2; }
  unsigned firstImageDimension() const { return interleave != 0 ? 0 : 1; }
  /// The corners and the offsets of all of an image's dimensions share 16 bits.
  unsigned cornerBits() const { return 16 / imageRank(); }
  /// The last coordinate inside the window, along W, H or D.
  std::int64_t windowEnd(unsigned axis) const {
    return static_cast<std::int64_t>(dims[firstImageDimension() + axis]) - 1 + im2col->upper[axis];
  }

  bool operator==(const TensorMap&) const = default;
};

/// In the order of the modifiers of tensormap.replace.
enum class TensorMapField : std::uint8_t {
  GlobalAddress,
  Rank,
  BoxDim,
  GlobalDim,
  GlobalStride,
  ElementStride,
  ElementType,
  InterleaveLayout,
  SwizzleMode,
  SwizzleAtomicity,
  FillMode,
};

/// `value` is as tensormap.replace takes it; a field keeps the bits that it has room for.
void replaceField(TensorMapBytes& bytes, TensorMapField field, unsigned dimension, std::uint64_t value);

/// Consecutive bytes of a box, all inside the tensor or all outside.
struct BoxRun {
  std::uint32_t offset = 0; ///< In the box as shared memory holds it, before the swizzle.
  std::uint32_t size = 0;
  bool inside = false;
  Address address = 0; ///< In global memory, if it is inside.
};

/// Walks the box whose first element is at `corner`. A store goes on to the end of the 16 bytes in which a row of the
/// tensor ends, as the hardware's does. In im2col mode, `offsets` are added to each pixel's coordinates; they are
/// packed in fields of TensorMap::cornerBits.
void forEachBoxRun(const TensorMap& map, std::span<const std::int32_t> corner, std::uint16_t offsets, bool isStore,
                   llvm::function_ref<void(const BoxRun&)> visit);

} // namespace ptxi::machine
