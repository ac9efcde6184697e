// Device code that the program loads itself.

#include "cuda/entry.h"
#include "cuda/images/jit_options.h"
#include "elf/elf_file.h"
#include "support/files.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::cuda {
namespace {

unsigned loadedModules = 0;

/// `size` is that of a file. In memory, an image tells its own.
Module* loadImage(Device& device, const char* image, std::string name, const JitOptions& options = {},
                  std::size_t size = SIZE_MAX) {
  require(image != nullptr);
  Module module{name.empty() ? concat("<loaded PTX ", ++loadedModules, '>') : std::move(name)};
  // The image need not outlive the call.
  for (const std::span<const char> unit : unitsAt(image)) {
    require(unit.size() <= size, Code::InvalidImage);
    module.code.add({unit.data(), unit.size()}, device.arch().target);
  }
  if (module.code.empty() && elf::isElf(image))
    refuseWithoutPtx("a cubin");
  if (module.code.empty() && !mentions(image, ".version"))
    throw Failure{Code::InvalidImage, "it is neither a fat binary nor PTX with a .version"};
  if (module.code.empty())
    module.code.add(image, device.arch().target);

  Module& added = registry().add(std::move(module));
  const JitLog errorLog = options.startLogs();
  try {
    device.load(added);
  } catch (const Error& error) {
    errorLog.write(error.what());
    device.unload(added);
    throw;
  }
  return &added;
}

Module* loadFile(Device& device, const char* path) {
  constexpr std::size_t kLongestHeader = 16;
  require(path != nullptr);
  std::string image;
  try {
    image = readFile(path, kMaxTextBytes);
  } catch (const Error& error) {
    throw Failure{Code::FileNotFound, error.diagnostics().front().message};
  }
  const std::size_t size = image.size();
  require(!isFatBinaryWrapper(image.c_str()), Code::InvalidImage); // It would hold an address.
  return loadImage(device, image.append(kLongestHeader, '\0').c_str(), path, {}, size);
}

Module* inCurrentContext(Module* module) {
  module->context = currentContext();
  return module;
}

Kernel* kernelNamed(Device& device, const void* handle, const char* name) {
  Module& module = registry().module(handle);
  require(name != nullptr);
  require(std::ranges::any_of(device.load(module).module().functions,
                              [&](const ir::Function& function) { return function.isKernel && function.name == name; }),
          Code::NotFound);
  Kernel& kernel = module.kernel(name);
  registry().addKernel(&kernel, kernel);
  return &kernel;
}

std::vector<Kernel*> kernelsIn(Device& device, const void* handle) {
  std::vector<Kernel*> kernels;
  for (const ir::Function& function : device.load(registry().module(handle)).module().functions)
    if (function.isKernel && function.hasBody)
      kernels.push_back(kernelNamed(device, handle, function.name.c_str()));
  return kernels;
}

void listKernels(Device& device, Kernel** list, unsigned room, const void* module) {
  const std::vector<Kernel*> kernels = kernelsIn(device, module);
  require(list != nullptr);
  std::copy_n(kernels.begin(), std::min<std::size_t>(room, kernels.size()), list);
}

void findGlobal(Device& device, Address* address, std::size_t* size, const void* module, const char* name) {
  require(name != nullptr);
  const machine::Region& region = device.variable(registry().module(module), name, Code::NotFound);
  offer(address, region.base);
  offer(size, region.size);
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY Code cuModuleLoad(Out<Module*> module, const char* path) {
  return call([&](Device& device) { put(module, inCurrentContext(loadFile(device, path))); });
}

PTXI_ENTRY Code cuModuleLoadDataEx(Out<Module*> module, const char* image, unsigned count, const int* options,
                                   void** values) {
  return call([&](Device& device) {
    put(module, inCurrentContext(loadImage(device, image, "", {count, options, values})));
  });
}

PTXI_ENTRY Code cuModuleLoadData(Out<Module*> module, const char* image) {
  return cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}

PTXI_ENTRY Code cuModuleLoadFatBinary(Out<Module*> module, const char* image) {
  return cuModuleLoadData(module, image);
}

PTXI_ENTRY Code cuModuleUnload(const void* module) {
  return call([&](Device& device) { device.unload(registry().module(module)); });
}

PTXI_ENTRY Code cuModuleGetFunction(Out<Kernel*> kernel, const void* module, const char* name) {
  return call([&](Device& device) { put(kernel, kernelNamed(device, module, name)); });
}

PTXI_ENTRY Code cuModuleGetGlobal_v2(Out<Address> address, Out<std::size_t> size, const void* module,
                                     const char* name) {
  return call([&](Device& device) { findGlobal(device, address, size, module, name); });
}

PTXI_ENTRY Code cuModuleGetFunctionCount(Out<unsigned> count, const void* module) {
  return call([&](Device& device) { put(count, kernelsIn(device, module).size()); });
}

PTXI_ENTRY Code cuModuleEnumerateFunctions(Kernel** kernels, unsigned room, const void* module) {
  return call([&](Device& device) { listKernels(device, kernels, room, module); });
}

PTXI_ENTRY Code cuModuleGetLoadingMode(Out<int> mode) {
  constexpr int kLazy = 2;
  return query([&](Device& /*device*/) { put(mode, kLazy); });
}

// A library is a module that needs no context, and its kernels are functions.

PTXI_TWINS(cudaLibraryLoadData, cuLibraryLoadData,
           (Module * *library, const char* image, const int* options, void** values, unsigned count),
           query([&](Device& device) {
             put(library, loadImage(device, image, "", {count, options, values}));
           }))

PTXI_TWINS(cudaLibraryLoadFromFile, cuLibraryLoadFromFile, (Module * *library, const char* path),
           query([&](Device& device) { put(library, loadFile(device, path)); }))

PTXI_TWINS(cudaLibraryUnload, cuLibraryUnload, (const void* library),
           query([&](Device& device) { device.unload(registry().module(library)); }))

PTXI_TWINS(cudaLibraryGetKernel, cuLibraryGetKernel, (Kernel * *kernel, const void* library, const char* name),
           query([&](Device& device) { put(kernel, kernelNamed(device, library, name)); }))

PTXI_TWINS(cudaLibraryGetGlobal, cuLibraryGetGlobal,
           (Out<Address> address, Out<std::size_t> size, const void* library, const char* name),
           call([&](Device& device) { findGlobal(device, address, size, library, name); }))

PTXI_TWINS(cudaLibraryGetManaged, cuLibraryGetManaged,
           (Out<Address> address, Out<std::size_t> size, const void* library, const char* name),
           query([&](Device& device) { findGlobal(device, address, size, library, name); }))

PTXI_TWINS(cudaLibraryGetKernelCount, cuLibraryGetKernelCount, (Out<unsigned> count, const void* library),
           query([&](Device& device) { put(count, kernelsIn(device, library).size()); }))

PTXI_TWINS(cudaLibraryEnumerateKernels, cuLibraryEnumerateKernels,
           (Kernel * *kernels, unsigned room, const void* library),
           query([&](Device& device) { listKernels(device, kernels, room, library); }))

PTXI_ENTRY Code cuLibraryGetModule(Out<Module*> module, const void* library) {
  return call([&](Device& /*device*/) { put(module, &registry().module(library)); });
}
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda
