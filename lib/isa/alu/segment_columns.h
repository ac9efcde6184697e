#pragma once

#include "numeric/interpolator.h"
#include "support/lane_mask.h"
#include "support/permute.h"

#include <array>

namespace ptxi::isa {

/// The segment that each lane needs.
struct alignas(64) SegmentRows {
  numeric::Segment of(unsigned lane) const { return {terms[0][lane], terms[1][lane], terms[2][lane]}; }

  std::array<std::int32_t, kWarpSize> indices;
  std::array<std::array<std::int32_t, kWarpSize>, 3> terms;
};

/// An interpolator's table with each coefficient in a column, which is small enough for AVX-512 to permute.
class alignas(64) SegmentColumns {
public:
  [[gnu::noinline]] explicit SegmentColumns(const numeric::Interpolator& table) {
    for (std::size_t index = 0; const numeric::Segment& segment : table.segments) {
      columns_[0].at(index) = segment.constant;
      columns_[1].at(index) = segment.linear;
      columns_[2].at(index++) = segment.quadratic;
    }
  }

  /// Fills in the terms from the indices.
  PTXI_AVX512 void lookUp([[maybe_unused]] SegmentRows& rows) const {
#if defined(__x86_64__)
#pragma GCC unroll 3
    for (std::size_t term = 0; term < columns_.size(); ++term)
      for (std::size_t lane = 0; lane < kWarpSize; lane += kWordsInVector)
        _mm512_store_si512(&rows.terms[term][lane], pickWords<kMostSegments / kWordsInVector>(
                                                        &columns_[term], _mm512_load_si512(&rows.indices[lane])));
#endif
  }

private:
  static constexpr std::size_t kMostSegments = 128;

  std::array<std::array<std::int32_t, kMostSegments>, 3> columns_{};
};

} // namespace ptxi::isa
