#include "runtime/kernel_names.h"

#include "findings/names.h"
#include "support/diagnostic.h"
#include "support/setting.h"
#include "support/text.h"

#include <array>

namespace ptxi::runtime {
namespace {

[[noreturn]] void refuseChoice(const ir::Module& module, const std::string& message,
                               std::span<const std::uint32_t> kernels, Setting setting = Setting::None) {
  constexpr std::size_t kMostListed = 20;
  Diagnostic diagnostic{Severity::Error, {.file = module.source->name()}, message, {}, setting};
  for (const std::uint32_t index : kernels.first(std::min(kernels.size(), kMostListed))) {
    const ir::Function& kernel = module.functions[index];
    const Location place{.file = module.source->name(), .line = module.source->lineOf(kernel.range.offset)};
    diagnostic.notes.push_back({place, concat("kernel ", demangle(kernel.name).substr(0, 200))});
  }
  if (kernels.size() > kMostListed)
    diagnostic.notes.push_back({{}, concat("and ", kernels.size() - kMostListed, " more")});
  throw Error(Status::Invalid, {std::move(diagnostic)});
}

} // namespace

std::uint32_t findKernel(const ir::Module& module, std::string_view name) {
  std::vector<std::uint32_t> kernels;
  for (std::uint32_t index = 0; index < module.functions.size(); ++index)
    if (module.functions[index].isKernel && module.functions[index].hasBody)
      kernels.push_back(index);
  if (kernels.empty())
    refuseChoice(module, "the module has no kernel: only an .entry can be launched", kernels);
  if (name.empty() && kernels.size() > 1)
    refuseChoice(module, concat("the module has ", kernels.size(), " kernels"), kernels, Setting::Kernel);
  for (const std::uint32_t index : kernels)
    if (name.empty() || module.functions[index].name == name)
      return index;

  std::array<std::vector<std::uint32_t>, 4> matches;
  for (const std::uint32_t index : kernels) {
    const findings::KernelName kernel(module.functions[index].name);
    const std::array spellings = {kernel.symbol, kernel.signature, kernel.qualified, kernel.bare};
    for (std::size_t i = 0; i < spellings.size(); ++i)
      if (spellings[i] == name)
        matches[i].push_back(index);
  }
  for (const std::vector<std::uint32_t>& alike : matches) {
    if (alike.size() == 1)
      return alike.front();
    if (!alike.empty())
      refuseChoice(module, concat(quote(name), " could be any of ", alike.size(), " kernels; give more of its name"),
                   alike);
  }
  refuseChoice(module, concat("the module has no kernel ", quote(name)), kernels);
}

} // namespace ptxi::runtime
