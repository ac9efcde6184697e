#include "native/graph.h"

namespace ptxi::native {

Value Graph::add(const Node& node) {
  const auto value = static_cast<Value>(nodes_.size());
  if (!givesNothing(node.opcode)) {
    const auto [first, second, third] = node.arguments;
    const std::uint64_t operation = static_cast<unsigned>(node.opcode) << 1 | (node.wide ? 1 : 0);
    const auto [entry, added] =
        known_.try_emplace({operation << 32 | first, std::uint64_t{second} << 32 | third, node.immediate}, value);
    if (!added)
      return entry->second;
  }
  nodes_.push_back(node);
  return value;
}

} // namespace ptxi::native
