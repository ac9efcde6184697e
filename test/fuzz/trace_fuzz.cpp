// Reads the input as a trace, draws it, and compares it with itself. An Error is a fine answer to a damaged one.

#include "trace/diff/compare.h"
#include "trace/format/reader.h"
#include "trace/format/writer.h"
#include "trace/view/drawing.h"

#include <cstdlib>
#include <sstream>

namespace ptxi::trace {
namespace {

Reader readerOf(const std::string& text) { return {"fuzz.jsonl", std::make_unique<std::istringstream>(text)}; }

std::string rewritten(const std::string& text) {
  std::string copy;
  Writer writer([&](std::string_view part) { copy += part; });
  readerOf(text).copyTo(writer);
  return copy;
}

void readInEveryWay(const std::string& text) {
  try {
    const std::string copy = rewritten(text);
    if (rewritten(copy) != copy)
      std::abort();
    Drawing drawing({});
    readerOf(text).copyTo(drawing);
    drawing.json();
    for (const By by : {By::Step, By::Thread, By::Result}) {
      Reader golden = readerOf(text);
      Comparison comparison(golden, "itself", {.by = by});
      readerOf(text).copyTo(comparison);
      render(comparison.finish());
    }
  } catch (const Error& error) {
    if (error.diagnostics().empty() || error.diagnostics().front().message.empty())
      std::abort();
  }
}

} // namespace
} // namespace ptxi::trace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ptxi::trace::readInEveryWay({reinterpret_cast<const char*>(data), size});
  return 0;
}
