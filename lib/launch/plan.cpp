#include "launch/plan.h"

#include "launch/defaults.h"
#include "launch/signature.h"
#include "runtime/kernel_names.h"
#include "support/text.h"

#include <algorithm>
#include <set>

namespace ptxi::launch {
namespace {

ir::Dim3 defaultBlock(const ir::Function& kernel) {
  if (kernel.requiredBlock)
    return *kernel.requiredBlock;
  const std::uint64_t most = kernel.maximumBlock ? kernel.maximumBlock->volume() : kWarpSize;
  return {static_cast<std::uint32_t>(std::min<std::uint64_t>(most, kWarpSize)), 1, 1};
}

bool declaresDynamicShared(const ir::Module& module) {
  return std::ranges::any_of(module.variables, [](const ir::Variable& variable) {
    return variable.space == ir::Space::Shared && variable.size == 0;
  });
}

/// Binds the remaining parameters.
void bindDefaults(Plan& plan) {
  const std::uint64_t threads = plan.launch.grid.volume() * plan.launch.block.volume();
  std::set<std::string> taken;
  for (const Argument* buffer : buffersAmong(plan.arguments))
    taken.insert(buffer->name);
  plan.defaultArguments = defaultArguments(*plan.module, plan.kernel(), plan.arguments.size(), threads, taken);
  for (const std::string& text : plan.defaultArguments)
    plan.arguments.push_back(parseArgument(text));
}

void refuseRepeatedNames(std::vector<Argument>& arguments) {
  std::set<std::string_view> names;
  for (const Argument* buffer : buffersAmong(arguments))
    if (!names.insert(buffer->name).second)
      throw Error(Status::Invalid, concat("two buffers are called ", quote(buffer->name)), buffer->location);
}

} // namespace

Plan makePlan(std::shared_ptr<const ir::Module> module, Spec spec) {
  Plan plan = {.module = std::move(module), .arguments = std::move(spec.arguments), .symbols = std::move(spec.symbols)};
  schedule::Launch& launch = plan.launch;
  launch.kernel = runtime::findKernel(*plan.module, spec.kernel);
  launch.cluster = spec.cluster;
  launch.grid = spec.grid.value_or(spec.cluster.value_or(plan.kernel().requiredCluster.value_or(ir::Dim3())));
  launch.block = spec.block.value_or(defaultBlock(plan.kernel()));
  launch.sharedBytes = spec.sharedBytes.value_or(0);

  const Signature signature(*plan.module, plan.kernel());
  const std::size_t given = plan.arguments.size();

  if (given == 0 && !spec.block && !spec.sharedBytes && declaresDynamicShared(*plan.module)) {
    constexpr std::uint32_t kDefaultSharedBytes = 32 << 10;
    launch.sharedBytes = kDefaultSharedBytes;
    plan.hasDefaultSharedBytes = true;
  }
  if (given < signature.size() && !spec.argumentsComplete)
    bindDefaults(plan);
  signature.check(plan.arguments);
  refuseRepeatedNames(plan.arguments);

  return plan;
}

std::string shellWord(std::string_view word) {
  const auto isPlain = [](unsigned char character) {
    return std::isalnum(character) != 0 || std::string_view("@%+=:,./_-").find(character) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, isPlain))
    return std::string(word);
  std::string quoted = "'";
  for (const char character : word)
    quoted += character == '\'' ? "'\\''" : std::string(1, character);
  return quoted + '\'';
}

} // namespace ptxi::launch
