#include "workloads.h"

#include "native.h"
#include "numeric/host_float.h"

#include <algorithm>

namespace ptxi::bench {
namespace {

using numeric::host::toBits;

constexpr std::uint32_t kMillion = 1 << 20;
constexpr std::uint32_t kSquare = 256 * 256;
constexpr std::uint32_t kLargeSquare = 512 * 512;

std::uint32_t anyBits(std::uint32_t random) { return random; }

template <std::uint32_t Mask>
std::uint32_t bitsIn(std::uint32_t random) {
  return random & Mask;
}

template <std::uint32_t Value>
std::uint32_t always(std::uint32_t /*random*/) {
  return Value;
}

/// Sums of their products are exact, in any order.
float eighths(std::uint32_t random) { return (static_cast<float>(random % 32) - 16) / 8; }
std::uint32_t aFloat(std::uint32_t random) { return toBits(eighths(random)); }
std::uint32_t twoHalves(std::uint32_t random) {
  return numeric::host::Half::narrow(eighths(random)) | numeric::host::Half::narrow(eighths(random >> 16)) << 16;
}

template <class T = float>
T* as(Words& words) {
  return reinterpret_cast<T*>(words.data());
}

} // namespace

std::vector<Words> Workload::inputs() const {
  std::vector<Words> all;
  std::uint32_t count = 0;
  for (const Buffer& buffer : buffers)
    std::ranges::generate(all.emplace_back(buffer.words),
                          [&] { return buffer.word != nullptr ? buffer.word(mix(++count)) : 0; });
  return all;
}

bool Workload::accepts(std::span<const std::uint32_t> result, const Words& expected) const {
  return std::ranges::equal(result, expected, [&](std::uint32_t actual, std::uint32_t wanted) {
    const auto number = std::bit_cast<float>(wanted);
    return actual == wanted || (tolerance != 0 && std::abs(std::bit_cast<float>(actual) - number) < tolerance * number);
  });
}

// clang-format off
std::vector<Workload> workloads() {
  return {
      {"saxpy", {4096}, {256}, {kMillion, toBits(2.5F)}, {{kMillion, aFloat}, {kMillion, aFloat}},
       [](auto& b) { saxpy(kMillion, 2.5F, as(b[0]), as(b[1])); }},
      {"matmul", {16, 16}, {16, 16}, {256}, {{kSquare, aFloat}, {kSquare, aFloat}, {kSquare}},
       [](auto& b) { matmul(256, as(b[0]), as(b[1]), as(b[2])); }},
      {"reduce", {4096}, {256}, {kMillion}, {{kMillion, anyBits}, {4096}},
       [](auto& b) { reduce(kMillion, b[0].data(), b[1].data()); }, Language::Cuda},
      {"mandelbrot", {16, 16}, {16, 16}, {256, 256}, {{kSquare}},
       [](auto& b) { mandelbrot(256, 256, b[0].data()); }},
      {"histogram", {256}, {256}, {kMillion}, {{256, always<0>}},
       [](auto& b) { histogram(kMillion, b[0].data()); }},
      {"hash", {256}, {256}, {256}, {{kSquare}},
       [](auto& b) { hash(kSquare, 256, b[0].data()); }},
      {"registers", {8, 8}, {16, 16}, {512}, {{kLargeSquare, aFloat}, {kLargeSquare, aFloat}, {kLargeSquare}},
       [](auto& b) { matmul(512, as(b[0]), as(b[1]), as(b[2])); }},
      {"counters", {512}, {128}, {}, {{kMillion, anyBits}, {16, always<0>}},
       [](auto& b) { counters(kMillion, b[0].data(), b[1].data()); }},
      {"relax", {1024}, {256}, {kMillion / 4},
       {{2UL * kMillion, anyBits}, {kMillion / 4, bitsIn<0xfff>}, {kMillion / 4, always<~0U>}},
       [](auto& b) { relax(kMillion / 4, b[0].data(), b[1].data(), b[2].data()); }},
      {"scatter", {8192}, {128}, {2000}, {{8192, anyBits}, {8192UL * 512, aFloat}, {2000UL * 512, always<0>}},
       [](auto& b) { scatter(8192, 2000, b[0].data(), as(b[1]), as(b[2])); }},
      {"scan", {4096}, {256}, {}, {{kMillion, bitsIn<0xff>}, {1, always<0>}, {4096, always<0>}, {kMillion}},
       [](auto& b) { scan(kMillion, b[0].data(), b[3].data()); }},
      {"walk", {128}, {128}, {2048}, {{4096, anyBits}, {16384}},
       [](auto& b) { walk(16384, 2048, b[0].data(), b[1].data()); }},
      {"debug", {256}, {256}, {kSquare}, {{kSquare, anyBits}, {kSquare}},
       [](auto& b) { debug(kSquare, b[0].data(), b[1].data()); }},
      {"nibbles", {1024}, {128}, {512}, {{2UL * kMillion, anyBits}, {1024, anyBits}, {4096}},
       [](auto& b) { nibbles(4096, 512, b[0].data(), as<std::int8_t>(b[1]), b[2].data()); }},
      {"softmax", {1024}, {128}, {}, {{kMillion, twoHalves}, {2UL * kMillion}},
       [](auto& b) { softmax(1024, 2048, as<std::uint16_t>(b[0]), as(b[1])); }, Language::Triton, 4096, 1e-4F},
      {"tensor", {8, 8}, {128}, {}, {{kLargeSquare / 2, twoHalves}, {kLargeSquare / 2, twoHalves}, {kLargeSquare}},
       [](auto& b) { tensor(512, as<std::uint16_t>(b[0]), as<std::uint16_t>(b[1]), as(b[2])); }, Language::Triton, 16384},
  };
}
// clang-format on

} // namespace ptxi::bench
