// The components of a graph, as graphs of their own.
#pragma once

#include "lapgraph/core/graph.hpp"

namespace lapgraph {

struct Piece {
  Graph graph;        ///< Its rows are its nodes.
  Buffer<Node> rows;  ///< The row of the whole graph that each of them is.
};

/// One piece for each component that has an edge. Nodes keep their order, and so their locality.
inline std::vector<Piece> split_components(const Graph& graph, const Execution& execution = {}) {
  const Components& components = graph.components(execution);
  Buffer<Offset> starts(Offset{components.count()} + 1, 0);
  for (Node c = 0; c < components.count(); ++c) starts[c + 1] = starts[c] + components.size[c];
  Buffer<Node> place(graph.n_nodes()), grouped(graph.n_nodes()), seen(components.count(), 0);
  for (Node i = 0; i < graph.n_nodes(); ++i) {
    place[i] = seen[components.label[i]]++;
    grouped[starts[components.label[i]] + place[i]] = i;
  }

  std::vector<Piece> pieces;
  for (Node c = 0; c < components.count(); ++c) {
    const Span<const Node> nodes(grouped.data() + starts[c], components.size[c]);
    if (nodes.size() == 1) continue;
    Offset entries = 0;
    for (const Node i : nodes) entries += graph.neighbors(i).size();
    const auto write = [&](Offset begin, Offset end, Rows<>& out, int) {
      for (Offset k = begin; k < end; ++k) {
        for (const Node j : graph.neighbors(nodes[k])) out.columns.push_back(place[j]);
        if (graph.weighted()) out.values.append(graph.weights(nodes[k]));
        out.end_row();
      }
    };
    const auto expected = static_cast<double>(entries);
    Rows<> adjacency = write_rows(nodes.size(), rows_per_block(nodes.size(), expected), {expected},
                                  execution, write);
    Buffer<Node> order(nodes.size()), rows(nodes.size());
    std::iota(order.begin(), order.end(), 0);
    for (Offset k = 0; k < nodes.size(); ++k) rows[k] = graph.order()[nodes[k]];
    pieces.push_back({Graph(std::move(adjacency), std::move(order), execution), std::move(rows)});
  }
  return pieces;
}

}  // namespace lapgraph
