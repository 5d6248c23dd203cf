// Improving the borders of a partition.
#pragma once

#include <utility>

#include "lapgraph/core/graph.hpp"

namespace lapgraph {

namespace detail {

/// Labels in the order of the nodes, with the sums that a move changes.
class Parts {
 public:
  Parts(const Graph& graph, Span<const Node> by_row) : graph_(graph), label_(graph.n_nodes()) {
    Node count = 0;
    for (Node i = 0; i < graph.n_nodes(); ++i) {
      label_[i] = by_row[graph.order()[i]];
      require(label_[i] >= -1 && label_[i] < graph.n_nodes(), "a label is out of range");
      count = std::max(count, label_[i] + 1);
    }
    parts_.assign(count, {});
    for (Node i = 0; i < graph.n_nodes(); ++i) {
      if (label_[i] < 0) continue;
      Part& part = parts_[label_[i]];
      ++part.size;
      part.volume += graph.degree(i);
      for_each_edge(i, [&](Node to, double weight) { part.inner += to == label_[i] ? weight : 0; });
    }
  }

  Node label(Node i) const { return label_[i]; }

  /// Moves a node to the neighbouring part where the normalized cut is least. A node without a
  /// label goes to the part that has most of its edges. Returns whether it moved.
  bool improve(Node i) {
    const Node old = label_[i];
    if (old >= 0 && parts_[old].size == 1) return false;
    for_each_edge(i, [&](Node to, double weight) { parts_[to].link += weight; });
    const double degree = graph_.degree(i);
    Node best = old;
    double most = 0;
    if (old >= 0) {
      const Part& own = parts_[old];
      const double rest = std::max(own.volume - degree, 1e-9 * own.volume);
      most = (2 * own.link - degree * own.inner / own.volume) / rest;
    }
    for_each_edge(i, [&](Node to, double) {
      const Part& part = parts_[to];
      const double gain =
          (2 * part.link - degree * part.inner / part.volume) / (part.volume + degree);
      if (const double score = old < 0 ? part.link : gain; to != old && score > most) {
        best = to;
        most = score;
      }
    });
    if (best != old) {
      if (old >= 0) parts_[old].add(-1, degree);
      parts_[best].add(1, degree);
    }
    for_each_edge(i, [&](Node to, double) { parts_[to].link = 0; });
    label_[i] = best;
    return best != old;
  }

 private:
  struct Part {
    Node size = 0;
    double volume = 0, inner = 0;
    double link = 0;  ///< The weight of its edges to the node whose turn it is.

    void add(Node sign, double degree) {
      size += sign;
      volume += sign * degree;
      inner += sign * 2 * link;
    }
  };

  /// Calls visit(label, weight) for each labelled neighbour.
  template <class Visit>
  void for_each_edge(Node i, Visit&& visit) const {
    const Span<const Node> others = graph_.neighbors(i);
    const double* weights = graph_.weighted() ? graph_.weights(i).data() : nullptr;
    for (Offset k = 0; k < others.size(); ++k) {
      if (label_[others[k]] >= 0) visit(label_[others[k]], weights ? weights[k] : 1);
    }
  }

  const Graph& graph_;
  Buffer<Node> label_;
  Buffer<Part> parts_;
};

}  // namespace detail

/// Moves single rows between parts while that lowers the normalized cut, for up to `sweeps` passes.
/// No part is emptied. Rows of label -1 are taken in by any part that reaches them.
inline void refine_partition(const Graph& graph, Span<Node> labels, int sweeps,
                             const Execution& execution = {}) {
  const Node n = graph.n_nodes();
  require(labels.size() == n, "each row needs one label");
  detail::Parts parts(graph, labels);
  Buffer<Node> turns(n), next;
  std::iota(turns.begin(), turns.end(), 0);
  Buffer<bool> has_turn(n, true);
  for (int sweep = 1; !turns.empty(); ++sweep) {
    for (const Node i : turns) {
      if (i % 1024 == 0) execution.poll();
      has_turn[i] = false;
      if (!parts.improve(i)) continue;
      for (const Node j : graph.neighbors(i)) {
        const bool due = sweep < sweeps || parts.label(j) < 0;
        if (due && !std::exchange(has_turn[j], true)) next.push_back(j);
      }
    }
    turns.swap(next);
    next.clear();
  }
  for (Node i = 0; i < n; ++i) labels[graph.order()[i]] = parts.label(i);
}

}  // namespace lapgraph
