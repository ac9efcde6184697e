#pragma once

#include <cstdint>

// The work of each kernel in kernels/, as plain scalar C++.
namespace ptxi::bench {

[[gnu::noinline]] void saxpy(std::uint32_t n, float a, const float* x, float* y);
[[gnu::noinline]] void matmul(std::uint32_t n, const float* a, const float* b, float* c);
[[gnu::noinline]] void reduce(std::uint32_t n, const std::uint32_t* in, std::uint32_t* out);
[[gnu::noinline]] void mandelbrot(std::uint32_t width, std::uint32_t mostRounds, std::uint32_t* out);
[[gnu::noinline]] void histogram(std::uint32_t n, std::uint32_t* bins);
[[gnu::noinline]] void hash(std::uint32_t threads, std::uint32_t rounds, std::uint32_t* out);
[[gnu::noinline]] void counters(std::uint32_t n, const std::uint32_t* words, std::uint32_t* bins);
[[gnu::noinline]] void relax(std::uint32_t n, const std::uint32_t* edges, const std::uint32_t* before,
                             std::uint32_t* after);
[[gnu::noinline]] void scatter(std::uint32_t n, std::uint32_t rows, const std::uint32_t* keys, const float* terms,
                               float* table);
[[gnu::noinline]] void scan(std::uint32_t n, const std::uint32_t* in, std::uint32_t* out);
[[gnu::noinline]] void walk(std::uint32_t threads, std::uint32_t leaves, const std::uint32_t* nodes,
                            std::uint32_t* found);
[[gnu::noinline]] void debug(std::uint32_t n, const std::uint32_t* in, std::uint32_t* out);
[[gnu::noinline]] void nibbles(std::uint32_t rows, std::uint32_t words, const std::uint32_t* weights,
                               const std::int8_t* vector, std::uint32_t* out);
/// These two take f16.
[[gnu::noinline]] void tensor(std::uint32_t n, const std::uint16_t* a, const std::uint16_t* b, float* c);
[[gnu::noinline]] void softmax(std::uint32_t rows, std::uint32_t width, const std::uint16_t* scores, float* shares);

/// Random bits.
std::uint32_t mix(std::uint32_t x);

} // namespace ptxi::bench
