#include "support/encoding.h"

#include <llvm/Support/ConvertUTF.h>

#include <bit>
#include <optional>
#include <string_view>
#include <vector>

namespace ptxi {
namespace {

/// Without a mark, UTF-16 shows by its first characters: our inputs begin in ASCII, so every second byte is zero.
std::optional<std::endian> utf16Order(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe"))
    return std::endian::little;
  if (bytes.starts_with("\xfe\xff"))
    return std::endian::big;
  if (bytes.size() < 4)
    return std::nullopt;
  if (bytes[0] != 0 && bytes[1] == 0 && bytes[2] != 0 && bytes[3] == 0)
    return std::endian::little;
  if (bytes[0] == 0 && bytes[1] != 0 && bytes[2] == 0 && bytes[3] != 0)
    return std::endian::big;
  return std::nullopt;
}

std::string fromUtf16(std::string_view bytes, std::endian order) {
  const std::size_t high = order == std::endian::little ? 1 : 0;
  std::vector<llvm::UTF16> units(bytes.size() / 2);
  for (std::size_t i = 0; i < units.size(); ++i)
    units[i] = static_cast<llvm::UTF8>(bytes[2 * i + high]) << 8 | static_cast<llvm::UTF8>(bytes[2 * i + 1 - high]);

  constexpr std::size_t kMostBytesPerUnit = 3;
  std::string text(units.size() * kMostBytesPerUnit, '\0');
  const llvm::UTF16* from = units.data();
  auto* const begin = reinterpret_cast<llvm::UTF8*>(text.data());
  llvm::UTF8* to = begin;
  llvm::ConvertUTF16toUTF8(&from, from + units.size(), &to, begin + text.size(), llvm::lenientConversion);
  text.resize(to - begin);
  return text;
}

void unifyLineEnds(std::string& text) {
  std::size_t kept = text.find('\r');
  if (kept == std::string::npos)
    return;
  for (std::size_t i = kept; i < text.size(); ++i)
    if (text[i] != '\r' || text[i + 1] != '\n')
      text[kept++] = text[i] == '\r' ? '\n' : text[i];
  text.resize(kept);
}

} // namespace

std::string_view withoutByteOrderMark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

std::string decodeText(std::string bytes) {
  constexpr std::string_view kEndMarks("\0\x1a", 2);
  if (const auto order = utf16Order(bytes))
    bytes = fromUtf16(bytes, *order);
  bytes.erase(0, bytes.size() - withoutByteOrderMark(bytes).size());
  bytes.resize(bytes.find_last_not_of(kEndMarks) + 1);
  unifyLineEnds(bytes);
  return bytes;
}

} // namespace ptxi
