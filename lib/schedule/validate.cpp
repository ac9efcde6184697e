#include "schedule/validate.h"

#include "support/text.h"

namespace ptxi::schedule {
namespace {

std::string shapeText(ir::Dim3 size) { return concat(size.x, ',', size.y, ',', size.z); }

bool fitsWithin(ir::Dim3 size, ir::Dim3 most) { return size.x <= most.x && size.y <= most.y && size.z <= most.z; }

std::string faultInShape(const arch::Arch& arch, ir::Dim3 grid, ir::Dim3 block) {
  if (grid.volume() == 0 || block.volume() == 0)
    return "a grid and a block cannot have a size of 0";
  if (!fitsWithin(grid, arch.maxGrid))
    return concat("a grid of ", shapeText(grid), " is larger than ", arch.name, "'s ", shapeText(arch.maxGrid));
  if (!fitsWithin(block, arch.maxBlock))
    return concat("a block of ", shapeText(block), " is larger than ", arch.name, "'s ", shapeText(arch.maxBlock));
  if (block.volume() > arch.maxThreadsPerBlock)
    return concat("a block of ", block.volume(), " threads is larger than ", arch.name, "'s ", arch.maxThreadsPerBlock);
  return "";
}

std::string faultInBlock(const ir::Function& kernel, ir::Dim3 block) {
  if (kernel.requiredBlock && *kernel.requiredBlock != block)
    return concat("the kernel's .reqntid asks for a block of ", shapeText(*kernel.requiredBlock), ", not ",
                  shapeText(block));
  if (kernel.maximumBlock && block.volume() > kernel.maximumBlock->volume())
    return concat("the kernel's .maxntid allows ", counted(kernel.maximumBlock->volume(), "thread"),
                  " in a block, not ", block.volume());
  return "";
}

std::string faultInCluster(const ir::Function& kernel, const arch::Arch& arch, const Launch& launch) {
  if (launch.cluster && kernel.requiredCluster && *launch.cluster != *kernel.requiredCluster)
    return concat("the kernel's .reqnctapercluster asks for a cluster of ", shapeText(*kernel.requiredCluster),
                  ", not ", shapeText(*launch.cluster));
  if (kernel.explicitCluster && !launch.cluster && !kernel.requiredCluster)
    return "the kernel is an .explicitcluster one, so its launch needs a cluster size";
  const ir::Dim3 cluster = launch.cluster.value_or(kernel.requiredCluster.value_or(ir::Dim3()));
  const std::uint32_t most =
      std::min(arch.maxBlocksPerCluster, kernel.maximumClusterRank.value_or(arch.maxBlocksPerCluster));
  if (!fitsWithin(cluster, {most, most, most}) || cluster.volume() > most || cluster.volume() == 0)
    return concat("a cluster of ", shapeText(cluster), " is not possible: this kernel on ", arch.name,
                  " allows at most ", counted(most, "block"), " in one");
  if (launch.grid.x % cluster.x != 0 || launch.grid.y % cluster.y != 0 || launch.grid.z % cluster.z != 0)
    return concat("a grid of ", shapeText(launch.grid), " is not a whole number of clusters of ", shapeText(cluster));
  return "";
}

std::string faultInArguments(const ir::Module& module, const ir::Function& kernel, const Launch& launch) {
  if (launch.arguments.size() != kernel.parameters.size())
    return concat("the kernel takes ", counted(kernel.parameters.size(), "argument"), ", not ",
                  launch.arguments.size());
  for (std::size_t i = 0; i < launch.arguments.size(); ++i)
    if (const ir::Variable& parameter = module.variables[kernel.parameters[i].index];
        parameter.size != launch.arguments[i].size())
      return concat("parameter ", quote(parameter.name), " has ", counted(parameter.size, "byte"), ", not ",
                    launch.arguments[i].size());
  return "";
}

} // namespace

void validateLaunch(const ir::Module& module, const arch::Arch& arch, const Launch& launch) {
  const ir::Function& kernel = module.functions.at(launch.kernel);
  using enum LaunchError::Cause;
  const auto refuseIf = [&](LaunchError::Cause cause, const std::string& fault) {
    if (!fault.empty())
      throw LaunchError(cause, fault, module.source->locate(kernel.range));
  };
  refuseIf(NotAKernel,
           kernel.isKernel && kernel.hasBody ? "" : concat(quote(kernel.name), " is not a kernel with a body"));
  refuseIf(Shape, faultInShape(arch, launch.grid, launch.block));
  refuseIf(BlockBounds, faultInBlock(kernel, launch.block));
  refuseIf(Cluster, faultInCluster(kernel, arch, launch));
  refuseIf(Arguments, faultInArguments(module, kernel, launch));
}

} // namespace ptxi::schedule
