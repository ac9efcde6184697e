#include "ptxi/commands/command.h"
#include "ptxi/commands/run_coverage.h"
#include "ptxi/commands/run_cuda.h"
#include "ptxi/commands/run_paste.h"
#include "ptxi/job.h"
#include "ptxi/options/device_options.h"
#include "ptxi/options/launch_options.h"
#include "ptxi/options/option_comments.h"
#include "ptxi/outputs.h"
#include "ptxi/terminal/terminal.h"
#include "ptxi/tracing.h"
#include "runtime/default_arch.h"
#include "runtime/verdict.h"
#include "support/text.h"
#include "toolchain/module_file.h"

#include <algorithm>
#include <filesystem>

namespace ptxi::cli {
namespace {

/// What follows `--` is for the compiler of a .cu file.
std::string pathAmong(const Operands& operands) {
  const bool compiles = operands.words.size() == 1 && toolchain::isCudaPath(operands.words.front());
  return compiles ? operands.words.front() : operands.exactly({"FILE"}).front();
}

/// The command line without what writes a file, and with the script's schedule.
std::string commandToRepeat(const Operands& operands, const schedule::Script& script) {
  std::string command = "ptxi run " + launch::shellWord(pathAmong(operands));
  for (const auto& [name, value] : operands.options)
    if (!isAnyOf(name, {"explore", "max-executions", "witness", "replay", "schedule", "seed", "save", "report", "sarif",
                        "write-suppressions", "update", "expect", "by", "ulps", "relative"}) &&
        !name.starts_with("trace"))
      command += concat(" --", name, value.empty() ? "" : ' ' + launch::shellWord(value));
  command += ' ' + optionsFor(script);
  if (!operands.words.empty() && !operands.afterDashes.empty()) {
    command += " --";
    for (const std::string& word : operands.afterDashes)
      command += ' ' + launch::shellWord(word);
  }
  return command;
}

trace::BufferTypes typesOf(const launch::Instance& instance) {
  trace::BufferTypes types;
  for (const launch::BufferView& buffer : instance.buffers())
    types[buffer.name] = buffer.type;
  return types;
}

/// Counts how often a replayed schedule leaves the usual path.
struct ChoiceCount final : machine::Observer {
  void onChoice(const machine::Choice& /*choice*/, std::size_t /*option*/) override { ++count; }

  std::size_t count = 0;
};

class RunCommand final : public Command {
public:
  void declare(OptionTable& options) override {
    launch_.declare(options);
    execution_.declare(options);
    reporting_.declare(options, execution_.policy);
    options.section("Output");
    options.add({"save", "NAME=FILE",
                 "Save a buffer or a .global variable: as a NumPy array if FILE ends in .npy, as text for .csv, and "
                 "otherwise as raw bytes",
                 [this](const std::string& text) { addSave(text); }});

    options.flag("quiet", "Leave out the buffers and the summary line", quiet_);
    options.text("witness", "FILE", "With --explore, write the trace of an execution whose result differs",
                 witnessPath_);
    tracing_.declare(options);
    device_.declare(options);
    execution_.declareLimits(options);
  }

  Status run(const Operands& operands) override {
    const std::string path = pathAmong(operands);
    device_.check(operands);
    const std::shared_ptr<const SourceFile> source = toolchain::readSource(path);
    const toolchain::InputKind kind = toolchain::kindOf(*source);
    const bool pasted = isPaste(*source, kind, operands);
    if (!pasted && runsAsProgram(kind, operands))
      return runCudaProgram(*source, operands, execution_);
    const auto work = [&] {
      return pasted ? runPaste(readPasteJob(source, path), tracing_, reporting_, outputs_)
                    : runJob(readJob(source, path, operands), operands);
    };
    const Status status =
        reporting_.cover(work, toolchain::isCudaPath(path) ? findings::View::Source : findings::View::Ptx, quiet_);
    if (ProgressWatch::interrupted())
      endByInterrupt();
    return status;
  }

private:
  Status runJob(Job job, const Operands& operands) {
    const std::vector<arch::Arch> archs = archsFor(job);
    if (!witnessPath_.empty() && !job.execution.explore.isWanted())
      throw Error(Status::Invalid, "--witness needs --explore");
    show(notesOnDefaults(job.plan));
    if (!job.quiet)
      noteFusableArithmetic(job.plan);
    reporting_.open(outputs_);
    return archs.size() > 1 ? compareArchs(job, archs) : runOnce(job, archs.front(), operands);
  }

