#include "api/states.h"
#include "assemble/assemble.h"
#include "launch/files/rules.h"
#include "launch/signature.h"
#include "runtime/default_arch.h"
#include "support/encoding.h"
#include "support/files.h"
#include "toolchain/cuda_compiler.h"

namespace ptxi {
namespace {

Kernel describeKernel(const ir::Module& module, const ir::Function& function) {
  Kernel kernel = {function.name, demangle(function.name)};
  const launch::Signature signature(module, function);
  for (std::size_t i = 0; i < signature.size(); ++i)
    kernel.parameters.push_back({signature[i].name, signature.typeAt(i), signature[i].size});
  return kernel;
}

} // namespace

Module Module::fromText(const std::string& ptx, const std::string& name) {
  return api::translatingErrors([&] {
    Module module;
    module.state_ =
        std::make_shared<State>(State{assemble::assemble(std::make_shared<SourceFile>(name, decodeText(ptx))).module});
    return module;
  });
}

Module Module::fromFile(const std::string& path) {
  return api::translatingErrors([&] { return fromText(readText(path), inputName(path)); });
}

Module Module::fromCudaFile(const std::string& path, const std::string& arch, const std::vector<std::string>& flags) {
  return api::translatingErrors([&] {
    const toolchain::CudaCompiler compiler(path, launch::ArchChoice(arch).resolve().target, flags);
    Module module = fromText(compiler.compileKernels(), concat("<PTX of ", path, '>'));
    module.state_ = std::make_shared<State>(State{module.state_->module, findings::View::Source});
    return module;
  });
}

std::string Module::arch() const { return runtime::defaultArchFor(*api::stateOf(state_, "Module").module).name; }

std::vector<Kernel> Module::kernels() const {
  const ir::Module& module = *api::stateOf(state_, "Module").module;
  std::vector<Kernel> kernels;
  for (const ir::Function& function : module.functions)
    if (function.isKernel && function.hasBody)
      kernels.push_back(describeKernel(module, function));
  return kernels;
}

Kernel Module::kernel(const std::string& name) const {
  const ir::Module& module = *api::stateOf(state_, "Module").module;
  return api::translatingErrors(
      [&] { return describeKernel(module, module.functions[runtime::findKernel(module, name)]); });
}

} // namespace ptxi
