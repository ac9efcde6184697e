#include "ptxi/commands/command.h"
#include "ptxi/commands/help.h"
#include "ptxi/terminal/signals.h"
#include "ptxi/terminal/terminal.h"
#include "support/text.h"

#include <algorithm>
#include <csignal>

#if defined(__GLIBC__)
#include <malloc.h>
#endif

namespace ptxi::cli {
namespace {

bool asksForHelp(const std::string& word) { return word == "--help" || word == "-h"; }

Status runSubcommand(const Subcommand& subcommand, std::span<const std::string> words) {
  const auto precedesProgramsWords = [](const std::string& word) { return word == "--" || word == "--interpreter"; };
  if (std::any_of(words.begin(), std::ranges::find_if(words, precedesProgramsWords), asksForHelp)) {
    print(helpFor(subcommand));
    return Status::Ok;
  }
  return invoke(subcommand, words);
}

Status dispatch(std::span<const std::string> words) {
  if (!words.empty() && words.front() == "--version") {
    print("ptxi " PTXI_VERSION "\n");
    return Status::Ok;
  }
  if (!words.empty() && asksForHelp(words.front()))
    return runSubcommand(kHelpCommand, words.subspan(1));
  if (words.empty() || words.front().starts_with('-'))
    return runSubcommand(subcommandNamed("repl"), words);
  return runSubcommand(subcommandNamed(words.front()), words.subspan(1));
}

Status runProgram(std::span<const std::string> words) {
  try {
    const Status status = dispatch(words);
    if (!stopRequested())
      finishPrinting();
    return status;
  } catch (const Error& error) {
    show(error.diagnostics());
    return error.status();
  } catch (const std::bad_alloc&) {
    show({Severity::Error, {}, "the host is out of memory"});
  } catch (const std::exception& error) {
    show({Severity::Error, {}, concat("ptxi failed: ", error.what())});
  }
  return Status::Unsupported;
}

} // namespace
} // namespace ptxi::cli

int main(int argc, char** argv) {
  ptxi::cli::reserveStandardStreams();
  std::signal(SIGXFSZ, SIG_IGN); // A file over its quota is then an error like a full disk.
#if defined(__GLIBC__)
  // A thread's heap would grow a page at a time, and each time hold up the page faults of all other threads.
  mallopt(M_TOP_PAD, 16 << 20);
#endif
  const std::vector<std::string> words(argv + 1, argv + argc);
  const ptxi::Status status = ptxi::cli::runProgram(words);
  if (ptxi::cli::stopRequested())
    ptxi::cli::endByInterrupt();
  return static_cast<int>(status);
}
