// The graph of a matrix that is to be solved with, renumbered only where that helps.
#pragma once

#include "lapgraph/core/csr.hpp"

namespace lapgraph::detail {

/// Whether neighbours are close already, as in a mesh: sixteen consecutive rows then read about as
/// few cache lines of a vector as they would in locality_order().
inline bool is_local(const Rows<>& rows) {
  constexpr Offset line = 16, samples = 64;
  Buffer<Offset> read_by(ceil_div(rows.size(), line), -1);
  Offset lines = 0;
  for (Offset s = 0; s < samples; ++s) {
    const Offset first = s * rows.size() / samples, last = std::min(first + line, rows.size());
    for (Offset e = rows.offsets[first]; e < rows.offsets[last]; ++e) {
      lines += std::exchange(read_by[rows.columns[e] / line], s) != s;
    }
  }
  return lines <= 12 * samples;
}

/// Whether some order of the nodes would put neighbours close. None does on a network, where most
/// of a ball is its surface.
inline bool has_locality(const Rows<>& rows) {
  const Offset n = rows.size();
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

/// For each row of a matrix, its diagonal and the sum of the sizes of its other entries.
struct RowSums {
  Buffer<double> diagonal, others;
  bool mixed;  ///< Whether any of those others is positive.
};

/// The offsets must have been checked.
template <class Index>
RowSums row_sums(Span<const Offset> offsets, Span<const Index> columns, Span<const double> values,
                 const Execution& execution) {
  const Offset n = offsets.size() - 1;
  RowSums sums{Buffer<double>(n), Buffer<double>(n), false};
  sums.mixed = 0 < max_over(execution, n, [&](Offset i) {
                 double diagonal = 0, others = 0, largest = 0;
                 for (Offset e = offsets[i]; e < offsets[i + 1]; ++e) {
                   const double own = values[e] * static_cast<double>(columns[e] == i),
                                other = values[e] - own;
                   diagonal += own;
                   others += std::abs(other);
                   largest = std::max(largest, other);
                 }
                 sums.diagonal[i] = diagonal;
                 sums.others[i] = others;
                 return largest;
               });
  return sums;
}

/// As graph_from_csr(), for the negative of the matrix.
template <class Index>
Graph matrix_graph(Span<const Offset> offsets, Span<const Index> columns, Span<const double> values,
                   double tolerance, const Execution& execution) {
  auto [rows, symmetric] = checked_rows(offsets, columns, values, execution, -1);
  Buffer<Node> order(rows.size());
  // A forest is solved by a factor, which has an order of its own.
  const bool forest_like = rows.columns.size() < 2 * rows.size();
  if (!forest_like && !is_local(rows) && has_locality(rows)) {
    order = locality_order(rows, execution);
    rows = renamed(rows, inverse_permutation(order, execution), execution);
  } else {
    std::iota(order.begin(), order.end(), 0);
  }
  if (!symmetric) make_symmetric(rows, order, tolerance, execution);
  return Graph(std::move(rows), std::move(order), execution);
}

}  // namespace lapgraph::detail
