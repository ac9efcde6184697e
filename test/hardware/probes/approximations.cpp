#include "probes/approximations.h"

#include "numeric/approximate.h"
#include "runtime/context.h"
#include "support/text.h"

#include <algorithm>
#include <mutex>
#include <thread>

namespace ptxi::hardware {
namespace {

namespace approx = numeric::approx;

constexpr std::uint32_t kScrambler = 0x9e3779b1;
constexpr std::uint32_t kSweepBlock = 256;

std::uint32_t scrambled(std::uint32_t word) { return (word ^ word >> 15) * kScrambler; }

template <auto Function, bool Ftz>
std::uint32_t onF32(std::uint32_t word) {
  return Function(word, Ftz);
}

template <auto Function, bool Ftz>
std::uint32_t asDivisor(std::uint32_t word) {
  return Function(scrambled(word), word, Ftz);
}

template <auto Function>
std::uint32_t onF64(std::uint32_t word) {
  const std::uint64_t result = Function(std::uint64_t{word} << 32 | scrambled(word));
  return static_cast<std::uint32_t>(result + (result >> 32));
}

template <auto Function>
std::uint32_t onHalf(std::uint32_t word) {
  return Function(static_cast<std::uint16_t>(word));
}

template <auto Function>
std::uint32_t onPair(std::uint32_t word) {
  return onHalf<Function>(word) | onHalf<Function>(word >> 16) << 16;
}

constexpr Approximation kApproximations[] = {
    {"rcp.approx.f32", onF32<approx::reciprocal, false>},
    {"rcp.approx.ftz.f32", onF32<approx::reciprocal, true>},
    {"sqrt.approx.f32", onF32<approx::squareRoot, false>},
    {"sqrt.approx.ftz.f32", onF32<approx::squareRoot, true>},
    {"rsqrt.approx.f32", onF32<approx::rsqrt, false>},
    {"rsqrt.approx.ftz.f32", onF32<approx::rsqrt, true>},
    {"ex2.approx.f32", onF32<approx::ex2, false>},
    {"ex2.approx.ftz.f32", onF32<approx::ex2, true>},
    {"lg2.approx.f32", onF32<approx::lg2, false>},
    {"lg2.approx.ftz.f32", onF32<approx::lg2, true>},
    {"sin.approx.f32", approx::sine},
    {"sin.approx.ftz.f32", approx::sine},
    {"cos.approx.f32", approx::cosine},
    {"cos.approx.ftz.f32", approx::cosine},
    {"tanh.approx.f32", approx::tanh},
    {"div.approx.f32", asDivisor<approx::divide, false>},
    {"div.approx.ftz.f32", asDivisor<approx::divide, true>},
    {"div.full.f32", asDivisor<approx::divideFullRange, false>},
    {"div.full.ftz.f32", asDivisor<approx::divideFullRange, true>},
    {"rcp.approx.ftz.f64", onF64<approx::reciprocalF64Ftz>},
    {"rsqrt.approx.ftz.f64", onF64<approx::rsqrtF64Ftz>},
    {"rsqrt.approx.f64", onF64<approx::rsqrtF64>, 28},
    {"ex2.approx.f16", onHalf<approx::ex2F16>, 16},
    {"ex2.approx.ftz.bf16", onHalf<approx::ex2Bf16>, 16},
    {"tanh.approx.f16", onHalf<approx::tanhF16>, 16},
    {"tanh.approx.bf16", onHalf<approx::tanhBf16>, 16},
    {"ex2.approx.f16x2", onPair<approx::ex2F16>, 24},
    {"ex2.approx.ftz.bf16x2", onPair<approx::ex2Bf16>, 24},
    {"tanh.approx.f16x2", onPair<approx::tanhF16>, 24},
    {"tanh.approx.bf16x2", onPair<approx::tanhBf16>, 24},
};

/// Makes `result` of `word` and `other`.
std::string sweepStatement(std::string_view mnemonic) {
  if (mnemonic.starts_with("div"))
    return concat(mnemonic, " result, other, word;");
  if (mnemonic.ends_with("64"))
    return concat("mov.b64 wide, {other, word}; ", mnemonic,
                  " wide, wide; mov.b64 {word, other}, wide; add.u32 result, word, other;");
  if (mnemonic.ends_with("16"))
    return concat("cvt.u16.u32 half, word; ", mnemonic, " half, half; cvt.u32.u16 result, half;");
  return concat(mnemonic, " result, word;");
}

std::string sweepModule(std::string_view mnemonic) {
  return concat(R"(.version 7.8
.target sm_90
.address_size 64
.visible .entry sweep(.param .u64 results, .param .u32 first, .param .u32 stride) {
  .reg .b16 half;
  .reg .b32 index, word, other, result;
  .reg .b64 wide, at;
  mov.u32 index, %ctaid.x;
  mov.u32 word, %tid.x;
  mad.lo.u32 index, index, )",
                kSweepBlock, R"(, word;
  ld.param.u32 word, [first];
  ld.param.u32 other, [stride];
  mad.lo.u32 word, index, other, word;
  shr.u32 other, word, 15;
  xor.b32 other, other, word;
  mul.lo.u32 other, other, )",
                kScrambler, ";\n  ", sweepStatement(mnemonic), R"(
  ld.param.u64 at, [results];
  mad.wide.u32 at, index, 4, at;
  st.u32 [at], result;
}
)");
}

