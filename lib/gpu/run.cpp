#include "gpu/run.h"

#include "analysis/reach.h"
#include "gpu/mirror.h"
#include "gpu/thread_logs.h"
#include "ir/print.h"
#include "schedule/validate.h"
#include "support/setting.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::gpu {
namespace {

/// Enough for some recursion. The driver reserves it for every thread that the GPU can hold.
constexpr std::uint32_t kStackBytes = 16 << 10;

bool declares(const ir::Module& module, std::string_view function) {
  return std::ranges::find(module.functions, function, &ir::Function::name) != module.functions.end();
}

bool defines(const ir::Function& function) { return function.hasBody && !function.isKernel; }

/// A grid that synchronises finds the driver's workspace for that in %envreg.
bool readsEnvironment(const ir::Module& module, std::uint32_t kernel) {
  bool reads = false;
  for (const std::uint32_t function : analysis::reachOf(module, kernel).functions)
    for (const ir::Instruction& instruction : module.functions[function].body)
      ir::forEachOperand(instruction.operands, [&](const ir::Operand& source) {
        reads |= source.is(ir::Operand::Kind::Special) && static_cast<ir::Special>(source.index) == ir::Special::EnvReg;
      });
  return reads;
}

std::string textFor(const Card& device, ir::Module& module) {
  if (module.isSnippet)
    module.target = device.target();
  return ir::printPtx(module);
}

schedule::Outcome launchOn(LoadedModule& loaded, const Mirror& mirror, const lower::Program& program,
                           const schedule::Launch& launch, const RunOptions& options) {
  const ir::Module& module = program.module();
  const ir::Function& kernel = module.functions[launch.kernel];
  KernelLaunch request{.kernel = kernel.name,
                       .grid = launch.grid,
                       .block = launch.block,
                       .cluster = launch.cluster,
                       .sharedBytes = launch.sharedBytes,
                       .cooperative = readsEnvironment(module, launch.kernel),
                       .stackBytes = std::ranges::any_of(module.functions, defines) ? kStackBytes : 0,
                       .heapBytes = declares(module, "malloc") ? program.arch().heapBytes : 0,
                       .prints = declares(module, "vprintf"),
                       .interrupt = options.interrupt};
  for (const std::vector<std::uint8_t>& argument : launch.arguments)
    request.arguments.push_back(mirror.translate(argument));
  const LaunchResult result = loaded.launch(request);

  schedule::Outcome outcome{.printed = result.printed};
  if (result.interrupted) {
    outcome.end = schedule::Outcome::End::Interrupted;
  } else if (result.fault) {
    outcome.end = schedule::Outcome::End::Faulted;
    outcome.findings.push_back({.kind = result.fault->rule->kind,
                                .message = result.fault->message,
                                .location = module.source->locate(kernel.range),
                                .kernel = kernel.name,
                                .notes = {{.message = "a GPU does not say where; the interpreter does"}},
                                .rule = result.fault->rule});
  } else {
    mirror.fetch();
  }
  return outcome;
}

/// Functions that the kernel cannot reach need not be compiled, and may have instructions that cannot be printed.
void emptyOtherFunctions(ir::Module& module, std::span<const std::uint32_t> kept) {
  for (std::uint32_t index = 0; index < module.functions.size(); ++index)
    if (std::ranges::find(kept, index) == kept.end()) {
      ir::Function& function = module.functions[index];
      function.body.clear();
      function.labels.clear();
      function.targetLists.clear();
    }
}

std::vector<trace::Region> regionsOnDevice(const Mirror& mirror, const lower::Program& program,
                                           const trace::BufferTypes& types) {
  std::vector<trace::Region> regions;
  for (const machine::Region* region : program.memory().liveRegions())
    if (const auto address = mirror.addressOf(*region); address && region->space == ir::Space::Global)
      regions.emplace_back(trace::describeRegion(program.module(), *region, types)).address = *address;
  return regions;
}

void writeEnding(trace::Sink& sink, const lower::Program& program, const TraceOptions& options,
                 const schedule::Outcome& outcome) {
  if (!outcome.printed.empty())
    sink.write(trace::Print::of({}, outcome.printed));
  for (const findings::Finding& finding : outcome.findings)
    sink.write(trace::Finding{{}, std::string(nameOf(finding.kind)), "error", finding.message});
  if (outcome.end == schedule::Outcome::End::Completed)
    trace::writeBuffers(sink, program.module(), program.memory(), options.types);
  sink.write(trace::endOf(outcome.end));
}

schedule::Outcome runTraced(Card& device, lower::Program& program, const schedule::Launch& launch,
                            const RunOptions& options) {
  const ir::Module& module = program.module();
  const TraceOptions& tracing = *options.trace;
  const analysis::Reach reach = analysis::reachOf(module, launch.kernel);
  analysis::requireRunnable(module, reach, program.arch()); // What an unknown instruction writes cannot be logged.
  const std::vector<std::uint32_t>& functions = reach.functions;
  InstrumentedModule instrumented = instrument(module, functions);
  emptyOtherFunctions(instrumented.module, functions);

  const std::unique_ptr<LoadedModule> loaded = device.load(textFor(device, instrumented.module));
  const Mirror mirror(*loaded, program);
  const ThreadLogs logs(*loaded, module, instrumented, launch.grid, launch.block, tracing.filter, tracing.logBytes);
  Provenance provenance(module, instrumented.sites, regionsOnDevice(mirror, program, tracing.types),
                        launch.sharedBytes);
  for (const std::uint64_t address : mirror.relocatedAddresses())
    provenance.distrust(address);

  schedule::Outcome outcome = launchOn(*loaded, mirror, program, launch, options);

  if (const std::uint64_t overflowed = logs.replay(provenance, nullptr))
    outcome.diagnostics.push_back(
        {.severity = Severity::Warning,
         .message = concat("the logs of ", counted(overflowed, "thread"), " overflowed at ", byteSize(logs.capacity()),
                           " each, so the trace lacks their later steps; narrow it to some blocks"),
         .setting = Setting::GpuLogSize});
  const ir::Function& kernel = module.functions[launch.kernel];
  trace::FilteredSink sink(tracing.filter, *tracing.sink);
  sink.write(trace::Header{.launch = {.kernel = kernel.name,
                                      .arch = arch::archFor(device.target()).name,
                                      .grid = launch.grid,
                                      .block = launch.block,
                                      .cluster = launch.cluster.value_or(kernel.requiredCluster.value_or(ir::Dim3{})),
                                      .file = trace::fileNameOf(module),
                                      .memory = provenance.regions()},
                           .device = std::string(trace::Header::kGpu)});
  for (const std::uint32_t function : functions)
    trace::writeSource(sink, module, module.functions[function]);
  logs.replay(provenance, &sink);
  writeEnding(sink, program, tracing, outcome);
  return outcome;
}

} // namespace

schedule::Outcome run(Card& device, lower::Program& program, const schedule::Launch& launch,
                      const RunOptions& options) {
  const ir::Module& module = program.module();
  schedule::validateLaunch(module, program.arch(), launch);
  if (options.trace)
    return runTraced(device, program, launch, options);
  std::string text(module.source->text());
  if (module.isSnippet) {
    ir::Module whole = borrowModule(module);
    text = textFor(device, whole);
  }
  const std::unique_ptr<LoadedModule> loaded = device.load(text);
  return launchOn(*loaded, Mirror(*loaded, program), program, launch, options);
}

} // namespace ptxi::gpu
