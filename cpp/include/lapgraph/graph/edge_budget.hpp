// Foreseeing the size of a graph, to reserve its memory at once or refuse it quickly.
#pragma once

#include "lapgraph/core/rows.hpp"

namespace lapgraph::detail {

/// Extrapolates from count_neighbors(point) at evenly spread points. Throws TooManyEdges if that
/// is clearly above the limit; a near miss is left for write_rows to settle.
template <class Count>
RowBudget edge_budget(Node n_points, double max_edges, const Execution& execution,
                      Count&& count_neighbors) {
  constexpr Offset rounds = 16;
  const Offset per_round = std::clamp<Offset>(n_points / 2048, 1, 32);
  const double n = n_points, limit = 2 * max_edges;
  double total = 0, expected = 0;
  for (Offset round = 0; round < rounds; ++round) {
    for (Offset i = 0; i < per_round; ++i) {
      execution.poll();
      const Offset point = (2 * (i * rounds + round) + 1) * n_points / (2 * rounds * per_round);
      total += static_cast<double>(count_neighbors(static_cast<Node>(point)));
    }
    expected = total * n / static_cast<double>((round + 1) * per_round);
    // Stop once the rounds to come could not bring the mean under the limit.
    if (total * n / static_cast<double>(rounds * per_round) > 1.25 * limit) {
      throw TooManyEdges(expected / 2);
    }
  }
  return {std::min(expected, limit), limit};
}

}  // namespace lapgraph::detail
