#include "native/order.h"

#include <llvm/ADT/IntEqClasses.h>

#include <numeric>

namespace ptxi::native {

Order orderByOps(const Graph& graph) {
  Order order(graph.nodes().size() - 1);
  std::iota(order.begin(), order.end(), 1);
  return order;
}

Order orderByVectors(const Graph& graph) {
  Order order = orderByOps(graph);
  llvm::IntEqClasses related(graph.nodes().size());
  llvm::DenseMap<std::uint64_t, Value> firstAtPlace;
  for (const Value value : order) {
    const Node& node = graph[value];
    for (const Value argument : node.arguments)
      if (argument != 0 && (!isLeaf(graph[argument].opcode) || loadsVaryingRow(graph[argument])))
        related.join(value, argument);
    if (hasPlace(node.opcode))
      related.join(value, firstAtPlace.try_emplace(node.immediate, value).first->second);
  }
  related.compress();
  std::ranges::stable_sort(order, {}, [&](Value value) { return related[value]; });
  return order;
}

} // namespace ptxi::native
