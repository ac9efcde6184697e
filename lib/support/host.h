#pragma once

// Hot code is written once and compiled twice: for any processor, and for one with AVX2. The second copy is a thin
// function marked PTXI_AVX2, into which everything that it calls is inlined; mark slow paths [[gnu::noinline]].
#if defined(__x86_64__)
#define PTXI_AVX2 [[gnu::target("avx2,fma,f16c,bmi,bmi2,lzcnt,popcnt"), gnu::flatten]]
#else
#define PTXI_AVX2 [[gnu::flatten]]
#endif

// The iterations of the next loop touch different lanes, even if its rows are the same.
#if defined(__clang__)
#define PTXI_INDEPENDENT_LANES
#else
#define PTXI_INDEPENDENT_LANES _Pragma("GCC ivdep")
#endif

namespace ptxi {

/// Whether to pick PTXI_AVX2 code: processorLevel() is at least ProcessorLevel::Avx2.
bool useAvx2();

} // namespace ptxi
