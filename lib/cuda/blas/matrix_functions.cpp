// gemm, gemv and geam, with their batched and Ex forms. A device pointer is passed as an Address.

#include "cuda/blas/functions.h"
#include "cuda/blas/gemm.h"

namespace ptxi::cuda::blas {
namespace {

using Size = std::int64_t;

/// An operand as a call gives it.
struct Given {
  Address address;
  DataType type;
  Size leading; ///< For a vector, the increment.
  Size stride = 0;
};

struct Batches {
  Size count = 1;
  bool areListed = false;

  Matrix of(const Matrix& first, const Given& given) const {
    return areListed ? first.listed() : first.strided(given.stride);
  }
  Matrix matrix(const Given& given, Size rows, Size columns, Operation operation = Operation::None) const {
    return of(Matrix::of(given.address, given.type, rows, columns, given.leading, operation), given);
  }
  Matrix vector(const Given& given, Size size) const {
    requireArgument(given.leading != 0, "an increment is 0");
    return of(Matrix::vector(given.address, given.type, size, given.leading), given);
  }
};

struct Factors {
  Address alpha;
  Address beta;
  DataType type;
};

/// The type of alpha and beta under a cublasComputeType_t. Programs in C may still pass a cudaDataType for that.
DataType factorTypeOf(int compute, DataType result) {
  enum : std::uint8_t { k16F = 64, k64F = 70, k32I = 72, kEmulated64F = 79 };
  if (compute < k16F)
    return static_cast<DataType>(compute);
  const int plain = compute & ~1; // The odd number after each is its pedantic twin.
  if (plain == k16F || plain == k32I)
    return plain == k16F ? DataType::F16 : DataType::I32;
  if (plain == k64F || compute == kEmulated64F)
    return isComplex(result) ? DataType::C64 : DataType::F64;
  return isComplex(result) ? DataType::C32 : DataType::F32;
}

Result anyGemm(const Settings* handle, Operation opA, Operation opB, Size m, Size n, Size k, Factors factors, Given a,
               Given b, Given c, Batches batches = {}) {
  return routine(handle, "gemm", [&](Routine& call) {
    if (a.type != b.type)
      throw Failure{Code::NotSupported, "A and B have different types"};
    enqueueGemm(call,
                {batches.matrix(a, m, k, opA), batches.matrix(b, k, n, opB), batches.matrix(c, m, n),
                 call.scalar(factors.alpha, factors.type), call.scalar(factors.beta, factors.type), batches.count});
  });
}

Result anyGemv(const Settings* handle, Operation op, Size m, Size n, Factors factors, Given a, Given x, Given y,
               Batches batches = {}) {
  if (op != Operation::None)
    std::swap(m, n);
  return routine(handle, "gemv", [&](Routine& call) {
    const Gemm gemm = {batches.matrix(a, m, n, op),
                       batches.vector(x, n),
                       batches.vector(y, m),
                       call.scalar(factors.alpha, factors.type),
                       call.scalar(factors.beta, factors.type),
                       batches.count};
    if (n != 0) // Unlike gemm, gemv then leaves y unscaled.
      enqueueGemm(call, gemm);
  });
}

Result anyGeam(const Settings* handle, Operation opA, Operation opB, Size m, Size n, Factors factors, Given a, Given b,
               Given c) {
  return routine(handle, "geam", [&](Routine& call) {
    std::vector<std::pair<Scalar, Matrix>> terms;
    const auto addTerm = [&](Address factor, const Given& given, Operation operation) {
      if (const Scalar scalar = call.scalar(factor, factors.type); scalar.onDevice || scalar.value != 0.0)
        terms.emplace_back(scalar, call.input(Batches().matrix(given, m, n, operation)));
    };
    addTerm(factors.alpha, a, opA);
    addTerm(factors.beta, b, opB);
    call.enqueue([terms, m, n, sum = call.output(Batches().matrix(c, m, n))](Operands& operands) {
      Dense values(m, n);
      for (const auto& [scalar, matrix] : terms) {
        const Number factor = operands.read(scalar);
        const Dense term = factor != 0.0 ? operands.read(matrix) : Dense(0, 0);
        for (Size i = 0; i < term.size(); ++i)
          values.set(i, values[i] + times(factor, term[i]));
      }
      operands.write(sum, values);
    });
  });
}

template <class Int>
struct MatrixEx {
  static Result gemm(Settings* handle, Operation opA, Operation opB, Int m, Int n, Int k, Address alpha, Address a,
                     DataType typeA, Int lda, Address b, DataType typeB, Int ldb, Address beta, Address c,
                     DataType typeC, Int ldc, int compute) {
    return anyGemm(handle, opA, opB, m, n, k, {alpha, beta, factorTypeOf(compute, typeC)}, {a, typeA, lda},
                   {b, typeB, ldb}, {c, typeC, ldc});
  }

  static Result gemmBatched(Settings* handle, Operation opA, Operation opB, Int m, Int n, Int k, Address alpha,
                            Address a, DataType typeA, Int lda, Address b, DataType typeB, Int ldb, Address beta,
                            Address c, DataType typeC, Int ldc, Int count, int compute) {
    return anyGemm(handle, opA, opB, m, n, k, {alpha, beta, factorTypeOf(compute, typeC)}, {a, typeA, lda},
                   {b, typeB, ldb}, {c, typeC, ldc}, {count, true});
  }

