#include "api/messages.h"
#include "trace/diff/compare.h"
#include "trace/view/page.h"

namespace ptxi {

std::optional<std::string> v1::compareTraces(const std::string& a, const std::string& b, CompareBy by) {
  constexpr trace::By kWays[] = {trace::By::Step, trace::By::Thread, trace::By::Result};
  return api::translatingErrors([&] {
    const trace::Verdict verdict = trace::compareFiles(a, b, {.by = kWays[static_cast<std::size_t>(by)]});
    return verdict.difference ? std::optional(trace::render(verdict)) : std::nullopt;
  });
}

std::string v1::drawTrace(const std::string& path) {
  return api::translatingErrors([&] { return trace::drawTrace(path).html; });
}

} // namespace ptxi
