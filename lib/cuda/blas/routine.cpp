#include "cuda/blas/routine.h"

#include "support/text.h"

#include <llvm/Support/MathExtras.h>

#include <cstring>

namespace ptxi::cuda::blas {
namespace {

/// A broadcast vector has one element in memory, and a dense matrix is one long row of bytes.
runtime::Block blockOf(const Matrix& matrix, Address start) {
  if (matrix.type == DataType::E2m1) {
    requireArgument(matrix.height % 2 == 0 && matrix.leading % 2 == 0, "a column of 4-bit floats has an odd length");
    return blockOf({start, DataType::I8, matrix.height / 2, matrix.width, matrix.leading / 2}, start);
  }
  const std::uint64_t size = bytesOf(matrix.type);
  const std::uint64_t columns = matrix.leading == 0 ? std::min<std::int64_t>(matrix.width, 1) : matrix.width;
  const std::uint64_t column = llvm::SaturatingMultiply<std::uint64_t>(matrix.height, size);
  if (matrix.leading == matrix.height)
    return {{start}, {llvm::SaturatingMultiply(column, columns)}};
  return {{start, llvm::SaturatingMultiply<std::uint64_t>(matrix.leading, size)}, {column, columns}};
}

/// Kernels cannot reach the host's ordinary memory, and so neither can cuBLAS.
runtime::Place locateOnDevice(const machine::GlobalMemory& memory, const runtime::Block& block) {
  if (block.start.address != 0 && !runtime::isSimulated(block.start.address) &&
      memory.find(block.start.address) == nullptr)
    throw runtime::BadBlock{"an operand of cuBLAS is in the host's pageable memory"};
  return runtime::locate(memory, block);
}

/// Visits each element's index in a Dense, and how many elements lie before it in memory.
template <class Visit>
void forEachElement(const Matrix& matrix, const Visit& visit) {
  for (std::int64_t column = 0; column < matrix.width; ++column)
    for (std::int64_t row = 0; row < matrix.height; ++row)
      visit(matrix.transposed ? row * matrix.width + column : column * matrix.height + row,
            (matrix.reversed ? matrix.width - 1 - column : column) * matrix.leading + row);
}

} // namespace

void requireArgument(bool condition, std::string_view complaint) {
  if (!condition)
    throw Failure{Code::InvalidValue, std::string(complaint)};
}

Matrix Matrix::of(Address address, DataType type, std::int64_t rows, std::int64_t columns, std::int64_t leading,
                  Operation operation) {
  requireArgument(operation >= Operation::None && operation <= Operation::Adjoint,
                  "an operation is none of N, T and C");
  requireArgument(rows >= 0 && columns >= 0, "a size is negative");
  if (operation != Operation::None)
    std::swap(rows, columns);
  requireArgument(leading >= std::max<std::int64_t>(rows, 1),
                  concat("a leading dimension is ", leading, ", but a column has ", counted(rows, "element")));
  return {address, type, rows, columns, leading, operation != Operation::None, operation == Operation::Adjoint};
}

Matrix Matrix::vector(Address address, DataType type, std::int64_t size, std::int64_t increment) {
  return {address, type, 1, std::max<std::int64_t>(size, 0), std::abs(increment), true, false, increment < 0};
}

Matrix Matrix::strided(std::int64_t stride) const {
  Matrix batch = *this;
  batch.batchStride = stride;
  return batch;
}

Matrix Matrix::listed() const {
  Matrix batch = *this;
  batch.isList = true;
  return batch;
}

runtime::Place Operands::locate(const Matrix& matrix, std::int64_t batch) {
  Address start = matrix.address + bytesBefore(matrix.type, batch * matrix.batchStride);
  if (matrix.isList)
    std::memcpy(&start, locateOnDevice(memory_, {{matrix.address + batch * sizeof(Address)}, {sizeof(Address)}}).bytes,
                sizeof(Address));
  const runtime::Block block = blockOf(matrix, start);
  if (block.extent.empty())
    return {};
  return matrix.mayBePageable ? runtime::locate(memory_, block) : locateOnDevice(memory_, block);
}

Dense Operands::read(const Matrix& matrix, std::int64_t batch) {
  const runtime::Place place = locate(matrix, batch);
  const std::uint8_t* defined = place.region != nullptr ? place.region->defined.load() : nullptr;
  Dense values(matrix.rows(), matrix.columns());
  forEachElement(matrix, [&](std::int64_t index, std::int64_t element) {
    const Number value = decode(matrix.type, place.bytes, element);
    values.set(index, matrix.conjugated ? std::conj(value) : value);
    tainted_ = tainted_ || (defined != nullptr && defined[place.offset + bytesBefore(matrix.type, element)] != 0xff);
  });
  return values;
}

void Operands::write(const Matrix& matrix, const Dense& values, std::int64_t batch) {
  const runtime::Place place = locate(matrix, batch);
  std::uint8_t* defined = place.region == nullptr ? nullptr
                          : tainted_              ? memory_.definednessOf(*place.region)
                                                  : place.region->defined.load();
  const unsigned size = bytesOf(matrix.type);
  forEachElement(matrix, [&](std::int64_t index, std::int64_t element) {
    const std::int64_t offset = element * size;
    encode(matrix.type, values[index], place.bytes + offset);
    if (defined != nullptr)
      std::memset(defined + place.offset + offset, tainted_ ? 0 : 0xff, size);
  });
}

void Operands::write(const Matrix& result, Number value) {
  Dense values(1, 1);
  values.set(0, value);
  write(result, values);
}

Routine::Routine(Device& device, const Settings& settings, std::string name)
    : device_(device), settings_(settings), computation_{std::move(name)} {}

Scalar Routine::scalar(Address address, DataType type) {
  if (settings_.pointerMode != 0)
    return deviceScalar(address, type);
  requireArgument(address != 0 && !runtime::isSimulated(address),
                  "a scalar is not in the host's memory, though the pointer mode says so");
  return {decode(type, reinterpret_cast<const std::uint8_t*>(address))}; // NOLINT(performance-no-int-to-ptr)
}

Scalar Routine::deviceScalar(Address address, DataType type) { return {.onDevice = input({address, type})}; }

Matrix Routine::result(Address address, DataType type) {
  waits_ = settings_.pointerMode == 0;
  return output({.address = address, .type = type, .mayBePageable = waits_});
}

Matrix Routine::input(const Matrix& matrix, std::int64_t batches) {
  declare(matrix, batches, computation_.reads);
  return matrix;
}

Matrix Routine::output(const Matrix& matrix, std::int64_t batches) {
  if (matrix.type == DataType::E2m1 || matrix.type == DataType::Ue8m0)
    throw Error(Status::Unsupported,
                "the program asks cuBLAS for a result in a format of block scaling, which ptxi lacks");
  declare(matrix, batches, matrix.isList ? computation_.reads : computation_.writes);
  return matrix;
}

/// What a list points to is not known yet, so only the list itself is declared.
void Routine::declare(const Matrix& matrix, std::int64_t batches, std::vector<runtime::Block>& blocks) {
  if (matrix.isList)
    return blocks.push_back({{matrix.address}, {batches * sizeof(Address)}});
  for (std::int64_t batch = 0; batch < (matrix.batchStride != 0 ? batches : std::min<std::int64_t>(batches, 1));
       ++batch)
    blocks.push_back(blockOf(matrix, matrix.address + bytesBefore(matrix.type, batch * matrix.batchStride)));
}

void Routine::enqueue(std::function<void(Operands&)> compute) {
  computation_.run = [compute = std::move(compute)](runtime::Context& context) {
    Operands operands(context.memory());
    compute(operands);
  };
  const runtime::Ticket ticket = device_.enqueue(settings_.stream, std::move(computation_), waits_);
  if (waits_ && ticket)
    device_.synchronise({&ticket, 1});
}

Result attempt(std::string_view name, Work work) {
  const Code lastOfProgram = lastError();
  const auto explaining = [&](Device& device) {
    try {
      work(device);
    } catch (const Failure& failure) {
      if (!failure.reason.empty())
        host().warn(
            {Severity::Warning,
             {},
             concat("cuBLAS's ", name, " fails with CUBLAS_STATUS_",
                    failure.code == Code::NotSupported ? "NOT_SUPPORTED: " : "INVALID_VALUE: ", failure.reason)});
      throw Failure{failure.code};
    }
  };
  // The name makes it start the device by itself, as the runtime does.
  const Code code = call(explaining, AfterFault::Fails, "cudaBlas");
  lastError() = lastOfProgram;
  switch (code) {
  case Code::Success: return Result::Success;
  case Code::InvalidValue: return Result::InvalidValue;
  case Code::NotSupported: return Result::NotSupported;
  default: return Result::ExecutionFailed;
  }
}

Result routine(const Settings* handle, std::string_view name, llvm::function_ref<void(Routine&)> describe) {
  if (handle == nullptr)
    return Result::NotInitialised;
  return attempt(name, [&](Device& device) {
    Routine call(device, *handle, concat("cuBLAS's ", name));
    describe(call);
  });
}

} // namespace ptxi::cuda::blas
