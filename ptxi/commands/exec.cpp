#include "launch/report.h"
#include "ptxi/commands/command.h"
#include "ptxi/options/program_options.h"
#include "ptxi/terminal/terminal.h"
#include "support/text.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>

namespace ptxi::cli {
namespace {

constexpr const char* kStandInLibrary = "libptxi-cuda.so";
constexpr int kSignalledExit = 128;

/// Installed, or in the build tree.
std::string standInFolder() {
  std::error_code error;
  const std::filesystem::path bin = std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
  for (const char* relative : {PTXI_STAND_IN_FOLDER, "../stand-ins"}) {
    std::string folder = (bin / relative).lexically_normal();
    if (!std::filesystem::exists(bin / relative / kStandInLibrary, error))
      continue;
    if (folder.find_first_of(":;") != std::string::npos)
      throw Error(Status::Unsupported, concat("the loader cannot search '", folder, "', whose name has a : or a ;"));
    return folder;
  }
  throw Error(Status::Unsupported, concat("ptxi's CUDA libraries are missing from '",
                                          (bin / PTXI_STAND_IN_FOLDER).lexically_normal().string(), '\''));
}

void prependToVariable(const char* name, const std::string& value) {
  const char* old = std::getenv(name);
  setenv(name, (old != nullptr && *old != '\0' ? concat(value, ':', old) : value).c_str(), 1);
}

/// The program may change its working folder before it first calls CUDA.
std::string encodeOptions(const Operands& operands) {
  std::string text;
  for (const auto& [name, value] : operands.options) {
    std::error_code absent;
    const bool isPath = name == "arch" ? std::filesystem::is_regular_file(value, absent)
                                       : (name == "report" || name == "trace" || name == "expect") && value != "-";
    if (value.find(kOptionSeparator) != std::string::npos)
      throw Error(Status::Invalid, concat("--", name, ": the value has a control character"));
    text +=
        concat(name, kOptionSeparator, isPath ? std::filesystem::absolute(value).string() : value, kOptionSeparator);
  }
  return text;
}

/// Returns its wait status. Meanwhile Ctrl-C is the program's to handle.
int runToEnd(std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command)
    arguments.push_back(word.data());
  arguments.push_back(nullptr);
  static std::atomic<pid_t> child;
  pid_t started = 0;
  if (const int error = posix_spawnp(&started, arguments[0], nullptr, nullptr, arguments.data(), environ))
    throw Error(Status::Invalid, concat("cannot run ", quote(command[0]), ": ", std::strerror(error)));
  child = started;
  std::signal(SIGINT, SIG_IGN);
  for (const int signal : {SIGTERM, SIGHUP})
    std::signal(signal, [](int received) { kill(child, received); });
  int status = 0;
  while (waitpid(started, &status, 0) < 0 && errno == EINTR) {
  }
  for (const int signal : {SIGINT, SIGTERM, SIGHUP})
    std::signal(signal, SIG_DFL);
  return status;
}

class ExecCommand final : public Command {
public:
  void declare(OptionTable& options) override { options_.declare(options); }

  Status run(const Operands& operands) override {
    std::vector<std::string> command = operands.words;
    command.insert(command.end(), operands.afterDashes.begin(), operands.afterDashes.end());
    if (command.empty())
      throw Error(Status::Invalid, "missing PROGRAM; --help shows the usage");
    checkOptions(command);

    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> statuses(std::tmpfile(), std::fclose);
    if (!statuses)
      throw Error(Status::Unsupported, concat("cannot make a temporary file: ", std::strerror(errno)));
    const std::string statusPath = concat("/proc/", getpid(), "/fd/", fileno(statuses.get()));
    setenv(kStatusFileVariable, statusPath.c_str(), 1);
    setenv(kOptionsVariable, encodeOptions(operands).c_str(), 1);
    prependToVariable("LD_LIBRARY_PATH", standInFolder());
    // A program's own search path would otherwise lead it to NVIDIA's library.
    prependToVariable("LD_PRELOAD", kStandInLibrary);
    prependToVariable("ASAN_OPTIONS", "verify_asan_link_order=0");

    const int waitStatus = runToEnd(command);
    return conclude(waitStatus, readFile(statusPath, kMaxTextBytes));
  }

private:
  /// What the libraries would refuse only once the program is under way.
  void checkOptions(const std::vector<std::string>& command) {
    options_.execution.singleArch(arch::archFor({}));
    for (const std::string& word : command)
      if (word != "-")
        protectInput(word);
    Outputs outputs;
    outputs.open(options_.reportPath);
    options_.tracing.open(outputs);
  }

  Status conclude(int waitStatus, std::string_view statuses) const {
    if (statuses.empty() && !options_.reportPath.empty())
      writeFile(options_.reportPath, launch::Report().json());
    if (WIFSIGNALED(waitStatus)) {
      if (WTERMSIG(waitStatus) == SIGINT)
        std::raise(SIGINT);
      showNote(concat("the program ended with a signal: ", strsignal(WTERMSIG(waitStatus))));
      return static_cast<Status>(kSignalledExit + WTERMSIG(waitStatus));
    }
    if (WEXITSTATUS(waitStatus) != 0)
      return static_cast<Status>(WEXITSTATUS(waitStatus));
    if (statuses.empty() && options_.tracing.records())
      throw Error(Status::Invalid, "the program made no use of CUDA, so there is no trace");
    if (statuses.empty())
      showNote("the program made no use of CUDA");
    for (const Status status : {Status::Finding, Status::Invalid, Status::Unsupported})
      if (statuses.find(static_cast<char>('0' + static_cast<int>(status))) != std::string_view::npos)
        return status;
    return Status::Ok;
  }

  ProgramOptions options_;
};

} // namespace

const Subcommand kExecCommand = {
    .name = "exec",
    .operands = "[OPTION...] -- PROGRAM [ARGUMENT...]",
    .summary = "Run a CUDA program with its kernels on ptxi",
    .description = "Runs a program that was built with nvcc -cudart shared, or that uses the driver API, with ptxi in "
                   "the place of the GPU. Every launch is checked. The architecture is that of the program's PTX "
                   "unless --arch names one. The exit code is the program's own, or 1 if that was 0 and there was an "
                   "error finding.",
    .examples = "nvcc -cudart shared -lineinfo app.cu -o app\n"
                "ptxi exec -- ./app input.txt\n"
                "ptxi exec --arch sm_61 --report findings.json -- ./app",
    .create = createCommand<ExecCommand>,
};

} // namespace ptxi::cli
