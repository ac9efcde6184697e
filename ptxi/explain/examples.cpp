#include "ptxi/explain/examples.h"

#include "support/text.h"

namespace ptxi::cli {
namespace {

constexpr char kExamples[] =
#include "explain/examples.inc"
    ;

} // namespace

std::string Example::side(char mark) const {
  std::string text;
  for (const std::string_view line : split(difference, '\n'))
    if (line.size() > 2 && (line.front() == ' ' || line.front() == mark))
      text += concat(line.substr(2), '\n');
  return text;
}

std::optional<Example> exampleOf(const findings::Rule& rule) {
  const std::string_view all(kExamples, sizeof kExamples - 1);
  for (const bool isCuda : {false, true}) {
    const std::string header = concat("\n== ", rule.id, isCuda ? " cu\n" : "\n");
    if (const std::size_t at = all.find(header); at != std::string_view::npos) {
      const std::string_view rest = all.substr(at + header.size());
      return Example{rest.substr(0, rest.find("\n\n") + 1), isCuda};
    }
  }
  return std::nullopt;
}

} // namespace ptxi::cli
