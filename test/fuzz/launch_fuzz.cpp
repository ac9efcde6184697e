// Reads the input as a launch file, a rules file, an --arg and a .npy file. An Error is a fine answer to any of them.

#include "launch/data/npy.h"
#include "launch/data/values.h"
#include "launch/files/launch_file.h"
#include "launch/files/rules.h"
#include "support/encoding.h"

#include <cstdlib>

namespace ptxi::launch {
namespace {

template <class Action>
void allowingErrors(Action action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.diagnostics().empty() || error.diagnostics().front().message.empty())
      std::abort();
  }
}

void fillAndPrint(const Array& array) {
  constexpr std::uint64_t kMostElements = 256;
  if (array.count > kMostElements)
    return;
  const std::vector<std::uint8_t> bytes = array.bytes();
  for (std::uint64_t i = 0; i < array.count; ++i)
    formatValue(array.type, loadElement(array.type, bytes, i));
}

JsonValue jsonOf(const std::string& text) { return JsonValue::parse(std::make_shared<SourceFile>("fuzz.json", text)); }

void readAsRules(const std::string& text) {
  const std::string printed = rulesJson(ArchChoice(jsonOf(text)).resolve());
  if (rulesJson(ArchChoice(jsonOf(printed)).resolve()) != printed)
    std::abort();
}

void readAsLaunch(const std::string& text) {
  for (const Argument& argument : readLaunch(jsonOf(text), "").arguments)
    fillAndPrint(argument.array);
}

void readInEveryWay(std::string_view bytes) {
  allowingErrors([&] { parseNpyHeader("fuzz.npy", bytes, bytes.size()); });
  const std::string text = decodeText(std::string(bytes));
  allowingErrors([&] { readAsRules(text); });
  allowingErrors([&] { parseByteCount(text); });
  // A random path could name anything on the machine.
  if (text.find("file") == std::string::npos && text.find("\\u") == std::string::npos)
    allowingErrors([&] { readAsLaunch(text); });
  if (text.find('@') == std::string::npos)
    allowingErrors([&] { fillAndPrint(parseArgument(text).array); });
}

} // namespace
} // namespace ptxi::launch

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ptxi::launch::readInEveryWay({reinterpret_cast<const char*>(data), size});
  return 0;
}
