#pragma once

#include "numeric/block_rules.h"
#include "numeric/narrow_float.h"
#include "numeric/packed/packed_sum.h"

#include <bit>

namespace ptxi::numeric::packed {

enum class Element : std::uint8_t { F16, Bf16, Tf32, E4m3, E5m2, S8, U8 };

/// The order in which bytes are taken along K.
enum class ByteOrder : std::uint8_t {
  Plain,
  EvenPairsFirst,  ///< See isWidenedFp8.
  EvenChunksFirst, ///< The same, for the B of a sparse product.
};

/// How one factor is to be read.
struct Encoding {
  Element element;
  unsigned pieces; ///< Of a line.
  ByteOrder order = ByteOrder::Plain;
  bool negated = false;
};

inline Element elementOf(Format format) {
  if (format.width() == 8)
    return format == kE4m3 ? Element::E4m3 : Element::E5m2;
  return format == kF16 ? Element::F16 : (format == kBf16 ? Element::Bf16 : Element::Tf32);
}

/// All that follows from the product and the architecture.
struct Plan {
  Plan(const TensorCore& core, const PackedProduct& product, const PackedFactors& factors)
      : pairs(product.tensor.k / 2), tiles(product.tensor.n / kCoreLines) {
    const TensorProduct& tensor = product.tensor;
    const unsigned deeper = factors.codes != nullptr ? 2 : 1;
    if (product.integers) {
      a = {product.integers->signedA ? Element::S8 : Element::U8, tensor.k / kCorePieceBytes};
      b = {product.integers->signedB ? Element::S8 : Element::U8, a.pieces * deeper};
      return;
    }
    widened = isWidenedFp8(core, tensor, factors.scales);
    halves = tensor.d == kF16;
    a = {elementOf(tensor.a), tensor.k * std::bit_ceil(tensor.a.width()) / 8 / kCorePieceBytes,
         widened ? ByteOrder::EvenPairsFirst : ByteOrder::Plain, product.negated};
    b = {elementOf(tensor.b), a.pieces * deeper, widened && deeper == 2 ? ByteOrder::EvenChunksFirst : a.order};
    rules = blockRules(core, tensor.instruction, widened ? kF16 : tensor.a, tensor.d, factors.scales);
    pairsInBlock = std::min<unsigned>(rules.size / 2, widened ? pairs / 2 : pairs);
    bias = std::max(tensor.a.bias(), kF16.bias()) + std::max(tensor.b.bias(), kF16.bias());
  }

  bool suitsFloatSums() const {
    constexpr int kMostAlignmentBits = 25;
    const auto hasNan = [](const std::uint32_t* scales, std::size_t count) {
      return std::find(scales, scales + count, kUe8m0Nan) != scales + count;
    };
    return rules.size >= 2 && !(halves && rules.scales.count != 0) && (rules.size & (rules.size - 1)) == 0 &&
           rules.alignmentBits <= kMostAlignmentBits &&
           (rules.scales.count == 0 ||
            !(hasNan(rules.scales.ofA, kPackedRows) || hasNan(rules.scales.ofB, tiles * kCoreLines)));
  }

  unsigned pairs;
  unsigned tiles;
  Encoding a{};
  Encoding b{};
  bool halves = false;
  bool widened = false;
  BlockRules rules{};
  unsigned pairsInBlock = 0;
  /// The sum of those of both factors' exponent fields.
  int bias = 0;
};

// These are tiled_product.h, compiled for each.
namespace avx2 {
bool sum(const Plan& plan, const PackedProduct& product, const PackedFactors& factors, const SumsInRegisters& sums);
bool sum(const Plan& plan, const PackedProduct& product, const PackedFactors& factors, const SumsInRows& sums);
} // namespace avx2
namespace avx512 {
bool sum(const Plan& plan, const PackedProduct& product, const PackedFactors& factors, const SumsInRegisters& sums);
bool sum(const Plan& plan, const PackedProduct& product, const PackedFactors& factors, const SumsInRows& sums);
} // namespace avx512

} // namespace ptxi::numeric::packed
