#pragma once

#include "cuda/blas/routine.h"

namespace ptxi::cuda::blas {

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
};

void enqueueGemm(Routine& routine, const Gemm& gemm);

} // namespace ptxi::cuda::blas