  /// Whether an output goes to standard output, where nothing else may then be printed.
  bool takesStandardOutput() const {
    return tracing_.takesStandardOutput() || reporting_.takesStandardOutput() || witnessPath_ == "-" ||
           std::ranges::count(saves_, "-", &Save::path) > 0;
  }

  void addSave(const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == text.size())
      throw Error(Status::Invalid, "expected NAME=FILE, such as out=out.npy");
    saves_.push_back({text.substr(0, equals), text.substr(equals + 1)});
  }

  PasteJob readPasteJob(const std::shared_ptr<const SourceFile>& source, const std::string& path) const {
    FileOptions inFile = readOptionComments(*source, std::filesystem::path(path).parent_path(), nullptr, "");
    inFile.spec.overrideWith(launch_.spec());
    PasteJob job = {.source = source,
                    .spec = inFile.spec,
                    .execution = execution_,
                    .quiet = quiet_ || takesStandardOutput(),
                    .silent = takesStandardOutput(),

                    .saves = saves_};
    job.execution.fallBackOn(inFile.execution);
    return job;
  }

  /// A snippet has no `.target`. Its own options may widen the default one.
  ir::Target snippetTarget(const SourceFile& source, const std::string& folder) const {
    if (!execution_.archs.empty())
      return execution_.archs.back().resolve().target;
    const std::vector<launch::ArchChoice> archs = readOptionComments(source, folder, nullptr, "").execution.archs;
    const ir::Target target = archs.empty() ? ir::Target() : archs.back().resolve().target;
    return ir::includes(target, ir::Target()) ? target : ir::Target();
  }

  Job readJob(const std::shared_ptr<const SourceFile>& source, const std::string& path,
              const Operands& operands) const {
    const std::string folder = std::filesystem::path(path).parent_path();
    const assemble::Assembly assembly = toolchain::assembleSource(
        toolchain::isCudaPath(path) ? compileCudaKernels(*source, operands, execution_) : source,
        snippetTarget(*source, folder));
    show(assembly.diagnostics);
    const std::shared_ptr<const ir::Module> module = assembly.module;

    const launch::Spec spec = launch_.spec();
    FileOptions inFile = readOptionComments(*source, folder, module.get(), spec.kernel);
    inFile.spec.overrideWith(spec);
    ExecutionOptions execution = execution_;
    execution.fallBackOn(inFile.execution);
    return {.plan = launch::makePlan(module, std::move(inFile.spec)),
            .execution = execution,
            .quiet = quiet_ || takesStandardOutput(),
            .silent = takesStandardOutput(),
            .compiled = toolchain::isCudaPath(path)};
  }

  std::vector<arch::Arch> archsFor(const Job& job) const {
    const ir::Module& module = *job.plan.module;
    if (device_.onGpu()) {
      if (!job.execution.archs.empty())
        showNote("a GPU follows its own rules, so --arch has no effect");
      return {arch::defaultArch()};
    }
    std::vector<arch::Arch> archs;
    for (const launch::ArchChoice& choice : job.execution.archs)
      archs.push_back(choice.resolve(runtime::defaultArchFor(module)));
    if (archs.empty())
      archs.push_back(runtime::defaultArchFor(module));
    if (archs.size() > 1 &&
        (!saves_.empty() || job.execution.explore.isWanted() || tracing_.records() || tracing_.profiles()))
      throw Error(
          Status::Invalid,
          "--save, --explore, --trace, --expect and --profile need a single architecture; name one with --arch");
    for (const arch::Arch& arch : archs) {
      show(toolchain::notesOnArchMismatch(module, arch, !job.execution.archs.empty()));
      if (!job.quiet)
        show(toolchain::notesOnTensorCores(module, arch));
    }
    return archs;
  }

