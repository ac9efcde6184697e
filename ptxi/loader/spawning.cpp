// The C library's ways to start a program. Each puts ptxi's settings back into the environment, so that no wrapper
// sheds the loader, and tells the journal. They may run in the child of a vfork, so they allocate only on the stack.

#include "ptxi/loader/journal.h"

#include <algorithm>
#include <alloca.h>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <initializer_list>
#include <spawn.h>
#include <unistd.h>

namespace ptxi::loader {
namespace {

using Strings = char* const*;

std::size_t lengthOf(Strings strings) {
  std::size_t count = 0;
  while (strings != nullptr && strings[count] != nullptr)
    ++count;
  return count;
}

/// A list of variables in storage that the caller provides.
class Environment {
public:
  Environment(Strings given, char** entries, char* text)
      : begin_(entries), end_(std::copy_n(given, lengthOf(given), entries)), text_(text) {
    *end_ = nullptr;
  }

  Strings entries() const { return begin_; }

  /// The loader reads the last of several entries with one name, and getenv the first, so all of them are extended.
  void require(std::string_view name, std::string_view value) {
    bool present = false;
    for (char** entry = begin_; entry != end_; ++entry) {
      const char* old = valueIn(*entry, name);
      present |= old != nullptr;
      if (old != nullptr && isList(name) && std::string_view(old).find(value) == std::string_view::npos)
        *entry = join({name, "=", value, *old != '\0' ? ":" : "", old});
    }
    if (present)
      return;
    *end_ = join({name, "=", value});
    *++end_ = nullptr;
  }

  static const char* valueIn(const char* entry, std::string_view name) {
    return std::string_view(entry).starts_with(name) && entry[name.size()] == '=' ? entry + name.size() + 1 : nullptr;
  }

private:
  char* join(std::initializer_list<std::string_view> parts) {
    char* start = text_;
    for (const std::string_view part : parts)
      text_ += part.copy(text_, part.size());
    *text_++ = '\0';
    return start;
  }

  char** begin_;
  char** end_;
  char* text_;
};

/// Calls `start` with the environment that ptxi needs.
template <class Start>
auto withSettings(Strings given, const Start& start) {
  std::string_view settings = inheritedSettings();
  std::size_t listBytes = 0;
  std::size_t lists = 0;
  for (std::size_t i = 0; given != nullptr && given[i] != nullptr; ++i) {
    const std::string_view entry = given[i];
    if (const char* own = Environment::valueIn(given[i], kSettingsVariable)) // Those of a nested ptxi count.
      settings = own;
    if (isList(entry.substr(0, entry.find('=')))) {
      listBytes += entry.size() + 2;
      ++lists;
    }
  }
  if (settings.empty())
    return start(given);
  const std::size_t added = std::ranges::count(settings, kSettingSeparator) + 1;
  auto* entries = static_cast<char**>(alloca((lengthOf(given) + added + 1) * sizeof(char*)));
  auto* text = static_cast<char*>(alloca(listBytes + (lists + 2) * settings.size() + kSettingsVariable.size() + 2));
  Environment environment(given, entries, text);
  environment.require(kSettingsVariable, settings);
  for (std::size_t end = 0; (end = settings.find(kSettingSeparator)) != std::string_view::npos;) {
    const std::string_view setting = settings.substr(0, end);
    if (const std::size_t equals = setting.find('='); equals != std::string_view::npos)
      environment.require(setting.substr(0, equals), setting.substr(equals + 1));
    settings.remove_prefix(end + 1);
  }
  return start(environment.entries());
}

/// The C library's own definitions.
struct Originals {
  template <class Function>
  static Function* next(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
  }

  using Exec = int(const char*, Strings, Strings);
  using Spawn = int(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*, Strings, Strings);

