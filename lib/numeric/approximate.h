#pragma once

// The `.approx` instructions, with an H100's bits: the special function unit, and the scaling that ptxas puts around
// it. See docs/internals/hardware.md.

#include <cstdint>

namespace ptxi::numeric::approx {

// On f32. With `ftz`, subnormal operands and results are zeros.
std::uint32_t reciprocal(std::uint32_t x, bool ftz);
std::uint32_t squareRoot(std::uint32_t x, bool ftz);
std::uint32_t rsqrt(std::uint32_t x, bool ftz);
std::uint32_t ex2(std::uint32_t x, bool ftz);
std::uint32_t lg2(std::uint32_t x, bool ftz);
/// `div.approx`, which gives 0 for a divisor beyond 2^126.
std::uint32_t divide(std::uint32_t a, std::uint32_t b, bool ftz);
/// `div.full`
std::uint32_t divideFullRange(std::uint32_t a, std::uint32_t b, bool ftz);

// `.ftz` makes no difference to these.
std::uint32_t sine(std::uint32_t x);
std::uint32_t cosine(std::uint32_t x);
std::uint32_t tanh(std::uint32_t x);

std::uint16_t ex2F16(std::uint16_t x);
std::uint16_t ex2Bf16(std::uint16_t x);
std::uint16_t tanhF16(std::uint16_t x);
std::uint16_t tanhBf16(std::uint16_t x);

// The `.ftz` forms on f64 read and write the high word alone.
std::uint64_t reciprocalF64Ftz(std::uint64_t x);
std::uint64_t rsqrtF64Ftz(std::uint64_t x);
std::uint64_t rsqrtF64(std::uint64_t x);

} // namespace ptxi::numeric::approx
