#pragma once

// Code, its inputs, and what a GPU made of them. A recording is a text file of such cases:
//
//     # A comment.
//     in %a0 b32 3f800000 7fc00005     a register's value in each thread, in hexadecimal
//     run neg.f32 %d0, %a0;            one or more lines of code
//     out %d0 b32 bf800000 7fffffff    a register afterwards; `?` where ptxas's choices decide
//
// A case without `in` lines has the inputs of the one before. It runs as one block, with a thread for each value.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ptxi::recording {

/// One register in every thread.
struct Column {
  std::string name;
  unsigned bits = 32; ///< 1 for a predicate.
  std::vector<std::optional<std::uint64_t>> values;

  bool operator==(const Column&) const = default;
};

struct Case {
  std::string comment; ///< Whole lines, with their `#`.
  std::vector<Column> inputs;
  std::string code;
  std::vector<Column> outputs;

  unsigned threads() const { return outputs.front().values.size(); }
};

/// Throws Error, located at the faulty line.
std::vector<Case> parse(const std::string& path, std::string_view text);
std::string format(std::span<const Case> cases);

inline constexpr std::string_view kModuleHeader = ".version 8.8\n.target sm_90\n.address_size 64\n";

/// The module that runs a case. Its kernel takes two buffers of 64-bit words, with the inputs and for the outputs, one
/// column after another. The code may use `%out`, the address of the thread's first output word, and `%smem`, that of
/// its 16 bytes in the shared array `scratch`.
std::string moduleOf(const Case& test);

/// Says where `actual` first departs from the case's outputs, or nothing.
std::string firstDifference(const Case& test, std::span<const Column> actual);

} // namespace ptxi::recording