  static Result gemmStrided(Settings* handle, Operation opA, Operation opB, Int m, Int n, Int k, Address alpha,
                            Address a, DataType typeA, Int lda, Size strideA, Address b, DataType typeB, Int ldb,
                            Size strideB, Address beta, Address c, DataType typeC, Int ldc, Size strideC, Int count,
                            int compute) {
    return anyGemm(handle, opA, opB, m, n, k, {alpha, beta, factorTypeOf(compute, typeC)}, {a, typeA, lda, strideA},
                   {b, typeB, ldb, strideB}, {c, typeC, ldc, strideC}, {count});
  }
};

template <class Int, DataType T>
struct MatrixOf {
  static Result gemm(Settings* handle, Operation opA, Operation opB, Int m, Int n, Int k, Address alpha, Address a,
                     Int lda, Address b, Int ldb, Address beta, Address c, Int ldc) {
    return anyGemm(handle, opA, opB, m, n, k, {alpha, beta, T}, {a, T, lda}, {b, T, ldb}, {c, T, ldc});
  }

  static Result gemmEx(Settings* handle, Operation opA, Operation opB, Int m, Int n, Int k, Address alpha, Address a,
                       DataType typeA, Int lda, Address b, DataType typeB, Int ldb, Address beta, Address c,
                       DataType typeC, Int ldc) {
    return anyGemm(handle, opA, opB, m, n, k, {alpha, beta, T}, {a, typeA, lda}, {b, typeB, ldb}, {c, typeC, ldc});
  }

  static Result gemmBatched(Settings* handle, Operation opA, Operation opB, Int m, Int n, Int k, Address alpha,
                            Address a, Int lda, Address b, Int ldb, Address beta, Address c, Int ldc, Int count) {
    return anyGemm(handle, opA, opB, m, n, k, {alpha, beta, T}, {a, T, lda}, {b, T, ldb}, {c, T, ldc}, {count, true});
  }

  static Result gemmStrided(Settings* handle, Operation opA, Operation opB, Int m, Int n, Int k, Address alpha,
                            Address a, Int lda, Size strideA, Address b, Int ldb, Size strideB, Address beta, Address c,
                            Int ldc, Size strideC, Int count) {
    return anyGemm(handle, opA, opB, m, n, k, {alpha, beta, T}, {a, T, lda, strideA}, {b, T, ldb, strideB},
                   {c, T, ldc, strideC}, {count});
  }

  static Result gemv(Settings* handle, Operation op, Int m, Int n, Address alpha, Address a, Int lda, Address x,
                     Int incX, Address beta, Address y, Int incY) {
    return anyGemv(handle, op, m, n, {alpha, beta, T}, {a, T, lda}, {x, T, incX}, {y, T, incY});
  }

  static Result gemvBatched(Settings* handle, Operation op, Int m, Int n, Address alpha, Address a, Int lda, Address x,
                            Int incX, Address beta, Address y, Int incY, Int count) {
    return anyGemv(handle, op, m, n, {alpha, beta, T}, {a, T, lda}, {x, T, incX}, {y, T, incY}, {count, true});
  }

  static Result gemvStrided(Settings* handle, Operation op, Int m, Int n, Address alpha, Address a, Int lda,
                            Size strideA, Address x, Int incX, Size strideX, Address beta, Address y, Int incY,
                            Size strideY, Int count) {
    return anyGemv(handle, op, m, n, {alpha, beta, T}, {a, T, lda, strideA}, {x, T, incX, strideX},
                   {y, T, incY, strideY}, {count});
  }

  static Result geam(Settings* handle, Operation opA, Operation opB, Int m, Int n, Address alpha, Address a, Int lda,
                     Address beta, Address b, Int ldb, Address c, Int ldc) {
    return anyGeam(handle, opA, opB, m, n, {alpha, beta, T}, {a, T, lda}, {b, T, ldb}, {c, T, ldc});
  }
};

template <DataType T>
void addMatrixFunctionsOf(FunctionTable& table, const std::string& letter) {
  using Narrow = MatrixOf<int, T>;
  using Wide = MatrixOf<Size, T>;
  table.add(letter + (T == DataType::F16 ? "gemm" : "gemm_v2"), Narrow::gemm, Wide::gemm);
  table.add(letter + "gemmEx", Narrow::gemmEx, Wide::gemmEx);
  table.add(letter + "gemmBatched", Narrow::gemmBatched, Wide::gemmBatched);
  table.add(letter + "gemmStridedBatched", Narrow::gemmStrided, Wide::gemmStrided);
  table.add(letter + "gemv_v2", Narrow::gemv, Wide::gemv);
  table.add(letter + "gemvBatched", Narrow::gemvBatched, Wide::gemvBatched);
  table.add(letter + "gemvStridedBatched", Narrow::gemvStrided, Wide::gemvStrided);
  table.add(letter + "geam", Narrow::geam, Wide::geam);
}

} // namespace

void addMatrixFunctions(FunctionTable& table) {
  addMatrixFunctionsOf<DataType::F16>(table, "H");
  addMatrixFunctionsOf<DataType::F32>(table, "S");
  addMatrixFunctionsOf<DataType::F64>(table, "D");
  addMatrixFunctionsOf<DataType::C32>(table, "C");
  addMatrixFunctionsOf<DataType::C64>(table, "Z");
  table.add("GemmEx", MatrixEx<int>::gemm, MatrixEx<Size>::gemm);
  table.add("GemmBatchedEx", MatrixEx<int>::gemmBatched, MatrixEx<Size>::gemmBatched);
  table.add("GemmStridedBatchedEx", MatrixEx<int>::gemmStrided, MatrixEx<Size>::gemmStrided);
}

} // namespace ptxi::cuda::blas