  Status runOnce(Job& job, const arch::Arch& arch, const Operands& operands) {
    const std::unique_ptr<launch::Instance> instance = job.load(arch);
    std::vector<std::pair<const launch::BufferView*, OutputFile*>> saves;
    for (const Save& save : saves_)
      saves.emplace_back(&instance->buffer(save.name), outputs_.open(save.path, FileKind::Data));
    tracing_.open(outputs_);
    OutputFile* witness = outputs_.open(witnessPath_);

    const schedule::Outcome outcome = execute(job, *instance, operands);
    if (job.plan.hasDefaults() && !outcome.findings.empty())
      showNote("the defaults are guesses: check --block and the arguments before you blame the kernel");
    const Status status = std::max(outcome.status(), tracing_.finish(outcome.end));
    // A GPU's memory is lost at a fault.
    if (outcome.end != schedule::Outcome::End::Completed &&
        (outcome.end != schedule::Outcome::End::Faulted || device_.onGpu())) {
      if (!saves.empty())
        showNote("the kernel did not finish, so nothing was saved");
      tracing_.showProfile(job.quiet);
      return status;
    }
    if (!job.quiet)
      printBuffers(*instance, outcome);
    tracing_.showProfile(job.quiet);
    for (const auto& [buffer, file] : saves) {
      buffer->save(*file);
      file->commit();
    }
    showCoverage(job, outcome, typesOf(*instance));
    if (witness != nullptr)
      traceWitness(job, arch, outcome, typesOf(*instance), *witness);
    return status;
  }

  schedule::Outcome execute(Job& job, launch::Instance& instance, const Operands& operands) {
    schedule::RunOptions options = job.execution.runOptions();
    options.explore.namesLaunch = false;
    options.explore.commandFor = [&](const schedule::Script& script) { return commandToRepeat(operands, script); };
    options.print = [&](std::string_view text) {
      if (!job.silent)
        print(text);
      lastPrinted_ = text.empty() ? lastPrinted_ : text.back();
    };
    const trace::BufferTypes types = typesOf(instance);
    if (!device_.onGpu())
      tracing_.watch(options, types);
    ProgressWatch progress;
    progress.watch(options);
    ChoiceCount choices;
    if (!options.script.decisions.empty())
      options.observers.push_back(&choices);
    schedule::Outcome outcome =
        device_.onGpu() ? device_.run(instance, options, tracing_, types) : instance.run(options);
    if (device_.onGpu())
      runtime::judgeLaunch(outcome, {.kernel = job.plan.kernel().name, .arch = instance.arch().name, .checked = false},
                           1, job.execution.policy);

    job.showOutcome(outcome);
    if (choices.count < options.script.decisions.size())
      showNote(concat("this run made ", choices.count, " of the schedule's ",
                      counted(options.script.decisions.size(), "choice"),
                      "; if the kernel has changed, explore it again"));
    return outcome;
  }

  void printBuffers(const launch::Instance& instance, const schedule::Outcome& outcome) const {
    std::string text;
    for (const launch::BufferView& buffer : instance.buffers())
      if (buffer.region->written)
        text += buffer.abridged();
    if (!text.empty())
      print(lastPrinted_.value_or('\n') == '\n' ? text : '\n' + text);
    else if (!lastPrinted_ && outcome.findings.empty() && !device_.onGpu())
      showNote(concat("the kernel ran ", counted(outcome.statistics.warpInstructions, "warp instruction"),
                      ", and neither printed nor wrote to global memory"));
  }

  LaunchOptions launch_;
  ExecutionOptions execution_;
  Tracing tracing_;
  DeviceOptions device_;
  std::string witnessPath_;
  std::vector<Save> saves_;
  Reporting reporting_;
  Outputs outputs_;
  bool quiet_ = false;
  std::optional<char> lastPrinted_;
};

} // namespace

const Subcommand kRunCommand = {
    .name = "run",
    .operands = "FILE [OPTION...] [-- COMPILER-FLAG...]",
    .summary = "Run a kernel and check it",
    .description =
        "Runs one kernel and checks it. The kernel's printf text and the buffers that it wrote go to standard output, "
        "and findings go to standard error.\nFILE is a PTX module, loose lines of PTX, inline asm as you would paste "
        "it, or a .cu file. Give - to read standard input. A .cu file is compiled first, and if it has a main, it runs "
        "as a program, as under 'ptxi exec'.\nGive one --arg for each of the kernel's parameters. If you leave them "
        "out, ptxi guesses them and shows its guesses. A comment '// ptxi: OPTIONS' in the file can supply options "
        "too.",
    .examples = "ptxi run kernel.ptx\n"
                "ptxi run saxpy.ptx --arg u32:32 --arg f32:2 --arg x=@x.npy --arg y=@y.npy\n"
                "ptxi run kernel.ptx --launch launch.json --save out=out.npy\n"
                "ptxi run kernel.ptx --arch sm_61,sm_75\n"
                "ptxi run kernel.ptx --explore 100\n"
                "ptxi run program.cu --arch sm_75 -- -DN=64",
    .create = createCommand<RunCommand>,
};

} // namespace ptxi::cli
