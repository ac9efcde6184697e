#include "machine/async/transfer.h"

#include "findings/rules/memory.h"
#include "machine/report.h"
#include "machine/warp/definedness.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::machine {
namespace {

constexpr std::uint8_t kAllBitsDefined = 0xff;
constexpr std::uint32_t kSwizzleUnit = 16;

/// Heap memory may be freed while a copy is on its way.
bool stillThere(Warp& warp, const Op& op, Place place, unsigned lane) {
  if (!place || !place.region->freed)
    return true;
  report(warp, {findings::kMemoryRules["use-after-free"], op, laneBit(lane), nullptr, place.region},
         [&](findings::Finding& finding) {
           finding.message = concat(place.region->describe(), " was freed before this copy had completed");
         });
  return false;
}

/// The offset of the first bytes that a store to global memory would use. Fewer than eight undefined bytes in a row may
/// be a struct's padding, unless they are added up.
std::optional<std::uint32_t> firstUsedUndefined(std::span<const std::uint8_t> defined, bool combined) {
  const std::size_t span = combined ? 1 : 8;
  for (std::size_t at = 0; at + span <= defined.size(); at += span)
    if (std::ranges::all_of(defined.subspan(at, span), [](std::uint8_t bits) { return bits == 0; }))
      return at;
  return std::nullopt;
}

} // namespace

Transfer::Transfer() = default;

void Transfer::clear() {
  pieces_.clear();
  laneCopies_.reset();
  held_.clear();
  heldDefined_.clear();
  combine_ = nullptr;
  reduces_ = false;
}

void Transfer::copy(unsigned lane, Place to, Place from, std::uint32_t size) {
  Piece* last = pieces_.empty() ? nullptr : &pieces_.back();
  if (last != nullptr && last->lane == lane && last->flip == 0 && last->to + last->size == to &&
      last->from + last->size == from)
    last->size += size;
  else
    pieces_.push_back({.to = to, .from = from, .size = size, .lane = static_cast<std::uint8_t>(lane)});
}

void Transfer::copySwizzled(unsigned lane, Place to, Place from, std::uint32_t size, std::uint8_t flip) {
  pieces_.push_back({.to = to, .from = from, .size = size, .lane = static_cast<std::uint8_t>(lane), .flip = flip});
}

void Transfer::copyLanes(const Footprint& to, const Footprint* from, std::uint32_t size) {
  const Footprint& source = from != nullptr ? *from : to;
  laneCopies_ = {{to.region, to.origin},
                 {source.region, source.origin},
                 size,
                 to.lanes,
                 from != nullptr ? from->lanes : 0,
                 to.offsets,
                 source.offsets};
  // A kernel issues its copies well ahead, which suits the host too.
  forEachLane(laneCopies_->copied, [&](unsigned lane) { __builtin_prefetch(source.bytesOf(lane), 0, 2); });
}

void Transfer::fill(unsigned lane, Place to, std::uint32_t size, std::uint16_t pattern) {
  pieces_.push_back({to, {}, size, 0, pattern, static_cast<std::uint8_t>(lane), Piece::Source::Pattern});
}

void Transfer::put(unsigned lane, Place to, std::uint32_t size, std::uint64_t value, std::uint64_t undefined) {
  const auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof value>>(value);
  const auto defined = std::bit_cast<std::array<std::uint8_t, sizeof value>>(~undefined);
  pieces_.push_back({.to = to, .size = size, .lane = static_cast<std::uint8_t>(lane)});
  hold(pieces_.back(), {bytes.data(), defined.data()});
}

void Transfer::reduceWith(unsigned elementBytes, Combine combine) {
  convertWith(elementBytes, std::move(combine));
  reduces_ = true;
}

void Transfer::convertWith(unsigned elementBytes, Combine combine) {
  elementBytes_ = elementBytes;
  combine_ = std::move(combine);
}

