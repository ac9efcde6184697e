#include "cuda/entry_points/graphs/node_parameters.h"

#include "support/text.h"

#include <llvm/Support/MathExtras.h>

namespace ptxi::cuda {
namespace {

/// A cudaMemcpyNodeParams or a CUDA_MEMCPY_NODE_PARAMS.
template <class Copy>
struct CopyNode {
  std::array<int, 4> reserved;
  Copy copy;
};

} // namespace

runtime::Action actionOf(Device& device, const KernelNode* node) {
  require(node != nullptr && (node->arguments == nullptr || node->extra == nullptr));
  return device.makeLaunch(
      node->function, {node->grid, node->block, node->sharedBytes, 0, node->arguments, packedArgumentsIn(node->extra)},
      Code::InvalidValue);
}

runtime::Action actionOf(Device& device, const DriverKernelNode* node) {
  require(node != nullptr);
  KernelNode plain = *node;
  if (plain.function == nullptr)
    plain.function = node->kernel;
  return actionOf(device, &plain);
}

runtime::Action actionOf(Device& device, const FillNode* node) {
  require(node != nullptr && (node->valueBytes == 1 || node->valueBytes == 2 || node->valueBytes == 4));
  return device.makeFill({node->address, node->pitch},
                         std::span(runtime::argument(node->value).data(), node->valueBytes),
                         {llvm::SaturatingMultiply<std::uint64_t>(node->width, node->valueBytes), node->height});
}

runtime::Action actionOf(Device& device, AllocationNode* node) {
  require(node != nullptr);
  node->pool.requireSupported();
  runtime::Lifetime allocation = device.graphMemory().allocation(node->size, "cudaGraphAddMemAllocNode");
  node->address = allocation.address;
  return allocation;
}

runtime::Action actionOf(Device& device, const AnyNode* node, bool inRuntime) {
  require(node != nullptr);
  switch (node->type) {
  case NodeType::Kernel:
    return inRuntime ? actionOf(device, parametersIn<KernelNode>(node))
                     : actionOf(device, parametersIn<DriverKernelNode>(node));
  case NodeType::Copy:
    return inRuntime ? copyOf(device, &parametersIn<CopyNode<RuntimeCopy3d>>(node)->copy)
                     : copyOf(device, &parametersIn<CopyNode<DriverCopy3d>>(node)->copy);
  case NodeType::Fill: return actionOf(device, parametersIn<FillNode>(node));
  case NodeType::Host: return parametersIn<HostFunction>(node)->action();
  case NodeType::Empty: return runtime::Marker();
  case NodeType::WaitEvent: return runtime::WaitEvent{device.streams().event(node->parameters[0])};
  case NodeType::RecordEvent: return runtime::RecordEvent{device.streams().event(node->parameters[0])};
  default:
    require(node->type >= NodeType::Kernel && node->type <= NodeType::Conditional);
    throw Error(Status::Unsupported,
                concat("ptxi cannot set the parameters of a graph's node of type ", static_cast<int>(node->type)));
  }
}

Code addNode(Handle* node, Handle graph, const Dependencies& dependencies, MakeAction make, const char* entry) {
  return call(
      [&](Device& device) {
        require(node != nullptr);
        *node = device.graphs().addNode(graph, dependencies.edges(), device.makeCommand(make(device)));
      },
      AfterFault::Fails, entry);
}

Code setNode(std::optional<Handle> executable, Handle handle, MakeAction make, const char* entry) {
  return call(
      [&](Device& device) {
        runtime::Command& old =
            (executable ? device.executables().node(*executable, handle) : device.graphs().node(handle)).command;
        runtime::Command command = device.makeCommand(make(device));
        require(typeOf(command) == typeOf(old));
        auto* kernel = std::get_if<runtime::KernelLaunch>(&command.action);
        if (const auto* before = std::get_if<runtime::KernelLaunch>(&old.action);
            before != nullptr && kernel != nullptr) {
          kernel->cooperative = before->cooperative; // Attributes are not among a node's parameters.
          kernel->launch.cluster = kernel->launch.cluster ? kernel->launch.cluster : before->launch.cluster;
        }
        old = std::move(command);
      },
      AfterFault::Fails, entry);
}

} // namespace ptxi::cuda
