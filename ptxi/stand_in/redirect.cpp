// Takes over NVIDIA's own code wherever the program has it: linked in, or loaded from a path of the program's choosing.
// The functions are found by name in the file's symbol table, as Valgrind finds a statically linked malloc.

#include "ptxi/stand_in/redirect.h"

#include "cuda/blas/functions.h"
#include "cuda/entry.h"
#include "elf/elf_file.h"
#include "ptxi/loader/libraries.h"
#include "ptxi/stand_in/detours.h"
#include "ptxi/stand_in/process.h"
#include "ptxi/stand_in/stripped_runtime.h"
#include "support/text.h"

#include <dlfcn.h>

#include <cstring>
#include <filesystem>
#include <map>
#include <set>

namespace ptxi::cli {
namespace {

using loader::Treatment;

std::atomic<int> redirectedRuntimeVersion = cuda::kCuda13;

/// Where each is loaded.
std::set<const void*>& strippedFilesTakenOver() {
  static auto& files = *new std::set<const void*>;
  return files;
}

/// No program can go on without the library that it asked for, and many would hide the failure behind their own code.
[[noreturn]] void refuseAndExit(const Error& error) {
  cuda::host().fail(error);
  finishProgram();
  std::fflush(nullptr);
  std::_Exit(static_cast<int>(Status::Unsupported));
}

[[noreturn]] void refuseClosedLibrary(const char* library) {
  refuseAndExit(Error(Status::Unsupported,
                      {{.message = concat("the program uses ", library, ", a closed library that ptxi cannot run"),
                        .notes = {{.message = "of NVIDIA's closed libraries, ptxi stands in only for cuBLAS"}}}}));
}

[[noreturn]] void refuseLibraryFunction(const char* function) {
  refuseAndExit(Error(Status::Unsupported, concat("the program calls ", function, ", which ptxi lacks")));
}

/// Null if the stand-in has none of that name.
void* ownFunction(std::string_view name) {
  static void* const kLibrary = [] {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&ownFunction), &self);
    return dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  }();
  return dlsym(kLibrary, std::string(name).c_str());
}

/// nvJitLink has each function once for every release: __nvJitLinkCreate_13_0 is nvJitLinkCreate.
std::string_view withoutRelease(std::string_view name) {
  if (name.starts_with("__"))
    name.remove_prefix(2);
  return name.substr(0, name.find('_'));
}

class Redirection {
public:
  Redirection(std::string_view file, char* bias) : bias_(bias) {
    elf::forEachFunction(file, [&](const elf::Function& function) { note(function); });
    if (libraries_.empty())
      for (const elf::Function& function : functionsOfStrippedRuntime(file)) {
        note(function);
        strippedFilesTakenOver().insert(bias);
      }
  }

  void apply() {
    for (const auto& [name, function] : functions_)
      plan(function);
    installDetours(detours_);
    if (libraries_.contains(Treatment::Runtime) && runtimeVersion() != cuda::kCuda13)
      redirectedRuntimeVersion = runtimeVersion();
  }

private:
  void note(const elf::Function& function) {
    const std::string_view name = function.name;
    if (const loader::Library* library = loader::libraryMarkedBy(name))
      libraries_.insert(library->treatment);
    if (name.starts_with("cu") || name.starts_with('n') || name.starts_with("__cuda") || name.starts_with("__nv"))
      functions_.emplace(name, function);
  }

  void plan(const elf::Function& function) {
    const std::string_view name = function.name;
    const auto isOf = [&](Treatment library, std::string_view prefix) {
      return libraries_.contains(library) && (name.starts_with(prefix) || name.starts_with(concat("__", prefix)));
    };
    const loader::Library* marked = loader::libraryMarkedBy(name);
    if (marked != nullptr && marked->treatment == Treatment::Closed)
      send(function, reinterpret_cast<void*>(&refuseClosedLibrary), marked->name);
    else if (isOf(Treatment::Blas, "cublas") && !answersWithoutGpu(name))
      sendOrRefuse(function, cuda::blas::functionNamed(name));
    else if (isOf(Treatment::Linker, "nvJitLink") && name != "nvJitLinkVersion")
      sendOrRefuse(function, ownFunction(withoutRelease(name)));
    else if (name == "nvrtcGetCUBIN" || name == "nvrtcGetCUBINSize")
      send(function, addressOf(name == "nvrtcGetCUBIN" ? "nvrtcGetPTX" : "nvrtcGetPTXSize"));
    else if (isOf(Treatment::Runtime, "cuda") || isOf(Treatment::Driver, "cu"))
      send(function, ownFunction(name));
  }

