#include "ptxi/terminal/terminal.h"

#include "ptxi/terminal/cures.h"
#include "support/text.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <sys/ioctl.h>
#include <unistd.h>

namespace ptxi::cli {
namespace {

/// What the two streams share.
struct Screen {
  std::mutex mutex;
  bool hasStatusLine = false;
  bool midLine = false; ///< Printed text has left the cursor where a status line would overwrite it.
  int writeError = 0;

  void eraseStatusLine() {
    if (hasStatusLine)
      std::fputs("\r\x1b[K", stderr);
    hasStatusLine = false;
  }

  void flush() {
    if (std::fflush(stdout) != 0)
      writeError = errno;
  }
} screen;

std::string_view environmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

} // namespace

bool isTerminal(std::FILE* stream) { return isatty(fileno(stream)) != 0 && environmentVariable("TERM") != "dumb"; }

bool wantsColour(std::FILE* stream) { return isTerminal(stream) && environmentVariable("NO_COLOR").empty(); }

unsigned terminalWidth() {
  constexpr unsigned kUsualWidth = 80;
  constexpr unsigned kUnseenWidth = 120;
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
    return kUnseenWidth;
  return size.ws_col != 0 ? size.ws_col : kUsualWidth;
}

void print(std::string_view text) {
  static const bool isSeen = isatty(STDOUT_FILENO) != 0;
  if (isSeen)
    printStyled(printable(text));
  else
    printStyled(text);
}

void printStyled(std::string_view text) {
  if (text.empty())
    return;
  const std::scoped_lock lock(screen.mutex);
  screen.eraseStatusLine();
  screen.midLine = text.back() != '\n';
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size())
    screen.writeError = errno;
}

void showText(const std::string& text) {
  const std::scoped_lock lock(screen.mutex);
  screen.eraseStatusLine();
  screen.flush();
  std::fputs(text.c_str(), stderr);
}

void show(const Diagnostic& diagnostic) { showText(render(withCures(diagnostic, cureByOption), wantsColour(stderr))); }

void show(std::span<const Diagnostic> diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics)
    show(diagnostic);
}

void showNote(std::string message) { show({Severity::Note, {}, std::move(message)}); }

void showStatusLine(std::string_view text) {
  const std::scoped_lock lock(screen.mutex);
  if (screen.midLine && isTerminal(stdout))
    return;
  // With wrapping off, a narrow terminal cuts the line short and it can still be erased.
  std::fputs(concat("\r\x1b[?7l", text, "\x1b[K\x1b[?7h").c_str(), stderr);
  screen.hasStatusLine = true;
}

void eraseStatusLine() {
  const std::scoped_lock lock(screen.mutex);
  screen.eraseStatusLine();
}

void finishPrinting() {
  const std::scoped_lock lock(screen.mutex);
  screen.flush();
  if (screen.writeError != 0)
    throw Error(Status::Invalid, concat("cannot write standard output: ", std::strerror(screen.writeError)));
}

std::string tabulate(const std::vector<std::vector<std::string>>& rows) {
  constexpr std::size_t kGap = 2;
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], row[i].size() + kGap);
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i)
      line += leftAligned(row[i], widths[i]);
    line.resize(line.find_last_not_of(' ') + 1);
    text += printable(line) + '\n';
  }
  return text;
}

} // namespace ptxi::cli
