#pragma once

#include <cstdint>

// The counterpart of PTXI_AVX2 in host.h, for code that may run only at ProcessorLevel::Avx512. A function that uses
// intrinsics needs the mark itself, and so does a lambda.
#if defined(__x86_64__)
#define PTXI_AVX512_FEATURES "avx512f,avx512vl,avx512bw,avx512dq,avx512cd,avx2,fma,f16c,bmi,bmi2,lzcnt,popcnt"
#if defined(__clang__)
#define PTXI_AVX512 [[gnu::target(PTXI_AVX512_FEATURES), clang::min_vector_width(512), gnu::flatten]]
#else
#define PTXI_AVX512 [[gnu::target(PTXI_AVX512_FEATURES ",prefer-vector-width=512"), gnu::flatten]]
#endif
#else
#define PTXI_AVX512 [[gnu::flatten]]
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

/// Overrides the environment for what is loaded from now on, so that tests can compare the levels.
void limitProcessorLevel(ProcessorLevel highest);

} // namespace ptxi
