#pragma once

// NVIDIA's libraries, as they are recognised in a file: by a function that they define.

#include <string_view>

namespace ptxi::loader {

enum class Treatment : unsigned char {
  Runtime,  ///< The stand-in takes over the functions that it has too.
  Driver,   ///< The same.
  Blas,     ///< The stand-in takes over those that it has, and refuses the rest.
  Linker,   ///< The same.
  Compiler, ///< It gives PTX when it is asked for a cubin.
  Closed,   ///< The marker makes the library's handle, and is refused.
};

struct Library {
  std::string_view marker; ///< With a * at its end, it is the start of a name.
  Treatment treatment;
  const char* name;
};

inline constexpr Library kLibraries[] = {
    {"__cudaRegisterFatBinary", Treatment::Runtime, "the CUDA runtime"},
    {"libcudart_static_*", Treatment::Runtime, "the CUDA runtime"},
    {"__cudart*", Treatment::Runtime, "the CUDA runtime"},
    {"cuGetExportTable", Treatment::Driver, "the CUDA driver"},
    {"cublasCreate_v2", Treatment::Blas, "cuBLAS"},
    {"cublasLtCreate", Treatment::Blas, "cuBLAS"},
    {"__nvJitLinkCreate_*", Treatment::Linker, "nvJitLink"},
    {"nvrtcGetCUBIN", Treatment::Compiler, "NVRTC"},
    {"cudnnCreate", Treatment::Closed, "cuDNN"},
    {"cufftCreate", Treatment::Closed, "cuFFT"},
    {"cufftPlan*", Treatment::Closed, "cuFFT"},
    {"curandCreateGenerator", Treatment::Closed, "cuRAND"},
    {"cusolverDnCreate", Treatment::Closed, "cuSOLVER"},
    {"cusolverMgCreate", Treatment::Closed, "cuSOLVER"},
    {"cusolverRfCreate", Treatment::Closed, "cuSOLVER"},
    {"cusolverSpCreate", Treatment::Closed, "cuSOLVER"},
    {"cusparseCreate", Treatment::Closed, "cuSPARSE"},
    {"cusparseLtInit", Treatment::Closed, "cuSPARSELt"},
    {"cutensorCreate", Treatment::Closed, "cuTENSOR"},
    {"ncclCommInit*", Treatment::Closed, "NCCL"},
    {"nvjpegCreate*", Treatment::Closed, "nvJPEG"},
};

/// By the name of a file, without its folder.
constexpr bool isClosedLibrary(std::string_view file) {
  return file.starts_with("libcu") || file.starts_with("libnpp") || file.starts_with("libnccl") ||
         file.starts_with("libnv");
}

/// Null for any other function.
constexpr const Library* libraryMarkedBy(std::string_view function) {
  if (!function.starts_with("cu") && !function.starts_with("__") && !function.starts_with('n') &&
      !function.starts_with("lib"))
    return nullptr;
  for (const Library& library : kLibraries)
    if (const std::string_view marker = library.marker;
        marker.ends_with('*') ? function.starts_with(marker.substr(0, marker.size() - 1)) : function == marker)
      return &library;
  return nullptr;
}

} // namespace ptxi::loader
