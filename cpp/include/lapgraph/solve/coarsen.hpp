// One step of the multigrid's coarsening, for methods that work on the coarse graphs themselves.
#pragma once

#include "lapgraph/core/csr.hpp"
#include "lapgraph/solve/contraction.hpp"

namespace lapgraph {

struct Coarsening {
  /// Has the Laplacian P'LP, where column a of P marks the members of aggregate a. Its order() is
  /// the identity. It has no nodes if the fine graph has no edges.
  Graph graph;
  /// The coarse node of each fine node; graph.n_nodes() for one that has no edge.
  Buffer<Node> parent;
};

inline Coarsening coarsen(const Graph& fine, const Execution& execution = {}) {
  detail::Aggregates aggregates = detail::aggregate(fine.adjacency(), execution);
  Buffer<Node> identity(aggregates.members.size());
  std::iota(identity.begin(), identity.end(), 0);
  Rows<> rows = detail::renamed(detail::contract(fine.adjacency(), aggregates, execution), identity,
                                execution);
  return {Graph(std::move(rows), std::move(identity), execution), std::move(aggregates.parent)};
}

}  // namespace lapgraph
