#pragma once

#include "cuda/images/device_code.h"
#include "cuda/objects/handle.h"
#include "runtime/context.h"

#include <list>

namespace ptxi::cuda {

struct Module;

/// What a cudaKernel_t and a CUfunction point to.
struct Kernel {
  Module* module = nullptr;
  std::string name;
  // What the program has set.
  std::optional<std::uint32_t> maxDynamicSharedBytes;
  bool allowsLargeClusters = false;
  int sharedCarveout = -1;
  std::array<int, 3> requiredCluster{};
  int clusterPolicy = 0;
};

/// The device code of a translation unit, of several that are linked, or that the program has loaded. It is assembled
/// on first use.
struct Module {
  std::string name; ///< For diagnostics.
  DeviceCode code;
  std::map<std::string, Kernel, std::less<>> kernels;
  /// The pointers through which the host reaches the managed variables, by name.
  std::map<std::string, void**, std::less<>> managedPointers;
  runtime::LoadedModule program;
  /// The context with which it ends; 0 for a library, and for the program's own code.
  Handle context = 0;

  Kernel& kernel(const std::string& kernelName);
};

struct Symbol {
  Module* module = nullptr;
  std::string name;
};

/// The modules of the process, which register before there is a device. Every look-up throws Failure.
class Registry {
public:
  Module& add(Module module);
  void remove(const Module& module);
  std::list<Module>& modules() { return modules_; }

  void addKernel(const void* hostFunction, Kernel& kernel);
  void addSymbol(const void* hostVariable, Symbol symbol) { symbols_[hostVariable] = std::move(symbol); }

  Module& module(const void* handle);
  /// By its own address, or by that of the host's function.
  Kernel& kernel(const void* handle) const;
  const Symbol& symbol(const void* hostVariable) const;

  /// The newest target for which the program has PTX. One after sm_90 counts only if there is no other.
  std::optional<unsigned> newestTarget() const;

private:
  std::list<Module> modules_;
  std::map<const void*, Kernel*> kernels_;
  std::multimap<const Module*, const void*> kernelHandles_;
  std::map<const void*, Symbol> symbols_;
};

/// It is never destroyed, since programs call CUDA from their own destructors.
Registry& registry();

} // namespace ptxi::cuda
