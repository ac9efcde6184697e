#pragma once

#include "support/source.h"

#include <exception>
#include <string>
#include <vector>

namespace ptxi {

/// How a command ended. The values are the exit codes.
enum class Status : std::uint8_t {
  Ok = 0,
  Finding = 1,     ///< The kernel is wrong, or two traces differ.
  Invalid = 2,     ///< The input is wrong.
  Unsupported = 3, ///< The input is valid, but outside the subset or past a stated limit.
};

enum class Severity : std::uint8_t { Note, Warning, Error };

std::string_view nameOf(Severity severity);

/// Something that a user can set, such as a limit; see support/setting.h. Its zero stands for none.
enum class Setting : std::uint8_t;

/// A further place or remark that explains a diagnostic.
struct Note {
  Location location;
  std::string message;
  /// Changing it would help. Each front end says how, in its own terms.
  Setting setting{};
  /// For an instruction, the source line that it was compiled from, and then the calls that inlined that line.
  std::vector<Location> sources;
};

struct Diagnostic {
  Severity severity = Severity::Error;
  Location location;
  std::string message;
  std::vector<Note> notes;
  /// As in Note.
  Setting setting{};
};

/// `FILE:LINE:COLUMN: error: TEXT` with the source line and a caret, then the notes. Ends in a newline.
std::string render(const Diagnostic& diagnostic, bool colour = false);

/// Text that cannot steer a terminal: control characters other than tab and newline become '?'.
std::string printable(std::string_view text);

/// Ends a command that cannot go on. It holds everything that the user should read.
class Error : public std::exception {
public:
  Error(Status status, std::vector<Diagnostic> diagnostics);
  Error(Status status, std::string message, Location location = {});
  Error(Status status, std::string message, Setting setting)
      : Error(status, {Diagnostic{.message = std::move(message), .setting = setting}}) {}

  Status status() const { return status_; }
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }
  const char* what() const noexcept override { return rendered_.c_str(); }

private:
  Status status_;
  std::vector<Diagnostic> diagnostics_;
  std::string rendered_;
};

} // namespace ptxi
