#include "cuda/blas/gemm.h"

#include <llvm/Support/MathExtras.h>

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

constexpr std::int64_t kTileLines = 128;
constexpr std::int64_t kTileDepth = 4;

Dense readFactor(Operands& operands, const Matrix& matrix, const std::optional<BlockScales>& scales, bool isA,
                 std::int64_t batch) {
  Dense values = operands.read(matrix, batch);
  if (!scales)
    return values;
  const Dense factors = operands.read(scales->factors, batch);
  for (std::int64_t i = 0; i < values.size(); ++i) {
    const std::int64_t row = i % values.rows();
    const std::int64_t column = i / values.rows();
    // The sign of a .ue4m3 is ignored.
    values.set(i,
               values[i] * std::abs(factors[isA ? scales->indexOf(row, column) : scales->indexOf(column, row)].real()));
  }
  return values;
}

/// As in every BLAS, an operand whose factor is zero is not read, and may hold anything.
void compute(const Gemm& gemm, Operands& operands) {
  const Number alpha = times(operands.read(gemm.alpha), times(operands.read(gemm.scaleA), operands.read(gemm.scaleB)));
  const Number beta = times(operands.read(gemm.beta), operands.read(gemm.scaleC));
  const Number scaleD = operands.read(gemm.scaleD);
  const Matrix& d = gemm.d ? *gemm.d : gemm.c;
  double largest = 0;
  for (std::int64_t batch = 0; batch < gemm.batches; ++batch) {
    Dense values = alpha != 0.0 ? readFactor(operands, gemm.a, gemm.blockScalesA, true, batch) *
                                      readFactor(operands, gemm.b, gemm.blockScalesB, false, batch)
                                : Dense(d.rows(), d.columns());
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

BlockScales BlockScales::of(Address address, DataType type, std::int64_t blockLength, std::int64_t lines,
                            std::int64_t depth) {
  const std::int64_t tilesAlongK = (depth - 1) / (kTileDepth * blockLength) + 1;
  const std::int64_t count = llvm::SaturatingMultiply<std::uint64_t>((lines - 1) / kTileLines + 1, tilesAlongK);
  requireArgument(count >= 0 && count < INT32_MAX, "a matrix has too many scale factors");
  const std::int64_t size = count * kTileLines * kTileDepth;
  return {Matrix::of(address, type, size, 1, size).strided(size), blockLength, tilesAlongK};
}

std::int64_t BlockScales::indexOf(std::int64_t line, std::int64_t k) const {
  const std::int64_t block = k / blockLength;
  const std::int64_t tile = line / kTileLines * tilesAlongK + block / kTileDepth;
  return (tile * kTileLines + line % 32 * 4 + line % kTileLines / 32) * kTileDepth + block % kTileDepth;
}

void enqueueGemm(Routine& routine, const Gemm& gemm) {
  requireArgument(gemm.batches >= 0, "the batch count is negative");
  if (gemm.c.height == 0 || gemm.c.width == 0)
    return;
  if (!isKnownZero(gemm.alpha)) {
    routine.input(gemm.a, gemm.batches);
    routine.input(gemm.b, gemm.batches);
    for (const std::optional<BlockScales>& scales : {gemm.blockScalesA, gemm.blockScalesB})
      if (scales)
        routine.input(scales->factors, gemm.batches);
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
