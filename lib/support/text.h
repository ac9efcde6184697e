#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptxi {

inline void appendPart(std::string& text, std::string_view part) { text += part; }
inline void appendPart(std::string& text, char part) { text += part; }
template <std::integral T>
void appendPart(std::string& text, T number) {
  text += std::to_string(number);
}

/// Joins strings, characters and integers.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (appendPart(text, parts), ...);
  return text;
}

/// "0x001f", padded to at least `digits` digits.
std::string hex(std::uint64_t value, unsigned digits = 1);
/// The same for 128 bits; `high` is left out unless there are more than 16 digits.
std::string wideHex(std::uint64_t high, std::uint64_t low, unsigned digits);

/// The user's text in single quotes, cut short if it is long.
std::string quote(std::string_view text);

/// "1 byte" or "4 bytes".
std::string counted(std::uint64_t count, std::string_view noun);

/// "256 MiB" where a unit divides the size, else "1000 bytes".
std::string byteSize(std::uint64_t bytes);

/// "a, b or c", for the conjunction "or".
std::string listed(std::span<const std::string> items, std::string_view conjunction);

/// With spaces added up to `width`.
std::string leftAligned(std::string text, std::size_t width);
std::string rightAligned(std::string text, std::size_t width);

std::string_view trim(std::string_view text);

/// Code without its comments, and with one space for each gap.
std::string oneLine(std::string_view code);

inline bool mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
bool isAnyOf(std::string_view word, std::initializer_list<std::string_view> words);

/// The parts between separators, empty ones too.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The candidate that `word` is most likely a misspelling of, if any is near.
std::optional<std::string_view> closestMatch(std::string_view word, std::span<const std::string_view> candidates);

/// "; did you mean 'x'?", or nothing.
std::string didYouMean(std::string_view word, std::span<const std::string_view> candidates);

/// A C++ symbol as its source spells it; any other name comes back unchanged.
std::string demangle(std::string_view symbol);

} // namespace ptxi
