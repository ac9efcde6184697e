#pragma once

#include "repl/completion.h"

#include <functional>
#include <memory>

namespace ptxi::cli {

/// Reads lines from the terminal, with editing, history and completion. A bracketed paste of several lines comes whole.
class LineEditor {
public:
  struct Entry {
    enum class Kind : std::uint8_t { Typed, Pasted, Interrupted, End };

    Kind kind = Kind::End;
    std::string text; ///< Without a final newline.
  };

  using Completer = std::function<repl::Completion(std::string_view line)>;

  static constexpr std::string_view kPrompt = "ptxi> ";
  static constexpr std::string_view kContinuation = " ...> ";

  /// With an empty `historyPath`, history lasts only for the session.
  LineEditor(std::string historyPath, Completer completer);
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;
  ~LineEditor();

  Entry read(std::string_view prompt);
  void remember(const std::string& input);

  /// Whether more has already arrived, as it does when a terminal pastes without brackets.
  static bool hasInputWaiting();

private:
  struct Editor;
  std::unique_ptr<Editor> editor_;
};

} // namespace ptxi::cli
