#pragma once

#include "cuda/blas/routine.h"

namespace ptxi::cuda::blas {

/// One factor for every few elements along K, in tiles of 128 lines by 4 factors.
struct BlockScales {
  /// For `lines` rows of A or columns of B.
  static BlockScales of(Address address, DataType type, std::int64_t blockLength, std::int64_t lines,
                        std::int64_t depth);

  std::int64_t indexOf(std::int64_t line, std::int64_t k) const;

  Matrix factors;
  std::int64_t blockLength;
  std::int64_t tilesAlongK;
};

/// D = scaleD × activation(alpha × scaleA × scaleB × A B + beta × scaleC × C + bias), for each batch. It serves gemm,
/// gemv and cublasLtMatmul.
struct Gemm {
  enum class Activation : std::uint8_t { None, Relu, Gelu };

  Matrix a;
  Matrix b;
  Matrix c;
  Scalar alpha;
  Scalar beta;
  std::int64_t batches = 1;

  std::optional<Matrix> d; ///< Otherwise C.
  std::optional<Matrix> bias;
  Activation activation = Activation::None;
  Scalar scaleA;
  Scalar scaleB;
  Scalar scaleC;
  Scalar scaleD;
  std::optional<Matrix> largest; ///< It gets the largest magnitude before scaleD.
  std::optional<BlockScales> blockScalesA;
  std::optional<BlockScales> blockScalesB;
};

void enqueueGemm(Routine& routine, const Gemm& gemm);

} // namespace ptxi::cuda::blas
