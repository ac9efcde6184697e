#include "cuda/blas/gemm.h"

#include <numbers>

namespace ptxi::cuda::blas {
namespace {

Number activate(Gemm::Activation activation, Number value) {
  const double x = value.real();
  switch (activation) {
  case Gemm::Activation::Relu: return std::max(x, 0.0);
  case Gemm::Activation::Gelu: // cuBLAS documents this approximation.
    return 0.5 * x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
  case Gemm::Activation::None: break;
  }
  return value;
}

/// As in every BLAS, an operand whose factor is zero is not read, and may hold anything.
void compute(const Gemm& gemm, Operands& operands) {
  const Number alpha = times(operands.read(gemm.alpha), times(operands.read(gemm.scaleA), operands.read(gemm.scaleB)));
  const Number beta = times(operands.read(gemm.beta), operands.read(gemm.scaleC));
  const Number scaleD = operands.read(gemm.scaleD);
  const Matrix& d = gemm.d ? *gemm.d : gemm.c;
  double largest = 0;
  for (std::int64_t batch = 0; batch < gemm.batches; ++batch) {
    Dense values =
        alpha != 0.0 ? operands.read(gemm.a, batch) * operands.read(gemm.b, batch) : Dense(d.rows(), d.columns());
    const Dense c = beta != 0.0 ? operands.read(gemm.c, batch) : Dense(0, 0);
    const Dense bias = gemm.bias ? operands.read(*gemm.bias, batch) : Dense(0, 0);
    for (std::int64_t i = 0; i < values.size(); ++i) {
      const Number value = activate(gemm.activation, times(alpha, values[i]) + (c.size() != 0 ? times(beta, c[i]) : 0) +
                                                         (gemm.bias ? bias[i % values.rows()] : 0));
      largest = std::max(largest, std::abs(value.real()));
      values.set(i, times(scaleD, value));
    }
    operands.write(d, values, batch);
  }
  if (gemm.largest)
    operands.write(*gemm.largest, largest);
}

bool isKnownZero(const Scalar& scalar) { return !scalar.onDevice && scalar.value == 0.0; }

} // namespace

void enqueueGemm(Routine& routine, const Gemm& gemm) {
  requireArgument(gemm.batches >= 0, "the batch count is negative");
  if (gemm.c.height == 0 || gemm.c.width == 0)
    return;
  if (!isKnownZero(gemm.alpha)) {
    routine.input(gemm.a, gemm.batches);
    routine.input(gemm.b, gemm.batches);
  }
  if (gemm.d && !isKnownZero(gemm.beta))
    routine.input(gemm.c, gemm.batches);
  if (gemm.bias)
    routine.input(*gemm.bias, gemm.batches);
  if (gemm.largest)
    routine.output(*gemm.largest);
  routine.output(gemm.d ? *gemm.d : gemm.c, gemm.batches);
  routine.enqueue([gemm](Operands& operands) { compute(gemm, operands); });
}

} // namespace ptxi::cuda::blas
