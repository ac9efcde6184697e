// Handles, their settings, and the copies that cuBLAS offers beside the runtime's.

#include "cuda/blas/functions.h"
#include "cuda/blas/routine.h"

namespace ptxi::cuda::blas {
namespace {

Result createHandle(Out<Settings*> handle) {
  return attempt("create", [&](Device& /*device*/) {
    require(handle != nullptr);
    *handle = new Settings;
  });
}

Result destroyHandle(Settings* handle) {
  const Result result = handle != nullptr ? Result::Success : Result::NotInitialised;
  delete handle;
  return result;
}

template <class T, T Settings::*Member>
Result setSetting(Settings* handle, T value) {
  if (handle == nullptr)
    return Result::NotInitialised;
  handle->*Member = value;
  return Result::Success;
}

template <class T, T Settings::*Member>
Result getSetting(const Settings* handle, Out<T> value) {
  if (handle == nullptr || value == nullptr)
    return handle == nullptr ? Result::NotInitialised : Result::InvalidValue;
  *value = handle->*Member;
  return Result::Success;
}

template <class T, T Settings::*Member>
void addSetting(FunctionTable& table, const std::string& name) {
  table.add("Set" + name, setSetting<T, Member>);
  table.add("Get" + name, getSetting<T, Member>);
}

/// The host needs no workspace.
Result setWorkspace(const Settings* handle) { return handle != nullptr ? Result::Success : Result::NotInitialised; }

Result copyMatrix(std::int64_t rows, std::int64_t columns, std::int64_t size, Address from, std::int64_t fromLeading,
                  Address to, std::int64_t toLeading, std::optional<Handle> stream) {
  return attempt("copy", [&](Device& device) {
    require(rows >= 0 && columns >= 0 && size > 0 && fromLeading > 0 && toLeading > 0);
    const auto bytes = [&](std::int64_t elements) { return static_cast<std::uint64_t>(elements * size); };
    device.copy(device.makeCopy({to, bytes(toLeading)}, {from, bytes(fromLeading)},
                                {bytes(rows), static_cast<std::uint64_t>(columns)}),
                stream);
  });
}

template <class Int>
struct Copies {
  static Result vector(Int n, Int size, Address from, Int incFrom, Address to, Int incTo) {
    return copyMatrix(1, n, size, from, incFrom, to, incTo, std::nullopt);
  }
  static Result vectorAsync(Int n, Int size, Address from, Int incFrom, Address to, Int incTo, Handle stream) {
    return copyMatrix(1, n, size, from, incFrom, to, incTo, stream);
  }
  static Result matrix(Int rows, Int columns, Int size, Address from, Int ldFrom, Address to, Int ldTo) {
    return copyMatrix(rows, columns, size, from, ldFrom, to, ldTo, std::nullopt);
  }
  static Result matrixAsync(Int rows, Int columns, Int size, Address from, Int ldFrom, Address to, Int ldTo,
                            Handle stream) {
    return copyMatrix(rows, columns, size, from, ldFrom, to, ldTo, stream);
  }
};

} // namespace

void addHandleFunctions(FunctionTable& table) {
  for (const char* name : {"Create_v2", "LtCreate"})
    table.add(name, createHandle);
  for (const char* name : {"Destroy_v2", "LtDestroy"})
    table.add(name, destroyHandle);
  addSetting<Handle, &Settings::stream>(table, "Stream_v2");
  addSetting<int, &Settings::pointerMode>(table, "PointerMode_v2");
  addSetting<int, &Settings::mathMode>(table, "MathMode");
  addSetting<int, &Settings::atomicsMode>(table, "AtomicsMode");
  addSetting<int, &Settings::smCountTarget>(table, "SmCountTarget");
  table.add("SetWorkspace_v2", setWorkspace);
  using Narrow = Copies<int>;
  using Wide = Copies<std::int64_t>;
  for (const std::string verb : {"Set", "Get"}) {
    table.add(verb + "Vector", Narrow::vector, Wide::vector);
    table.add(verb + "VectorAsync", Narrow::vectorAsync, Wide::vectorAsync);
    table.add(verb + "Matrix", Narrow::matrix, Wide::matrix);
    table.add(verb + "MatrixAsync", Narrow::matrixAsync, Wide::matrixAsync);
  }
}

void* functionNamed(std::string_view name) {
  static const FunctionTable& table = *[] {
    auto* all = new FunctionTable;
    for (auto* add : {addHandleFunctions, addVectorFunctions, addMatrixFunctions, addLtFunctions})
      add(*all);
    return all;
  }();
  const auto found = table.functions_.find(name);
  return found != table.functions_.end() ? found->second : nullptr;
}

} // namespace ptxi::cuda::blas
