#include "ptxi/commands/watched_command.h"

#include "ptxi/terminal/terminal.h"
#include "support/files.h"
#include "support/text.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <set>
#include <thread>

namespace ptxi::cli {
namespace {

using Event = loader::Record::Event;

std::atomic<pid_t> runningChild;
std::atomic<int> forwardedSignal;

/// While one lives, signals are for the child. One that ptxi was told to ignore stays ignored.
class SignalForwarding {
public:
  explicit SignalForwarding(pid_t child) {
    runningChild = child;
    for (auto& [signal, previous] : previous_)
      if ((previous = std::signal(signal, signal == SIGINT ? SIG_IGN : forward)) == SIG_IGN)
        std::signal(signal, SIG_IGN);
  }
  SignalForwarding(const SignalForwarding&) = delete;
  SignalForwarding& operator=(const SignalForwarding&) = delete;
  ~SignalForwarding() {
    for (const auto& [signal, previous] : previous_)
      std::signal(signal, previous);
  }

private:
  static void forward(int signal) {
    forwardedSignal = signal;
    kill(runningChild, signal);
  }

  std::pair<int, void (*)(int)> previous_[3] = {{SIGINT, nullptr}, {SIGTERM, nullptr}, {SIGHUP, nullptr}};
};

pid_t spawn(std::vector<std::string>& command) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  pid_t child = 0;
  if (const int error = posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ))
    throw Error(Status::Invalid, concat("cannot run ", quote(command[0]), ": ", std::strerror(error)));
  return child;
}

/// Also collects the orphans that end meanwhile.
int waitFor(pid_t child) {
  const SignalForwarding forwarding(child);
  int status = 0;
  for (pid_t ended = 0; (ended = wait(&status)) != child;)
    if (ended < 0 && errno != EINTR)
      throw Error(Status::Unsupported, concat("cannot wait for the program: ", std::strerror(errno)));
  return status;
}

bool isRunningChild(pid_t process) { return waitpid(process, nullptr, WNOHANG) == 0; }

} // namespace

Mailbox::Mailbox() : file_(std::tmpfile(), std::fclose) {
  if (!file_)
    throw Error(Status::Unsupported, concat("cannot make a temporary file: ", std::strerror(errno)));
  fcntl(fileno(file_.get()), F_SETFD, FD_CLOEXEC);
  path_ = concat("/proc/", getpid(), "/fd/", fileno(file_.get()));
}

std::string Mailbox::contents() const { return readFile(path_, kMaxTextBytes); }

std::string libraryFolder() {
  std::error_code error;
  const std::filesystem::path bin = std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
  for (const char* relative : {PTXI_STAND_IN_FOLDER, "../stand-ins"}) {
    std::string folder = (bin / relative).lexically_normal();
    if (!std::filesystem::exists(bin / relative / loader::kLoaderLibrary, error))
      continue;
    if (folder.find_first_of(":;") != std::string::npos)
      throw Error(Status::Unsupported, concat("the loader cannot search '", folder, "', whose name has a : or a ;"));
    return folder;
  }
  throw Error(Status::Unsupported, concat("ptxi's CUDA libraries are missing from '",
                                          (bin / PTXI_STAND_IN_FOLDER).lexically_normal().string(), '\''));
}

WatchedCommand::WatchedCommand() {
  const std::string folder = libraryFolder();
  if (mentions(folder, " ")) // LD_PRELOAD cannot hold a space.
    set("LD_LIBRARY_PATH", folder);
  set("LD_PRELOAD", mentions(folder, " ") ? loader::kLoaderLibrary : concat(folder, '/', loader::kLoaderLibrary));
  set("ASAN_OPTIONS", "verify_asan_link_order=0");
  set(loader::kJournalVariable, journal_.path());
}

void WatchedCommand::set(const std::string& variable, const std::string& value) {
  if (value.find(loader::kSettingSeparator) != std::string::npos)
    throw Error(Status::Invalid, concat("there is a control character in ", quote(value)));
  std::string& setting = settings_[variable];
  setting = loader::isList(variable) && !setting.empty() && setting != value ? concat(value, ':', setting) : value;
}

void WatchedCommand::run(std::vector<std::string> command) {
  std::string all;
  for (const auto& [variable, value] : settings_) {
    const char* old = loader::isList(variable) ? std::getenv(variable.c_str()) : nullptr;
    setenv(variable.c_str(), (old != nullptr && *old != '\0' ? concat(value, ':', old) : value).c_str(), 1);
    all += concat(variable, '=', value, loader::kSettingSeparator);
  }
  setenv(loader::kSettingsVariable.data(), all.c_str(), 1);

  std::signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_CHILD_SUBREAPER, 1); // A process that outlives its wrapper becomes ptxi's child.
  first_.process = spawn(command);
  std::filesystem::path(command[0]).filename().string().copy(first_.program, sizeof(first_.program) - 1);
  waitStatus_ = waitFor(first_.process);
  readJournal();
  awaitStragglers();
}

Status WatchedCommand::exitStatus() const {
  const int status = waitStatus_;
  constexpr int kSignalledExit = 128;
  if (!WIFSIGNALED(status))
    return static_cast<Status>(WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGINT)
    std::raise(SIGINT);
  showNote(concat("the program ended with a signal: ", strsignal(WTERMSIG(status))));
  return static_cast<Status>(kSignalledExit + WTERMSIG(status));
}

bool WatchedCommand::wasStopped() const {
  const int signal = WIFSIGNALED(waitStatus_) ? WTERMSIG(waitStatus_) : 0;
  return signal == SIGTERM || signal == SIGHUP || signal == SIGPIPE || signal == SIGKILL;
}

void WatchedCommand::readJournal() {
  const std::string bytes = journal_.contents();
  records_.assign(1 + bytes.size() / sizeof(loader::Record), first_);
  std::memcpy(static_cast<void*>(records_.data() + 1), bytes.data(), (records_.size() - 1) * sizeof(loader::Record));
  for (loader::Record& record : records_)
    record.program[sizeof(record.program) - 1] = '\0';
}

/// A wrapper dies of a time-out at once, while the program under it is still writing its report.
void WatchedCommand::awaitStragglers() {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 10s;
  for (const loader::Record& record : records_) {
    if (record.event != Event::LoadedStandIn || !isRunningChild(record.process))
      continue;
    if (forwardedSignal != 0)
      kill(record.process, forwardedSignal);
    while (isRunningChild(record.process) && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(10ms);
    if (isRunningChild(record.process))
      stragglers_.emplace_back(record.program);
  }
}

std::vector<int> WatchedCommand::processesThatSaw(Event event) const {
  std::vector<int> processes;
  for (const loader::Record& record : records_)
    if (record.event == event)
      processes.push_back(record.process);
  return processes;
}

std::vector<std::string> WatchedCommand::unwatchedPrograms() const {
  // A parent records a start only after its child may have answered, so the records are counted and not paired.
  std::map<int, int> unanswered;
  std::map<int, std::string> latest;
  for (const loader::Record& record : records_) {
    if (record.event == Event::Starting) {
      ++unanswered[record.process];
      latest[record.process] = record.program;
    } else if (record.event == Event::NotStarted || record.event == Event::Watched) {
      --unanswered[record.process];
    }
  }
  std::set<std::string> programs;
  for (const auto& [process, count] : unanswered)
    if (count > 0 && !isRunningChild(process))
      programs.insert(quote(latest[process]));
  return {programs.begin(), programs.end()};
}

} // namespace ptxi::cli
