#pragma once

#include "ir/type.h"

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace ptxi::launch {

/// What a buffer, a variable or a parameter starts with. Long contents are described, not held, and go straight into
/// the simulated memory.
struct Array {
  struct Undefined {};
  struct Listed {
    std::vector<std::uint8_t> bytes;
  };
  struct Filled {
    std::uint64_t bits = 0;
  };
  /// 0, 1, 2 and so on.
  struct Iota {};
  /// The same on every run: floats in [0, 1), integers over their whole range.
  struct Random {
    std::uint64_t seed = 0;
  };
  struct InFile {
    std::string path;
    std::uint64_t offset = 0;
  };

  using Contents = std::variant<Undefined, Listed, Filled, Iota, Random, InFile>;

  ir::Type type = ir::Type::U8;
  std::uint64_t count = 0;
  Contents contents;
  /// The dimensions of the .npy file that it came from, to be saved with again.
  std::vector<std::uint64_t> shape;

  /// A longer array could not be sized without overflow; `--max-memory` is the limit that users meet.
  static constexpr std::uint64_t kLongest = std::uint64_t{1} << 56;

  static Array of(ir::Type type, std::span<const std::uint64_t> elements);
  /// Pairs of hex digits, in memory order. Throws Error.
  static Array ofHex(std::string_view digits);

  std::uint64_t size() const { return count * ir::bytesOf(type); }
  bool defined() const { return !std::holds_alternative<Undefined>(contents); }

  /// Throws Error unless it has `expected` elements.
  void expectCount(std::uint64_t expected) const;
  /// Fills `size()` bytes, unless it is undefined. Throws Error.
  void writeTo(std::span<std::uint8_t> bytes) const;
  std::vector<std::uint8_t> bytes() const;
};

} // namespace ptxi::launch
