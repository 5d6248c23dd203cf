// Inputs for the tests, and plain arithmetic to judge the results by.
#pragma once

#include <lapgraph/lapgraph.hpp>
#include <random>

#include "check.hpp"

using namespace lapgraph;

namespace testing {

using Vector = std::vector<double>;

/// In [0, 1), and the same with every standard library.
inline Vector uniform(Offset count, unsigned seed = 0) {
  std::mt19937 engine(seed);
  Vector values(count);
  for (double& value : values) value = static_cast<double>(engine()) / 4294967296.0;
  return values;
}

inline KdTree tree_of(const Vector& coordinates, int dims, const Space& space = {},
                      const Execution& execution = {}) {
  return KdTree(Points(coordinates.data(), coordinates.size() / dims, dims), space, execution);
}

/// The weighted kNN graph of n points in the unit square.
inline Graph plane_graph(Offset n, const Execution& execution = {}) {
  return knn_graph(tree_of(uniform(2 * n), 2, {}, execution), 6, {Kernel::inverse_square},
                   execution);
}

/// A graph's adjacency matrix in the caller's order.
struct Matrix {
  explicit Matrix(const Graph& graph, const Execution& execution = {})
      : offsets(graph.n_nodes() + 1), columns(2 * graph.n_edges()), values(columns.size()) {
    graph_to_csr<Node>(graph, offsets, columns, values, execution);
  }

  Offset size() const { return static_cast<Offset>(offsets.size()) - 1; }
  std::vector<Node> row(Offset i) const {
    return {columns.begin() + offsets[i], columns.begin() + offsets[i + 1]};
  }
  bool operator==(const Matrix& other) const {
    return offsets == other.offsets && columns == other.columns && values == other.values;
  }

  /// Calls visit(i, j, weight) for each entry.
  template <class Visit>
  void for_each(Visit&& visit) const {
    for (Offset i = 0; i < size(); ++i) {
      for (Offset e = offsets[i]; e < offsets[i + 1]; ++e) visit(i, columns[e], values[e]);
    }
  }

  std::vector<Offset> offsets;
  std::vector<Node> columns;
  Vector values;
};

template <class T>
std::vector<std::remove_const_t<T>> copy_of(Span<T> items) {
  return {items.begin(), items.end()};
}

}  // namespace testing

using namespace testing;
