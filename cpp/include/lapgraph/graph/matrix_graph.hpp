// The graph of a matrix that is to be solved with, renumbered only where that helps.
#pragma once

#include "lapgraph/core/csr.hpp"

namespace lapgraph::detail {

/// Whether some order of the nodes would put neighbours close. None does on a network, where most
/// of a ball is its surface. That holds for trees too, but there a traversal does.
inline bool has_locality(const Rows<>& rows) {
  const Offset n = rows.size();
  if (10 * rows.columns.size() < 22 * n) return true;
  Buffer<bool> seen(n, false);
  Buffer<Node> ball(1, static_cast<Node>(n / 2));
  Offset inside = 0;
  for (; inside < ball.size() && ball.size() < n / 16; ++inside) {
    for (const Node j : rows[ball[inside]]) {
      if (!std::exchange(seen[j], true)) ball.push_back(j);
    }
  }
  return ball.size() <= 5 * inside;
}

/// As graph_from_csr(), of which renumbering is three quarters.
template <class Index>
Graph matrix_graph(Span<const Offset> offsets, Span<const Index> columns, Span<const double> values,
                   double tolerance, const Execution& execution) {
  Rows<> rows = checked_rows(offsets, columns, values, execution);
  Buffer<Node> order(rows.size());
  if (has_locality(rows)) {
    order = locality_order(rows, execution);
    rows = renamed(rows, inverse_permutation(order, execution), execution);
  } else {
    std::iota(order.begin(), order.end(), 0);
  }
  make_symmetric(rows, order, tolerance, execution);
  return Graph(std::move(rows), std::move(order), execution);
}

}  // namespace lapgraph::detail
