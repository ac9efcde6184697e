#include "support/encoding.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/ConvertUTF.h>

namespace ptxi {
namespace {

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
  // Launch and rules files of version 1 may be UTF-16 with no mark. They begin in ASCII, so one of two bytes is zero.
  if (bytes.size() >= 2 && (bytes[0] == 0) != (bytes[1] == 0))
    bytes.insert(0, bytes[0] == 0 ? "\xfe\xff" : "\xff\xfe");
  const llvm::ArrayRef<char> units(bytes.data(), bytes.size() / 2 * 2);
  if (std::string text; llvm::hasUTF16ByteOrderMark(units) && llvm::convertUTF16ToUTF8String(units, text))
    bytes = std::move(text);
  bytes.erase(0, bytes.size() - withoutByteOrderMark(bytes).size());
  bytes.resize(bytes.find_last_not_of(kEndMarks) + 1);
  unifyLineEnds(bytes);
  return bytes;
}

} // namespace ptxi