std::uint32_t blocksFor(std::uint64_t count) { return static_cast<std::uint32_t>((count - 1) / kSweepBlock + 1); }

void compareResults(const Approximation& form, const Sweep& sweep, std::span<const std::uint32_t> results,
                    Mismatches& mismatches) {
  constexpr std::uint64_t kShare = 1 << 16;
  std::atomic<std::uint64_t> next = 0;
  std::mutex lock;
  const auto work = [&] {
    for (std::uint64_t begin = 0; (begin = next.fetch_add(kShare)) < sweep.count;)
      for (std::uint64_t i = begin, end = std::min(begin + kShare, sweep.count); i < end; ++i)
        if (const std::uint32_t ours = form.compute(sweep[i]); ours != results[i]) {
          const std::lock_guard guard(lock);
          if (mismatches.count++ == 0)
            mismatches.example = concat(hex(sweep[i], 8), " gives ", hex(results[i], 8), ", not ", hex(ours, 8));
        }
  };
  std::vector<std::jthread> workers;
  for (unsigned i = 1; i < std::thread::hardware_concurrency(); ++i)
    workers.emplace_back(work);
  work();
}

} // namespace

std::span<const Approximation> approximations() { return kApproximations; }

const Approximation& approximationNamed(std::string_view mnemonic) {
  const auto* found = std::ranges::find(kApproximations, mnemonic, &Approximation::mnemonic);
  if (found == std::end(kApproximations))
    throw Error(Status::Invalid, concat(quote(mnemonic), " is no approximate instruction"));
  return *found;
}

std::vector<std::uint32_t> sweepOnHost(const Approximation& form, const Sweep& sweep) {
  std::vector<std::uint32_t> results(sweep.count);
  for (std::uint64_t i = 0; i < sweep.count; ++i)
    results[i] = form.compute(sweep[i]);
  return results;
}

GpuSweeper::GpuSweeper(gpu::Card& device, const Approximation& form, std::uint64_t longest)
    : module_(device.load(sweepModule(form.mnemonic))),
      results_(module_->allocateShared(sizeof(std::uint32_t) * blocksFor(longest) * kSweepBlock)) {}

std::span<const std::uint32_t> GpuSweeper::run(const Sweep& sweep) {
  using runtime::argument;
  const gpu::LaunchResult result =
      module_->launch({.kernel = "sweep",
                       .grid = {blocksFor(sweep.count)},
                       .block = {kSweepBlock},
                       .arguments = {argument(results_.address), argument(sweep.first), argument(sweep.stride)}});
  if (result.fault)
    throw Error(Status::Finding, result.fault->message);
  return {reinterpret_cast<const std::uint32_t*>(results_.host.data()), sweep.count};
}

Mismatches compareThoroughly(gpu::Card& device, const Approximation& form) {
  const Sweep whole = Sweep::spread(1ULL << form.thoroughBits);
  const std::uint64_t length = std::min(whole.count, GpuSweeper::kLongestSweep);
  GpuSweeper sweeper(device, form, length);
  Mismatches mismatches;
  for (std::uint64_t done = 0; done < whole.count; done += length) {
    const Sweep part{whole[done], whole.stride, length};
    compareResults(form, part, sweeper.run(part), mismatches);
  }
  return mismatches;
}

} // namespace ptxi::hardware
