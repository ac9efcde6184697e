#pragma once

#include "ir/module.h"

namespace ptxi::bench {

using Words = std::vector<std::uint32_t>;

struct Buffer {
  std::size_t words;
  /// Makes each word out of random bits. Without it the buffer starts undefined.
  std::uint32_t (*word)(std::uint32_t random) = nullptr;
};

enum class Language : std::uint8_t {
  Portable, ///< CUDA that kernels/cuda.cl can turn into OpenCL.
  Cuda,
  Triton,
};

/// A kernel whose parameters are some scalars, then some buffers, of which the last is the result.
struct Workload {
  std::string name;
  ir::Dim3 grid;
  ir::Dim3 block;
  Words scalars;
  std::vector<Buffer> buffers;
  void (*native)(std::vector<Words>& buffers);
  Language language = Language::Portable;
  std::uint32_t sharedBytes = 0;
  /// If not 0, the results are floats that may be off by this share.
  float tolerance = 0;

  /// What the buffers hold at first.
  std::vector<Words> inputs() const;
  bool accepts(std::span<const std::uint32_t> result, const Words& expected) const;
};

std::vector<Workload> workloads();

} // namespace ptxi::bench
