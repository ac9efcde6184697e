// Gives the input to the REPL as code, then asks about all that it made. The REPL answers everything and never throws.

#include "repl/repl.h"
#include "support/text.h"

#include <cstdlib>

namespace ptxi::repl {
namespace {

struct SilentHost final : Host {
  void print(std::string_view text) override { requirePrintable(text); }
  void printKernelText(std::string_view /*text*/) override {}
  void show(const Diagnostic& diagnostic) override { requirePrintable(render(diagnostic)); }
  unsigned width() const override { return 80; }
  launch::Spec parseLaunch(const ir::Module& /*module*/, std::span<const std::string> /*words*/) const override {
    return {};
  }

  static void requirePrintable(std::string_view text) {
    if (printable(text) != text)
      std::abort();
  }
};

void pasteAndAsk(std::string_view text) {
  constexpr std::size_t kMostQuestions = 4;
  Settings settings;
  settings.options.limits.stepsPerWarp = 2000;
  settings.policy.memoryLimit = 1 << 20;
  settings.mayCompile = false;
  SilentHost host;
  Repl repl(host, settings);
  repl.completenessOf(text);
  // As code, the text cannot hold a command, which could name any file on the machine.
  repl.code(std::make_shared<SourceFile>("fuzz", std::string(text)));
  repl.command(":again");
  std::vector<std::string> names = repl.names();
  names.resize(std::min(names.size(), kMostQuestions));
  for (const std::string& name : names)
    for (const char* command : {":print ", ":why "})
      repl.command(command + name);
  for (const char* command : {":print matrix", ":explain", ":export cuda -", ":undo"})
    repl.command(command);
}

} // namespace
} // namespace ptxi::repl

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ptxi::repl::pasteAndAsk({reinterpret_cast<const char*>(data), size});
  return 0;
}
