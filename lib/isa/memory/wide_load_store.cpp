#include "isa/memory/wide_load_store.h"

#if defined(__x86_64__)

#include "isa/memory/access_shape.h"
#include "machine/memory/packed_lanes.h"
#include "machine/memory/window.h"
#include "support/processor.h"

namespace ptxi::isa {
namespace wide {
namespace {

using machine::Access;
using machine::PackedLanes;
using machine::Spread;

/// The lanes of an access as whole words or double words: `Count` rows of them, or one for elements that share a word.
template <class Element, unsigned Count>
struct Shape {
  using Word = detail::WordOf<Element>;
  static constexpr unsigned kSize = Count * sizeof(Element);
  static constexpr unsigned kWords = std::max<unsigned>(kSize / sizeof(Word), 1);
  static constexpr unsigned kPerWord = std::max<unsigned>(4 / sizeof(Element), 1);
  static constexpr unsigned kRowVectors = kWarpSize * sizeof(Word) / sizeof(__m512i);
};

/// Takes the even words to the front and the odd ones to the back. Done until the words of a lane are used up, that
/// sorts them into rows.
template <class Word, unsigned Size>
PTXI_AVX512 PackedLanes<Size> unzip(const PackedLanes<Size>& in) {
  PackedLanes<Size> out;
  constexpr unsigned kPairs = PackedLanes<Size>::kCount / 2;
  for (unsigned i = 0; i < in.kCount; ++i)
    out.vectors[i] = machine::fromPairs<Word>(in.vectors[i % kPairs * 2], in.vectors[i % kPairs * 2 + 1], i / kPairs);
  return out;
}

/// Undoes `unzip`.
template <class Word, unsigned Size>
PTXI_AVX512 PackedLanes<Size> zip(const PackedLanes<Size>& in) {
  PackedLanes<Size> out;
  for (unsigned i = 0; i < in.kCount; ++i) {
    const __m512i even = in.vectors[i / 2];
    const __m512i odd = in.vectors[i / 2 + in.kCount / 2];
    if constexpr (sizeof(Word) == 4) {
      const __m512i picks = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      out.vectors[i] = _mm512_permutex2var_epi32(even, _mm512_add_epi32(picks, _mm512_set1_epi32(i % 2 * 8)), odd);
    } else {
      const __m512i picks = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
      out.vectors[i] = _mm512_permutex2var_epi64(even, _mm512_add_epi64(picks, _mm512_set1_epi64(i % 2 * 4)), odd);
    }
  }
  return out;
}

/// Element `index` of the words of a row, extended.
template <class Element>
PTXI_AVX512 __m512i elementOf(__m512i words, unsigned index) {
  if constexpr (sizeof(Element) >= 4) {
    return words;
  } else {
    constexpr unsigned kSpare = 32 - 8 * sizeof(Element);
    const __m512i top = _mm512_slli_epi32(words, kSpare - index * 8 * sizeof(Element));
    return std::is_signed_v<Element> ? _mm512_srai_epi32(top, kSpare) : _mm512_srli_epi32(top, kSpare);
  }
}

template <class Word>
PTXI_AVX512 void setPart(Word* row, std::size_t part, LaneMask lanes, __m512i values) {
  if constexpr (sizeof(Word) == 4)
    _mm512_mask_store_epi32(row + 16 * part, lanes >> 16 * part, values);
  else
    _mm512_mask_store_epi64(row + 8 * part, lanes >> 8 * part, values);
}

template <class Element, unsigned Count>
PTXI_AVX512 void broadcastInto(const Warp& warp, const Slot* slots, const Spread& spread) {
  using S = Shape<Element, Count>;
  for (unsigned i = 0; i < Count; ++i) {
    const auto value = machine::loadValue<Element>(spread.bytes + spread.first + i * sizeof(Element));
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): s8 is sign-extended.
    const __m512i values = sizeof(Element) == 8 ? _mm512_set1_epi64(value) : _mm512_set1_epi32(value);
    auto* row = warp.row<typename S::Word>(slots[i]);
    for (unsigned part = 0; part < S::kRowVectors; ++part)
      setPart(row, part, spread.lanes, values);
  }
}

template <class Element, unsigned Count>
PTXI_AVX512 void fetchInto(const Warp& warp, const Slot* slots, const Spread& spread) {
  using S = Shape<Element, Count>;
  PackedLanes<S::kSize> words = machine::fetchLanes<S::kSize>(spread.bytes, spread);
  for (unsigned mixed = S::kWords; mixed > 1; mixed /= 2)
    words = unzip<typename S::Word>(words);
  for (unsigned i = 0; i < Count; ++i) {
    auto* row = warp.row<typename S::Word>(slots[i]);
    for (unsigned part = 0; part < S::kRowVectors; ++part)
      setPart(row, part, spread.lanes,
              elementOf<Element>(words.vectors[i / S::kPerWord * S::kRowVectors + part], i % S::kPerWord));
  }
}

/// Returns false, having done nothing, unless all lanes lie within so many vectors, all of which are defined.
template <class Element, unsigned Count, unsigned Vectors>
PTXI_AVX512 bool pickInto(const Warp& warp, const Slot* slots, const Spread& spread) {
  using S = Shape<Element, Count>;
  machine::Window<Vectors> window;
  if (sizeof(Element) > 4 || !window.template placeOver<S::kSize>(spread) || !window.isDefined(spread.defined))
    return false;
  const bool repeats = Vectors > 2 && window.hasEqualHalves();
  __m512i words[S::kWords][2];
#pragma GCC unroll 4
  for (unsigned i = 0; i < S::kWords; ++i) {
    words[i][0] = window.template words<S::kSize>(spread.bytes, 0, i);
    words[i][1] = repeats ? words[i][0] : window.template words<S::kSize>(spread.bytes, 1, i);
  }
#pragma GCC unroll 8
  for (unsigned i = 0; i < Count; ++i)
    for (unsigned half = 0; half < 2; ++half)
      setPart(warp.row<std::uint32_t>(slots[i]), half, spread.lanes,
              elementOf<Element>(words[i / S::kPerWord][half], i % S::kPerWord));
  return true;
}

template <class Element, unsigned Count>
PTXI_AVX512 auto packedFrom(const Warp& warp, const Slot* slots) {
  using S = Shape<Element, Count>;
  PackedLanes<S::kSize> words;
  for (unsigned i = 0; i < Count; ++i) {
    const unsigned shift = i % S::kPerWord * 8 * sizeof(Element);
    for (unsigned part = 0; part < S::kRowVectors; ++part) {
      const __m512i values = warp.row<__m512i>(slots[i])[part];
      __m512i& word = words.vectors[i / S::kPerWord * S::kRowVectors + part];
      word = shift == 0 ? values
                        : _mm512_or_si512(_mm512_and_si512(word, _mm512_set1_epi32(machine::lowBits(shift))),
                                          _mm512_slli_epi32(values, shift));
    }
  }
  for (unsigned mixed = S::kWords; mixed > 1; mixed /= 2)
    words = zip<typename S::Word>(words);
  return words;
}

bool isWatched(const Warp& warp, const Spread& spread) {
  return warp.observed && (spread.laneStride == 0 || !warp.grid->privateAccessObservers.empty());
}

template <unsigned Size>
void prefetchOnward(const Spread& spread) {
  if (spread.contiguous && spread.region->space == ir::Space::Global)
    machine::prefetchAhead(spread.bytes + spread.first, kWarpSize * Size);
}

template <class Element, unsigned Count, bool Instrumented>
[[gnu::noinline]] PTXI_AVX512 const Op* load(Warp& warp, const Op& op, LaneMask lanes) {
  constexpr unsigned kSize = Count * sizeof(Element);
  Spread spread;
  if (!machine::findSpread<kSize, Instrumented>(warp, op, lanes, spread)) [[unlikely]]
    return unrefined(warp, op, lanes);
  const Slot* slots = Count <= op.dst.size() ? op.dst.data() : op.destinations().data();
  if (spread.uniform || spread.contiguous ||
      !(pickInto<Element, Count, 2>(warp, slots, spread) || pickInto<Element, Count, 8>(warp, slots, spread))) {
    if ((kSize < 4 && spread.laneStride == 0 && spread.region->size < 4) || !machine::allDefined<kSize>(spread))
        [[unlikely]]
      return unrefined(warp, op, lanes);
    prefetchOnward<kSize>(spread);
    if (spread.uniform)
      broadcastInto<Element, Count>(warp, slots, spread);
    else
      fetchInto<Element, Count>(warp, slots, spread);
  }
  if constexpr (Instrumented) {
    for (unsigned i = 0; i < Count; ++i)
      markDefined(*warp.frame, slots[i], lanes);
    if (machine::Footprint footprint; isWatched(warp, spread)) {
      machine::describeSpread<kSize>(warp, spread, footprint);
      announce(warp, op, machine::unpackFlags<Access>(op.flags), footprint);
    }
  }
  return op.next();
}

template <class Element, unsigned Count, bool Instrumented>
[[gnu::noinline]] PTXI_AVX512 const Op* store(Warp& warp, const Op& op, LaneMask lanes) {
  constexpr unsigned kSize = Count * sizeof(Element);
  const Slot* slots = (Count < op.src.size() ? op.src.data() : op.sources().data()) + 1;
  LaneMask undefined = 0;
  for (unsigned i = 0; Instrumented && i < Count; ++i)
    undefined |= undefinedLanes(*warp.frame, slots[i]);
  Spread spread;
  if ((undefined & lanes) != 0 || !machine::findSpread<kSize, Instrumented>(warp, op, lanes, spread)) [[unlikely]]
    return unrefined(warp, op, lanes);
  prefetchOnward<kSize>(spread);
  const auto access = machine::unpackFlags<Access>(op.flags);
  const bool watched = Instrumented && isWatched(warp, spread);
  machine::Footprint footprint;
  if (watched) {
    machine::describeSpread<kSize>(warp, spread, footprint);
    announceStore(warp, op, access, footprint, {warp, {slots, Count}, sizeof(Element)});
  }
  machine::putLanes(spread.bytes, spread, packedFrom<Element, Count>(warp, slots));
  machine::defineAll<kSize>(spread);
  noteWritten(warp, *spread.region);
  if (watched)
    announce(warp, op, access, footprint);
  return op.next();
}

/// For words at shared addresses that depend on the thread alone.
template <bool Instrumented>
PTXI_AVX512 const Op* loadFixedQuarters(Warp& warp, const Op& op, LaneMask lanes) {
  using Word = std::uint32_t;
  const machine::Quarters& quarters = warp.fixedQuarters[op.site];
  std::uint8_t* defined = Instrumented && quarters.region != nullptr ? definednessIn(warp, *quarters.region) : nullptr;
  if (lanes != kAllLanes || quarters.region == nullptr ||
      (defined != nullptr && !machine::allDefined<Word>(quarters, defined))) [[unlikely]]
    return learnQuarters<sizeof(Word), load<Word, 1, Instrumented>>(warp, op, lanes);
  const std::uint8_t* bytes = quarters.region->bytes;
  auto* row = warp.row<__m512i>(op.dst[0]);
  for (std::size_t half = 0; half < 2; ++half) {
    const std::uint8_t* low = bytes + quarters.offsets[2 * half];
    const std::uint8_t* high = bytes + quarters.offsets[2 * half + 1];
    row[half] = quarters.repeated
                    ? _mm512_mask_set1_epi32(_mm512_set1_epi32(machine::loadValue<int>(low)), 0xff00,
                                             machine::loadValue<int>(high))
                    : _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_epi32(low)), _mm256_loadu_epi32(high), 1);
  }
  if constexpr (Instrumented) {
    markDefined(*warp.frame, op.dst[0], kAllLanes);
    machine::Footprint footprint;
    machine::describeQuarters<sizeof(Word)>(quarters, defined, footprint);
    announce(warp, op, machine::unpackFlags<Access>(op.flags), footprint);
  }
  return op.next();
}

template <class Element, unsigned Count, bool Instrumented>
Handler handlerFor(const Op& op) {
  const auto access = machine::unpackFlags<Access>(op.flags);
  const bool loads = access.kind == machine::AccessKind::Load;
  if (loads && sizeof(Element) == 4 && Count == 1 && access.space == ir::Space::Shared &&
      op.src[0].bank == machine::Bank::Thread && op.src[0].kind == machine::RowKind::Word)
    return loadFixedQuarters<Instrumented>;
  return loads ? load<Element, Count, Instrumented> : store<std::make_unsigned_t<Element>, Count, Instrumented>;
}

} // namespace
} // namespace wide

Handler wideAccessHandler(const Op& op, bool instrumented) {
  if (!useAvx512())
    return nullptr;
  return byShape(op.instruction(), nullptr, [&]<class Element, class Count>(Element, Count) {
    return instrumented ? wide::handlerFor<Element, Count::value, true>(op)
                        : wide::handlerFor<Element, Count::value, false>(op);
  });
}

} // namespace ptxi::isa

#else

ptxi::machine::Handler ptxi::isa::wideAccessHandler(const machine::Op& /*op*/, bool /*instrumented*/) {
  return nullptr;
}

#endif
