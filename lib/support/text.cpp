#include "support/text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Demangle/Demangle.h>

#include <algorithm>

namespace ptxi {

std::string hex(std::uint64_t value, unsigned digits) {
  const std::string number = llvm::utohexstr(value, /*LowerCase=*/true);
  return concat("0x", std::string(digits > number.size() ? digits - number.size() : 0, '0'), number);
}

std::string wideHex(std::uint64_t high, std::uint64_t low, unsigned digits) {
  constexpr unsigned kHalf = 16;
  return digits <= kHalf ? hex(low, digits) : hex(high, digits - kHalf) + hex(low, kHalf).substr(2);
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  return concat('\'', text.substr(0, kLongest), text.size() > kLongest ? "...'" : "'");
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

std::string byteSize(std::uint64_t bytes) {
  for (const auto& [shift, unit] : {std::pair{30, " GiB"}, {20, " MiB"}, {10, " KiB"}})
    if (bytes != 0 && bytes % (std::uint64_t{1} << shift) == 0)
      return concat(bytes >> shift, unit);
  return counted(bytes, "byte");
}

std::string listed(std::span<const std::string> items, std::string_view conjunction) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0)
      text += i + 1 == items.size() ? concat(' ', conjunction, ' ') : ", ";
    text += items[i];
  }
  return text;
}

std::string leftAligned(std::string text, std::size_t width) {
  text.resize(std::max(width, text.size()), ' ');
  return text;
}

std::string rightAligned(std::string text, std::size_t width) {
  text.insert(0, width - std::min(width, text.size()), ' ');
  return text;
}

std::string_view trim(std::string_view text) { return llvm::StringRef(text).trim(); }

std::string oneLine(std::string_view code) {
  std::string line;
  while (!code.empty()) {
    std::size_t gap = llvm::isSpace(code.front()) ? 1 : 0;
    if (code.starts_with("//"))
      gap = std::min(code.find('\n'), code.size());
    else if (code.starts_with("/*"))
      gap = std::min(code.find("*/", 2), code.size() - 2) + 2;
    if (gap == 0)
      line += code.front();
    else if (!line.empty() && line.back() != ' ')
      line += ' ';
    code.remove_prefix(std::max<std::size_t>(gap, 1));
  }
  return std::string(trim(line));
}

bool isAnyOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::optional<std::string_view> closestMatch(std::string_view word, std::span<const std::string_view> candidates) {
  constexpr std::size_t kLongestWord = 256; // Edit distance is quadratic.
  if (word.size() > kLongestWord)
    return std::nullopt;
  std::optional<std::string_view> best;
  unsigned bestDistance = word.size() < 4 ? 2 : 3;
  for (std::string_view candidate : candidates) {
    const unsigned distance = llvm::StringRef(word).edit_distance(candidate, true, bestDistance);
    if (distance < bestDistance) {
      best = candidate;
      bestDistance = distance;
    }
  }
  return best;
}

std::string didYouMean(std::string_view word, std::span<const std::string_view> candidates) {
  const auto match = closestMatch(word, candidates);
  return match ? concat("; did you mean ", quote(*match), '?') : "";
}

std::string demangle(std::string_view symbol) {
  constexpr std::size_t kLongestSymbol = 4096; // The demangler recurses once for each level of nesting.
  if (!symbol.starts_with("_Z") || symbol.size() > kLongestSymbol)
    return std::string(symbol);
  return llvm::demangle(std::string(symbol));
}

} // namespace ptxi
