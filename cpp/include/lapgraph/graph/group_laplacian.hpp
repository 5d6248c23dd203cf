// The Laplacian of vectors that are constant on groups of nodes.
#pragma once

#include "lapgraph/core/graph.hpp"

namespace lapgraph {

/// The rows of L Z, unsorted, where Z spreads a value from each group to its nodes. A node whose
/// neighbours are all in its own group has an empty row, so large groups make this very sparse.
inline Rows<> group_laplacian(const Graph& graph, Span<const Node> group, Node n_groups,
                              const Execution& execution = {}) {
  require(group.size() == graph.n_nodes(), "group needs one entry for each node");
  for (const Node g : group) require(g >= 0 && g < n_groups, "a group is out of range");
  const Rows<>& edges = graph.adjacency();
  PerWorker<Buffer<double>> totals(execution, Offset{n_groups}, 0.0);
  const auto write = [&](Offset begin, Offset end, Rows<>& out, int worker) {
    Buffer<double>& total = totals[worker];
    for (Offset i = begin; i < end; ++i) {
      const Offset first = out.columns.size();
      for (Offset e = edges.offsets[i]; e < edges.offsets[i + 1]; ++e) {
        const Node other = group[edges.columns[e]];
        if (other == group[i]) continue;
        if (total[other] == 0) out.columns.push_back(other);
        total[other] += graph.weighted() ? edges.values[e] : 1;
      }
      double leaving = 0;
      for (Offset e = first; e < out.columns.size(); ++e) {
        leaving += total[out.columns[e]];
        out.values.push_back(-std::exchange(total[out.columns[e]], 0));
      }
      if (leaving > 0) out.columns.push_back(group[i]), out.values.push_back(leaving);
      out.end_row();
    }
  };
  const auto n = static_cast<double>(edges.size());
  const Offset block = rows_per_block(edges.size(), static_cast<double>(edges.columns.size()));
  return write_rows(edges.size(), block, {n}, execution, write);
}

}  // namespace lapgraph
