#include "findings/names.h"

#include "support/text.h"

namespace ptxi::findings {

KernelName::KernelName(std::string mangled) : symbol(std::move(mangled)), signature(demangle(symbol)) {
  std::string_view name = signature;
  // The parameters are the last bracketed part; "(anonymous namespace)" may come before.
  for (std::size_t at = name.size(), depth = 0; name.ends_with(')') && at-- > 0;) {
    depth += name[at] == ')' ? 1 : 0;
    if (name[at] == '(' && --depth == 0) {
      name = name.substr(0, at);
      break;
    }
  }
  if (name.starts_with("void "))
    name.remove_prefix(std::string_view("void ").size());
  qualified = name;
  name = name.substr(0, name.find('<'));
  bare = name.substr(name.rfind(':') + 1);
}

std::string KernelName::readable() const {
  constexpr std::size_t kLongest = 80;
  const std::size_t arguments = qualified.find('<');
  return qualified.size() <= kLongest || arguments == std::string::npos ? qualified
                                                                        : qualified.substr(0, arguments) + "<...>";
}

bool KernelName::matches(std::string_view pattern) const {
  return matchesPattern(pattern, symbol) || matchesPattern(pattern, signature) || matchesPattern(pattern, qualified) ||
         matchesPattern(pattern, bare);
}

bool matchesPattern(std::string_view pattern, std::string_view text) {
  const std::vector<std::string_view> parts = split(pattern, '*');
  if (parts.size() <= 1)
    return pattern == text;
  if (!text.starts_with(parts.front()))
    return false;
  text.remove_prefix(parts.front().size());
  for (const std::string_view part : std::span(parts).subspan(1, parts.size() - 2)) {
    const std::size_t at = text.find(part);
    if (at == std::string_view::npos)
      return false;
    text.remove_prefix(at + part.size());
  }
  return text.ends_with(parts.back());
}

bool matchesPath(std::string_view pattern, std::string_view path) {
  return matchesPattern(pattern, path) || matchesPattern(concat("*/", pattern), path);
}

} // namespace ptxi::findings
