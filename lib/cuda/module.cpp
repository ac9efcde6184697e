#include "cuda/module.h"

#include "cuda/code.h"

#include <algorithm>
#include <set>

namespace ptxi::cuda {

Kernel& Module::kernel(const std::string& kernelName) {
  return kernels.try_emplace(kernelName, Kernel{this, kernelName}).first->second;
}

Module& Registry::add(Module module) { return modules_.emplace_back(std::move(module)); }

void Registry::remove(const Module& module) {
  // A large library has thousands of modules, so it would be too slow to look through all kernels for each.
  const auto [first, last] = kernelHandles_.equal_range(&module);
  for (auto handle = first; handle != last; ++handle)
    kernels_.erase(handle->second);
  kernelHandles_.erase(first, last);
  std::erase_if(symbols_, [&](const auto& entry) { return entry.second.module == &module; });
  modules_.remove_if([&](const Module& other) { return &other == &module; });
}

void Registry::addKernel(const void* hostFunction, Kernel& kernel) {
  // A template's kernel is in every translation unit that uses it, under one host function.
  for (const void* handle : {hostFunction, static_cast<const void*>(&kernel)})
    if (kernels_.emplace(handle, &kernel).second)
      kernelHandles_.emplace(kernel.module, handle);
}

Module& Registry::module(const void* handle) {
  const auto found = std::ranges::find_if(modules_, [&](const Module& module) { return &module == handle; });
  require(found != modules_.end(), Code::InvalidHandle);
  return *found;
}

Kernel& Registry::kernel(const void* handle) const {
  const auto found = kernels_.find(handle);
  require(found != kernels_.end(), handle == nullptr ? Code::InvalidDeviceFunction : Code::InvalidHandle);
  return *found->second;
}

const Symbol& Registry::symbol(const void* hostVariable) const {
  const auto found = symbols_.find(hostVariable);
  if (found == symbols_.end())
    throw Failure{Code::InvalidSymbol, "the symbol must be a __device__ or __constant__ variable itself"};
  return found->second;
}

std::optional<unsigned> Registry::newestTarget() const {
  std::set<unsigned> targets;
  for (const Module& module : modules_)
    if (!module.kernels.empty())
      for (const ir::Target target : module.code.targets())
        targets.insert(target.sm);
  if (targets.empty())
    return std::nullopt;
  const unsigned usual = arch::defaultArch().target.sm;
  return *targets.begin() <= usual ? std::min(*targets.rbegin(), usual) : *targets.rbegin();
}

Registry& registry() {
  static Registry& instance = *new Registry;
  return instance;
}

} // namespace ptxi::cuda
