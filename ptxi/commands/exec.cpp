
#include "ptxi/commands/command.h"
#include "ptxi/commands/watched_command.h"
#include "ptxi/options/program_options.h"
#include "ptxi/report_log.h"
#include "ptxi/terminal/terminal.h"
#include "report/suppression_file.h"
#include "support/text.h"

#include <filesystem>
#include <fstream>

namespace ptxi::cli {
namespace {

using Event = loader::Record::Event;

/// The program may change its working folder before it first calls CUDA. It gets all the suppressions in one file,
/// because the user's may have been pipes.
std::string encodeOptions(const Operands& operands, const Mailbox& suppressions) {
  std::string text;
  for (const auto& [name, given] : operands.options) {
    if (name == "suppress" && mentions(text, suppressions.path()))
      continue;
    const std::string& value = name == "suppress" ? suppressions.path() : given;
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

void provideStandIn(WatchedCommand& program) {
  const std::string folder = libraryFolder();
  program.set(loader::kStandInVariable, concat(folder, '/', loader::kStandInLibrary));
  program.set("LD_LIBRARY_PATH", folder);
#ifdef PTXI_SANITIZER_LIBRARIES // They must be in a process from its start.
  program.set("LD_PRELOAD", PTXI_SANITIZER_LIBRARIES);
  program.set("ASAN_OPTIONS", "detect_leaks=0:handle_segv=0");
#endif
}

/// A success that ptxi could not see all of is no success.
void requireWatched(const WatchedCommand& program, bool usedCuda) {
  if (!program.stragglers().empty())
    throw Error(Status::Unsupported, concat("the command has ended, but left ", quote(program.stragglers().front()),
                                            " running with CUDA; wait for it, so that its findings count"));
  if (const std::vector<std::string> unwatched = program.unwatchedPrograms(); !usedCuda && !unwatched.empty())
    throw Error(Status::Unsupported,
                {{.message = concat("ptxi saw no use of CUDA, but could not watch ", listed(unwatched, "or")),
                  .notes = {{.message = "it cannot enter a program that is linked with -static or that changes its "
                                        "user; put 'ptxi exec' after such a wrapper"}}}});
}

class ExecCommand final : public Command {
public:
  void declare(OptionTable& options) override {
    options_.declare(options);
    options.section("Scripts");
    options.add({"interpreter", "PROGRAM",
                 "Run PROGRAM, such as python, and pass it whatever follows ptxi's options, with no need for --. "
                 "'python -m ptxi' uses this",
                 [this, &options](const std::string& program) {
                   interpreter_ = {program};
                   options.endAtFirstOperand();
                 }});
  }

  Status run(const Operands& operands) override {
    std::vector<std::string> command = interpreter_;
    command.insert(command.end(), operands.words.begin(), operands.words.end());
    command.insert(command.end(), operands.afterDashes.begin(), operands.afterDashes.end());
    if (command.empty())
      throw Error(Status::Invalid, "missing PROGRAM; --help shows the usage");
    checkOptions(command);

    const Mailbox statuses;
    const Mailbox reports;
    const Mailbox suppressions;
    std::ofstream(suppressions.path()) << report::suppressionsText(options_.execution.policy.suppressions,
                                                                   options_.reporting.report(findings::View::Source));
    WatchedCommand program;
    program.set(kReportLogVariable, reports.path());
    program.set(kStatusFileVariable, statuses.path());
    program.set(kOptionsVariable, encodeOptions(operands, suppressions));
    provideStandIn(program);
    program.run(command);
    for (const auto& [name, path] : operands.options)
      if (name == "trace" || name == "expect")
        for (const int process : program.processesThatSaw(Event::LoadedStandIn))
          discardDraftsOf(process, path);
    return conclude(program, statuses.contents(), mergeReportLog(reports.path()));
  }

private:
  /// What the libraries would refuse only once the program is under way.
  void checkOptions(const std::vector<std::string>& command) {
    options_.execution.singleArch(arch::archFor({}));
    for (const std::string& word : command)
      if (word != "-")
        protectInput(word);
    options_.reporting.open(outputs_);
    options_.tracing.open(outputs_);
  }

  Status conclude(const WatchedCommand& program, std::string_view statuses, MergedReports merged) {
    Reporting& reporting = options_.reporting;
    showText(merged.unseenText);
    Status status = Status::Ok;
    try {
      status = statusOf(program, statuses);
    } catch (const Error& error) {
      show(error.diagnostics());
      reporting.ledger().addRefusal(error.status(), error.diagnostics().front());
      merged.report.merge(reporting.report(findings::View::Source));
      status = error.status();
    }
    reporting.finish(merged.report, options_.quiet);
    return status;
  }

  Status statusOf(const WatchedCommand& program, std::string_view statuses) const {
    // A program that fails after a refusal would otherwise look as if the fault were its own.
    if (const Status own = program.exitStatus(); own != Status::Ok)
      return statuses.find(loader::kRefusalMark) != std::string_view::npos && !program.wasStopped()
                 ? Status::Unsupported
                 : own;
    for (const Status status : {Status::Finding, Status::Invalid, Status::Unsupported})
      if (statuses.find(static_cast<char>('0' + static_cast<int>(status))) != std::string_view::npos)
        return status;
    requireWatched(program, !statuses.empty());
    if (statuses.empty() && options_.tracing.records())
      throw Error(Status::Invalid, "the program made no use of CUDA, so there is no trace");
    if (statuses.empty())
      showNote("the program made no use of CUDA");
    return Status::Ok;
  }

  ProgramOptions options_;
  std::vector<std::string> interpreter_;
  Outputs outputs_;
};

} // namespace

const Subcommand kExecCommand = {
    .name = "exec",
    .operands = "[OPTION...] -- PROGRAM [ARGUMENT...]",
    .summary = "Run a CUDA program with its kernels on ptxi",
    .description = "Runs a CUDA program with ptxi in the place of the GPU, and checks every kernel that it launches. "
                   "PROGRAM may also be a script or a test runner that starts such programs.\nThe program must hold "
                   "PTX, as it does with nvcc's defaults. Build it with -lineinfo to get findings at source lines. If "
                   "its build leaves either out, see 'ptxi build'.\nIf the program fails, the exit code is its own, "
                   "or 3 if it had asked for something that ptxi lacks. Otherwise the code is 1 if there was an error "
                   "finding, and else as 'ptxi --help' lists.",
    .examples = "nvcc -lineinfo app.cu -o app\n"
                "ptxi exec -- ./app input.txt\n"
                "ptxi exec --arch sm_61 --report findings.json -- ./app\n"
                "ptxi exec --suppress known.json -- ctest -j 8",
    .create = createCommand<ExecCommand>,
};

} // namespace ptxi::cli
