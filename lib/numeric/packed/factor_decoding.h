#pragma once

// Turns core matrices into what the sums multiply. Elements go in pairs of neighbours along K, and four pairs of eight
// lines make a group.

#include "numeric/packed/plan.h"
#include "numeric/packed/vectors.h"

#include <algorithm>
#include <cstring>

namespace PTXI_VECTORS_NAMESPACE {

inline constexpr unsigned kSlabs = kPackedRows / kLanes;
inline constexpr unsigned kPairsInGroup = 4;
inline constexpr unsigned kMostPairs = 16;
/// Stands for the exponent field of a zero. No other field makes up for it in a sum of two.
inline constexpr std::int16_t kFieldOfZero = -2048;

/// A pair in each lane. `halves` has the exponent field of each float, which for a subnormal is that of the smallest
/// normal number. Integers have only `halves`, with their values.
struct Pairs {
  Floats even;
  Floats odd;
  Halves halves;
};

/// A slab of A, with a row in each lane.
struct DecodedRows {
  Pairs pairs[kMostPairs];
};

/// Eight columns of B.
struct DecodedColumns {
  struct alignas(kVectorBytes) Group {
    std::array<std::array<float, std::size_t{2} * kPairsInGroup>, kCoreLines> numbers;
    std::array<std::array<std::int32_t, kPairsInGroup>, kCoreLines> halves;
  };
  std::array<Group, 2 * kMostPairs / kPairsInGroup> groups;
};

/// Decodes the groups of one kind of element. Floats of eight bits become f16 on the way.
template <Element Kind>
class GroupDecoder {
public:
  static constexpr bool kIsInteger = Kind == Element::S8 || Kind == Element::U8;
  static constexpr bool kIsByte = kIsInteger || Kind == Element::E4m3 || Kind == Element::E5m2;

  PTXI_VECTORS explicit GroupDecoder(const Encoding& encoding) : encoding_(encoding) {}

  PTXI_VECTORS void decode(const void* const* cores, DecodedRows (&slabs)[kSlabs]) {
    for (unsigned slab = 0; slab < kSlabs; ++slab) {
      Pairs* pairs = slabs[slab].pairs;
      for (std::size_t group = 0; group < groups(); ++group)
        decodeRows(cores, slab, group, pairs + group * kPairsInGroup);
      for (unsigned pair = 0; encoding_.negated && pair < groups() * kPairsInGroup; ++pair) {
        pairs[pair].even = -pairs[pair].even;
        pairs[pair].odd = -pairs[pair].odd;
      }
    }
  }

  PTXI_VECTORS void decode(const void* const* cores, DecodedColumns& columns) {
    for (unsigned index = 0; index < groups(); ++index) {
      DecodedColumns::Group& group = columns.groups[index];
#pragma GCC unroll 4
      for (std::size_t i = 0; i < kVectorsInCore; ++i) {
        const Bits bits = bitsOf(cores, index, i);
        store(&group.halves, i, halvesOf(bits));
        if constexpr (Kind == Element::Tf32) {
          storeInTurn(bits, &group.numbers[i * kPiecesInVector]);
        } else if constexpr (!kIsInteger) {
          store(&group.numbers, 2 * i, numbersOf<0>(as<Halves>(bits.first)));
          store(&group.numbers, 2 * i + 1, numbersOf<1>(as<Halves>(bits.first)));
        }
      }
    }
  }

  PTXI_VECTORS bool allWereFinite() const {
    constexpr std::int16_t kLeastBeyond = Kind == Element::E4m3 ? 0x5f80 : (kIsWide ? 0x7f80 : 0x7c00);
    return isZero(as<Words>(largest_ >= kLeastBeyond));
  }

private:
  /// Its exponent is that of an f32.
  static constexpr bool kIsWide = Kind == Element::Bf16 || Kind == Element::Tf32;

  /// A group's pairs as halves in `first`; for tf32, its even elements there and its odd ones in `second`.
  struct Bits {
    Words first;
    Words second;
  };

