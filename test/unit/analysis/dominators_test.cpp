#include "analysis/dominators.h"

#include <gtest/gtest.h>

#include <random>

namespace ptxi::analysis {
namespace {

/// The definition: `above` dominates `below` if every path from the root to it passes through `above`.
bool reachableWithout(const Edges& edges, std::uint32_t removed, std::uint32_t wanted) {
  std::vector<bool> seen(edges.size());
  std::vector<std::uint32_t> pending = {0};
  while (!pending.empty()) {
    const std::uint32_t node = pending.back();
    pending.pop_back();
    if (node == removed || seen[node])
      continue;
    seen[node] = true;
    pending.insert(pending.end(), edges[node].begin(), edges[node].end());
  }
  return seen[wanted];
}

TEST(Dominance, AgreesWithItsDefinitionOnRandomGraphs) {
  std::mt19937 random(1);
  for (int graph = 0; graph < 200; ++graph) {
    Edges edges(2 + random() % 12);
    for (auto& targets : edges)
      for (unsigned count = random() % 3 + 1; count > 0; --count)
        targets.push_back(random() % edges.size());
    const Dominance dominance(edges, 0);
    for (std::uint32_t below = 0; below < edges.size(); ++below)
      for (std::uint32_t above = 0; above < edges.size() && reachableWithout(edges, kNoNode, below); ++above)
        ASSERT_EQ(dominance.dominates(above, below), !reachableWithout(edges, above, below)) << "graph " << graph;
  }
}

TEST(Dominance, ALongChainNeedsNoDeepStack) {
  Edges edges(200'000);
  for (std::uint32_t node = 1; node < edges.size(); ++node) {
    edges[node - 1].push_back(node);
    edges[node].push_back(1);
  }
  EXPECT_EQ(immediateDominators(edges, 0).back(), edges.size() - 2);
}

} // namespace
} // namespace ptxi::analysis
