#pragma once

// Sweeps of the approximate instructions, on a GPU and on the host.

#include "gpu/device.h"

namespace ptxi::hardware {

/// The words first, first + stride and so on. Each is an operand: the divisor of a division, the high word of an f64.
/// A scrambled copy is the dividend or the low word.
struct Sweep {
  std::uint32_t first = 0;
  std::uint32_t stride = 1;
  std::uint64_t count = 0;

  /// `count` words, spread over all there are.
  static Sweep spread(std::uint64_t count) { return {0, static_cast<std::uint32_t>((1ULL << 32) / count) | 1, count}; }
  std::uint32_t operator[](std::uint64_t index) const { return static_cast<std::uint32_t>(first + index * stride); }
};

struct Approximation {
  std::string_view mnemonic;
  /// ptxi's result for one word of a sweep. That of an f64 is its two words, added.
  std::uint32_t (*compute)(std::uint32_t word);
  /// A thorough check takes 2^this words.
  unsigned thoroughBits = 32;
};

/// Every form.
std::span<const Approximation> approximations();
const Approximation& approximationNamed(std::string_view mnemonic);

std::vector<std::uint32_t> sweepOnHost(const Approximation& form, const Sweep& sweep);

class GpuSweeper {
public:
  static constexpr std::uint64_t kLongestSweep = 1 << 26;

  GpuSweeper(gpu::Card& device, const Approximation& form, std::uint64_t longest);

  /// The results are valid until the next call.
  std::span<const std::uint32_t> run(const Sweep& sweep);

private:
  std::unique_ptr<gpu::LoadedModule> module_;
  gpu::SharedBytes results_;
};

struct Mismatches {
  std::uint64_t count = 0;
  std::string example;
};

/// Compares the GPU with ptxi, on all of the host's cores.
Mismatches compareThoroughly(gpu::Card& device, const Approximation& form);

} // namespace ptxi::hardware
