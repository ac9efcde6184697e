#pragma once

#include "isa/table/lanewise.h"
#include "machine/memory/quick_access.h"
#include "support/avx2_lanes.h"

namespace ptxi::isa {

/// The `Count` rows that an ld fills or an st empties, a vector at a time. Include it only on x86-64.
template <class Element, unsigned Count>
class Avx2Rows {
public:
  using Word = detail::WordOf<Element>;
  static constexpr unsigned kSize = Count * sizeof(Element);

  PTXI_AVX2 Avx2Rows(const Warp& warp, const Slot* slots) {
    for (unsigned i = 0; i < Count; ++i)
      rows_[i] = warp.row<__m256i>(slots[i]);
  }

  PTXI_AVX2 void load(const machine::Quarters& quarters) const {
    const std::uint8_t* const bytes = quarters.region->bytes;
    const std::array starts = startsOf(quarters);
    if (quarters.repeated) {
#pragma GCC unroll 8
      for (unsigned vector = 0; vector < kVectors; ++vector)
        set<true>(vector, repeated(bytes + starts[vector / kInQuarter]));
    } else {
#pragma GCC unroll 8
      for (unsigned vector = 0; vector < kVectors; ++vector)
        set<true>(vector, avx2::loadColumns<Word, kSize>(bytes + starts[vector / kInQuarter] +
                                                         vector % kInQuarter * kVectorSpan));
    }
  }

  PTXI_AVX2 void load(const machine::Footprint& footprint) const {
    const std::uint8_t* const bytes = footprint.bytes;
    const std::uint32_t* const offsets = footprint.offsets.data();
    const LaneMask lanes = footprint.lanes;
    if (footprint.uniform) {
      const Columns columns = repeated(bytes + offsets[0]);
#pragma GCC unroll 8
      for (unsigned vector = 0; vector < kVectors; ++vector)
        set<false>(vector, columns, lanes);
    } else if (lanes != kAllLanes) {
      for (unsigned vector = 0; vector < kVectors; ++vector)
        set<false>(vector, avx2::gather<Word, kSize>(bytes, offsets + vector * kLanes), lanes);
    } else if (Count > 1 && hasEqualHalves(offsets)) {
      for (unsigned vector = 0; vector < kVectors / 2; ++vector) {
        const Columns columns = avx2::gather<Word, kSize>(bytes, offsets + vector * kLanes);
        set<true>(vector, columns);
        set<true>(vector + kVectors / 2, columns);
      }
    } else {
      for (unsigned vector = 0; vector < kVectors; ++vector)
        set<true>(vector, avx2::gather<Word, kSize>(bytes, offsets + vector * kLanes));
    }
  }

  /// For quarters that are not `repeated`, in StoringOrder.
  PTXI_AVX2 void store(const machine::Quarters& quarters) const {
    std::uint8_t* const bytes = quarters.region->bytes;
    const std::array starts = startsOf(quarters);
#pragma GCC unroll 8
    for (unsigned vector = kVectors; vector != 0; --vector)
      avx2::storeColumns(bytes + starts[(vector - 1) / kInQuarter] + (vector - 1) % kInQuarter * kVectorSpan,
                         get(vector - 1));
  }

  PTXI_AVX2 void store(const machine::Footprint& footprint) const {
    // The low bits of a row's words are as good as packed lanes.
    constexpr std::size_t kPitch = Count == 1 ? sizeof(Word) : kSize;
    alignas(32) std::array<std::uint8_t, kWarpSize * kSize> packed;
    for (std::size_t vector = 0; Count > 1 && vector < kVectors; ++vector)
      avx2::storeColumns(&packed[vector * kVectorSpan], get(vector));
    const std::uint8_t* const values = Count == 1 ? reinterpret_cast<const std::uint8_t*>(rows_[0]) : packed.data();
    std::uint8_t* const bytes = footprint.bytes;
    const auto storeLane = [=](std::size_t lane, std::uint32_t offset) {
      std::memcpy(bytes + offset, values + lane * kPitch, kSize);
    };
    if (footprint.lanes != kAllLanes) {
      for (const unsigned lane : machine::StoringOrder(footprint.lanes))
        storeLane(lane, footprint.offsets[lane]);
      return;
    }
    // Two offsets at a time halve the loads that stand between the stores.
#pragma GCC unroll 16
    for (std::size_t lane = kWarpSize; lane != 0; lane -= 2) {
      std::uint64_t offsets = 0;
      std::memcpy(&offsets, &footprint.offsets[lane - 2], sizeof offsets);
      storeLane(lane - 1, offsets >> 32);
      storeLane(lane - 2, offsets);
    }
  }

private:
  using Columns = avx2::Columns<Word, kSize>;

