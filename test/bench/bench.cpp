// Prints the tables of docs/reference/performance.md. Arguments, if any, name the kernels to measure.
#include "assemble/assemble.h"
#include "native.h"
#include "runtime/context.h"
#include "support/files.h"
#include "support/text.h"

#include <algorithm>
#include <cstdio>
#include <ctime>

namespace ptxi::bench {
namespace {

using Words = std::vector<std::uint32_t>;

struct Buffer {
  std::size_t words;
  std::optional<std::uint32_t> fill; ///< Without one it starts undefined.
};

/// A kernel whose parameters are some scalars, then some buffers, of which the last is the result.
struct Workload {
  std::string name;
  ir::Dim3 grid;
  ir::Dim3 block;
  Words scalars;
  std::vector<Buffer> buffers;
  void (*native)(std::vector<Words>& buffers);
};

constexpr std::uint32_t kMillion = 1 << 20;
constexpr std::uint32_t kSide = 256;
constexpr std::uint32_t kSquare = kSide * kSide;

std::uint32_t bitsOf(float value) { return std::bit_cast<std::uint32_t>(value); }
float* floats(Words& words) { return reinterpret_cast<float*>(words.data()); }

// clang-format off
std::vector<Workload> workloads() {
  return {
      {"saxpy", {4096}, {256}, {kMillion, bitsOf(2.5F)}, {{kMillion, bitsOf(1.5F)}, {kMillion, bitsOf(0.25F)}},
       [](auto& b) { saxpy(kMillion, 2.5F, floats(b[0]), floats(b[1])); }},
      {"matmul", {16, 16}, {16, 16}, {kSide}, {{kSquare, bitsOf(1.5F)}, {kSquare, bitsOf(0.25F)}, {kSquare}},
       [](auto& b) { matmul(kSide, floats(b[0]), floats(b[1]), floats(b[2])); }},
      {"reduce", {4096}, {256}, {kMillion}, {{kMillion, 3}, {4096}},
       [](auto& b) { reduce(kMillion, b[0].data(), b[1].data()); }},
      {"mandelbrot", {16, 16}, {16, 16}, {kSide, 256}, {{kSquare}},
       [](auto& b) { mandelbrot(kSide, 256, b[0].data()); }},
      {"histogram", {256}, {256}, {kMillion}, {{256, 0}},
       [](auto& b) { histogram(kMillion, b[0].data()); }},
      {"hash", {256}, {256}, {256}, {{kSquare}},
       [](auto& b) { hash(kSquare, 256, b[0].data()); }},
  };
}
// clang-format on

template <class Work>
double secondsOf(clockid_t clock, Work work) {
  const auto now = [clock] {
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
  };
  const double start = now();
  work();
  return now() - start;
}

template <class Measure>
double bestOf(int tries, Measure measure) {
  double best = measure();
  while (--tries > 0)
    best = std::min(best, measure());
  return best;
}

/// The later tries find the buffers in the cache, which is the best case for native code.
double timeNative(const Workload& workload, Words& result) {
  std::vector<Words> buffers(workload.buffers.size());
  const double seconds = bestOf(6, [&] {
    for (std::size_t i = 0; i < buffers.size(); ++i)
      buffers[i].assign(workload.buffers[i].words, workload.buffers[i].fill.value_or(0));
    return secondsOf(CLOCK_PROCESS_CPUTIME_ID, [&] { workload.native(buffers); });
  });
  result = buffers.back();
  return seconds;
}

std::shared_ptr<const SourceFile> sourceOf(const std::string& name) {
  const std::string path = concat(PTXI_BENCH_KERNELS, '/', name, ".ptx");
  return std::make_shared<SourceFile>(path, readText(path));
}

double timeKernel(const Workload& workload, const Words& expected, const schedule::RunOptions& options,
                  clockid_t clock) {
  const auto module = assemble::assemble(sourceOf(workload.name)).module;
  runtime::Context context(arch::archFor(module->target));
  const runtime::LoadedModule program = context.load(module);
  schedule::Launch launch{.kernel = runtime::findKernel(*module), .grid = workload.grid, .block = workload.block};
  for (const std::uint32_t scalar : workload.scalars)
    launch.arguments.push_back(runtime::argument(scalar));
  machine::Region* region = nullptr;
  for (const Buffer& buffer : workload.buffers) {
    region =
        &context.memory().allocate({.name = "buffer", .size = 4 * buffer.words, .zeroed = buffer.fill.has_value()});
    if (buffer.fill)
      std::fill_n(reinterpret_cast<std::uint32_t*>(region->bytes), buffer.words, *buffer.fill);
    launch.arguments.push_back(runtime::argument(region->base));
  }
  Status status = Status::Ok;
  const double seconds = secondsOf(clock, [&] { status = context.launch(*program, launch, options).status(); });
  if (status != Status::Ok || region == nullptr || std::memcmp(region->bytes, expected.data(), region->size) != 0)
    throw Error(Status::Finding, concat(workload.name, " gave a wrong result"));
  return seconds;
}

/// The five kinds of run take turns, so that a busy spell of the host spoils none of them alone.
void measure(const Workload& workload) {
  Words expected;
  const auto kernel = [&](findings::Checks checks, unsigned threads, clockid_t clock) {
    return timeKernel(workload, expected, {.checks = checks, .threads = threads}, clock);
  };
  std::array<double, 5> best;
  best.fill(std::numeric_limits<double>::infinity());
  for (int round = 0; round < 15; ++round) {
    const std::array times = {
        timeNative(workload, expected), kernel(findings::Checks::none(), 1, CLOCK_PROCESS_CPUTIME_ID),
        kernel(findings::Checks::all(), 1, CLOCK_PROCESS_CPUTIME_ID),
        kernel(findings::Checks::all(), 1, CLOCK_MONOTONIC), kernel(findings::Checks::all(), 2, CLOCK_MONOTONIC)};
    std::ranges::transform(best, times, best.begin(), [](double a, double b) { return std::min(a, b); });
  }
  const auto [native, plain, checked, oneThread, twoThreads] = best;
  std::printf("| %s | %.2f ms | %.2f | %.2f | %.2f |\n", workload.name.c_str(), 1e3 * native, plain / native,
              checked / native, oneThread / twoThreads);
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
  std::puts("| Kernel | Native | `--checks none` | All checks | Gain from two threads |\n|---|--:|--:|--:|--:|");
  for (const auto& workload : ptxi::bench::workloads())
    if (argc == 1 || std::find(argv + 1, argv + argc, workload.name) != argv + argc)
      ptxi::bench::measure(workload);
  if (argc == 1)
    ptxi::bench::measureAssembler();
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
