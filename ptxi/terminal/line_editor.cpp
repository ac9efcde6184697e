#include "ptxi/terminal/line_editor.h"

#include "ptxi/terminal/terminal.h"
#include "support/text.h"

#include <cerrno>
#include <clocale>
#include <histedit.h>
#include <poll.h>
#include <unistd.h>
#include <utility>

namespace ptxi::cli {
namespace {

constexpr std::string_view kBracketPastes = "\x1b[?2004h";
constexpr std::string_view kStopBracketing = "\x1b[?2004l";
constexpr std::string_view kPasteEnd = "\x1b[201~";
constexpr int kHistoryLength = 1000;

bool inputArrivesWithin(int milliseconds) {
  pollfd input = {STDIN_FILENO, POLLIN, 0};
  return poll(&input, 1, milliseconds) > 0 && (input.revents & POLLIN) != 0;
}

/// The bytes as they come, since libedit would drop what its locale cannot decode. Line ends become '\n'.
std::string readPaste() {
  constexpr int kPatience = 3000;
  std::string text;
  char previous = 0;
  for (char byte = 0; !text.ends_with(kPasteEnd); previous = byte) {
    if (!inputArrivesWithin(kPatience) || ::read(STDIN_FILENO, &byte, 1) != 1)
      return text;
    if (byte != '\n' || previous != '\r')
      text += byte == '\r' ? '\n' : byte;
  }
  return text.substr(0, text.size() - kPasteEnd.size());
}

void showNow(std::string_view text) {
  printStyled(text);
  std::fflush(stdout);
}

std::string commonPrefix(std::span<const std::string> words) {
  std::string prefix = words.front();
  for (const std::string& word : words)
    while (!word.starts_with(prefix))
      prefix.pop_back();
  return prefix;
}

/// Modifiers are listed without the opcode that they all follow.
std::string listCandidates(std::span<const std::string> candidates) {
  const std::size_t stem = commonPrefix(candidates).rfind('.');
  std::string text = "\n";
  std::size_t column = 0;
  for (const std::string& candidate : candidates) {
    const std::string word = printable(candidate.substr(stem == std::string::npos ? 0 : stem));
    const bool wraps = column != 0 && column + word.size() + 2 >= terminalWidth();
    text += concat(wraps ? "\n" : column != 0 ? "  " : "", word);
    column = wraps ? word.size() : column + word.size() + 2;
  }
  return text + '\n';
}

} // namespace

struct LineEditor::Editor {
  EditLine* line = nullptr;
  History* past = nullptr;
  std::string historyPath;
  Completer completer;
  std::string prompt;
  std::optional<std::string> pasted;

  static Editor& of(EditLine* line) {
    void* editor = nullptr;
    el_get(line, EL_CLIENTDATA, &editor);
    return *static_cast<Editor*>(editor);
  }

  static char* promptOf(EditLine* line) { return of(line).prompt.data(); }

  /// Part of a line is there to be edited. More than that is an input, and is shown as if it had been typed.
  static unsigned char onPaste(EditLine* line, int /*key*/) {
    std::string text = readPaste();
    if (text.empty() || (text.find('\n') == std::string::npos && el_insertstr(line, text.c_str()) == 0))
      return CC_REFRESH;
    while (text.ends_with('\n'))
      text.pop_back();
    const LineInfo* typed = el_line(line);
    const std::string_view after(typed->cursor, typed->lastchar);
    of(line).pasted = concat(std::string_view(typed->buffer, typed->cursor), text, after);
    std::string echo;
    for (const char character : printable(concat(text, after)))
      echo += character == '\n' ? concat('\n', kContinuation) : concat(character);
    showNow(echo + '\n');
    return CC_NEWLINE;
  }

