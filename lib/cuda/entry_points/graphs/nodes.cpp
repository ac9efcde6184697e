// The nodes that launch, copy, fill, call the host, and record or wait for events.

#include "cuda/entry_points/graphs/node_parameters.h"

#include <cstring>

namespace ptxi::cuda {
namespace {

void describeKernelNode(Device& device, Handle node, KernelNode* description) {
  auto& kernel = actionOfNode<runtime::KernelLaunch>(device, node);
  std::vector<void*>& pointers = device.graphs().extrasOf(node).argumentPointers;
  pointers.clear();
  for (std::vector<std::uint8_t>& argument : kernel.launch.arguments)
    pointers.push_back(argument.data());
  const schedule::Launch& launch = kernel.launch;
  put(description, KernelNode{kernel.handle, launch.grid, launch.block, launch.sharedBytes, pointers.data()});
}

void describeFillNode(Device& device, Handle node, FillNode* description) {
  const auto& fill = actionOfNode<runtime::Fill>(device, node);
  require(!fill.signals);
  const auto valueBytes = static_cast<unsigned>(fill.pattern.size());
  FillNode described{fill.to.start.address, fill.to.start.pitch, 0, valueBytes, fill.to.extent.width / valueBytes,
                     fill.to.extent.height};
  std::memcpy(&described.value, fill.pattern.data(), valueBytes);
  put(description, described);
}

void describeHostNode(Device& device, Handle node, HostFunction* description) {
  put(description, *actionOfNode<runtime::HostCall>(device, node).run.target<HostFunction>());
}

template <class Action>
Handle eventOfNode(Device& device, Handle node) {
  return static_cast<const Event&>(*actionOfNode<Action>(device, node).event).handle;
}

AttributeValue attributeOfKernelNode(Device& device, Handle node, int id) {
  const auto& kernel = actionOfNode<runtime::KernelLaunch>(device, node);
  const ir::Dim3 cluster = kernel.launch.cluster.value_or(ir::Dim3{0, 0, 0});
  require(id > 0 && id <= LaunchAttribute::kLast);
  if (id == LaunchAttribute::kCluster)
    return {cluster.x, cluster.y, cluster.z};
  if (id == LaunchAttribute::kCooperative)
    return {kernel.cooperative ? 1U : 0U};
  return device.graphs().extrasOf(node).attributes[id];
}

void setAttributeOfKernelNode(Device& device, Handle node, int id, const AttributeValue* value) {
  auto& kernel = actionOfNode<runtime::KernelLaunch>(device, node);
  require(value != nullptr);
  const LaunchAttribute attribute{static_cast<std::uint32_t>(id), 0, *value};
  LaunchRequest request{.cluster = kernel.launch.cluster, .cooperative = kernel.cooperative};
  request.with({&attribute, 1});
  kernel.launch.cluster = clusterFor(device.kernel(kernel.handle), request);
  kernel.cooperative = request.cooperative;
  device.graphs().extrasOf(node).attributes[id] = *value;
}

void copyAttributesOfKernelNode(Device& device, Handle to, Handle from) {
  for (int id = 1; id <= LaunchAttribute::kSyncDomain; ++id) {
    const AttributeValue value = attributeOfKernelNode(device, from, id);
    setAttributeOfKernelNode(device, to, id, &value);
  }
}

template <class T>
const T& pointee(const T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.

/// Defines the entry points that add a node, change it, and change it in an executable graph. The parameters that
/// describe the node come last, and `action` makes the node's action of them.
#define PTXI_NODE(add, set, setInExecutable, action, ...)                                                              \
  PTXI_ENTRY Code add(Out<Handle> node, Handle graph, const Handle* after, std::size_t count, __VA_ARGS__) {           \
    return addNode(node, graph, {after, count}, [&]([[maybe_unused]] Device& device) { return action; });              \
  }                                                                                                                    \
  PTXI_ENTRY Code set(Handle node, __VA_ARGS__) {                                                                      \
    return setNode(std::nullopt, node, [&]([[maybe_unused]] Device& device) { return action; });                       \
  }                                                                                                                    \
  PTXI_ENTRY Code setInExecutable(Handle executable, Handle node, __VA_ARGS__) {                                       \
    return setNode(executable, node, [&]([[maybe_unused]] Device& device) { return action; });                         \
  }

PTXI_NODE(cudaGraphAddKernelNode, cudaGraphKernelNodeSetParams, cudaGraphExecKernelNodeSetParams,
          actionOf(device, kernel), const KernelNode* kernel)
PTXI_NODE(cuGraphAddKernelNode_v2, cuGraphKernelNodeSetParams_v2, cuGraphExecKernelNodeSetParams_v2,
          actionOf(device, kernel), const DriverKernelNode* kernel)

PTXI_NODE(cudaGraphAddMemcpyNode, cudaGraphMemcpyNodeSetParams, cudaGraphExecMemcpyNodeSetParams, copyOf(device, copy),
          const RuntimeCopy3d* copy)
PTXI_NODE(cuGraphAddMemcpyNode, cuGraphMemcpyNodeSetParams, cuGraphExecMemcpyNodeSetParams, copyOf(device, copy),
          const DriverCopy3d* copy)
PTXI_NODE(cudaGraphAddMemcpyNode1D, cudaGraphMemcpyNodeSetParams1D, cudaGraphExecMemcpyNodeSetParams1D,
          copyOf(device, {to}, {from}, {size}, direction), Address to, Address from, std::size_t size,
          unsigned direction)
PTXI_NODE(cudaGraphAddMemcpyNodeToSymbol, cudaGraphMemcpyNodeSetParamsToSymbol,
          cudaGraphExecMemcpyNodeSetParamsToSymbol,
          copyOf(device, SymbolCopy{kToDevice, symbol, from, size, offset, direction}), const void* symbol,
          Address from, std::size_t size, std::size_t offset, unsigned direction)
PTXI_NODE(cudaGraphAddMemcpyNodeFromSymbol, cudaGraphMemcpyNodeSetParamsFromSymbol,
          cudaGraphExecMemcpyNodeSetParamsFromSymbol,
          copyOf(device, SymbolCopy{kFromDevice, symbol, to, size, offset, direction}), Address to, const void* symbol,
          std::size_t size, std::size_t offset, unsigned direction)

PTXI_NODE(cudaGraphAddMemsetNode, cudaGraphMemsetNodeSetParams, cudaGraphExecMemsetNodeSetParams,
          actionOf(device, fill), const FillNode* fill)
PTXI_NODE(cuGraphAddMemsetNode, cuGraphMemsetNodeSetParams, cuGraphExecMemsetNodeSetParams, actionOf(device, fill),
          const FillNode* fill)

PTXI_NODE(cudaGraphAddHostNode, cudaGraphHostNodeSetParams, cudaGraphExecHostNodeSetParams, pointee(function).action(),
          const HostFunction* function)
PTXI_NODE(cuGraphAddHostNode, cuGraphHostNodeSetParams, cuGraphExecHostNodeSetParams, pointee(function).action(),
          const HostFunction* function)

PTXI_NODE(cudaGraphAddEventRecordNode, cudaGraphEventRecordNodeSetEvent, cudaGraphExecEventRecordNodeSetEvent,
          runtime::RecordEvent{device.streams().event(event)}, Handle event)
PTXI_NODE(cuGraphAddEventRecordNode, cuGraphEventRecordNodeSetEvent, cuGraphExecEventRecordNodeSetEvent,
          runtime::RecordEvent{device.streams().event(event)}, Handle event)
PTXI_NODE(cudaGraphAddEventWaitNode, cudaGraphEventWaitNodeSetEvent, cudaGraphExecEventWaitNodeSetEvent,
          runtime::WaitEvent{device.streams().event(event)}, Handle event)
PTXI_NODE(cuGraphAddEventWaitNode, cuGraphEventWaitNodeSetEvent, cuGraphExecEventWaitNodeSetEvent,
          runtime::WaitEvent{device.streams().event(event)}, Handle event)

PTXI_TWINS(cudaGraphAddEmptyNode, cuGraphAddEmptyNode,
           (Out<Handle> node, Handle graph, const Handle* after, std::size_t count),
           addNode(node, graph, {after, count}, [](Device& /*device*/) { return runtime::Marker(); }))

PTXI_TWINS(cudaGraphKernelNodeGetParams, cuGraphKernelNodeGetParams_v2, (Handle node, Out<KernelNode> kernel),
           call([&](Device& device) { describeKernelNode(device, node, kernel); }))

PTXI_ENTRY Code cudaGraphMemcpyNodeGetParams(Handle node, Out<RuntimeCopy3d> copy) {
  return call([&](Device& device) { describeCopy(device, actionOfNode<runtime::Copy>(device, node), copy); });
}

PTXI_ENTRY Code cuGraphMemcpyNodeGetParams(Handle node, Out<DriverCopy3d> copy) {
  return call([&](Device& device) { describeCopy(device, actionOfNode<runtime::Copy>(device, node), copy); });
}

PTXI_TWINS(cudaGraphMemsetNodeGetParams, cuGraphMemsetNodeGetParams, (Handle node, Out<FillNode> fill),
           call([&](Device& device) { describeFillNode(device, node, fill); }))

PTXI_TWINS(cudaGraphHostNodeGetParams, cuGraphHostNodeGetParams, (Handle node, Out<HostFunction> function),
           call([&](Device& device) { describeHostNode(device, node, function); }))

PTXI_TWINS(cudaGraphEventRecordNodeGetEvent, cuGraphEventRecordNodeGetEvent, (Handle node, Out<Handle> event),
           call([&](Device& device) { put(event, eventOfNode<runtime::RecordEvent>(device, node)); }))

PTXI_TWINS(cudaGraphEventWaitNodeGetEvent, cuGraphEventWaitNodeGetEvent, (Handle node, Out<Handle> event),
           call([&](Device& device) { put(event, eventOfNode<runtime::WaitEvent>(device, node)); }))

PTXI_TWINS(cudaGraphKernelNodeGetAttribute, cuGraphKernelNodeGetAttribute, (Handle node, int id, std::uint32_t* value),
           call([&](Device& device) {
             require(value != nullptr);
             std::copy_n(attributeOfKernelNode(device, node, id).begin(), LaunchAttribute::wordsIn(id), value);
           }))

PTXI_TWINS(cudaGraphKernelNodeSetAttribute, cuGraphKernelNodeSetAttribute,
           (Handle node, int id, const AttributeValue* value),
           call([&](Device& device) { setAttributeOfKernelNode(device, node, id, value); }))

PTXI_TWINS(cudaGraphKernelNodeCopyAttributes, cuGraphKernelNodeCopyAttributes, (Handle to, Handle from),
           call([&](Device& device) { copyAttributesOfKernelNode(device, to, from); }))
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda
