#include "ptxi/loader/journal.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <unistd.h>

namespace ptxi::loader {
namespace {

const char* savedSettings = nullptr;
const char* savedJournal = nullptr;

/// A copy, since programs that set their title for `ps` overwrite the original.
const char* keep(const char* variable) {
  const char* value = std::getenv(variable);
  const char* copy = value != nullptr ? strdup(value) : nullptr;
  return copy != nullptr ? copy : "";
}

/// Reads the environment once, since the program may later change it.
void rememberEnvironment() {
  if (savedSettings != nullptr)
    return;
  savedJournal = keep(kJournalVariable);
  savedSettings = keep(kSettingsVariable.data());
}

} // namespace

std::string_view inheritedSettings() {
  rememberEnvironment();
  return savedSettings;
}

void record(Record::Event event, int process, std::string_view program) {
  rememberEnvironment();
  const int error = errno;
  Record entry{event, process};
  program.substr(program.rfind('/') + 1).copy(entry.program, sizeof(entry.program) - 1);
  if (const int journal = open(savedJournal, O_WRONLY | O_APPEND | O_CLOEXEC); journal >= 0) {
    [[maybe_unused]] const ssize_t written = write(journal, &entry, sizeof(entry));
    close(journal);
  }
  errno = error;
}

} // namespace ptxi::loader

extern "C" [[gnu::visibility("default")]] const char* ptxiInheritedSettings() {
  return ptxi::loader::inheritedSettings().data();
}
