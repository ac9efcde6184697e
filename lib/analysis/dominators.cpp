// Lengauer and Tarjan's algorithm, without recursion: a function may have a million blocks in a row.
#include "analysis/dominators.h"

#include <numeric>
#include <utility>

namespace ptxi::analysis {
namespace {

/// Calls `enter(node, parent)` and `leave(node)` in depth-first order.
template <class Enter, class Leave>
void walkDepthFirst(const Edges& edges, std::uint32_t root, Enter enter, Leave leave) {
  std::vector<bool> seen(edges.size());
  std::vector<std::pair<std::uint32_t, std::size_t>> path = {{root, 0}};
  seen[root] = true;
  enter(root, kNoNode);
  while (!path.empty()) {
    const std::uint32_t node = path.back().first;
    if (path.back().second == edges[node].size()) {
      leave(node);
      path.pop_back();
    } else if (const std::uint32_t next = edges[node][path.back().second++]; !seen[next]) {
      seen[next] = true;
      enter(next, node);
      path.emplace_back(next, 0);
    }
  }
}

/// The forest of nodes already processed, which are named by their depth-first numbers.
class SemidominatorForest {
public:
  explicit SemidominatorForest(std::size_t size) : semi(size), ancestor_(size, kNoNode), best_(size) {
    std::iota(semi.begin(), semi.end(), 0);
    std::iota(best_.begin(), best_.end(), 0);
  }

  void link(std::uint32_t parent, std::uint32_t node) { ancestor_[node] = parent; }

  /// The node with the least semidominator on the way from `node` up to its root, which is left out.
  std::uint32_t evaluate(std::uint32_t node) {
    if (ancestor_[node] == kNoNode)
      return node;
    for (std::uint32_t at = node; ancestor_[ancestor_[at]] != kNoNode; at = ancestor_[at])
      path_.push_back(at);
    for (; !path_.empty(); path_.pop_back()) {
      const std::uint32_t at = path_.back();
      if (semi[best_[ancestor_[at]]] < semi[best_[at]])
        best_[at] = best_[ancestor_[at]];
      ancestor_[at] = ancestor_[ancestor_[at]];
    }
    return best_[node];
  }

  std::vector<std::uint32_t> semi;

private:
  std::vector<std::uint32_t> ancestor_;
  std::vector<std::uint32_t> best_;
  std::vector<std::uint32_t> path_;
};

} // namespace

Edges reversed(const Edges& edges) {
  Edges result(edges.size());
  for (std::uint32_t from = 0; from < edges.size(); ++from)
    for (const std::uint32_t to : edges[from])
      result[to].push_back(from);
  return result;
}

std::vector<std::uint32_t> immediateDominators(const Edges& edges, std::uint32_t root) {
  std::vector<std::uint32_t> numberOf(edges.size(), kNoNode);
  std::vector<std::uint32_t> nodeAt;
  std::vector<std::uint32_t> parent;
  const auto number = [&](std::uint32_t node, std::uint32_t from) {
    numberOf[node] = nodeAt.size();
    nodeAt.push_back(node);
    parent.push_back(from == kNoNode ? kNoNode : numberOf[from]);
  };
  walkDepthFirst(edges, root, number, [](std::uint32_t) {});

  const Edges predecessors = reversed(edges);
  SemidominatorForest forest(nodeAt.size());
  std::vector<std::uint32_t> dominator(nodeAt.size());
  Edges semidominated(nodeAt.size());
  for (std::uint32_t at = nodeAt.size() - 1; at > 0; --at) {
    for (const std::uint32_t predecessor : predecessors[nodeAt[at]])
      if (numberOf[predecessor] != kNoNode)
        forest.semi[at] = std::min(forest.semi[at], forest.semi[forest.evaluate(numberOf[predecessor])]);
    semidominated[forest.semi[at]].push_back(at);
    forest.link(parent[at], at);
    for (const std::uint32_t each : std::exchange(semidominated[parent[at]], {})) {
      const std::uint32_t least = forest.evaluate(each);
      dominator[each] = forest.semi[least] < forest.semi[each] ? least : parent[at];
    }
  }

  std::vector<std::uint32_t> result(edges.size(), kNoNode);
  for (std::uint32_t at = 1; at < nodeAt.size(); ++at) {
    if (dominator[at] != forest.semi[at])
      dominator[at] = dominator[dominator[at]];
    result[nodeAt[at]] = nodeAt[dominator[at]];
  }
  return result;
}

Dominance::Dominance(const Edges& edges, std::uint32_t root) : first_(edges.size(), kNoNode), end_(edges.size(), 0) {
  const std::vector<std::uint32_t> dominators = immediateDominators(edges, root);
  Edges tree(edges.size());
  for (std::uint32_t node = 0; node < edges.size(); ++node)
    if (dominators[node] != kNoNode)
      tree[dominators[node]].push_back(node);
  std::uint32_t count = 0;
  walkDepthFirst(
      tree, root, [&](std::uint32_t node, std::uint32_t) { first_[node] = count++; },
      [&](std::uint32_t node) { end_[node] = count; });
}

} // namespace ptxi::analysis
