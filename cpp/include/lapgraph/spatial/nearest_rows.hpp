// The nearest points of many queries, as a table in the callers' numbering.
#pragma once

#include "lapgraph/spatial/nearest.hpp"

namespace lapgraph {

namespace detail {
/// The queries that one thread takes at a time.
inline constexpr Offset query_block = 256;
}  // namespace detail

/// For each query, the rows of exactly k nearest points and their distances, ascending. Among
/// equal distances the lower rows come first.
template <class Row>
void nearest_rows(const KdTree& tree, const KdTree& queries, Offset k, Span<double> distances,
                  Span<Row> rows, const Execution& execution = {}) {
  require(distances.size() == queries.size() * k && rows.size() == distances.size(),
          "there must be k entries of output for each query");
  PerWorker<NearestSearch> searches(execution, tree);
  const auto search = [&](Offset begin, Offset end, int worker) {
    std::vector<std::pair<double, Node>> ranked;
    searches[worker].find_each(queries, begin, end, k, [&](Node query, const double*) {
      const Neighbors& found = searches[worker].found();
      const Offset first = queries.order()[query] * k;
      const auto write = [&](Offset place, double squared, Node row) {
        distances[first + place] = tree.space().distance(squared);
        rows[first + place] = row;
      };
      if (found.size() == k && k <= small_list) {
        // Counting takes no branches. Ties share the lowest of their ranks, which lowers the total.
        RankOf<double> ranks[small_list];
        count_below(found.squared.data(), k, ranks);
        if (std::accumulate(ranks, ranks + k, Offset{0}) == k * (k - 1) / 2) {
          for (Offset i = 0; i < k; ++i)
            write(ranks[i], found.squared[i], tree.order()[found.points[i]]);
          return;
        }
      }
      ranked.clear();
      for (Offset i = 0; i < found.size(); ++i) {
        ranked.emplace_back(found.squared[i], tree.order()[found.points[i]]);
      }
      std::sort(ranked.begin(), ranked.end());
      for (Offset i = 0; i < k; ++i) write(i, ranked.data()[i].first, ranked.data()[i].second);
    });
  };
  parallel_for(execution, queries.size(), detail::query_block, search);
}

}  // namespace lapgraph
