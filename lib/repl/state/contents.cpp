#include "repl/state/contents.h"

#include <algorithm>
#include <cstring>

namespace ptxi::repl {

PagedBytes::PagedBytes(std::span<const std::uint8_t> bytes, const PagedBytes* older) : size_(bytes.size()) {
  for (std::size_t offset = 0; offset < size_; offset += kPageBytes) {
    const std::span<const std::uint8_t> part = bytes.subspan(offset, std::min(kPageBytes, size_ - offset));
    const auto holdsPart = [&](const auto& page) {
      return page->size() == part.size() && std::memcmp(page->data(), part.data(), part.size()) == 0;
    };
    if (older != nullptr && offset < older->size_ && holdsPart(older->pages_[pages_.size()]))
      pages_.push_back(older->pages_[pages_.size()]);
    else if (!pages_.empty() && holdsPart(pages_.back()))
      pages_.push_back(pages_.back());
    else
      pages_.push_back(std::make_shared<std::vector<std::uint8_t>>(part.begin(), part.end()));
  }
}

void PagedBytes::copyTo(std::span<std::uint8_t> into, std::size_t offset) const {
  while (!into.empty()) {
    const std::size_t count = std::min(into.size(), kPageBytes - offset % kPageBytes);
    std::memcpy(into.data(), pages_[offset / kPageBytes]->data() + offset % kPageBytes, count);
    into = into.subspan(count);
    offset += count;
  }
}

std::vector<std::uint8_t> PagedBytes::flat() const {
  std::vector<std::uint8_t> bytes(size_);
  copyTo(bytes);
  return bytes;
}

void PagedBytes::update(std::vector<std::uint8_t>& flat, const PagedBytes* held) const {
  flat.resize(size_);
  for (std::size_t offset = 0; offset < size_; offset += kPageBytes)
    if (held == nullptr || !sharesPage(*held, offset))
      std::ranges::copy(*pages_[offset / kPageBytes], &flat[offset]);
}

PagedBytes PagedBytes::withPages(const std::set<std::size_t>& numbers, std::span<const std::uint8_t> flat) const {
  PagedBytes changed = *this;
  for (const std::size_t number : numbers)
    if (number < pages_.size()) {
      const std::span<const std::uint8_t> page = flat.subspan(number * kPageBytes, pages_[number]->size());
      changed.pages_[number] = std::make_shared<std::vector<std::uint8_t>>(page.begin(), page.end());
    }
  return changed;
}

bool PagedBytes::sharesPage(const PagedBytes& other, std::size_t offset) const {
  return size_ == other.size_ && (empty() || pages_[offset / kPageBytes] == other.pages_[offset / kPageBytes]);
}

std::shared_ptr<const Contents> Contents::of(std::span<const std::uint8_t> bytes, std::span<const std::uint8_t> defined,
                                             const Contents* older) {
  return std::make_shared<Contents>(Contents{PagedBytes(bytes, older != nullptr ? &older->bytes : nullptr),
                                             PagedBytes(defined, older != nullptr ? &older->defined : nullptr)});
}

std::shared_ptr<const Contents> Contents::copyOf(const machine::Region& region, const Contents* older) {
  const std::uint8_t* defined = region.defined;
  return of(region.contents(), {defined, defined != nullptr ? region.size : 0}, older);
}

Held Contents::element(ir::Type type, std::uint64_t index) const {
  const auto load = [&](const PagedBytes& from) {
    std::uint64_t bits = 0;
    from.copyTo({reinterpret_cast<std::uint8_t*>(&bits), ir::bytesOf(type)}, index * ir::bytesOf(type));
    return bits;
  };
  return {load(bytes), 0, defined.empty() ? 0 : ~load(defined) & ir::allOnes(type)};
}

bool Contents::sharesPage(const Contents& other, std::size_t offset) const {
  return bytes.sharesPage(other.bytes, offset) && defined.sharesPage(other.defined, offset);
}

} // namespace ptxi::repl
