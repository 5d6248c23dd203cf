// The graph that joins each point to its k nearest neighbours.
#pragma once

#include "lapgraph/graph/kernels.hpp"
#include "lapgraph/graph/nearest_lists.hpp"

namespace lapgraph {

struct KnnOptions {
  Kernel kernel = Kernel::boxcar;
  /// Multiplies the weight of a pair of which only one is among the other's nearest. With 0 the
  /// graph is the mutual one.
  double one_way_weight = 1;
  double max_edges = infinity;  ///< A larger graph is refused with TooManyEdges.
};

/// The weight of a pair at a distance, whose k-th neighbours lie at scale_a and scale_b.
inline double knn_weight(Kernel kernel, Offset k, double distance, double scale_a, double scale_b) {
  if (distance == 0) return kernel_weight(kernel, 0);
  const double larger = std::max(scale_a, scale_b), smaller = std::min(scale_a, scale_b);
  const double t = std::min(distance / larger, 1.0);
  if (kernel == Kernel::inverse_square) {
    // A point repeated more than k times has no scale of its own.
    return kernel_weight(kernel, t * (smaller > 0 ? std::min(distance / smaller, 1e250) : t));
  }
  // Stretched a little, or the Epanechnikov kernel would cut the k-th neighbour off.
  const auto count = static_cast<double>(k);
  return kernel_weight(kernel, t * t * (kernel == Kernel::epanechnikov ? count / (count + 1) : 1));
}

/// Joins two points if either is among the other's k nearest. All points that tie with the k-th
/// count as nearest.
inline Graph knn_graph(const KdTree& tree, Offset k, KnnOptions options = {},
                       const Execution& execution = {}) {
  const Offset n = tree.size();
  require(k >= 1 && k < n, "k must be at least 1 and below the number of points");
  require(options.one_way_weight == 0 ||
              (options.one_way_weight >= 1e-30 && options.one_way_weight <= 1),
          "one_way_weight must be 0, or from 1e-30 to 1");
  const bool mutual = options.one_way_weight == 0;
  detail::NearestLists nearest = detail::nearest_lists(tree, k, options.max_edges, execution);
  Rows<> rows = mutual ? detail::mutual_rows(tree, nearest, execution)
                       : detail::union_rows(tree, nearest, options.max_edges, execution);
  nearest.lists = {};

  if (options.kernel != Kernel::boxcar || (!mutual && options.one_way_weight < 1)) {
    rows.values.resize(rows.columns.size());
    const Offset block = rows_per_block(n, static_cast<double>(rows.columns.size()));
    parallel_for(execution, n, block, [&](Offset begin, Offset end, int) {
      for (auto i = static_cast<Node>(begin); i < end; ++i) {
        double* weight = rows.values.data() + rows.offsets[i];
        for (const Node j : rows[i]) {
          const double squared = tree.squared_distance(i, j);
          const double factors[] = {1, options.one_way_weight};
          *weight++ = factors[squared > std::min(nearest.reach[i], nearest.reach[j])] *
                      knn_weight(options.kernel, k, tree.space().distance(squared),
                                 nearest.scale[i], nearest.scale[j]);
        }
      }
    });
  }
  return Graph(std::move(rows), Buffer<Node>(tree.order()), execution);
}

}  // namespace lapgraph
