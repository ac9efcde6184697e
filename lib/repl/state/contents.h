#pragma once

#include "machine/memory/region.h"
#include "repl/state/value.h"

#include <set>

namespace ptxi::repl {

/// Bytes that never change. Two versions of a buffer share the pages that are equal, so a version costs what it
/// changes.
class PagedBytes {
public:
  static constexpr std::size_t kPageBytes = 1 << 14;

  PagedBytes() = default;
  explicit PagedBytes(std::span<const std::uint8_t> bytes, const PagedBytes* older = nullptr);

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  /// Fills `into` with the bytes from `offset` on.
  void copyTo(std::span<std::uint8_t> into, std::size_t offset = 0) const;
  std::vector<std::uint8_t> flat() const;
  /// Makes `flat` equal to these bytes. If it equals `held` now, only the pages that differ are copied.
  void update(std::vector<std::uint8_t>& flat, const PagedBytes* held) const;
  /// These bytes, with the pages of those numbers taken from `flat`.
  PagedBytes withPages(const std::set<std::size_t>& numbers, std::span<const std::uint8_t> flat) const;
  /// Whether the two have one page at that offset, and so are equal there.
  bool sharesPage(const PagedBytes& other, std::size_t offset) const;

private:
  std::size_t size_ = 0;
  std::vector<std::shared_ptr<const std::vector<std::uint8_t>>> pages_;
};

/// Bytes, and for each which of its bits are defined.
struct Contents {
  PagedBytes bytes;
  PagedBytes defined; ///< Empty if all are.

  static std::shared_ptr<const Contents> of(std::span<const std::uint8_t> bytes, std::span<const std::uint8_t> defined,
                                            const Contents* older = nullptr);
  static std::shared_ptr<const Contents> copyOf(const machine::Region& region, const Contents* older = nullptr);

  Held element(ir::Type type, std::uint64_t index) const;
  bool sharesPage(const Contents& other, std::size_t offset) const;
};

} // namespace ptxi::repl
