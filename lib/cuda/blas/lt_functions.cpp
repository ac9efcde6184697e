// cuBLASLt: descriptors, and the product that they describe. There is one algorithm, which needs no workspace.

#include "cuda/blas/functions.h"
#include "cuda/blas/gemm.h"
#include "support/text.h"

#include <cstring>

namespace ptxi::cuda::blas {
namespace {

/// A descriptor holds its attributes by their numbers. It fits in the storage that a program may provide for it.
template <std::size_t Count>
struct Attributes {
  std::array<std::uint64_t, Count> values{};

  static std::size_t placeOf(unsigned attribute) { return attribute; }

  template <class T = std::int64_t>
  T get(std::size_t attribute) const {
    return static_cast<T>(values[attribute]);
  }
};

struct Layout : Attributes<8> {
  enum : std::uint8_t { kType, kOrder, kRows, kColumns, kLeading, kBatches, kBatchStride, kPlaneOffset };
  static constexpr std::string_view kName = "cublasLtMatrixLayout";

  Layout(int type, std::uint64_t rows, std::uint64_t columns, std::uint64_t leading)
      : Attributes{{static_cast<std::uint64_t>(type), 0, rows, columns, leading, 1}} {}
};

struct Matmul : Attributes<32> {
  enum : std::uint8_t {
    kComputeType,
    kScaleType,
    kPointerMode,
    kOperationA,
    kOperationB,
    kOperationC,
    kEpilogue = 7,
    kBias,
    kScaleModeB, ///< Attribute 32 lies past the array, so it is kept at this number, which no attribute has.
    kBiasBatchStride,
    kScaleA = 17,
    kScaleB,
    kScaleC,
    kScaleD,
    kLargestOfD,
    kBiasType = 26,
    kScaleModeA = 31,
  };
  static constexpr std::string_view kName = "cublasLtMatmulDesc";
  static constexpr std::uint32_t kDefaultBiasType = 0xffffffff;

  static std::size_t placeOf(unsigned attribute) {
    return attribute == kScaleModeA + 1 ? unsigned{kScaleModeB} : attribute;
  }

  Matmul(int compute, int scaleType) {
    values[kComputeType] = compute;
    values[kScaleType] = scaleType;
    values[kEpilogue] = 1;
    values[kBiasType] = kDefaultBiasType;
  }
};

/// Preferences only choose among algorithms.
struct Preference : Attributes<8> {
  static constexpr std::string_view kName = "cublasLtMatmulPreference";
};

[[noreturn]] void refuseAttribute(std::string_view descriptor, std::size_t attribute, std::uint64_t value) {
  throw Error(Status::Unsupported, concat("the program sets attribute ", attribute, " of a ", descriptor, " to ", value,
                                          ", which ptxi lacks"));
}

/// Every attribute that has no place in the descriptor must keep its default of 0.
template <class Descriptor, class... Arguments>
struct DescriptorFunctions {
  static Result create(Out<Descriptor*> descriptor, Arguments... arguments) {
    if (descriptor == nullptr)
      return Result::InvalidValue;
    *descriptor = new Descriptor(arguments...);
    return Result::Success;
  }

  static Result initialise(void* storage, std::size_t size, Arguments... arguments) {
    if (storage == nullptr || size < sizeof(Descriptor))
      return Result::InvalidValue;
    new (storage) Descriptor(arguments...);
    return Result::Success;
  }

  static Result destroy(Descriptor* descriptor) {
    delete descriptor;
    return Result::Success;
  }

  static Result set(Descriptor* descriptor, unsigned attribute, const void* bytes, std::size_t size) {
    return attempt(Descriptor::kName, [&](Device& /*device*/) {
      std::uint64_t value = 0;
      require(descriptor != nullptr && bytes != nullptr && size <= sizeof(value));
      std::memcpy(&value, bytes, size);
      if (const std::size_t place = Descriptor::placeOf(attribute); place < descriptor->values.size())
        descriptor->values[place] = value;
      else if (value != 0 && !std::is_same_v<Descriptor, Preference>)
        refuseAttribute(Descriptor::kName, attribute, value);
    });
  }