  unsigned groups() const {
    return kIsByte ? 2 * encoding_.pieces : (Kind == Element::Tf32 ? (encoding_.pieces + 1) / 2 : encoding_.pieces);
  }

  PTXI_VECTORS void decodeRows(const void* const* cores, unsigned slab, unsigned group, Pairs* pairs) {
    Slab first;
    Slab second;
#pragma GCC unroll 4
    for (unsigned i = 0; i < kWordsInPiece; ++i) {
      const unsigned vector = slab * kWordsInPiece + i;
      const Bits bits = bitsOf(cores + vector / kVectorsInCore * encoding_.pieces, group, vector % kVectorsInCore);
      first.at[i] = bits.first;
      second.at[i] = bits.second;
    }
    first = transposed(first);
    second = transposed(second);
#pragma GCC unroll 4
    for (unsigned i = 0; i < kPairsInGroup; ++i)
      pairs[i] = pairsOf({first.at[i], second.at[i]});
  }

  /// For the lines in one vector of their cores.
  PTXI_VECTORS Bits bitsOf(const void* const* pieces, unsigned group, unsigned vector) const {
    if constexpr (Kind == Element::Tf32) {
      constexpr auto kCounted = static_cast<std::int32_t>(~0U << kTf32Shift);
      const Words near = load(pieces[2 * group], vector) & kCounted;
      const Words far = load(pieces[std::min(2 * group + 1, encoding_.pieces - 1)], vector) & kCounted;
      return {alternate<0>(near, far), alternate<1>(near, far)};
    } else if constexpr (kIsByte) {
      return {as<Words>(widened(bytesOf(pieces, group, vector))), Words{}};
    } else {
      return {load(pieces[group], vector), Words{}};
    }
  }

  /// Eight bytes of each line, each in the high bits of a half.
  PTXI_VECTORS Halves bytesOf(const void* const* pieces, unsigned group, unsigned vector) const {
    static constexpr std::array<std::array<std::uint16_t, 8>, 3> kFirstPicks = {
        {{0, 1, 2, 3, 4, 5, 6, 7}, {0, 1, 4, 5, 8, 9, 12, 13}, {0, 1, 2, 3, 8, 9, 10, 11}}};
    static constexpr std::array<std::int16_t, 3> kStepsToSecond = {8, 2, 4};
    const bool plain = encoding_.order == ByteOrder::Plain;
    const bool second = plain ? group % 2 != 0 : group >= encoding_.pieces;
    const auto order = static_cast<std::size_t>(encoding_.order);
    const Halves picks =
        as<Halves>(repeatedPiece(&kFirstPicks[order])) + repeatedHalf(second ? kStepsToSecond[order] : std::int16_t{0});
    return pickBytes(load(pieces[plain ? group / 2 : group - (second ? encoding_.pieces : 0)], vector),
                     picks << 8 | 0x80);
  }

  PTXI_VECTORS static Halves widened(Halves bytes) {
    if constexpr (Kind == Element::E4m3) {
      static constexpr std::array<std::uint8_t, 16> kSubnormals = {0, 0x18, 0x1c, 0x1e, 0x20, 0x21, 0x22, 0x23};
      constexpr std::int16_t kMoreBias = (kF16.bias() - kE4m3.bias()) << kF16.fractionBits;
      constexpr std::int16_t kLeastNormal = kE4m3.minNormal() << 8;
      const Halves magnitude = bytes & INT16_MAX;
      const Halves subnormal = pickBytes(repeatedPiece(&kSubnormals), magnitude);
      return (magnitude < kLeastNormal ? subnormal : (magnitude >> 1) + kMoreBias) | (bytes ^ magnitude);
    } else if constexpr (kIsInteger) {
      return Kind == Element::S8 ? bytes >> 8 : shiftedDown(bytes, 8);
    } else {
      return bytes;
    }
  }

  template <unsigned Part>
  PTXI_VECTORS static Floats numbersOf(Halves halves) {
    return Kind == Element::Bf16 ? floatsFromBf16<Part>(halves) : floatsFromF16<Part>(halves);
  }

