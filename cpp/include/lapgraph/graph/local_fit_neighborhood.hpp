// The neighbours of one query, in the form that the rules of a local fit read.
#pragma once

#include "lapgraph/graph/local_fit_algebra.hpp"

namespace lapgraph {

/// The neighbours of one query, and one thread's scratch space for weighing them.
struct Neighborhood {
  Offset size = 0;
  int dims = 0;
  bool sparse = false;  ///< Most offsets are zero, as with one-hot columns.
  Buffer<Node> points;
  Buffer<double> mass;     ///< All positive.
  Buffer<double> squared;  ///< Squared distances, in units of the largest.
  Buffer<double> offsets;  ///< Steps from the query, in the same units, one axis after another.
  Buffer<double> weights;  ///< The rule's answer.

  detail::SmallCholesky system;
  Buffer<double> solution, scratch;

  double* along(int axis) { return offsets.data() + axis * size; }

  void resize(Offset count, int axes) {
    size = count, dims = axes;
    points.resize(size);
    mass.resize(size);
    squared.resize(size);
    weights.resize(size);
    offsets.resize(size * dims);
  }

  /// The inner products of the step to neighbour `first` with itself and with those after it.
  void products_from(Offset first, double* out) {
    std::fill_n(out, size - first, 0);
    for (int a = 0; a < dims; ++a) {
      const double* z = along(a) + first;
      if (z[0] != 0) detail::subtract(out, -z[0], z, size - first);
    }
  }
};

namespace detail {

/// Applies the rule with all the farthest neighbours, which tie, as one. It lies at their centre,
/// lifted along an axis of its own so that it keeps their mean squared distance from every point.
template <class Rule>
void weigh_with_ties_pooled(const Rule& rule, Neighborhood& nearby, Neighborhood& pooled) {
  const Offset n = nearby.size;
  const auto ties = [&](Offset i) { return nearby.squared[i] > 1 - 1e-5; };
  double* share = nearby.weights.data();
  Offset last = 0;
  for (Offset i = 0; i < n; ++i) {
    share[i] = ties(i) ? nearby.mass[i] : 0;
    last += !ties(i);
  }
  if (last == n) return rule(nearby);
  pooled.resize(last + 1, nearby.dims + 1);
  pooled.sparse = nearby.sparse;
  const auto copy_the_others = [&](const double* from, double* to) {
    for (Offset i = 0; i < n; ++i) {
      if (!ties(i)) *to++ = from[i];
    }
  };
  copy_the_others(nearby.mass.data(), pooled.mass.data());
  copy_the_others(nearby.squared.data(), pooled.squared.data());
  pooled.mass[last] = sum(nearby.weights) / static_cast<double>(n - last);
  pooled.squared[last] = 1;
  normalize(nearby.weights);
  double lift = 1;
  for (int a = 0; a < nearby.dims; ++a) {
    copy_the_others(nearby.along(a), pooled.along(a));
    const double centre = pooled.along(a)[last] = dot(share, nearby.along(a), n);
    lift -= centre * centre;
  }
  std::fill_n(pooled.along(nearby.dims), last, 0);
  pooled.along(nearby.dims)[last] = std::sqrt(std::max(lift, 0.0));

  rule(pooled);
  const double* weight = pooled.weights.data();
  for (Offset i = 0; i < n; ++i) share[i] = ties(i) ? share[i] * pooled.weights[last] : *weight++;
}

}  // namespace detail
}  // namespace lapgraph
