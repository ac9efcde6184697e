#pragma once

// What a program says a node should do. Each `actionOf` checks that as CUDA does, and throws Failure.

#include "cuda/entry_points/graphs/edges.h"
#include "cuda/entry_points/memory/copy_parameters.h"

namespace ptxi::cuda {

/// A cudaKernelNodeParams, and the start of a CUDA_KERNEL_NODE_PARAMS.
struct KernelNode {
  const void* function;
  ir::Dim3 grid;
  ir::Dim3 block;
  unsigned sharedBytes;
  void** arguments;
  void** extra;
};

/// From CUDA 12 on, the driver's may name a library's kernel instead of a function.
struct DriverKernelNode : KernelNode {
  const void* kernel;
};

/// A cudaMemsetParams.
struct FillNode {
  Address address;
  std::size_t pitch;
  unsigned value;
  unsigned valueBytes;
  std::size_t width; ///< In values.
  std::size_t height;
};

/// A cudaMemAllocNodeParams.
struct AllocationNode {
  PoolProperties pool;
  const MemoryAccess* accesses;
  std::size_t accessCount;
  std::size_t size;
  Address address; ///< CUDA fills it in.
};

/// A cudaConditionalNodeParams.
struct ConditionalNode {
  Address handle;
  unsigned kind;
  unsigned bodyCount;
  const Handle* bodies; ///< CUDA fills it in.
};

/// A cudaGraphNodeParams or a CUgraphNodeParams.
struct AnyNode {
  NodeType type;
  std::array<int, 3> reserved;
  std::array<std::uint64_t, 29> parameters;
};

runtime::Action actionOf(Device& device, const KernelNode* node);
runtime::Action actionOf(Device& device, const DriverKernelNode* node);
runtime::Action actionOf(Device& device, const FillNode* node);
runtime::Action actionOf(Device& device, AllocationNode* node);
/// For any node that neither holds graphs nor has memory of its own. The interfaces differ in kernels and copies.
runtime::Action actionOf(Device& device, const AnyNode* node, bool inRuntime);

/// The part of an AnyNode for its type.
template <class Parameters, class Node>
auto* parametersIn(Node* node) {
  using Qualified = std::conditional_t<std::is_const_v<Node>, const Parameters, Parameters>;
  return reinterpret_cast<Qualified*>(node->parameters.data());
}

using MakeAction = llvm::function_ref<runtime::Action(Device&)>;

Code addNode(Handle* node, Handle graph, const Dependencies& dependencies, MakeAction make,
             const char* entry = __builtin_FUNCTION());

/// Changes what a node does, but not its type: in its graph, or in an executable graph.
Code setNode(std::optional<Handle> executable, Handle handle, MakeAction make,
             const char* entry = __builtin_FUNCTION());

/// Throws Failure if the node is of another type.
template <class Action>
Action& actionOfNode(Device& device, Handle node) {
  auto* action = std::get_if<Action>(&device.graphs().node(node).command.action);
  require(action != nullptr);
  return *action;
}

} // namespace ptxi::cuda
