#include "cuda/blas/numbers.h"

#include "numeric/narrow_float.h"
#include "numeric/soft_float.h"
#include "support/diagnostic.h"
#include "support/text.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace ptxi::cuda::blas {
namespace {

template <class T>
double loadAs(const std::uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return static_cast<double>(value);
}

numeric::Format formatOf(DataType type) {
  switch (type) {
  case DataType::F16: return numeric::kF16;
  case DataType::Bf16: return numeric::kBf16;
  case DataType::E4m3: return numeric::kE4m3;
  case DataType::E5m2: return numeric::kE5m2;
  default: return numeric::kF32;
  }
}

double decodeReal(DataType type, const std::uint8_t* bytes) {
  switch (type) {
  case DataType::F32: return loadAs<float>(bytes);
  case DataType::F64: return loadAs<double>(bytes);
  case DataType::I8: return loadAs<std::int8_t>(bytes);
  case DataType::I32: return loadAs<std::int32_t>(bytes);
  case DataType::I64: return loadAs<std::int64_t>(bytes);
  case DataType::Ue8m0: return std::bit_cast<double>(numeric::fromUe8m0(numeric::kF64, *bytes));
  default: break;
  }
  numeric::Bits bits = 0;
  std::memcpy(&bits, bytes, bytesOf(type));
  return numeric::toDouble(formatOf(type), bits);
}

numeric::Bits encodeReal(DataType type, double value) {
  const auto bits = std::bit_cast<numeric::Bits>(value);
  switch (type) {
  case DataType::F32: return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  case DataType::F64: return bits;
  case DataType::I8: return numeric::toSigned(numeric::kF64, bits, 8, numeric::Rounding::Nearest);
  case DataType::I32:
  case DataType::I64: return numeric::toSigned(numeric::kF64, bits, 64, numeric::Rounding::Nearest);
  default: break;
  }
  const numeric::Format format = formatOf(type);
  const double largest = numeric::toDouble(format, format.maxFinite());
  return numeric::fromDouble(format, bytesOf(type) == 1 ? std::clamp(value, -largest, largest) : value);
}

} // namespace

unsigned bytesOf(DataType type) {
  using enum DataType;
  switch (type) {
  case I8:
  case E4m3:
  case E5m2:
  case Ue8m0: return 1;
  case F16:
  case Bf16: return 2;
  case F32:
  case I32: return 4;
  case F64:
  case I64:
  case C32: return 8;
  case C64: return 16;
  case E2m1: break;
  }
  throw Error(Status::Unsupported,
              concat("the program gives cuBLAS the cudaDataType ", static_cast<int>(type), ", which ptxi lacks"));
}

Number decode(DataType type, const std::uint8_t* bytes, std::int64_t element) {
  bytes += bytesBefore(type, element);
  if (type == DataType::E2m1)
    return numeric::toDouble(numeric::kE2m1, *bytes >> element % 2 * 4 & 0xf);
  const DataType part = realPartOf(type);
  return {decodeReal(part, bytes), isComplex(type) ? decodeReal(part, bytes + bytesOf(part)) : 0};
}

void encode(DataType type, Number value, std::uint8_t* bytes) {
  const DataType part = realPartOf(type);
  const numeric::Bits real = encodeReal(part, value.real());
  std::memcpy(bytes, &real, bytesOf(part));
  if (isComplex(type))
    encode(part, value.imag(), bytes + bytesOf(part));
}

} // namespace ptxi::cuda::blas
