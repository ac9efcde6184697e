#include "runtime/order/access_set.h"

#include <algorithm>
#include <bit>

namespace ptxi::runtime {
namespace {

constexpr std::uint64_t kWholeWord = ~std::uint64_t{0};

/// The bits of word `index` for the bytes from `begin` up to `end`, some of which are in that word.
std::uint64_t bitsOfRange(unsigned index, unsigned begin, unsigned end) {
  const unsigned below = begin > 64 * index ? begin - 64 * index : 0;
  const unsigned above = end < 64 * (index + 1) ? 64 * (index + 1) - end : 0;
  return kWholeWord << below & kWholeWord >> above;
}

std::uint64_t keyOf(Address page, AccessClass kind) {
  return page | static_cast<unsigned>(kind.use) << 2 | (kind.beforeWait ? 2U : 0U) | (kind.afterTrigger ? 1U : 0U);
}

bool shareALine(const machine::Op& a, const machine::Op& b) {
  const ir::DebugLocation& first = a.instruction().debug;
  const ir::DebugLocation& second = b.instruction().debug;
  return first.line != 0 && first.line == second.line && first.file == second.file &&
         first.inlinedAt == second.inlinedAt;
}

} // namespace

std::uint64_t PageMask::word(unsigned index) const { return words_.empty() ? (full_ ? kWholeWord : 0) : words_[index]; }

void PageMask::expand() {
  if (words_.empty())
    words_.assign(kWords, std::exchange(full_, false) ? kWholeWord : 0);
}

void PageMask::add(unsigned begin, unsigned end) {
  if (full_ || end - begin == kPageBytes) {
    *this = {};
    full_ = true;
    return;
  }
  expand();
  for (unsigned index = begin / 64; 64 * index < end; ++index)
    words_[index] |= bitsOfRange(index, begin, end);
}

void PageMask::add(const PageMask& other) {
  expand();
  for (unsigned index = 0; index < kWords; ++index)
    words_[index] |= other.word(index);
}

void PageMask::remove(const PageMask& other) {
  if (other.full_) {
    *this = {};
    return;
  }
  expand();
  for (unsigned index = 0; index < kWords; ++index)
    words_[index] &= ~other.word(index);
}

void PageMask::compact() {
  if (covers(0, kPageBytes))
    add(0, kPageBytes);
}

bool PageMask::empty() const { return !full_ && std::ranges::count(words_, 0U) == std::ssize(words_); }

bool PageMask::covers(unsigned begin, unsigned end) const {
  for (unsigned index = begin / 64; !full_ && 64 * index < end; ++index)
    if ((bitsOfRange(index, begin, end) & ~word(index)) != 0)
      return false;
  return true;
}

PageMask::Overlap PageMask::overlap(const PageMask& other) const {
  Overlap overlap;
  for (unsigned index = 0; index < kWords; ++index) {
    const std::uint64_t common = word(index) & other.word(index);
    if (common == 0)
      continue;
    if (overlap.count == 0)
      overlap.first = 64 * index + std::countr_zero(common);
    overlap.last = 64 * index + 63 - std::countl_zero(common);
    overlap.count += std::popcount(common);
  }
  return overlap;
}

PageAccesses& AccessSet::entryFor(Address page, AccessClass kind, const machine::Op* op) {
  const std::uint64_t key = keyOf(page, kind);
  PageAccesses*& recent = recent_[key * 0x9e3779b97f4a7c15 >> 58];
  if (recent == nullptr || recent->page != page || recent->kind != kind)
    recent = &entries_.try_emplace(key, PageAccesses{page, kind, {}, op}).first->second;
  if (recent->op != op && recent->onOneLine)
    recent->onOneLine = shareALine(*recent->op, *op);
  return *recent;
}

void AccessSet::add(Address address, std::uint64_t size, AccessClass kind, const machine::Op* op) {
  while (size != 0) {
    const std::uint64_t offset = address % kPageBytes;
    const std::uint64_t part = std::min(size, kPageBytes - offset);
    entryFor(address - offset, kind, op).bytes.add(offset, offset + part);
    address += part;
    size -= part;
  }
}

void AccessSet::add(const Block& block, Use use) {
  block.forEachRow([&](std::uint64_t offset) { add(block.start.address + offset, block.extent.width, {use}); });
}

void AccessSet::add(AccessSet other) {
  if (entries_.empty()) {
    *this = std::move(other);
    return;
  }
  for (const auto& [key, accesses] : other.entries_) {
    PageAccesses& entry = entryFor(accesses.page, accesses.kind, accesses.op);
    entry.bytes.add(accesses.bytes);
    entry.onOneLine &= accesses.onOneLine;
  }
}

std::vector<PageAccesses> AccessSet::take() {
  std::vector<PageAccesses> pages;
  pages.reserve(entries_.size());
  for (auto& entry : entries_)
    pages.emplace_back(std::move(entry.second)).bytes.compact();
  *this = {};
  std::ranges::sort(pages, {}, [](const PageAccesses& accesses) { return keyOf(accesses.page, accesses.kind); });
  return pages;
}

} // namespace ptxi::runtime