  static unsigned char onTab(EditLine* line, int /*key*/) {
    const LineInfo* typed = el_line(line);
    const std::string before(typed->buffer, typed->cursor);
    const repl::Completion completion = trim(before).empty() ? repl::Completion() : of(line).completer(before);
    // Code that is pasted without brackets has tabs of its own; a command has none.
    const bool isPasted = !before.starts_with(':') && inputArrivesWithin(0);
    if (trim(before).empty() || isPasted)
      return el_insertstr(line, "\t") == 0 ? CC_REFRESH : CC_ERROR;
    if (completion.candidates.empty())
      return CC_ERROR;
    std::string rest = commonPrefix(completion.candidates).substr(before.size() - completion.start);
    if (completion.candidates.size() == 1 && before.starts_with(':') && !rest.ends_with('/'))
      rest += ' ';
    if (!rest.empty())
      return el_insertstr(line, rest.c_str()) == 0 ? CC_REFRESH : CC_ERROR;
    showNow(listCandidates(completion.candidates));
    return CC_REDISPLAY;
  }
};

LineEditor::LineEditor(std::string historyPath, Completer completer)
    : editor_(
          std::make_unique<Editor>(Editor{.historyPath = std::move(historyPath), .completer = std::move(completer)})) {
  if (std::setlocale(LC_CTYPE, "") == nullptr || MB_CUR_MAX == 1)
    std::setlocale(LC_CTYPE, "C.UTF-8");
  HistEvent event;
  History* past = editor_->past = history_init();
  history(past, &event, H_SETSIZE, kHistoryLength);
  history(past, &event, H_SETUNIQUE, 1);
  if (!editor_->historyPath.empty())
    history(past, &event, H_LOAD, editor_->historyPath.c_str());

  EditLine* line = editor_->line = el_init("ptxi", stdin, stdout, stderr);
  el_set(line, EL_CLIENTDATA, editor_.get());
  el_set(line, EL_PROMPT, &Editor::promptOf);
  el_set(line, EL_EDITOR, "emacs");
  el_set(line, EL_SIGNAL, 1);
  el_set(line, EL_HIST, history, past);
  el_set(line, EL_SETTY, "-d", "-icrnl", "-inlcr", nullptr);
  el_set(line, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(line, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(line, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  el_source(line, nullptr);
  // The narrow EL_ADDFN leaks its copies of these names.
  el_wset(line, EL_ADDFN, L"ptxi-paste", L"Take a bracketed paste", &Editor::onPaste);
  el_set(line, EL_BIND, "\\e[200~", "ptxi-paste", nullptr);
  el_wset(line, EL_ADDFN, L"ptxi-complete", L"Complete a word", &Editor::onTab);
  el_set(line, EL_BIND, "^I", "ptxi-complete", nullptr);
}

LineEditor::~LineEditor() {
  el_end(editor_->line);
  history_end(editor_->past);
}

LineEditor::Entry LineEditor::read(std::string_view prompt) {
  editor_->prompt = prompt;
  // Raw mode comes before the prompt, so that the terminal never echoes or cooks an answer to it.
  el_set(editor_->line, EL_PREP_TERM, 1);
  showNow(isTerminal(stdout) ? kBracketPastes : "");
  int count = 0;
  errno = 0;
  const char* text = el_gets(editor_->line, &count);
  const bool wasInterrupted = errno == EINTR;
  showNow(isTerminal(stdout) ? kStopBracketing : "");

  if (std::optional<std::string> pasted = std::exchange(editor_->pasted, std::nullopt))
    return {Entry::Kind::Pasted, std::move(*pasted)};
  if (text == nullptr) {
    showNow("\n");
    return {wasInterrupted ? Entry::Kind::Interrupted : Entry::Kind::End, {}};
  }
  const std::string_view line = text;
  return {Entry::Kind::Typed, std::string(line.substr(0, line.size() - (line.ends_with('\n') ? 1 : 0)))};
}

void LineEditor::remember(const std::string& input) {
  constexpr std::size_t kLongestEntry = 16 << 10;
  if (input.empty() || input.size() > kLongestEntry)
    return;
  HistEvent event;
  history(editor_->past, &event, H_ENTER, input.c_str());
  if (!editor_->historyPath.empty())
    history(editor_->past, &event, H_SAVE, editor_->historyPath.c_str());
}

bool LineEditor::hasInputWaiting() { return inputArrivesWithin(0); }

} // namespace ptxi::cli
