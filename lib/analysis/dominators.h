#pragma once

#include <llvm/ADT/SmallVector.h>

#include <cstdint>
#include <vector>

namespace ptxi::analysis {

/// For each node, the nodes that its edges lead to.
using Edges = std::vector<llvm::SmallVector<std::uint32_t, 2>>;

inline constexpr std::uint32_t kNoNode = 0xffffffff;

Edges reversed(const Edges& edges);

/// Each node's immediate dominator: kNoNode for the root, and for nodes that it cannot reach.
std::vector<std::uint32_t> immediateDominators(const Edges& edges, std::uint32_t root);

/// Answers whether one node dominates another in constant time.
class Dominance {
public:
  Dominance(const Edges& edges, std::uint32_t root);

  bool dominates(std::uint32_t above, std::uint32_t below) const {
    return first_[above] <= first_[below] && first_[below] < end_[above];
  }

private:
  /// The span of each node's subtree in a walk of the dominator tree.
  std::vector<std::uint32_t> first_;
  std::vector<std::uint32_t> end_;
};

} // namespace ptxi::analysis