  static constexpr std::size_t kLanes = avx2::kLanesInVector<Word>;
  static constexpr unsigned kVectors = kWarpSize / kLanes;
  static constexpr unsigned kInQuarter = kVectors / machine::kQuarterCount;
  /// The bytes of a vector's lanes in memory.
  static constexpr std::size_t kVectorSpan = kLanes * kSize;
  static constexpr unsigned kInWord = std::max<unsigned>(4 / sizeof(Element), 1);
  static constexpr int kBits = 8 * sizeof(Element);

  /// See machine::describeQuarters for why it is not a plain copy.
  static auto startsOf(const machine::Quarters& quarters) {
    return std::array{quarters.offsets[0], quarters.offsets[1], quarters.offsets[2], quarters.offsets[3]};
  }

  /// As when the two rows of a 16×16 block read one row of a tile.
  PTXI_AVX2 static bool hasEqualHalves(const std::uint32_t* offsets) {
    const auto* quarters = reinterpret_cast<const __m256i*>(offsets);
    const __m256i differences = (quarters[0] ^ quarters[2]) | (quarters[1] ^ quarters[3]);
    return _mm256_testz_si256(differences, differences) != 0;
  }

  PTXI_AVX2 static Columns repeated(const std::uint8_t* bytes) {
    Columns columns;
    for (std::size_t i = 0; i < Columns::kCount; ++i) {
      if constexpr (sizeof(Word) == 4 && kSize >= 4) {
        columns.at[i] = _mm256_castps_si256(_mm256_broadcast_ss(reinterpret_cast<const float*>(bytes) + i));
        continue;
      }
      Word word = 0;
      std::memcpy(&word, bytes + i * sizeof(Word), std::min<std::size_t>(kSize, sizeof(Word)));
      columns.at[i] = sizeof(Word) == 8 ? _mm256_set1_epi64x(word) : _mm256_set1_epi32(word);
    }
    return columns;
  }

  /// Element `index` of each word, extended.
  PTXI_AVX2 static __m256i elementOf(__m256i words, int index) {
    if constexpr (kBits >= 32 || (Count == 1 && std::is_unsigned_v<Element>)) {
      return words;
    } else {
      const __m256i top = _mm256_slli_epi32(words, 32 - kBits - index * kBits);
      return std::is_signed_v<Element> ? _mm256_srai_epi32(top, 32 - kBits) : _mm256_srli_epi32(top, 32 - kBits);
    }
  }

  template <bool WholeWarp>
  PTXI_AVX2 void set(unsigned vector, const Columns& columns, LaneMask lanes = kAllLanes) const {
#pragma GCC unroll 4
    for (unsigned i = 0; i < Count; ++i) {
      const __m256i values = elementOf(columns.at[i / kInWord], i % kInWord);
      rows_[i][vector] = WholeWarp ? values : avx2::blended<Word>(rows_[i][vector], values, lanes, vector);
    }
  }

  PTXI_AVX2 Columns get(unsigned vector) const {
    Columns columns;
#pragma GCC unroll 4
    for (unsigned i = 0; i < Count; ++i) {
      const int shift = static_cast<int>(i % kInWord) * kBits;
      __m256i& words = columns.at[i / kInWord];
      words = shift == 0 ? rows_[i][vector]
                         : (words & _mm256_set1_epi32((1 << shift) - 1)) | _mm256_slli_epi32(rows_[i][vector], shift);
    }
    return columns;
  }

  __m256i* rows_[Count];
};

} // namespace ptxi::isa
