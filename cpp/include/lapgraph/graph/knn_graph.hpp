// The graph that joins each point to its k nearest neighbours.
#pragma once

#include "lapgraph/graph/edge_budget.hpp"
#include "lapgraph/graph/kernels.hpp"
#include "lapgraph/spatial/nearest.hpp"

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

namespace detail {

/// Each point's nearest neighbours, itself left out, with their squared distances as values.
struct NearestLists {
  Rows<> lists;
  Buffer<double> kth_squared;

  void add(Node point, const Neighbors& found, double kth, Rows<>& out) {
    kth_squared[point] = kth;
    Node* columns = out.columns.spare(found.size());
    double* values = out.values.spare(found.size());
    for (Offset i = 0, kept = 0; i < found.size(); ++i) {
      columns[kept] = found.points[i];
      values[kept] = found.squared[i];
      kept += found.points[i] != point;
    }
    out.columns.resize(out.columns.size() + found.size() - 1);
    out.values.resize(out.columns.size());
    out.end_row();
  }
};

inline NearestLists nearest_lists(const KdTree& tree, Offset k, double max_edges,
                                  const Execution& execution) {
  PerWorker<NearestSearch> searches(execution, tree);
  Buffer<double> point(tree.dims());
  const RowBudget budget = edge_budget(tree.size(), max_edges, execution, [&](Node i) {
    tree.copy_point(i, point.data());
    return searches[0].find(point.data(), k + 1).size() - 1;
  });

  NearestLists nearest{{}, Buffer<double>(tree.size())};
  const auto write = [&](Offset begin, Offset end, Rows<>& out, int worker) {
    NearestSearch& search = searches[worker];
    search.find_each(tree, begin, end, k + 1, [&](Node i, const double*) {
      nearest.add(i, search.found(), search.kth_squared(), out);
    });
  };
  const Offset block = rows_per_block(tree.size(), budget.expected * tree.dims() * tree.dims());
  nearest.lists = write_rows(tree.size(), std::max<Offset>(block, 16), budget, execution, write);
  return nearest;
}

/// For each point, the points that list it although it does not list them.
inline Rows<> one_way_sources(const Rows<>& lists, Span<const double> reach,
                              const Execution& execution) {
  struct Edge {
    Node source, target;
    double squared;
  };
  const Offset n = lists.size();
  const auto entries = static_cast<double>(lists.columns.size());
  const Offset block = rows_per_block(n, entries);
  std::vector<Buffer<Edge>> blocks(static_cast<std::size_t>(ceil_div(n, block)));
  parallel_for(execution, n, block, [&](Offset begin, Offset end, int) {
    Buffer<Edge> edges(lists.offsets[end] - lists.offsets[begin]);
    Offset count = 0;
    for (auto i = static_cast<Node>(begin); i < end; ++i) {
      for (Offset e = lists.offsets[i]; e < lists.offsets[i + 1]; ++e) {
        edges[count] = {i, lists.columns[e], lists.values[e]};
        count += lists.values[e] > reach[lists.columns[e]];
      }
    }
    blocks[static_cast<std::size_t>(begin / block)].append({edges.data(), count});
  });

  // A counting sort by target, filled from the back so that each row comes out ascending.
  Rows<> sources{Buffer<Offset>(n + 1, 0), {}, {}};
  for (const Buffer<Edge>& edges : blocks) {
    for (const Edge& edge : edges) ++sources.offsets[edge.target];
  }
  std::partial_sum(sources.offsets.begin(), sources.offsets.end(), sources.offsets.begin());
  sources.columns.resize(sources.offsets[n]);
  sources.values.resize(sources.offsets[n]);
  for (auto edges = blocks.rbegin(); edges != blocks.rend(); ++edges) {
    execution.poll();
    for (Offset e = edges->size() - 1; e >= 0; --e) {
      const Edge& edge = (*edges)[e];
      const Offset place = --sources.offsets[edge.target];
      sources.columns[place] = edge.source;
      sources.values[place] = edge.squared;
    }
  }
  return sources;
}

}  // namespace detail

/// Joins two points if either is among the other's k nearest. All points that tie with the k-th
/// count as nearest.
inline Graph knn_graph(const KdTree& tree, Offset k, KnnOptions options = {},
                       const Execution& execution = {}) {
  const Offset n = tree.size();
  require(k >= 1 && k < n, "k must be at least 1 and below the number of points");
  require(options.one_way_weight == 0 ||
              (options.one_way_weight >= 1e-30 && options.one_way_weight <= 1),
          "one_way_weight must be 0, or from 1e-30 to 1");
  const Space& space = tree.space();
  const bool mutual = options.one_way_weight == 0;
  const bool weighted = options.kernel != Kernel::boxcar || (!mutual && options.one_way_weight < 1);

  detail::NearestLists nearest = detail::nearest_lists(tree, k, options.max_edges, execution);
  const Rows<>& lists = nearest.lists;
  Buffer<double> reach(n), scale = std::move(nearest.kth_squared);
  for_each_index(execution, n, [&](Offset i) {
    reach[i] = space.tie_reach(scale[i]);
    scale[i] = space.distance(scale[i]);
  });
  const Rows<> sources = mutual ? Rows<>{Buffer<Offset>(n + 1, 0), {}, {}}
                                : detail::one_way_sources(lists, reach, execution);

  const auto merge = [&](Offset begin, Offset end, Rows<>& out, int) {
    for (Offset i = begin; i < end; ++i) {
      const Offset most = lists.length(i) + sources.length(i);
      Node* columns = out.columns.spare(most);
      double* values = weighted ? out.values.spare(most) : nullptr;
      Offset count = 0;
      const auto add = [&](Node j, double squared) {
        columns[count] = j;
        if (weighted) {
          const bool both_ways = squared <= std::min(reach[i], reach[j]);
          values[count] =
              (both_ways ? 1 : options.one_way_weight) *
              knn_weight(options.kernel, k, space.distance(squared), scale[i], scale[j]);
        }
        count += !mutual || squared <= reach[j];
      };
      Offset s = sources.offsets[i];
      const Offset last_source = sources.offsets[i + 1];
      for (Offset e = lists.offsets[i]; e < lists.offsets[i + 1]; ++e) {
        for (; s < last_source && sources.columns[s] < lists.columns[e]; ++s) {
          add(sources.columns[s], sources.values[s]);
        }
        add(lists.columns[e], lists.values[e]);
      }
      for (; s < last_source; ++s) add(sources.columns[s], sources.values[s]);
      out.columns.resize(out.columns.size() + count);
      if (weighted) out.values.resize(out.columns.size());
      out.end_row();
    }
  };
  const auto entries = static_cast<double>(lists.columns.size() + sources.columns.size());
  return Graph(
      write_rows(n, rows_per_block(n, entries), {entries, 2 * options.max_edges}, execution, merge),
      Buffer<Node>(tree.order()), execution);
}

}  // namespace lapgraph