  static Result get(const Descriptor* descriptor, unsigned attribute, void* bytes, std::size_t size,
                    Out<std::size_t> written) {
    if (descriptor == nullptr || bytes == nullptr)
      return Result::InvalidValue;
    const std::size_t place = Descriptor::placeOf(attribute);
    const std::uint64_t value = place < descriptor->values.size() ? descriptor->values[place] : 0;
    std::memcpy(bytes, &value, std::min(size, sizeof(value)));
    offer(written, std::min(size, sizeof(value)));
    return Result::Success;
  }

  static void addTo(FunctionTable& table) {
    const std::string name(Descriptor::kName.substr(std::strlen("cublas")));
    table.add(name + "Create", create);
    table.add(name + "Init_internal", initialise);
    table.add(name + "Destroy", destroy);
    table.add(name + "SetAttribute", set);
    table.add(name + "GetAttribute", get);
  }
};

template <class Descriptor>
void requireAtMost(const Descriptor& descriptor, std::size_t attribute, std::uint64_t most) {
  if (descriptor.values[attribute] > most)
    refuseAttribute(Descriptor::kName, attribute, descriptor.values[attribute]);
}

Matrix matrixIn(Address address, const Layout& layout, Operation operation = Operation::None) {
  requireAtMost(layout, Layout::kOrder, 1);
  requireAtMost(layout, Layout::kPlaneOffset, 0);
  const bool byRows = layout.get(Layout::kOrder) != 0;
  Matrix matrix =
      Matrix::of(address, layout.get<DataType>(Layout::kType), layout.get(Layout::kRows), layout.get(Layout::kColumns),
                 layout.get(Layout::kLeading), byRows ? Operation::Transpose : Operation::None);
  matrix.transposed = byRows != (operation != Operation::None);
  matrix.conjugated = operation == Operation::Adjoint;
  return matrix.strided(layout.get(Layout::kBatchStride));
}

void addEpilogue(Gemm& gemm, const Matmul& matmul, const Matrix& d) {
  enum : std::uint8_t { kDefault = 1, kRelu = 2, kBias = 4, kGelu = 32 };
  const auto epilogue = matmul.get<std::uint64_t>(Matmul::kEpilogue);
  if ((epilogue & ~std::uint64_t{kDefault | kRelu | kBias | kGelu}) != 0)
    refuseAttribute(Matmul::kName, Matmul::kEpilogue, epilogue);
  if ((epilogue & (kRelu | kGelu)) != 0)
    gemm.activation = (epilogue & kRelu) != 0 ? Gemm::Activation::Relu : Gemm::Activation::Gelu;
  if ((epilogue & kBias) == 0)
    return;
  auto type = matmul.get<DataType>(Matmul::kBiasType);
  const bool hasEightBitFloats = gemm.a.type == DataType::E4m3 || gemm.a.type == DataType::E5m2;
  if (matmul.get(Matmul::kBiasType) == Matmul::kDefaultBiasType)
    type = d.type == DataType::I8         ? matmul.get<DataType>(Matmul::kScaleType)
           : !hasEightBitFloats           ? d.type
           : gemm.c.type == DataType::F16 ? DataType::F16
                                          : DataType::Bf16;
  gemm.bias =
      Matrix::vector(matmul.get(Matmul::kBias), type, d.rows(), 1).strided(matmul.get(Matmul::kBiasBatchStride));
}

/// By a cublasLtMatmulMatrixScale_t. There are none if the whole matrix has one scale.
std::optional<BlockScales> blockScalesIn(std::uint64_t mode, Address address, std::int64_t lines, std::int64_t depth) {
  switch (mode) {
  case 0: return std::nullopt;
  case 1: return BlockScales::of(address, DataType::E4m3, 16, lines, depth);
  case 2: return BlockScales::of(address, DataType::Ue8m0, 32, lines, depth);
  default:
    throw Error(Status::Unsupported, concat("the program gives cuBLASLt the scale mode ", mode, ", which ptxi lacks"));
  }
}

void addScales(Gemm& gemm, const Matmul& matmul, Routine& call) {
  const auto addScalar = [&](Scalar& scale, std::size_t attribute) {
    if (const auto address = matmul.get<Address>(attribute); address != 0)
      scale = call.deviceScalar(address, DataType::F32);
  };
  const std::int64_t depth = gemm.a.columns();
  gemm.blockScalesA = blockScalesIn(matmul.get(Matmul::kScaleModeA), matmul.get(Matmul::kScaleA), gemm.a.rows(), depth);
  gemm.blockScalesB =
      blockScalesIn(matmul.get(Matmul::kScaleModeB), matmul.get(Matmul::kScaleB), gemm.b.columns(), depth);
  if (!gemm.blockScalesA)
    addScalar(gemm.scaleA, Matmul::kScaleA);
  if (!gemm.blockScalesB)
    addScalar(gemm.scaleB, Matmul::kScaleB);
  addScalar(gemm.scaleC, Matmul::kScaleC);
  addScalar(gemm.scaleD, Matmul::kScaleD);
  if (const auto address = matmul.get<Address>(Matmul::kLargestOfD); address != 0)
    gemm.largest = Matrix{address, DataType::F32};
}

Result ltMatmul(const void* handle, const Matmul* matmul, Address alpha, Address a, const Layout* layoutA, Address b,
                const Layout* layoutB, Address beta, Address c, const Layout* layoutC, Address d, const Layout* layoutD,
                const void* /*algorithm*/, Address /*workspace*/, std::size_t /*size*/, Handle stream) {
  if (matmul == nullptr || layoutA == nullptr || layoutB == nullptr || layoutD == nullptr)
    return Result::InvalidValue;
  const Settings settings{stream, matmul->get<int>(Matmul::kPointerMode)};
  return routine(handle != nullptr ? &settings : nullptr, "cublasLtMatmul", [&](Routine& call) {
    requireAtMost(*matmul, Matmul::kPointerMode, 1);
    requireAtMost(*matmul, Matmul::kOperationC, 0);
    const auto factorType = matmul->get<DataType>(Matmul::kScaleType);
    const Matrix result = matrixIn(d, *layoutD);
    Gemm gemm = {matrixIn(a, *layoutA, matmul->get<Operation>(Matmul::kOperationA)),
                 matrixIn(b, *layoutB, matmul->get<Operation>(Matmul::kOperationB)),
                 matrixIn(c, layoutC != nullptr ? *layoutC : *layoutD),
                 call.scalar(alpha, factorType),
                 call.scalar(beta, factorType),
                 layoutD->get<int>(Layout::kBatches),
                 result};
    requireArgument(gemm.a.columns() == gemm.b.rows() && gemm.a.rows() == result.rows() &&
                        gemm.b.columns() == result.columns() && gemm.c.rows() == result.rows() &&
                        gemm.c.columns() == result.columns(),
                    "the shapes of the matrices do not fit together");
    addEpilogue(gemm, *matmul, result);
    addScales(gemm, *matmul, call);
    enqueueGemm(call, gemm);
  });
}

/// A cublasLtMatmulHeuristicResult_t.
struct Heuristic {
  std::array<std::uint64_t, 8> algorithm{};
  std::size_t workspaceSize = 0;
  Result state = Result::Success;
  float waves = 1;
  std::array<int, 4> reserved{};
};

Result ltHeuristic(const void* /*handle*/, const Matmul* /*matmul*/, const Layout* /*a*/, const Layout* /*b*/,
                   const Layout* /*c*/, const Layout* /*d*/, const Preference* /*preference*/, int wanted,
                   Out<Heuristic> results, Out<int> count) {
  if (wanted <= 0 || results == nullptr || count == nullptr)
    return Result::InvalidValue;
  *results = {};
  *count = 1;
  return Result::Success;
}

} // namespace

void addLtFunctions(FunctionTable& table) {
  DescriptorFunctions<Layout, int, std::uint64_t, std::uint64_t, std::uint64_t>::addTo(table);
  DescriptorFunctions<Matmul, int, int>::addTo(table);
  DescriptorFunctions<Preference>::addTo(table);
  table.add("LtMatmul", ltMatmul);
  table.add("LtMatmulAlgoGetHeuristic", ltHeuristic);
}

} // namespace ptxi::cuda::blas
