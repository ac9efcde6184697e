#pragma once

#include "native/graph.h"

namespace ptxi::native {

/// The nodes of a graph, but for node 0, in an order in which they can be evaluated.
using Order = std::vector<Value>;

/// As they were added: all vectors of one op, and then those of the next. That gives the host the most to do at once.
Order orderByOps(const Graph& graph);

/// Nodes that have nothing to do with each other stay apart, so that each vector of a row is usually finished before
/// the next is begun. That takes fewer registers.
Order orderByVectors(const Graph& graph);

} // namespace ptxi::native
