#include "check/race/shadow.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include <utility>

namespace ptxi::check {

namespace {

constexpr std::uint64_t kFirstBytesOfWords = 0x1111'1111'1111'1111;

/// Moves bit i of 16 to place 4i.
std::uint64_t spreadToWords(std::uint64_t bits) {
  bits = (bits | bits << 24) & 0x0000'00ff'0000'00ff;
  bits = (bits | bits << 12) & 0x000f'000f'000f'000f;
  bits = (bits | bits << 6) & 0x0303'0303'0303'0303;
  return (bits | bits << 3) & kFirstBytesOfWords;
}

/// Moves bit 4i to place i.
LaneMask gatherFromWords(std::uint64_t bits) {
  bits &= kFirstBytesOfWords;
  bits = (bits | bits >> 3) & 0x0303'0303'0303'0303;
  bits = (bits | bits >> 6) & 0x000f'000f'000f'000f;
  bits = (bits | bits >> 12) & 0x0000'00ff'0000'00ff;
  return (bits | bits >> 24) & 0xffff;
}

} // namespace

ByteMask Section::bytesWithGaps() const {
  if (stride == 4 && size <= 4) {
    const unsigned first = lowestLane(lanes);
    const LaneMask words = lanes >> first;
    const ByteMask starts = ByteMask{spreadToWords(words >> 16)} << 64 | spreadToWords(words & 0xffff);
    return starts * byteRange(0, size) << offsetOf(first);
  }
  ByteMask all = 0;
  for (const unsigned lane : Lanes(lanes))
    all |= byteRange(offsetOf(lane), size);
  return all;
}

LaneMask Section::lanesTouching(unsigned first, unsigned count) const {
  const unsigned lowest = lowestLane(lanes);
  const unsigned start = offsetOf(lowest);
  if (first + count <= start)
    return 0;
  if (stride == 0)
    return first < start + size ? lanes : 0;
  const unsigned below = first < start + size ? 0 : (first - start - size) / stride + 1;
  const unsigned upTo = (first + count - 1 - start) / stride + 1;
  return lanes & firstLanes(lowest + upTo) & ~firstLanes(lowest + below);
}

LaneMask Section::lanesWithin(ByteMask bytes) const {
  if ((byteRange(begin, end - begin) & ~bytes) == 0)
    return lanes;
  if (stride == 4 && size == 4) {
    const unsigned first = lowestLane(lanes);
    const ByteMask starts = (bytes & bytes >> 1 & bytes >> 2 & bytes >> 3) >> offsetOf(first);
    return lanes & (gatherFromWords(starts >> 64) << 16 | gatherFromWords(starts)) << first;
  }
  LaneMask within = 0;
  for (const unsigned lane : Lanes(lanes))
    if ((byteRange(offsetOf(lane), size) & ~bytes) == 0)
      within |= laneBit(lane);
  return within;
}

namespace {

/// One section of the whole words among `bytes`, and up to four of the bytes that remain.
llvm::SmallVector<Section, 5> sectionsCovering(ByteMask bytes) {
  llvm::SmallVector<Section, 5> sections;
  const auto take = [&](std::uint8_t origin, std::uint8_t size) {
    const ByteMask starts = size == 4 ? bytes & bytes >> 1 & bytes >> 2 & bytes >> 3 : bytes >> origin;
    const Section section = {
        gatherFromWords(starts >> 64) << 16 | gatherFromWords(starts), origin, 4, size, 0, kLineBytes};
    if (section.lanes != 0) {
      bytes &= ~section.bytes();
      sections.push_back(section);
    }
  };
  take(0, 4);
  for (std::uint8_t byte = 0; byte < 4 && bytes != 0; ++byte)
    take(byte, 1);
  return sections;
}

/// Counts for each byte the blocks that have a record there, up to a limit.
class BlockQuota {
public:
  explicit BlockQuota(unsigned limit) : atLeast_(limit, 0) {}

