// Graphs, their nodes and their edges, whatever the nodes do.

#include "cuda/entry_points/graphs/edges.h"
#include "support/files.h"
#include "support/text.h"

namespace ptxi::cuda {
namespace {

struct Link {
  runtime::Graph::Edge edge;
  Handle to = 0;
};

std::vector<Link> linksOf(const runtime::Graph& graph) {
  std::vector<Link> links;
  for (const auto& [id, node] : graph.nodes)
    for (const runtime::Graph::Edge& edge : node.dependencies)
      links.push_back({edge, id});
  return links;
}

/// Without lists, it gives the count. Otherwise `*count` is their room, and what is left of it is zeroed.
void giveLinks(std::span<const Link> links, Handle* from, Handle* to, EdgeData* data, std::size_t* count) {
  require(count != nullptr);
  const std::size_t room = from != nullptr || to != nullptr ? *count : links.size();
  for (std::size_t i = 0; i < room && (from != nullptr || to != nullptr); ++i) {
    const Link link = i < links.size() ? links[i] : Link();
    require(data != nullptr || !link.edge.programmatic, Code::LossyQuery);
    offer(from != nullptr ? from + i : nullptr, link.edge.from);
    offer(to != nullptr ? to + i : nullptr, link.to);
    offer(data != nullptr ? data + i : nullptr, EdgeData::of(link.edge));
  }
  *count = std::min(room, links.size());
}

void giveNodes(Device& device, Handle graph, bool onlyRoots, Handle* nodes, std::size_t* count) {
  std::vector<Link> links;
  for (const auto& [id, node] : device.graphs()[graph].nodes)
    if (!onlyRoots || node.dependencies.empty())
      links.push_back({{}, id});
  giveLinks(links, nullptr, nodes, nullptr, count);
}

void giveDependencies(Device& device, Handle node, Handle* nodes, EdgeData* data, std::size_t* count) {
  std::vector<Link> links;
  for (const runtime::Graph::Edge& edge : device.graphs().node(node).dependencies)
    links.push_back({edge, node});
  giveLinks(links, nodes, nullptr, data, count);
}

void giveDependents(Device& device, Handle node, Handle* nodes, EdgeData* data, std::size_t* count) {
  std::vector<Link> links = linksOf(device.graphs()[device.graphs().graphOf(node)]);
  std::erase_if(links, [&](const Link& link) { return link.edge.from != node; });
  giveLinks(links, nullptr, nodes, data, count);
}

void giveEdges(Device& device, Handle graph, Handle* from, Handle* to, EdgeData* data, std::size_t* count) {
  giveLinks(linksOf(device.graphs()[graph]), from, to, data, count);
}

void addEdges(Device& device, Handle graph, const Handle* from, const Handle* to, const EdgeData* data,
              std::size_t count) {
  require(to != nullptr || count == 0);
  for (const runtime::Graph::Edge& edge : Dependencies{from, count, data}.edges())
    device.graphs().addEdge(graph, edge, *to++);
}

void removeEdges(Device& device, Handle graph, const Handle* from, const Handle* to, const EdgeData* data,
                 std::size_t count) {
  require(to != nullptr || count == 0);
  for (const runtime::Graph::Edge& edge : Dependencies{from, count, data}.edges())
    device.graphs().removeEdge(graph, edge.from, *to++);
}

std::string labelOf(const runtime::Command& command) {
  static constexpr std::string_view kTypeNames[] = {"KERNEL",    "MEMCPY",     "MEMSET",       "HOST",       "GRAPH",
                                                    "EMPTY",     "EVENT_WAIT", "EVENT_RECORD", "",           "",
                                                    "MEM_ALLOC", "MEM_FREE",   "BATCH_MEM_OP", "CONDITIONAL"};
  const auto* kernel = std::get_if<runtime::KernelLaunch>(&command.action);
  return concat(kTypeNames[static_cast<std::size_t>(typeOf(command))], kernel != nullptr ? "\\n" : "",
                kernel != nullptr ? kernel->module->module().functions[kernel->launch.kernel].name : "");
}

void writeDotFile(Device& device, Handle handle, const char* path) {
  require(path != nullptr);
  std::string text = "digraph dot {\n";
  device.graphs()[handle].forEachGraph([&](runtime::Graph& graph) {
    text += concat("subgraph cluster_", device.graphs().handleOf(graph), " {\n");
    for (const auto& [id, node] : graph.nodes)
      text += concat("  node", id, " [label=\"", labelOf(node.command), "\"];\n");
    for (const Link& link : linksOf(graph))
      text += concat("  node", link.edge.from, " -> node", link.to, ";\n");
    text += "}\n";
  });
  try {
    writeFile(path, text + "}\n");
  } catch (const Error& error) {
    throw Failure{Code::OperatingSystem, error.diagnostics().front().message};
  }
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses): the names are CUDA's.
PTXI_TWINS(cudaGraphCreate, cuGraphCreate, (Out<Handle> graph, unsigned flags), query([&](Device& device) {
             require(graph != nullptr && flags == 0);
             *graph = device.graphs().create();
           }))

PTXI_TWINS(cudaGraphDestroy, cuGraphDestroy, (Handle graph),
           query([&](Device& device) { device.graphs().destroy(graph); }))

PTXI_TWINS(cudaGraphClone, cuGraphClone, (Out<Handle> clone, Handle graph),
           query([&](Device& device) { put(clone, device.graphs().clone(graph)); }))

PTXI_TWINS(cudaGraphNodeFindInClone, cuGraphNodeFindInClone, (Out<Handle> found, Handle node, Handle clone),
           query([&](Device& device) { put(found, device.graphs().findInClone(node, clone)); }))

PTXI_TWINS(cudaGraphDestroyNode, cuGraphDestroyNode, (Handle node),
           query([&](Device& device) { device.graphs().destroyNode(node); }))

PTXI_TWINS(cudaGraphNodeGetType, cuGraphNodeGetType, (Handle node, Out<NodeType> type),
           query([&](Device& device) { put(type, typeOf(device.graphs().node(node).command)); }))

PTXI_TWINS(cudaGraphGetNodes, cuGraphGetNodes, (Handle graph, Handle* nodes, std::size_t* count),
           query([&](Device& device) { giveNodes(device, graph, false, nodes, count); }))

PTXI_TWINS(cudaGraphGetRootNodes, cuGraphGetRootNodes, (Handle graph, Handle* nodes, std::size_t* count),
           query([&](Device& device) { giveNodes(device, graph, true, nodes, count); }))

PTXI_TWINS(cudaGraphDebugDotPrint, cuGraphDebugDotPrint, (Handle graph, const char* path),
           query([&](Device& device) { writeDotFile(device, graph, path); }))

#define PTXI_UNPACKED(...) __VA_ARGS__

/// Each of these has four entry points: with edge data in both interfaces, without in the driver, and one in the
/// runtime that has it from CUDA 13 on. `leading` are the parameters before the edge data, and `arguments` their names.
#define PTXI_WITH_EDGE_DATA(name, work, leading, arguments, Data, Count)                                               \
  PTXI_TWINS(cudaGraph##name##_v2, cuGraph##name##_v2, (PTXI_UNPACKED leading, Data * data, Count count),              \
             query([&](Device& device) { work(device, PTXI_UNPACKED arguments, data, count); }))                       \
  PTXI_ENTRY Code cuGraph##name(PTXI_UNPACKED leading, Count count) {                                                  \
    return query([&](Device& device) { work(device, PTXI_UNPACKED arguments, nullptr, count); });                      \
  }                                                                                                                    \
  PTXI_ENTRY Code cudaGraph##name(PTXI_UNPACKED leading, Data* dataOrCount, Count last) {                              \
    return query([&](Device& device) {                                                                                 \
      const auto [data, count] = edgeDataAndCount(device, dataOrCount, last);                                          \
      work(device, PTXI_UNPACKED arguments, data, count);                                                              \
    });                                                                                                                \
  }

PTXI_WITH_EDGE_DATA(GetEdges, giveEdges, (Handle graph, Handle* from, Handle* to), (graph, from, to), EdgeData,
                    std::size_t*)
PTXI_WITH_EDGE_DATA(NodeGetDependencies, giveDependencies, (Handle node, Handle* nodes), (node, nodes), EdgeData,
                    std::size_t*)
PTXI_WITH_EDGE_DATA(NodeGetDependentNodes, giveDependents, (Handle node, Handle* nodes), (node, nodes), EdgeData,
                    std::size_t*)
PTXI_WITH_EDGE_DATA(AddDependencies, addEdges, (Handle graph, const Handle* from, const Handle* to), (graph, from, to),
                    const EdgeData, std::size_t)
PTXI_WITH_EDGE_DATA(RemoveDependencies, removeEdges, (Handle graph, const Handle* from, const Handle* to),
                    (graph, from, to), const EdgeData, std::size_t)
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)

} // namespace ptxi::cuda
