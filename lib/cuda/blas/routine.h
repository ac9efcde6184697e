#pragma once

// A call of cuBLAS: it names its operands, and is then computed on the host when its turn in the stream comes.

#include "cuda/blas/numbers.h"
#include "cuda/entry.h"

namespace ptxi::cuda::blas {

/// A cublasStatus_t.
enum class Result : int { // NOLINT(performance-enum-size): the C interface has an int.
  Success = 0,
  NotInitialised = 1,
  InvalidValue = 7,
  ExecutionFailed = 13,
  NotSupported = 15,
};

/// A cublasOperation_t.
enum class Operation : int { None, Transpose, Adjoint }; // NOLINT(performance-enum-size): the same.

/// What a cublasHandle_t points to.
struct Settings {
  Handle stream = 0;
  int pointerMode = 0; ///< 1 if scalars and results are in device memory.
  // These change nothing.
  int mathMode = 0;
  int atomicsMode = 0;
  int smCountTarget = 0;
};

/// Ends the call with Result::InvalidValue and a warning, unless the condition holds.
void requireArgument(bool condition, std::string_view complaint);

/// A matrix or a vector in the program's memory, or a batch of them.
struct Matrix {
  /// `rows` and `columns` are those after the operation.
  static Matrix of(Address address, DataType type, std::int64_t rows, std::int64_t columns, std::int64_t leading,
                   Operation operation = Operation::None);
  /// A column. With a negative increment it runs backwards from the far end.
  static Matrix vector(Address address, DataType type, std::int64_t size, std::int64_t increment);

  std::int64_t rows() const { return transposed ? width : height; }
  std::int64_t columns() const { return transposed ? height : width; }

  Matrix strided(std::int64_t stride) const;
  /// Its address is that of an array with a pointer for each batch.
  Matrix listed() const;

  Address address = 0;
  DataType type = DataType::F32;
  // As it is stored, column by column.
  std::int64_t height = 1;
  std::int64_t width = 1;
  std::int64_t leading = 1;

  bool transposed = false;
  bool conjugated = false;
  bool reversed = false;
  std::int64_t batchStride = 0; ///< In elements.
  bool isList = false;
  bool mayBePageable = false; ///< Only a result may.
};

/// A factor such as alpha.
struct Scalar {
  Number value = 1;
  std::optional<Matrix> onDevice; ///< Then it is read only when the call's turn comes.
};

/// The program's memory, while a call is computed. Its functions throw runtime::BadBlock.
class Operands {
public:
  explicit Operands(machine::GlobalMemory& memory) : memory_(memory) {}

  Dense read(const Matrix& matrix, std::int64_t batch = 0);
  Number read(const Scalar& scalar) { return scalar.onDevice ? read(*scalar.onDevice)[0] : scalar.value; }
  /// The values are undefined if any that has been read was.
  void write(const Matrix& matrix, const Dense& values, std::int64_t batch = 0);
  void write(const Matrix& result, Number value);

private:
  runtime::Place locate(const Matrix& matrix, std::int64_t batch);

  machine::GlobalMemory& memory_;
  bool tainted_ = false;
};

class Routine {
public:
  Routine(Device& device, const Settings& settings, std::string name);

  /// These follow the pointer mode. The call waits for a result in the host's memory.
  Scalar scalar(Address address, DataType type);
  Matrix result(Address address, DataType type);

  Scalar deviceScalar(Address address, DataType type);
  /// These declare what the computation touches, so that races with other streams are seen. They return the matrix.
  Matrix input(const Matrix& matrix, std::int64_t batches = 1);
  Matrix output(const Matrix& matrix, std::int64_t batches = 1);

  void enqueue(std::function<void(Operands&)> compute);

private:
  void declare(const Matrix& matrix, std::int64_t batches, std::vector<runtime::Block>& blocks);

  Device& device_;
  const Settings& settings_;
  runtime::Computation computation_;
  bool waits_ = false;
};

/// Does the work as an entry point of the runtime would, and gives cuBLAS's code for what it throws.
Result attempt(std::string_view name, Work work);
Result routine(const Settings* handle, std::string_view name, llvm::function_ref<void(Routine&)> describe);

} // namespace ptxi::cuda::blas