  /// Puts the even and the odd tf32 of some lines back in their order.
  PTXI_VECTORS static void storeInTurn(const Bits& bits, void* numbers) {
    static constexpr auto kPairs = vectorOf<std::int32_t>([](unsigned i) { return i / 2; });
    static constexpr auto kIsOdd = vectorOf<std::int32_t>([](unsigned i) { return i % 2; });
    for (unsigned part = 0; part < 2; ++part) {
      const Words picks = load(&kPairs) + static_cast<std::int32_t>(part * kLanes / 2);
      store(numbers, part, load(&kIsOdd) != 0 ? permuted(bits.second, picks) : permuted(bits.first, picks));
    }
  }

  PTXI_VECTORS Pairs pairsOf(const Bits& bits) {
    if constexpr (kIsInteger) {
      return {Floats{}, Floats{}, halvesOf(bits)};
    } else if constexpr (Kind == Element::Tf32) {
      return {as<Floats>(bits.first), as<Floats>(bits.second), halvesOf(bits)};
    } else if constexpr (Kind == Element::Bf16) {
      return {as<Floats>(bits.first << 16), as<Floats>(bits.first & ~0xffff), halvesOf(bits)};
    } else {
      const Halves sorted = evenFirst(bits.first);
      return {floatsFromF16<0>(sorted), floatsFromF16<1>(sorted), halvesOf(bits)};
    }
  }

  PTXI_VECTORS Halves halvesOf(const Bits& bits) {
    if constexpr (kIsInteger) {
      return as<Halves>(bits.first);
    } else if constexpr (Kind == Element::Tf32) {
      // The last three bits of the fraction join those before them, so that only a zero looks like one.
      const auto upper = as<Halves>(upperHalves(bits.first) | (bits.second & ~0xffff));
      const auto lower = as<Halves>((bits.first & 0xffff) | bits.second << 16);
      return fieldsOf(upper | shiftedDown(lower, kTf32Shift));
    } else {
      return fieldsOf(as<Halves>(bits.first));
    }
  }

  PTXI_VECTORS Halves fieldsOf(Halves halves) {
    // The subnormals of an e4m3 are normal as f16, which counts only where the GPU widens them too.
    const bool isE4m3 = Kind == Element::E4m3 && encoding_.order == ByteOrder::Plain;
    const Halves least = repeatedHalf(isE4m3 ? kF16.bias() + kE4m3.minExponent() : 1);
    const Halves magnitude = halves & INT16_MAX;
    largest_ = larger(largest_, magnitude);
    const Halves field = larger(magnitude >> (kIsWide ? kBf16.fractionBits : kF16.fractionBits), least);
    return magnitude == 0 ? repeatedHalf(kFieldOfZero) : field;
  }

  Encoding encoding_;
  Halves largest_ = {};
};

template <Element Kind, class Decoded>
PTXI_VECTORS inline bool decodeAs(const Encoding& encoding, const void* const* cores, Decoded& decoded) {
  GroupDecoder<Kind> decoder(encoding);
  decoder.decode(cores, decoded);
  return decoder.allWereFinite();
}

/// False if there was an infinity or a NaN.
template <class Decoded>
PTXI_VECTORS inline bool decode(const Encoding& encoding, const void* const* cores, Decoded& decoded) {
  switch (encoding.element) {
  case Element::F16: return decodeAs<Element::F16>(encoding, cores, decoded);
  case Element::Bf16: return decodeAs<Element::Bf16>(encoding, cores, decoded);
  case Element::Tf32: return decodeAs<Element::Tf32>(encoding, cores, decoded);
  case Element::E4m3: return decodeAs<Element::E4m3>(encoding, cores, decoded);
  case Element::E5m2: return decodeAs<Element::E5m2>(encoding, cores, decoded);
  case Element::S8: return decodeAs<Element::S8>(encoding, cores, decoded);
  case Element::U8: break;
  }
  return decodeAs<Element::U8>(encoding, cores, decoded);
}

} // namespace PTXI_VECTORS_NAMESPACE