  bool admits(BlockId block, ByteMask bytes) {
    ByteMask& own = bytesOfBlock_[block];
    ByteMask fresh = bytes & ~own;
    if ((bytes & own) == 0 && (fresh & ~atLeast_.back()) == 0)
      return false;
    own |= fresh;
    for (ByteMask& level : atLeast_)
      fresh &= std::exchange(level, level | fresh);
    return true;
  }

private:
  llvm::SmallDenseMap<std::uint64_t, ByteMask, 16> bytesOfBlock_;
  /// Element i: the bytes that more than i blocks have.
  llvm::SmallVector<ByteMask, 16> atLeast_;
};

} // namespace

void Bin::compact(BlockId current, unsigned blocksKept) {
  llvm::SmallDenseMap<std::pair<std::uint64_t, BlockId>, LaneMask, 16> later(
      std::bit_ceil(static_cast<unsigned>(2 * records.size())));
  BlockQuota quota(blocksKept);
  for (Record& record : llvm::reverse(records)) {
    Section& section = record.section;
    const std::uint64_t shape = section.origin | section.stride << 8 | section.size << 16;
    LaneMask& taken = later[{shape << 16 | record.epoch.track.bits(), record.epoch.block}];
    section.lanes &= ~std::exchange(taken, taken | section.lanes);
    if (section.lanes != 0 && record.epoch.block != current && !quota.admits(record.epoch.block, section.bytes()))
      section.lanes = 0;
  }
  llvm::erase_if(records, [](const Record& record) { return record.section.lanes == 0; });
}

void Bin::condense(const Epoch& standIn) {
  constexpr std::size_t kMostNamed = 8;
  llvm::SmallVector<std::pair<const machine::Op*, ByteMask>, kMostNamed> bytesOfOp;
  ByteMask all = 0;
  for (const Record& record : records) {
    auto* found = llvm::find_if(bytesOfOp, [&](const auto& each) { return each.first == record.op; });
    const ByteMask bytes = record.section.bytes();
    (found != bytesOfOp.end() ? *found : bytesOfOp.emplace_back(record.op, 0)).second |= bytes;
    all |= bytes;
  }
  llvm::SmallVector<Record, kMostNamed> condensed;
  const auto add = [&](const machine::Op* op, ByteMask bytes) {
    for (const Section& section : sectionsCovering(bytes))
      condensed.emplace_back(op, standIn, section, 0);
  };
  for (const auto& [op, bytes] : bytesOfOp)
    add(op, bytes);
  if (condensed.size() > kMostNamed) {
    condensed.clear();
    add(nullptr, all);
  }
  if (condensed.size() < records.size())
    records.assign(condensed.begin(), condensed.end());
}

void Bin::reallocate(std::size_t capacity) {
  decltype(records) moved;
  moved.reserve(capacity);
  moved.append(records);
  // Assigning would keep a larger buffer.
  std::destroy_at(&records);
  std::construct_at(&records, std::move(moved));
}

Bin& Line::newBin(const AccessClass& accessClass) {
  Bin* bin = llvm::find_if(bins, [](const Bin& each) { return each.touched == 0; });
  if (bin == bins.end())
    bin = &bins.emplace_back();
  bin->accessClass = accessClass;
  return *bin;
}

void Line::dropFreeBins() {
  llvm::erase_if(bins, [](const Bin& bin) { return bin.touched == 0; });
  if (bins.size() != 1 || bins.capacity() == 1)
    return;
  Bin only = std::move(bins.front());
  std::destroy_at(&bins);
  std::construct_at(&bins)->push_back(std::move(only));
}

Shadow::Shadow(std::uint64_t bytes)
    : lines_((bytes + kLineBytes - 1) / kLineBytes), pages_((lines_ + kPageLines - 1) / kPageLines) {}

Shadow::~Shadow() {
  for (const std::atomic<Line*>& page : pages_)
    delete[] page.load();
}

Line* Shadow::makePage(std::uint64_t page) {
  Line* made = new Line[std::min(kPageLines, lines_ - page * kPageLines)];
  Line* present = nullptr;
  if (pages_[page].compare_exchange_strong(present, made))
    return made;
  delete[] made;
  return present;
}

Shadow& GlobalShadows::of(const machine::Region& region) {
  const std::lock_guard lock(mutex_);
  const auto [entry, added] = shadows_.try_emplace(&region, region.base % kLineBytes + region.allocatedSize);
  if (added)
    entry->second.writable = targets_.contains(region);
  return entry->second;
}

} // namespace ptxi::check