  static bool answersWithoutGpu(std::string_view name) {
    return isAnyOf(name, {"cublasGetProperty", "cublasGetVersion_v2", "cublasGetStatusName", "cublasGetStatusString",
                          "cublasGetCudartVersion", "cublasLtGetProperty", "cublasLtGetStatusName",
                          "cublasLtGetStatusString", "cublasLtGetCudartVersion", "cublasLtGetVersion"});
  }

  void send(const elf::Function& function, void* target, const void* argument = nullptr) {
    if (target != nullptr)
      detours_.push_back({bias_ + function.address, function.size, target, argument});
  }

  void sendOrRefuse(const elf::Function& function, void* own) {
    static auto& refusedNames = *new std::set<std::string>;
    if (own != nullptr)
      send(function, own);
    else
      send(function, reinterpret_cast<void*>(&refuseLibraryFunction),
           refusedNames.emplace(function.name).first->c_str());
  }

  void* addressOf(std::string_view name) const {
    const auto found = functions_.find(name);
    return found != functions_.end() ? bias_ + found->second.address : nullptr;
  }

  /// Each release of CUDA added or dropped some function.
  int runtimeVersion() const {
    for (const char* name : {"cudaGetDeviceProperties_v2", "cudaMemPrefetchAsync_v2", "cudaMemAdvise_v2"})
      if (functions_.contains(name))
        return cuda::kLastCuda12;
    return functions_.contains("cudaBindTexture") ? cuda::kLastCuda11 : cuda::kCuda13;
  }

  char* bias_;
  std::set<Treatment> libraries_;
  std::map<std::string_view, elf::Function> functions_;
  std::vector<Detour> detours_;
};

} // namespace

int linkedRuntimeVersion() {
  if (isLinkedWith("libcudart.so.11.0"))
    return cuda::kLastCuda11;
  return isLinkedWith("libcudart.so.12") ? cuda::kLastCuda12 : redirectedRuntimeVersion.load();
}

/// The loader calls it; see loader::RedirectFunction.
PTXI_ENTRY void ptxiRedirect(const char* path, char* bias) {
  try {
    const elf::MappedFile file(path);
    Redirection(file.bytes(), bias).apply();
  } catch (const Error& error) {
    refuseAndExit(error);
  }
}

/// The way into the driver's private interfaces, without which NVIDIA's own libraries cannot start. One that comes
/// here was not redirected. NVRTC asks too, but does without, and it may be linked in beside a runtime.
PTXI_ENTRY cuda::Code cuGetExportTable() { // NOLINT(readability-identifier-naming): the name is CUDA's.
  Dl_info caller{};
  const bool isKnown = dladdr(__builtin_return_address(0), &caller) != 0;
  const std::string file = isKnown ? std::filesystem::path(caller.dli_fname).filename() : "the program";
  if (file.starts_with("libnvrtc") || strippedFilesTakenOver().contains(caller.dli_fbase))
    return cuda::Code::NotFound;
  if (loader::isClosedLibrary(file))
    refuseClosedLibrary(file.c_str());
  refuseAndExit(
      Error(Status::Unsupported,
            {{.message =
                  concat(quote(file), " has NVIDIA's runtime linked in, and is stripped, so ptxi cannot find it there"),
              .notes = {{.message = "build it with 'ptxi build -- COMMAND', or without strip and -s"},
                        {.message =
                             "or link it with nvcc -cudart shared; in CMake, -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared"}}}}));
}

} // namespace ptxi::cli
