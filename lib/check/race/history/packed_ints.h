#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>

namespace ptxi::check {

/// An array of numbers, each of which takes only as many bytes as the largest has needed.
class PackedInts {
public:
  PackedInts() = default;
  /// The numbers start as zeros.
  PackedInts(std::uint32_t size, unsigned width)
      : bytes_(std::make_unique<std::uint8_t[]>(std::size_t{size} * width + kPadding)), size_(size), width_(width) {}

  static unsigned widthOf(std::uint64_t value) { return (std::bit_width(value | 1) + 7) / 8; }

  const void* addressOf(std::size_t index) const { return bytes_.get() + index * width_; }
  std::uint32_t size() const { return size_; }
  std::size_t heapBytes() const { return size_ == 0 ? 0 : std::size_t{size_} * width_ + kPadding; }

  std::uint64_t operator[](std::size_t index) const { return wordAt(index) & mask(); }

  bool fits(std::uint64_t value) const { return value <= mask(); }

  void set(std::size_t index, std::uint64_t value) {
    if (!fits(value)) [[unlikely]]
      widen(widthOf(value));
    const std::uint64_t word = (wordAt(index) & ~mask()) | value;
    std::memcpy(&bytes_[index * width_], &word, sizeof word);
  }

  void fillWithZeros() { std::memset(bytes_.get(), 0, std::size_t{size_} * width_); }

  void insertZeros(std::size_t index, std::uint32_t count) {
    PackedInts longer(size_ + count, width_);
    std::memcpy(longer.bytes_.get(), bytes_.get(), index * width_);
    std::memcpy(&longer.bytes_[(index + count) * width_], &bytes_[index * width_], (size_ - index) * width_);
    *this = std::move(longer);
  }

private:
  static_assert(std::endian::native == std::endian::little);
  /// Lets the last number be moved as a whole 64-bit word, like the others.
  static constexpr std::size_t kPadding = 7;

  std::uint64_t mask() const { return ~std::uint64_t{0} >> (64 - 8 * width_); }
  std::uint64_t wordAt(std::size_t index) const {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes_[index * width_], sizeof word);
    return word;
  }
  [[gnu::noinline]] void widen(unsigned width) {
    PackedInts wider(size_, width);
    for (std::size_t index = 0; index < size_; ++index)
      std::memcpy(&wider.bytes_[index * width], &bytes_[index * width_], width_);
    *this = std::move(wider);
  }

  std::unique_ptr<std::uint8_t[]> bytes_;
  std::uint32_t size_ = 0;
  std::uint32_t width_ = 1;
};

} // namespace ptxi::check
