// The points within a radius of many queries, in the callers' numbering.
#pragma once

#include "lapgraph/spatial/within.hpp"

namespace lapgraph {

/// For each query, in the order of their tree, the rows of `tree` within its radius, ascending.
/// `radii` is in the order of the queries' rows. Throws TooManyEdges beyond `most` entries.
inline Rows<> rows_within(const KdTree& tree, const KdTree& queries, Span<const double> radii,
                          double most = infinity, const Execution& execution = {}) {
  require(queries.dims() == tree.dims(), "the queries have the wrong number of coordinates");
  require(radii.size() == queries.size(), "there must be one radius for each query");
  PerWorker<Vicinity> vicinities(execution, tree);
  const auto write = [&](Offset begin, Offset end, Rows<>& out, int worker) {
    Vicinity& vicinity = vicinities[worker];
    Neighbors found;
    Buffer<double> point(tree.dims());
    Buffer<Node> sorting;
    queries.for_each_leaf_of(begin, end, [&](Node leaf, Node first, Node last) {
      const auto radius = [&](Offset i) { return radii[queries.order()[i]]; };
      // A leaf's queries share one walk of the tree, unless they are far sparser than the points.
      const double widest = tree.space().squared_reach(max_over(first, last, radius));
      const bool shared = vicinity.gather(queries.box(leaf), widest, 32 * leaf_size);
      for (Node i = first; i < last; ++i) {
        queries.copy_point(i, point.data());
        const double reach = tree.space().squared_reach(radius(i));
        if (shared) {
          vicinity.measure(point.data());
          vicinity.select_measured(reach, found);
        } else {
          find_within(tree, {point.data(), point.data()}, reach, found);
        }
        for (Node& each : found.points) each = tree.order()[each];
        Node* row = out.columns.spare(found.size());
        sort_distinct(found.points, sorting,
                      [&](Node from, Node to) { row[to] = found.points[from]; });
        out.columns.resize(out.columns.size() + found.size());
        out.end_row();
      }
    });
  };
  return write_rows(queries.size(), 8 * leaf_size, {0, most}, execution, write);
}

}  // namespace lapgraph
