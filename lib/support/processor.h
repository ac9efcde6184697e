#pragma once

#include <cstdint>

// Hot code is written once and compiled for each ProcessorLevel. A copy for a higher level is a thin function with one
// of these marks, into which everything that it calls is inlined; mark slow paths [[gnu::noinline]]. A function or a
// lambda that uses intrinsics needs the mark itself.
#if defined(__x86_64__)
#define PTXI_AVX2 [[gnu::target("avx2,fma,f16c,bmi,bmi2,lzcnt,popcnt"), gnu::flatten]]
#define PTXI_AVX512_FEATURES "avx512f,avx512vl,avx512bw,avx512dq,avx512cd,avx2,fma,f16c,bmi,bmi2,lzcnt,popcnt"
#if defined(__clang__)
#define PTXI_AVX512 [[gnu::target(PTXI_AVX512_FEATURES), clang::min_vector_width(512), gnu::flatten]]
#else
#define PTXI_AVX512 [[gnu::target(PTXI_AVX512_FEATURES ",prefer-vector-width=512"), gnu::flatten]]
#endif
#else
#define PTXI_AVX2 [[gnu::flatten]]
#define PTXI_AVX512 [[gnu::flatten]]
#endif

// The iterations of the next loop touch different lanes, even if its rows are the same.
#if defined(__clang__)
#define PTXI_INDEPENDENT_LANES
#else
#define PTXI_INDEPENDENT_LANES _Pragma("GCC ivdep")
#endif

namespace ptxi {

/// The host's vector instructions. Each level includes those before it, and all give the same bits.
enum class ProcessorLevel : std::uint8_t {
  Baseline,
  Avx2,   ///< With FMA, F16C and BMI2.
  Avx512, ///< F, VL, BW, DQ and CD, which every processor with AVX-512 has had since Skylake.
};

/// The highest level that the processor has, unless the environment variable PTXI_BASELINE is `1` or `avx2`.
ProcessorLevel processorLevel();
inline bool useAvx2() { return processorLevel() >= ProcessorLevel::Avx2; }
inline bool useAvx512() { return processorLevel() >= ProcessorLevel::Avx512; }

/// Overrides the environment for what is loaded from now on, so that tests can compare the levels.
void limitProcessorLevel(ProcessorLevel highest);

} // namespace ptxi