void Transfer::forEachRange(bool destinations, llvm::function_ref<void(Place, std::uint32_t)> visit) const {
  std::vector<std::pair<Place, std::uint32_t>> ranges;
  for (const Piece& piece : pieces_)
    if (const Place place = destinations ? piece.to : piece.from)
      ranges.emplace_back(place, piece.size);
  const auto addressOf = [](const auto& range) { return range.first.region->base + range.first.offset; };
  if (!std::ranges::is_sorted(ranges, {}, addressOf))
    std::ranges::sort(ranges, {}, addressOf);
  for (auto range = ranges.begin(); range != ranges.end();) {
    auto [first, size] = *range;
    while (++range != ranges.end() && range->first == first + size)
      size += range->second;
    visit(first, size);
  }
}

const Block* Transfer::findBlock(llvm::function_ref<bool(const Block&)> wanted) const {
  for (const Piece& piece : pieces_)
    for (const Place place : {piece.to, piece.source == Piece::Source::Memory ? piece.from : Place()})
      if (place && place.region->block != nullptr && wanted(*place.region->block))
        return place.region->block;
  return nullptr;
}

Transfer::Contents Transfer::contentsOf(const Warp& warp, const Piece& piece) const {
  if (piece.source == Piece::Source::Pattern)
    return {};
  const bool held = piece.source == Piece::Source::Held;
  const std::uint64_t offset = held ? piece.heldAt : piece.from.offset;
  const std::uint8_t* bytes = held ? held_.data() : piece.from.region->bytes;
  const std::uint8_t* defined = held ? heldDefined_.data() : piece.from.region->defined.load();
  const bool whole = !warp.tracksDefinedness || defined == nullptr ||
                     std::count(defined + offset, defined + offset + piece.size, kAllBitsDefined) == piece.size;
  return {bytes + offset, whole ? nullptr : defined + offset};
}

void Transfer::hold(Piece& piece, Contents contents) {
  piece.source = Piece::Source::Held;
  piece.heldAt = held_.size();
  held_.insert(held_.end(), contents.bytes, contents.bytes + piece.size);
  heldDefined_.resize(held_.size(), kAllBitsDefined);
  if (contents.defined != nullptr)
    std::copy_n(contents.defined, piece.size, &heldDefined_[piece.heldAt]);
}

void Transfer::fetch(Warp& warp, const Op& op) {
  for (Piece& piece : pieces_)
    if (piece.source == Piece::Source::Memory && stillThere(warp, op, piece.from, piece.lane))
      hold(piece, contentsOf(warp, piece));
}

void Transfer::deliver(Warp& warp, const Op& op, LaneMask lanes) {
  if (laneCopies_)
    deliverLanes(warp, op, lanes & laneCopies_->lanes);
  for (const Piece& piece : pieces_) {
    if (!hasLane(lanes, piece.lane) || deliverPlainly(warp, piece))
      continue;
    if (piece.flip == 0)
      deliverPiece(warp, op, piece);
    for (std::uint32_t at = 0; piece.flip != 0 && at < piece.size; at += kSwizzleUnit)
      deliverPiece(warp, op,
                   {piece.to + (at ^ piece.flip), piece.from + at, kSwizzleUnit, piece.heldAt + at, 0, piece.lane,
                    piece.source});
  }
}

void Transfer::deliverLanes(Warp& warp, const Op& op, LaneMask lanes) const {
  const auto& [to, from, size, all, copied, toOffsets, fromOffsets] = *laneCopies_;
  const bool mayBeUndefined = copied != 0 && warp.tracksDefinedness && from.region->defined != nullptr;
  if (size != kSwizzleUnit || from.region->freed || mayBeUndefined) {
    for (const unsigned lane : Lanes(lanes)) {
      const bool copies = hasLane(copied, lane);
      const Piece piece = {.to = to + toOffsets[lane],
                           .from = copies ? from + fromOffsets[lane] : Place(),
                           .size = size,
                           .lane = static_cast<std::uint8_t>(lane),
                           .source = copies ? Piece::Source::Memory : Piece::Source::Pattern};
      if (!deliverPlainly(warp, piece))
        deliverPiece(warp, op, piece);
    }
    return;
  }
  std::uint8_t* target = to.region->bytes + to.offset;
  const std::uint8_t* source = from.region->bytes + from.offset;
  forEachLane(lanes & copied, [&, copies = &*laneCopies_](unsigned lane) {
    std::memcpy(target + copies->toOffsets[lane], source + copies->fromOffsets[lane], kSwizzleUnit);
  });
  for (const unsigned lane : Lanes(lanes & ~copied))
    std::memset(target + toOffsets[lane], 0, kSwizzleUnit);
  std::uint8_t* defined = warp.tracksDefinedness ? to.region->defined.load() : nullptr;
  for (const unsigned lane : Lanes(defined != nullptr ? lanes : 0))
    std::memset(defined + to.offset + toOffsets[lane], kAllBitsDefined, kSwizzleUnit);
}

