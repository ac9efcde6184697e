#include "isa/matrix/matrix_product.h"

#include "isa/alu/float_mode.h"
#include "support/processor.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace ptxi::isa {
namespace {

void extendSigns(Matrix& matrix, ir::Type type) {
  const std::uint32_t sign = ir::isSigned(type) ? 1U << (matrix.elementBits() - 1) : 0;
  for (std::uint32_t& word : std::span(matrix.words(), matrix.size()))
    word = (word ^ sign) - sign;
}

/// A row of A times B, whose columns are a multiple of 8.
inline void multiplyRow(std::span<const std::uint32_t> a, const std::uint32_t* b, std::span<std::uint32_t> products,
                        bool xors) {
  constexpr std::size_t kColumns = 8;
  for (std::size_t first = 0; first < products.size(); first += kColumns) {
    std::array<std::uint32_t, kColumns> sums{};
    for (std::size_t i = 0; i < a.size(); ++i) {
      const std::uint32_t* row = b + i * products.size() + first;
#pragma GCC unroll 1
      for (std::size_t column = 0; column < kColumns; ++column)
        sums[column] += xors ? a[i] ^ row[column] : a[i] * row[column];
    }
    std::ranges::copy(sums, products.begin() + first);
  }
}

PTXI_AVX2 void multiplyRowWithAvx2(std::span<const std::uint32_t> a, const std::uint32_t* b,
                                   std::span<std::uint32_t> products, bool xors) {
  multiplyRow(a, b, products, xors);
}

/// The first undefined element among `count`, which lie `step` apart.
machine::Undefined firstUndefinedOf(const Matrix& matrix, std::size_t first, std::size_t step, unsigned count) {
  for (unsigned i = 0; i < count && !matrix.allDefined(); ++i)
    if (const machine::Undefined element = matrix.undefined(first + i * step))
      return element;
  return {};
}

/// Adds a row of A times B to a row of sums; every product of doubles has eight columns. Returns false, having changed
/// nothing, if a NaN turns up.
inline bool addDoubles(const std::uint32_t* a, const std::uint32_t* b, unsigned depth, std::uint32_t* sums) {
  constexpr std::size_t kColumns = 8;
  const auto element = [](const std::uint32_t* words, std::size_t index) {
    double number = 0;
    std::memcpy(&number, words + 2 * index, sizeof number);
    return number;
  };
  std::array<double, kColumns> row;
  std::memcpy(row.data(), sums, sizeof row);
  for (std::size_t i = 0; i < depth; ++i)
    for (std::size_t column = 0; column < kColumns; ++column)
      row[column] = std::fma(element(a, i), element(b, i * kColumns + column), row[column]);
  if (std::ranges::any_of(row, [](double sum) { return std::isnan(sum); }))
    return false;
  std::memcpy(sums, row.data(), sizeof row);
  return true;
}

PTXI_AVX2 bool addDoublesWithAvx2(const std::uint32_t* a, const std::uint32_t* b, unsigned depth, std::uint32_t* sums) {
  return addDoubles(a, b, depth, sums);
}

} // namespace

MatrixProduct::MatrixProduct(MatrixShape shape, Types types, bool saturates)
    : shape_(shape), types_(types), count_(1), tensor_{numeric::TensorInstruction::Tcgen05,
                                                       shape.m,
                                                       shape.n,
                                                       shape.k,
                                                       formatOf(types.a),
                                                       formatOf(types.b),
                                                       formatOf(types.c),
                                                       formatOf(types.d)} {
  if (types.d == ir::Type::S32)
    arithmetic_ = saturates ? Arithmetic::SaturatingInteger : Arithmetic::Integer;
}

MatrixProduct::MatrixProduct(const ir::Instruction& instruction, MatrixShape shape, Types types, unsigned count)
    : MatrixProduct(shape, types, instruction.has("satfinite")) {
  count_ = count;
  if (types.a == ir::Type::B1) {
    arithmetic_ = instruction.has("xor") ? Arithmetic::XorCount : Arithmetic::AndCount;
  } else if (types.d == ir::Type::F64) {
    arithmetic_ = Arithmetic::Double;
    rounding_ = static_cast<numeric::Rounding>(instruction.choice({"rn", "rz", "rm", "rp"}) % 4);
  }
  using Kind = numeric::TensorInstruction;
  tensor_.instruction =
      instruction.opcode() == "mma" ? Kind::Mma : (instruction.opcode() == "wmma" ? Kind::Wmma : Kind::Wgmma);
}

