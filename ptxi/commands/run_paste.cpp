#include "ptxi/commands/run_paste.h"

#include "launch/data/data_file.h"
#include "launch/data/values.h"

#include "ptxi/job.h"
#include "ptxi/repl_host.h"
#include "ptxi/terminal/progress.h"
#include "ptxi/terminal/terminal.h"
#include "support/comments.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::cli {
namespace {

/// Keeps how the last launch ended, and the last error.
struct PasteHost final : ReplHost {
  explicit PasteHost(const PasteJob& pasteJob) : job(pasteJob) {}

  void print(std::string_view text) override { ReplHost::print(job.quiet ? "" : text); }
  void printKernelText(std::string_view text) override { ReplHost::print(job.silent ? "" : text); }
  void show(const Diagnostic& diagnostic) override {
    if (diagnostic.severity == Severity::Error)
      error = diagnostic;
    ReplHost::show(diagnostic);
  }
  void onOutcome(const schedule::Outcome& outcome, const arch::Arch& arch) override {
    ReplHost::onOutcome(outcome, arch);
    end = outcome.end;
  }

  const PasteJob& job;
  std::optional<Diagnostic> error;
  std::optional<schedule::Outcome::End> end;
};

void bindArguments(repl::Repl& repl, const launch::Spec& spec) {
  // `isPaste` has seen the command line, but not a launch file or the file's own options.
  if (spec.grid || spec.cluster || spec.sharedBytes || !spec.symbols.empty())
    throw Error(Status::Invalid,
                "a grid, a cluster, dynamic shared memory and symbols are for a kernel, and this file holds a paste");
  if (spec.block && spec.block->volume() != spec.block->x)
    throw Error(Status::Invalid, "--block: a paste runs in a block of one dimension");
  if (spec.block)
    repl.command(concat(":threads ", spec.block->x));
  for (const launch::Argument& argument : spec.arguments) {
    if (argument.tensor)
      throw Error(Status::Unsupported, "a tensor map is for a kernel, and this file holds a paste", argument.location);
    if (!argument.isBuffer())
      throw Error(Status::Invalid, "--arg: name the operand that gets the value, as in x=u32:7 or x=f32[32]:iota");
    repl.addBuffer(paste::variableName(argument.name), argument.array);
  }
}

/// A variable is saved as an array with an element for each thread.
void saveResult(const repl::State& state, const std::string& name, OutputFile& file) {
  const repl::Value* value = state.find(paste::variableName(name));
  const repl::Buffer* buffer = state.findBuffer(name);
  if (value == nullptr ? buffer == nullptr || buffer->isFreed : value->type == ir::Type::B128)
    throw Error(Status::Invalid, concat("--save: there is no buffer or variable of up to 64 bits named ", quote(name)));
  const ir::Type type = value == nullptr ? buffer->type : value->type == ir::Type::Pred ? ir::Type::U8 : value->view;
  std::vector<std::uint8_t> bytes = value == nullptr
                                        ? buffer->contents->bytes.flat()
                                        : std::vector<std::uint8_t>(std::size_t{state.threads} * ir::bytesOf(type));
  for (unsigned thread = 0; value != nullptr && thread < state.threads; ++thread)
    launch::storeElement(type, bytes, thread, value->at(thread).bits);
  launch::writeDataFile(file, type, bytes);
  file.commit();
}

bool holdsCommands(std::string_view text) {
  return std::ranges::any_of(split(text, '\n'), [](std::string_view line) {
    return repl::looksLikeCommand(line) &&
           std::ranges::count(repl::Repl::commands(), line.substr(1, line.find(' ') - 1), &repl::Repl::Command::name) !=
               0;
  });
}

} // namespace

bool isPaste(const SourceFile& source, toolchain::InputKind kind, const Operands& operands) {
  using toolchain::InputKind;
  if (kind == InputKind::CudaKernels || kind == InputKind::CudaProgram ||
      (kind == InputKind::Ptx && source.text().size() > paste::kLongestPaste))
    return false;
  const bool isBare = kind != InputKind::InlineAsm && !holdsCommands(blankComments(source.text()));
  const auto forLaunches = std::ranges::find_if(operands.options, [&](const auto& option) {
    return isAnyOf(option.first, {"kernel", "grid", "cluster", "shared", "symbol", "witness"}) ||
           (isBare && option.first == "explore") || (option.first == "device" && option.second == "gpu");
  });
  if (isBare)
    return forLaunches == operands.options.end() && kind == InputKind::Instructions;
  if (forLaunches != operands.options.end())
    throw Error(Status::Invalid,
                concat("--", forLaunches->first, " is for a kernel, and this file holds a paste",
                       forLaunches->first == "device" ? "; the REPL's ':export cuda' repeats one on a GPU" : ""));
  return true;
}

Status runPaste(const PasteJob& job, Tracing& tracing, Reporting& reporting, Outputs& outputs) {
  const std::vector<launch::ArchChoice>& archs = job.execution.archs;
  if (archs.size() > 1 && (!job.saves.empty() || tracing.records() || tracing.profiles()))
    throw Error(Status::Invalid, "--save, --trace, --expect and --profile need a single architecture");
  reporting.open(outputs);
  std::vector<OutputFile*> files;
  for (const auto& [name, path] : job.saves)
    files.push_back(outputs.open(path, FileKind::Data));
  tracing.open(outputs);

  using End = schedule::Outcome::End;
  PasteHost host(job);
  ProgressWatch progress;
  Status status = Status::Ok;
  for (std::size_t i = 0; i < std::max<std::size_t>(archs.size(), 1); ++i) {
    repl::Settings settings = replSettings(job.execution, archs.empty() ? nullptr : &archs[i]);
    settings.isBatch = true;
    tracing.watch(settings.options);
    progress.watch(settings.options);
    if (archs.size() > 1 && settings.arch)
      host.print(concat(i == 0 ? "" : "\n", "on ", printable(settings.arch->name), ":\n"));
    repl::Repl repl(host, settings);
    bindArguments(repl, job.spec);
    if (repl.status() == Status::Ok)
      repl.script(job.source->name(), job.source->text());
    status = std::max(status, repl.status());
    if (repl.status() >= Status::Invalid && host.error && host.end.value_or(End::Completed) == End::Completed)
      reporting.ledger().addRefusal(repl.status(), *host.error);
    if (status <= Status::Finding && host.end == End::Completed)
      for (std::size_t save = 0; save < files.size(); ++save)
        saveResult(repl.state(), job.saves[save].name, *files[save]);
    else if (!files.empty())
      showNote("the paste did not finish, so nothing was saved");
  }
  if (!host.end && status == Status::Ok)
    throw Error(Status::Invalid, "nothing in the file ran", {job.source->name()});
  if (!host.end)
    return status;
  tracing.showProfile(job.quiet);
  return std::max(status, tracing.finish(*host.end));
}

} // namespace ptxi::cli
