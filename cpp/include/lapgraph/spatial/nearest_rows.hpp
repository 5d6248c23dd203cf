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
inline void nearest_rows(const KdTree& tree, const KdTree& queries, Offset k,
                         Span<double> distances, Span<Node> rows, const Execution& execution = {}) {
  require(distances.size() == queries.size() * k && rows.size() == distances.size(),
          "there must be k entries of output for each query");
  PerWorker<NearestSearch> searches(execution, tree);
  parallel_for(execution, queries.size(), detail::query_block,
               [&](Offset begin, Offset end, int worker) {
                 std::vector<std::pair<double, Node>> ranked;
                 searches[worker].find_each(queries, begin, end, k, [&](Node query, const double*) {
                   const Neighbors& found = searches[worker].found();
                   ranked.clear();
                   for (Offset i = 0; i < found.size(); ++i) {
                     ranked.emplace_back(found.squared[i], tree.order()[found.points[i]]);
                   }
                   std::sort(ranked.begin(), ranked.end());
                   for (Offset i = 0, first = queries.order()[query] * k; i < k; ++i) {
                     const auto [squared, row] = ranked[static_cast<std::size_t>(i)];
                     distances[first + i] = tree.space().distance(squared);
                     rows[first + i] = row;
                   }
                 });
               });
}

}  // namespace lapgraph
