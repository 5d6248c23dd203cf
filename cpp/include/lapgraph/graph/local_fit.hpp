// Extending values from the points of a tree to new points, by a fit to the nearest few.
#pragma once

#include "lapgraph/graph/local_fit_rules.hpp"
#include "lapgraph/spatial/nearest_rows.hpp"

namespace lapgraph {

namespace detail {

/// Copies what a search found into the form that the rules read.
inline void gather_neighborhood(const KdTree& tree, Span<const double> mass, const Neighbors& found,
                                const double* query, Neighborhood& nearby) {
  const Offset n = found.size();
  nearby.resize(n, tree.dims());

  const double farthest = *std::max_element(found.squared.begin(), found.squared.end());
  const double unit = 1 / std::sqrt(std::max(farthest, std::numeric_limits<double>::min()));
  for (Offset i = 0; i < n; ++i) {
    nearby.points[i] = tree.order()[found.points[i]];
    nearby.mass[i] = mass[nearby.points[i]];
    require(nearby.mass[i] > 0 && nearby.mass[i] < infinity, "masses must be positive and finite");
    nearby.squared[i] = found.squared[i] * unit * unit;
  }
  for (int axis = 0; axis < nearby.dims; ++axis) {
    const double* coordinate = tree.points().axis(axis);
    double* offset = nearby.along(axis);
    for (Offset i = 0; i < n; ++i) {
      offset[i] = unit * tree.space().step(query[axis], coordinate[found.points[i]], axis);
    }
  }
  const Buffer<double>& offsets = nearby.offsets;
  nearby.sparse =
      nearby.dims >= 16 && 4 * std::count(offsets.begin(), offsets.end(), 0.0) > 3 * offsets.size();
}

}  // namespace detail

/// Calls visit(query, neighborhood) for each query, once `rule` has weighed its k nearest points
/// and their ties. Queries, points and masses are numbered by the callers' rows. The queries come
/// as a tree so that those close together share a search and the cache. Calls are concurrent.
template <class Rule, class Visit>
void for_each_local_fit(const KdTree& tree, Span<const double> mass, const KdTree& queries,
                        Offset k, const Rule& rule, Visit&& visit,
                        const Execution& execution = {}) {
  require(mass.size() == tree.size(), "there must be one mass for each point");
  require(k >= 1 && k <= tree.size(), "k must be from 1 to the number of points");
  PerWorker<NearestSearch> searches(execution, tree);
  PerWorker<Neighborhood> neighborhoods(execution), pooled(execution);
  parallel_for(execution, queries.size(), detail::query_block,
               [&](Offset begin, Offset end, int worker) {
                 NearestSearch& search = searches[worker];
                 Neighborhood& nearby = neighborhoods[worker];
                 search.find_each(queries, begin, end, k, [&](Node query, const double* at) {
                   if (worker == 0 && search.found().size() * tree.dims() > 200) execution.poll();
                   detail::gather_neighborhood(tree, mass, search.found(), at, nearby);
                   if (nearby.size <= 2 * k || rule.affords(nearby.size, nearby.dims)) {
                     rule(nearby);
                   } else {
                     detail::weigh_with_ties_pooled(rule, nearby, pooled[worker]);
                   }
                   visit(queries.order()[query], std::as_const(nearby));
                 });
               });
}

/// Predicts `columns` values at each query. `values` and `out` hold one row after another.
template <class Rule>
void local_fit(const KdTree& tree, Span<const double> mass, Span<const double> values,
               Offset columns, const KdTree& queries, Offset k, const Rule& rule, Span<double> out,
               const Execution& execution = {}) {
  require(values.size() == tree.size() * columns, "there must be one row of values for each point");
  require(out.size() == queries.size() * columns, "there must be one row of output for each query");
  const auto combine = [&](Node query, const Neighborhood& nearby) {
    for (Offset c = 0; c < columns; ++c) {
      // Relative to one of the values, so that an offset costs no accuracy.
      const double base = values[nearby.points[0] * columns + c];
      out[query * columns + c] =
          base + sum_over(0, nearby.size, [&](Offset i) {
            return nearby.weights[i] * (values[nearby.points[i] * columns + c] - base);
          });
    }
  };
  for_each_local_fit(tree, mass, queries, k, rule, combine, execution);
}

}  // namespace lapgraph