void MatrixProduct::accumulate(const numeric::TensorCore& core, Workspace& matrices) const {
  const auto [m, n, k] = shape_;
  if (arithmetic_ == Arithmetic::Tensor) {
    for (std::size_t i = 0; i < count_; ++i)
      numeric::tensorSum(core, tensor_, matrices.a.words() + i * m * k, matrices.b.words() + i * k * n,
                         matrices.sum.words() + i * m * n,
                         {types_.scaleCount, types_.scale == ir::Type::UE8M0,
                          matrices.scalesOfA.words() + i * m * types_.scaleCount, matrices.scalesOfB.words()});
    if (types_.c != types_.d)
      matrices.sum.changeElementBits(ir::bitsOf(types_.d));
  } else if (arithmetic_ == Arithmetic::Double) {
    accumulateDoubles(matrices);
  } else {
    accumulateIntegers(matrices);
  }
  const bool scalesDefined =
      types_.scaleCount == 0 || (matrices.scalesOfA.allDefined() && matrices.scalesOfB.allDefined());
  if (!matrices.a.allDefined() || !matrices.b.allDefined() || !matrices.sum.allDefined() || !scalesDefined)
    spreadUndefined(matrices);
}

std::optional<numeric::PackedProduct> MatrixProduct::packed() const {
  using enum ir::Type;
  const auto fillsItsBytes = [](ir::Type type) {
    return llvm::is_contained(std::array{F16, BF16, TF32, E4M3, E5M2, S8, U8}, type);
  };
  const unsigned lineBytes = shape_.k * ir::bitsOf(types_.a) / 8;
  if (!numeric::canSumPacked() || !fillsItsBytes(types_.a) || !fillsItsBytes(types_.b) || types_.c != types_.d ||
      lineBytes % numeric::kCorePieceBytes != 0 || shape_.n % numeric::kCoreLines != 0)
    return std::nullopt;
  numeric::PackedProduct product = {tensor_};
  product.tensor.m = numeric::kPackedRows;
  if (arithmetic_ != Arithmetic::Tensor)
    product.integers = {types_.a == S8, types_.b == S8, arithmetic_ == Arithmetic::SaturatingInteger};
  return product;
}

void MatrixProduct::accumulateDoubles(Workspace& matrices) const {
  const auto [m, n, k] = shape_;
  const auto addOnHost = useAvx2() ? addDoublesWithAvx2 : addDoubles;
  for (unsigned row = 0; row < m; ++row) {
    if (rounding_ == numeric::Rounding::Nearest &&
        addOnHost(matrices.a.words() + 2 * row * k, matrices.b.words(), k, matrices.sum.words() + 2 * row * n))
      continue;
    for (unsigned column = 0; column < n; ++column) {
      numeric::Bits sum = matrices.sum.get(row * n + column);
      for (unsigned i = 0; i < k; ++i)
        sum = numeric::gpu::fusedMultiplyAdd(numeric::kF64, matrices.a.get(row * k + i), matrices.b.get(i * n + column),
                                             sum, {.rounding = rounding_});
      matrices.sum.set(row * n + column, sum);
    }
  }
}

void MatrixProduct::accumulateIntegers(Workspace& matrices) const {
  constexpr unsigned kMaxColumns = 256;
  const auto [m, n, k] = shape_;
  const bool avx2 = useAvx2();
  extendSigns(matrices.a, types_.a);
  extendSigns(matrices.b, types_.b);
  for (unsigned row = 0; row < count_ * m; ++row) {
    // The products alone never overflow. Of single bits, the product is the AND.
    std::array<std::uint32_t, kMaxColumns> products;
    (avx2 ? multiplyRowWithAvx2 : multiplyRow)({matrices.a.words() + row * k, k}, matrices.b.words() + row / m * k * n,
                                               {products.data(), n}, arithmetic_ == Arithmetic::XorCount);
    std::uint32_t* sums = matrices.sum.words() + row * n;
    for (unsigned column = 0; column < n; ++column) {
      const std::int64_t sum =
          std::int64_t{static_cast<std::int32_t>(sums[column])} + static_cast<std::int32_t>(products[column]);
      sums[column] =
          arithmetic_ == Arithmetic::SaturatingInteger ? std::clamp<std::int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
    }
  }
}

/// An element of D depends on its row of A, its column of B and its element of C, and on nothing else: kernels leave
/// the rows beyond a ragged edge unwritten.
void MatrixProduct::spreadUndefined(Workspace& matrices) const {
  const auto [m, n, k] = shape_;
  const auto orScale = [&](machine::Undefined element, const Matrix& scales, std::size_t line) {
    return element ? element : firstUndefinedOf(scales, line * types_.scaleCount, 1, types_.scaleCount);
  };
  std::vector<machine::Undefined> columns;
  for (unsigned i = 0; i < count_ * n; ++i)
    columns.push_back(orScale(firstUndefinedOf(matrices.b, i / n * k * n + i % n, n, k), matrices.scalesOfB, i % n));
  for (unsigned row = 0; row < count_ * m; ++row) {
    const machine::Undefined inRow = orScale(firstUndefinedOf(matrices.a, row * k, 1, k), matrices.scalesOfA, row);
    for (unsigned column = 0; column < n; ++column) {
      machine::Undefined cause = matrices.sum.undefined(row * n + column);
      cause = cause ? cause : (inRow ? inRow : columns[row / m * n + column]);
      cause.origin.padding = false;
      if (cause)
        matrices.sum.setUndefined(row * n + column, {matrices.sum.elementMask(), cause.origin});
    }
  }
}

} // namespace ptxi::isa