  Exec* execve = next<Exec>("execve");
  Exec* execvpe = next<Exec>("execvpe");
  int (*fexecve)(int, Strings, Strings) = next<int(int, Strings, Strings)>("fexecve");
  Spawn* spawn = next<Spawn>("posix_spawn");
  Spawn* spawnp = next<Spawn>("posix_spawnp");
  int (*system)(const char*) = next<int(const char*)>("system");
  std::FILE* (*popen)(const char*, const char*) = next<std::FILE*(const char*, const char*)>("popen");
};

const Originals& originals() {
  static const Originals kOriginals;
  return kOriginals;
}

/// Looking them up is not safe after a vfork.
[[gnu::constructor]] void findOriginals() { originals(); }

template <class Exec>
int replaceProcess(const char* program, Strings environment, const Exec& exec) {
  record(Record::Event::Starting, getpid(), program);
  const int result = withSettings(environment, exec);
  record(Record::Event::NotStarted, getpid());
  return result;
}

int spawnProcess(Originals::Spawn* spawn, pid_t* process, const char* program,
                 const posix_spawn_file_actions_t* actions, const posix_spawnattr_t* attributes, Strings arguments,
                 Strings environment) {
  pid_t child = 0;
  const int error = withSettings(
      environment, [&](Strings full) { return spawn(&child, program, actions, attributes, arguments, full); });
  if (error != 0)
    return error;
  record(Record::Event::Starting, child, program);
  if (process != nullptr)
    *process = child;
  return 0;
}

/// The arguments of `execl` and its kin, as an array. The environment follows them if there is one.
int execList(Originals::Exec* exec, const char* program, const char* first, std::va_list rest, bool hasEnvironment) {
  std::va_list counting;
  va_copy(counting, rest);
  std::size_t count = 0;
  for (const char* argument = first; argument != nullptr; argument = va_arg(counting, char*))
    ++count;
  va_end(counting);
  auto* arguments = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (std::size_t i = 1; i <= count; ++i)
    arguments[i] = va_arg(rest, char*);
  return exec(program, arguments, hasEnvironment ? va_arg(rest, Strings) : environ);
}

/// `system` and `popen` give the shell the process's own environment.
void restoreOwnEnvironment() {
  withSettings(environ, [](Strings full) {
    for (; full != nullptr && *full != nullptr; ++full)
      if (char** end = environ + lengthOf(environ); std::find(environ, end, *full) == end)
        putenv(strdup(*full));
  });
}

} // namespace
} // namespace ptxi::loader

using namespace ptxi::loader;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): the C library's.
#pragma GCC visibility push(default)
extern "C" {

int execve(const char* program, Strings arguments, Strings environment) noexcept {
  return replaceProcess(program, environment,
                        [&](Strings full) { return originals().execve(program, arguments, full); });
}

int execvpe(const char* program, Strings arguments, Strings environment) noexcept {
  return replaceProcess(program, environment,
                        [&](Strings full) { return originals().execvpe(program, arguments, full); });
}

int fexecve(int program, Strings arguments, Strings environment) noexcept {
  return replaceProcess("a descriptor", environment,
                        [&](Strings full) { return originals().fexecve(program, arguments, full); });
}

int execv(const char* program, Strings arguments) noexcept { return execve(program, arguments, environ); }
int execvp(const char* program, Strings arguments) noexcept { return execvpe(program, arguments, environ); }

#define PTXI_EXEC_LIST(name, exec, hasEnvironment)                                                                     \
  int name(const char* program, const char* first, ...) noexcept {                                                     \
    std::va_list rest;                                                                                                 \
    va_start(rest, first);                                                                                             \
    const int result = execList(exec, program, first, rest, hasEnvironment);                                           \
    va_end(rest);                                                                                                      \
    return result;                                                                                                     \
  }
PTXI_EXEC_LIST(execl, execve, false)
PTXI_EXEC_LIST(execle, execve, true)
PTXI_EXEC_LIST(execlp, execvpe, false)

int posix_spawn(pid_t* process, const char* program, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes, Strings arguments, Strings environment) {
  return spawnProcess(originals().spawn, process, program, actions, attributes, arguments, environment);
}

int posix_spawnp(pid_t* process, const char* program, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, Strings arguments, Strings environment) {
  return spawnProcess(originals().spawnp, process, program, actions, attributes, arguments, environment);
}

int system(const char* command) {
  restoreOwnEnvironment();
  return originals().system(command);
}

std::FILE* popen(const char* command, const char* mode) {
  restoreOwnEnvironment();
  return originals().popen(command, mode);
}

} // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
