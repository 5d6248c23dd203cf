// Foreseeing the size of a graph, to reserve its memory at once or refuse it quickly.
#pragma once

#include "lapgraph/spatial/kd_tree.hpp"

namespace lapgraph::detail {

/// Extrapolates from count_neighbors(point) at evenly spread points. Throws TooManyEdges if that
/// is clearly above the limit; a near miss is left for write_rows to settle.
template <class Count>
RowBudget edge_budget(Node n_points, double max_edges, const Execution& execution,
                      Count&& count_neighbors) {
  constexpr Offset rounds = 16;
  const Offset per_round = std::clamp<Offset>(n_points / 8192, 1, 32);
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

/// How many points' neighbours to find in one task. Brute force needs hundreds to be efficient, but
/// a task should end within a tenth of a second, so that the call can be cancelled.
inline Offset search_block(const KdTree& tree, RowBudget budget) {
  const Offset for_cache = rows_per_block(tree.size(), budget.expected);
  if (tree.dims() <= 4) return for_cache;
  const Offset for_time = Offset{2'000'000'000} / tree.size() / tree.dims();
  return std::min(std::clamp<Offset>(for_time, 32, 384), 8 * for_cache);
}

}  // namespace lapgraph::detail
