#pragma once

// The stand-in for cuBLAS computes in doubles whatever the operands' types, and rounds each result once.

#include <complex>
#include <cstdint>
#include <vector>

namespace ptxi::cuda::blas {

/// A cudaDataType.
enum class DataType : int { // NOLINT(performance-enum-size): the C interface has an int.
  F32 = 0,
  F64 = 1,
  F16 = 2,
  I8 = 3,
  C32 = 4,
  C64 = 5,
  I32 = 10,
  Bf16 = 14,
  I64 = 24,
  E4m3 = 28,
  E5m2 = 29,
  Ue8m0 = 30,
  E2m1 = 33, ///< Two share a byte, so only a factor of a product can have this type.
};

constexpr bool isComplex(DataType type) { return type == DataType::C32 || type == DataType::C64; }
constexpr DataType realPartOf(DataType type) {
  return type == DataType::C32 ? DataType::F32 : type == DataType::C64 ? DataType::F64 : type;
}
/// Throws Error for E2m1, and for a type that is none of the above.
unsigned bytesOf(DataType type);

using Number = std::complex<double>;

/// An infinite real factor leaves no NaN in the imaginary part.
inline Number times(Number a, Number b) { return a.imag() == 0 && b.imag() == 0 ? Number(a.real() * b.real()) : a * b; }

/// How many bytes lie before the element of that number.
inline std::int64_t bytesBefore(DataType type, std::int64_t element) {
  return type == DataType::E2m1 ? element / 2 : element * bytesOf(type);
}

Number decode(DataType type, const std::uint8_t* bytes, std::int64_t element = 0);
/// Rounds to nearest. The 8-bit types saturate, and the wider integers wrap.
void encode(DataType type, Number value, std::uint8_t* bytes);

/// A matrix on the host, column by column. It has an imaginary part only once some element has one.
class Dense {
public:
  Dense(std::int64_t rows, std::int64_t columns) : rows_(rows), columns_(columns), real_(rows * columns) {}

  std::int64_t rows() const { return rows_; }
  std::int64_t size() const { return rows_ * columns_; }

  Number operator[](std::int64_t index) const { return {real_[index], imaginary_.empty() ? 0 : imaginary_[index]}; }
  void set(std::int64_t index, Number value) {
    real_[index] = value.real();
    if (value.imag() != 0 || !imaginary_.empty()) {
      imaginary_.resize(real_.size());
      imaginary_[index] = value.imag();
    }
  }

  friend Dense operator*(const Dense& a, const Dense& b);

private:
  std::int64_t rows_;
  std::int64_t columns_;
  std::vector<double> real_;
  std::vector<double> imaginary_;
};

} // namespace ptxi::cuda::blas
