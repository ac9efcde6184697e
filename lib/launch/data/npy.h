#pragma once

// NumPy's array file: a magic string, a Python dictionary that gives the type and shape, and the elements.

#include "ir/type.h"

#include <span>
#include <string>
#include <vector>

namespace ptxi::launch {

inline constexpr std::size_t kLongestNpyHeader = 1 << 14;

struct NpyHeader {
  ir::Type type = ir::Type::U8;
  std::vector<std::uint64_t> shape;
  std::uint64_t count = 1;
  std::uint64_t size = 0; ///< Of the header itself.
};

bool isNpy(std::string_view start);

/// Reads the header at the `start` of a file of `fileSize` bytes. Throws an Error that names `path`.
NpyHeader parseNpyHeader(const std::string& path, std::string_view start, std::uint64_t fileSize);

/// The type itself, or the unsigned integer of its width if NumPy lacks it.
ir::Type npyTypeFor(ir::Type type);

/// What goes before the elements.
std::string npyHeader(ir::Type type, std::span<const std::uint64_t> shape);

} // namespace ptxi::launch