inline bool Transfer::deliverPlainly(Warp& warp, const Piece& piece) const {
  constexpr std::uint32_t kLongestPlain = 128;
  // Bytes within one region may overlap.
  if (piece.source != Piece::Source::Memory || combine_ || piece.size % kSwizzleUnit != 0 ||
      piece.size > kLongestPlain || piece.to.region == piece.from.region)
    return false;
  Region& to = *piece.to.region;
  const Region& from = *piece.from.region;
  if (to.freed || from.freed || (warp.tracksDefinedness && from.defined != nullptr && contentsOf(warp, piece).defined))
    return false;
  std::uint8_t* defined = warp.tracksDefinedness ? to.defined.load() : nullptr;
  for (std::uint32_t at = 0; at < piece.size; at += kSwizzleUnit) {
    const std::uint64_t offset = piece.to.offset + (at ^ piece.flip);
    std::memcpy(to.bytes + offset, from.bytes + piece.from.offset + at, kSwizzleUnit);
    if (defined != nullptr)
      std::memset(defined + offset, kAllBitsDefined, kSwizzleUnit);
  }
  noteWritten(warp, to);
  return true;
}

void Transfer::deliverPiece(Warp& warp, const Op& op, const Piece& piece) const {
  if (!stillThere(warp, op, piece.to, piece.lane) || !stillThere(warp, op, piece.from, piece.lane))
    return;
  const Contents contents = contentsOf(warp, piece);
  deliverBytes(piece, contents.bytes);
  if (warp.tracksDefinedness)
    deliverDefinedness(warp, op, piece, contents.defined);
  noteWritten(warp, *piece.to.region);
}

void Transfer::deliverBytes(const Piece& piece, const std::uint8_t* bytes) const {
  std::uint8_t* to = piece.to.region->bytes + piece.to.offset;
  if (bytes == nullptr && piece.pattern == 0) {
    std::memset(to, 0, piece.size);
  } else if (bytes == nullptr) {
    for (std::uint32_t i = 0; i < piece.size; ++i)
      to[i] = piece.pattern >> i % 2 * 8;
  } else if (!combine_) {
    std::memmove(to, bytes, piece.size);
  } else {
    for (std::uint32_t at = 0; at < piece.size; at += elementBytes_) {
      std::uint64_t old = 0;
      std::uint64_t value = 0;
      std::memcpy(&old, to + at, elementBytes_);
      std::memcpy(&value, bytes + at, elementBytes_);
      value = combine_(old, value);
      std::memcpy(to + at, &value, elementBytes_);
    }
  }
}

void Transfer::deliverDefinedness(Warp& warp, const Op& op, const Piece& piece, const std::uint8_t* defined) const {
  Region& region = *piece.to.region;
  std::uint8_t* to = region.defined;
  if (defined != nullptr && region.space == ir::Space::Global) {
    if (const std::optional<std::uint32_t> at = firstUsedUndefined({defined, piece.size}, reduces_))
      reportUse(warp, op, laneBit(piece.lane),
                {Origin::Kind::Memory, false, &op, piece.from.region, piece.from.offset + *at},
                "in a copy to global memory");
    to = warp.grid->memory->definednessOf(region);
  }
  if (to == nullptr)
    return;
  to += piece.to.offset;
  if (reduces_) {
    for (std::uint32_t i = 0; defined != nullptr && i < piece.size; ++i)
      to[i] &= defined[i];
  } else if (defined != nullptr) {
    std::memmove(to, defined, piece.size);
  } else {
    std::memset(to, kAllBitsDefined, piece.size);
  }
}

} // namespace ptxi::machine
