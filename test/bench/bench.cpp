// Prints the table of docs/reference/performance.md, in milliseconds. Arguments, if any, name the kernels to measure.
#include "assemble/assemble.h"
#include "peers.h"
#include "runtime/context.h"
#include "support/files.h"
#include "support/text.h"
#include "timing.h"

#include <llvm/Support/FormatVariadic.h>

#include <algorithm>
#include <cstdio>

namespace ptxi::bench {
namespace {

/// The later tries find the buffers in the cache, which is the best case for native code.
double timeNative(const Workload& workload, const std::vector<Words>& inputs, Words& result) {
  std::vector<Words> buffers;
  const double seconds = bestOf(3, [&] {
    buffers = inputs;
    return secondsOf(CLOCK_PROCESS_CPUTIME_ID, [&] { workload.native(buffers); });
  });
  result = buffers.back();
  return seconds;
}

std::shared_ptr<const SourceFile> sourceOf(const std::string& name) {
  const std::string path = concat(PTXI_BENCH_KERNELS, '/', name, ".ptx");
  return std::make_shared<SourceFile>(path, readText(path));
}

double timeKernel(const Workload& workload, const std::vector<Words>& inputs, const Words& expected,
                  const schedule::RunOptions& options, clockid_t clock) {
  const auto module = assemble::assemble(sourceOf(workload.name)).module;
  runtime::Context context(arch::archFor(module->target));
  const runtime::LoadedModule program = context.load(module);
  schedule::Launch launch{.kernel = runtime::findKernel(*module),
                          .grid = workload.grid,
                          .block = workload.block,
                          .sharedBytes = workload.sharedBytes};
  for (const std::uint32_t scalar : workload.scalars)
    launch.arguments.push_back(runtime::argument(scalar));
  std::span<std::uint32_t> result;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool filled = workload.buffers[i].word != nullptr;
    const machine::Region& region =
        context.memory().allocate({.name = "buffer", .size = 4 * inputs[i].size(), .zeroed = filled});
    result = {reinterpret_cast<std::uint32_t*>(region.bytes), inputs[i].size()};
    if (filled)
      std::ranges::copy(inputs[i], result.begin());
    launch.arguments.push_back(runtime::argument(region.base));
  }
  // Triton adds pointers to scratch memory that these kernels do not use.
  launch.arguments.resize(module->functions[launch.kernel].parameters.size(), runtime::argument(machine::Address{0}));
  Status status = Status::Ok;
  const double seconds = secondsOf(clock, [&] { status = context.launch(*program, launch, options).status(); });
  if (status != Status::Ok || !workload.accepts(result, expected))
    throw Error(Status::Finding, concat(workload.name, " gave a wrong result"));
  return seconds;
}

std::string cellOf(std::optional<double> seconds) {
  return seconds ? llvm::formatv("{0:f1}", 1e3 * *seconds).str() : "";
}

/// The five kinds of run take turns, so that a busy spell of the host spoils none of them alone.
void measure(const Workload& workload) {
  const std::vector<Words> inputs = workload.inputs();
  Words expected;
  const auto kernel = [&](findings::Checks checks, unsigned threads, clockid_t clock) {
    return timeKernel(workload, inputs, expected, {.checks = checks, .threads = threads}, clock);
  };
  std::array<double, 5> best;
  best.fill(std::numeric_limits<double>::infinity());
  for (int round = 0; round < kRounds; ++round) {
    const std::array times = {
        timeNative(workload, inputs, expected), kernel(findings::Checks::none(), 1, CLOCK_PROCESS_CPUTIME_ID),
        kernel(findings::Checks::all(), 1, CLOCK_PROCESS_CPUTIME_ID),
        kernel(findings::Checks::all(), 1, CLOCK_MONOTONIC), kernel(findings::Checks::all(), 2, CLOCK_MONOTONIC)};
    std::ranges::transform(best, times, best.begin(), [](double a, double b) { return std::min(a, b); });
  }
  const auto [native, plain, checked, oneThread, twoThreads] = best;
  std::printf("| %s | %.1f | %s | %.1f | %.1f | %s | %.2f |\n", workload.name.c_str(), 1e3 * native,
              cellOf(timePocl(workload, inputs, expected)).c_str(), 1e3 * plain, 1e3 * checked,
              cellOf(timeTritonInterpreter(workload)).c_str(), oneThread / twoThreads);
  std::fflush(stdout);
}

/// One module with many copies of a compiler's kernel.
void measureAssembler() {
  const std::string text(sourceOf("matmul")->text());
  const std::size_t kernelStart = text.find(".visible .entry");
  const std::size_t nameStart = text.find("matmul", kernelStart);
  std::string module = text;
  for (int copy = 0; copy < 2000; ++copy)
    module += concat(".visible .entry copy", copy, text.substr(nameStart));
  const auto source = std::make_shared<SourceFile>("copies.ptx", module);
  const double seconds =
      bestOf(5, [&] { return secondsOf(CLOCK_PROCESS_CPUTIME_ID, [&] { assemble::assemble(source); }); });
  std::printf("\nAssembly: %.0f MB/s\n", 1e-6 * module.size() / seconds);
}

} // namespace
} // namespace ptxi::bench

int main(int argc, char** argv) try {
  std::puts("| Kernel | Scalar C++ | PoCL | ptxi, unchecked | ptxi, all checks | Triton's interpreter | Gain from two "
            "threads |\n"
            "|---|--:|--:|--:|--:|--:|--:|");
  for (const auto& workload : ptxi::bench::workloads())
    if (argc == 1 || std::find(argv + 1, argv + argc, workload.name) != argv + argc)
      ptxi::bench::measure(workload);
  if (argc == 1)
    ptxi::bench::measureAssembler();
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
