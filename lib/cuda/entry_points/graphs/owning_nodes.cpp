// The nodes that own graphs or memory, and the entry points that take a node of any type.

#include "cuda/entry_points/graphs/node_parameters.h"

namespace ptxi::cuda {
namespace {

/// A cudaChildGraphNodeParams.
struct ChildNode {
  Handle graph;
  bool isMoved;
};

Address createCondition(Device& device, Handle graph, unsigned initial, unsigned flags) {
  constexpr unsigned kAssignDefault = 1;
  require(flags <= kAssignDefault);
  std::vector<Condition>& conditions = device.graphs().resourcesOf(graph).conditions;
  conditions.push_back(
      {device.context().allocate({"condition", sizeof(initial), true, machine::Region::Kind::Condition}),
       flags == kAssignDefault ? std::optional(initial) : std::nullopt});
  return conditions.back().value->base;
}

runtime::Action conditionalOf(Device& device, Handle graph, ConditionalNode& node) {
  using Kind = runtime::Conditional::Kind;
  constexpr unsigned kMostCases = 1 << 16;
  constexpr std::array<unsigned, 3> kMostBodies = {2, 1, kMostCases}; // By Kind.
  require(node.kind < kMostBodies.size() && node.bodyCount != 0 && node.bodyCount <= kMostBodies[node.kind]);
  runtime::Conditional conditional{static_cast<Kind>(node.kind), device.graphs().conditionAt(node.handle)};
  // The program reads the bodies' handles from here for as long as the node's graph lasts.
  const auto handles = std::make_shared<std::vector<Handle>>(node.bodyCount);
  device.graphs().resourcesOf(graph).objects.push_back(handles);
  for (Handle& body : *handles)
    conditional.bodies.push_back(device.graphs().giveForNesting(body = device.graphs().create()));
  node.bodies = handles->data();
  return conditional;
}

runtime::Action actionOfAny(Device& device, Handle graph, AnyNode* node, std::string_view entry) {
  require(node != nullptr);
  switch (node->type) {
  case NodeType::Graph: {
    const ChildNode& child = *parametersIn<ChildNode>(node);
    Graphs& graphs = device.graphs();
    return runtime::Subgraph{child.isMoved ? graphs.giveForNesting(child.graph) : graphs.copyForNesting(child.graph)};
  }
  case NodeType::Allocate: return actionOf(device, parametersIn<AllocationNode>(node));
  case NodeType::Free: return device.graphMemory().freeing(node->parameters[0]);
  case NodeType::Conditional: return conditionalOf(device, graph, *parametersIn<ConditionalNode>(node));
  default: return actionOf(device, node, isInRuntime(entry));
  }
}

Code addAnyNode(Handle* node, Handle graph, const Dependencies& dependencies, AnyNode* any,
                const char* entry = __builtin_FUNCTION()) {
  return addNode(
      node, graph, dependencies, [&](Device& device) { return actionOfAny(device, graph, any, entry); }, entry);
}

void updateChild(Device& device, Handle executable, Handle node, Handle graph) {
  const auto* child = std::get_if<runtime::Subgraph>(&device.executables().node(executable, node).command.action);
  require(child != nullptr && device.executables().updateNested(*child->graph, graph).kind == UpdateResult::kSuccess);
}

Code setAnyNode(std::optional<Handle> executable, Handle node, const AnyNode* any,
                const char* entry = __builtin_FUNCTION()) {
  if (executable && any != nullptr && any->type == NodeType::Graph)
    return call([&](Device& device) { updateChild(device, *executable, node, any->parameters[0]); }, AfterFault::Fails,
                entry);
  return setNode(
      executable, node, [&](Device& device) { return actionOf(device, any, isInRuntime(entry)); }, entry);
}

const runtime::Lifetime& lifetimeOfNode(Device& device, Handle node, NodeType type) {
  require(typeOf(device.graphs().node(node).command) == type);
  return actionOfNode<runtime::Lifetime>(device, node);
}

/// By its number in cudaGraphMemAttributeType.
std::uint64_t& graphMemoryCounter(Device& device, int attribute) {
  Usage& usage = device.graphMemory().usage;
  const std::array counters = {&usage.used, &usage.mostUsed, &usage.reserved, &usage.mostReserved};
  require(attribute >= 0 && attribute < std::ssize(counters));
  return *counters[attribute];
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_TWINS(cudaGraphAddNode_v2, cuGraphAddNode_v2,
           (Out<Handle> node, Handle graph, const Handle* after, const EdgeData* data, std::size_t count, AnyNode* any),
           addAnyNode(node, graph, {after, count, data}, any))

PTXI_ENTRY Code cuGraphAddNode(Out<Handle> node, Handle graph, const Handle* after, std::size_t count, AnyNode* any) {
  return addAnyNode(node, graph, {after, count}, any);
}

/// Before CUDA 13 it had no edge data.
PTXI_ENTRY Code cudaGraphAddNode(Out<Handle> node, Handle graph, const Handle* after, const EdgeData* fourth,
                                 std::size_t fifth, AnyNode* sixth) {
  if (host().runtimeVersion() >= kCuda13)
    return addAnyNode(node, graph, {after, fifth, fourth}, sixth);
  return addAnyNode(node, graph, {after, std::bit_cast<std::size_t>(fourth)}, std::bit_cast<AnyNode*>(fifth));
}

PTXI_TWINS(cudaGraphNodeSetParams, cuGraphNodeSetParams, (Handle node, const AnyNode* any),
           setAnyNode(std::nullopt, node, any))

PTXI_TWINS(cudaGraphExecNodeSetParams, cuGraphExecNodeSetParams, (Handle executable, Handle node, const AnyNode* any),
           setAnyNode(executable, node, any))

PTXI_TWINS(cudaGraphAddChildGraphNode, cuGraphAddChildGraphNode,
           (Out<Handle> node, Handle graph, const Handle* after, std::size_t count, Handle child),
           addNode(node, graph, {after, count},
                   [&](Device& device) { return runtime::Subgraph{device.graphs().copyForNesting(child)}; }))

PTXI_TWINS(cudaGraphChildGraphNodeGetGraph, cuGraphChildGraphNodeGetGraph, (Handle node, Out<Handle> graph),
           call([&](Device& device) {
             put(graph, device.graphs().handleOf(*actionOfNode<runtime::Subgraph>(device, node).graph));
           }))

PTXI_TWINS(cudaGraphExecChildGraphNodeSetParams, cuGraphExecChildGraphNodeSetParams,
           (Handle executable, Handle node, Handle graph),
           call([&](Device& device) { updateChild(device, executable, node, graph); }))

PTXI_ENTRY Code cudaGraphConditionalHandleCreate(Out<Address> handle, Handle graph, unsigned initial, unsigned flags) {
  return call([&](Device& device) { put(handle, createCondition(device, graph, initial, flags)); });
}

PTXI_ENTRY Code cuGraphConditionalHandleCreate(Out<Address> handle, Handle graph, Handle /*context*/, unsigned initial,
                                               unsigned flags) {
  return query([&](Device& device) { put(handle, createCondition(device, graph, initial, flags)); });
}

PTXI_TWINS(cudaGraphAddMemAllocNode, cuGraphAddMemAllocNode,
           (Out<Handle> node, Handle graph, const Handle* after, std::size_t count, AllocationNode* allocation),
           addNode(node, graph, {after, count}, [&](Device& device) { return actionOf(device, allocation); }))

PTXI_TWINS(cudaGraphAddMemFreeNode, cuGraphAddMemFreeNode,
           (Out<Handle> node, Handle graph, const Handle* after, std::size_t count, Address address),
           addNode(node, graph, {after, count}, [&](Device& device) { return device.graphMemory().freeing(address); }))

PTXI_TWINS(cudaGraphMemAllocNodeGetParams, cuGraphMemAllocNodeGetParams, (Handle node, Out<AllocationNode> allocation),
           call([&](Device& device) {
             const runtime::Lifetime& lifetime = lifetimeOfNode(device, node, NodeType::Allocate);
             const PoolProperties pool{PoolProperties::kPinned, 0, {MemoryLocation::kDevice}};
             put(allocation, AllocationNode{pool, nullptr, 0, lifetime.size, lifetime.address});
           }))

PTXI_TWINS(cudaGraphMemFreeNodeGetParams, cuGraphMemFreeNodeGetParams, (Handle node, Out<Address> address),
           call([&](Device& device) { put(address, lifetimeOfNode(device, node, NodeType::Free).address); }))

PTXI_TWINS(cudaDeviceGetGraphMemAttribute, cuDeviceGetGraphMemAttribute,
           (int number, int attribute, Out<std::uint64_t> value),
           askDevice(number, [&](Device& device) { put(value, graphMemoryCounter(device, attribute)); }))

/// Only the high-water marks can be set, which have the odd numbers, and only to 0.
PTXI_TWINS(cudaDeviceSetGraphMemAttribute, cuDeviceSetGraphMemAttribute,
           (int number, int attribute, const std::uint64_t* value), askDevice(number, [&](Device& device) {
             require(value != nullptr && *value == 0 && attribute % 2 == 1);
             graphMemoryCounter(device, attribute) = graphMemoryCounter(device, attribute - 1);
           }))

PTXI_TWINS(cudaDeviceGraphMemTrim, cuDeviceGraphMemTrim, (int number),
           askDevice(number, [](Device& device) { device.graphMemory().usage.trim(0); }))
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda
