#include "support/comments.h"

#include <algorithm>

namespace ptxi {
namespace {

/// The offset after the string that opens at `at`. A string ends with its line at the latest.
std::size_t endOfString(std::string_view text, std::size_t at) {
  for (++at; at < text.size() && text[at] != '"' && text[at] != '\n';)
    at += text[at] == '\\' ? 2 : 1;
  return at + 1;
}

} // namespace

std::string blankComments(std::string_view text) {
  constexpr std::size_t kNowhere = std::string_view::npos;
  std::string code(text);
  const std::size_t lastClosing = text.rfind("*/");
  for (std::size_t at = 0; (at = text.find_first_of("/\"", at)) != kNowhere;) {
    const std::string_view rest = text.substr(at);
    std::size_t end = 0;
    if (rest.starts_with("//"))
      end = std::min(text.find('\n', at), text.size());
    else if (rest.starts_with("/*") && lastClosing != kNowhere && lastClosing >= at + 2)
      end = text.find("*/", at + 2) + 2;
    if (end == 0) {
      at = rest.starts_with('"') && !rest.starts_with("\"'") ? endOfString(text, at) : at + 1;
      continue;
    }
    for (; at < end; ++at)
      code[at] = text[at] == '\n' ? '\n' : ' ';
  }
  return code;
}

} // namespace ptxi
