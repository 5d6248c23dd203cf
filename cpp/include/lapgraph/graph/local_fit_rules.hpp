// Rules that predict at a point from its neighbours. Each is linear in the neighbours' values, so
// a rule only sets their weights, which sum to one. affords(size, dims) says whether that is
// quick enough for so many neighbours.
#pragma once

#include "lapgraph/graph/local_fit_neighborhood.hpp"

namespace lapgraph {

/// The average of the neighbours by mass. With one neighbour and its ties: the nearest value.
struct LocalMean {
  static bool affords(Offset, int) { return true; }

  void operator()(Neighborhood& nearby) const {
    std::copy_n(nearby.mass.data(), nearby.size, nearby.weights.data());
    detail::normalize(nearby.weights);
  }
};

/// A plane fitted with weights mass / (distance^2 + 0.01). The ridge on its slope grows with the
/// distance from the query to the data, so far away the plane is level.
class LocalLinear {
 public:
  explicit LocalLinear(double ridge = 0.1) : ridge_(ridge) {
    require(ridge >= 1e-9 && ridge <= 1e9, "ridge must be from 1e-9 to 1e9");
  }

  static bool affords(Offset size, int dims) { return std::min<Offset>(size, dims) <= 256; }

  void operator()(Neighborhood& nearby) const {
    double* w = nearby.weights.data();
    for (Offset i = 0; i < nearby.size; ++i) w[i] = nearby.mass[i] / (nearby.squared[i] + 0.01);
    detail::normalize(nearby.weights);
    const double ridge = ridge_ * detail::dot(w, nearby.squared.data(), nearby.size) / nearby.dims;
    if (ridge < 1e-14) return;  // The query sits on its neighbours: there is no slope to follow.
    // The two forms give the same fit. The second has a row for each neighbour, not each axis.
    const bool by_slope = nearby.dims * (nearby.sparse ? 2 : 1) <= nearby.size;
    by_slope ? solve_for_slope(nearby, ridge) : solve_for_weights(nearby, ridge);
  }

 private:
  static void solve_for_slope(Neighborhood& nearby, double ridge) {
    const Offset n = nearby.size, d = nearby.dims;
    double* w = nearby.weights.data();
    nearby.system.resize(d);
    nearby.solution.resize(d);
    nearby.scratch.resize(n);
    for (int a = 0; a < d; ++a) {
      double* z = nearby.along(a);
      const double centre = nearby.solution[a] = detail::dot(w, z, n);
      for (Offset i = 0; i < n; ++i) nearby.scratch[i] = w[i] * (z[i] -= centre);
      for (int b = 0; b <= a; ++b)
        nearby.system.row(b)[a] = detail::dot(nearby.scratch.data(), nearby.along(b), n);
      nearby.system.row(a)[a] += ridge;
    }
    nearby.system.factor();
    nearby.system.solve(nearby.solution.data());
    std::fill_n(nearby.scratch.data(), n, 1);
    for (int a = 0; a < d; ++a)
      detail::subtract(nearby.scratch.data(), nearby.solution[a], nearby.along(a), n);
    for (Offset i = 0; i < n; ++i) w[i] *= nearby.scratch[i];
  }

  static void solve_for_weights(Neighborhood& nearby, double ridge) {
    const Offset n = nearby.size;
    double* w = nearby.weights.data();
    nearby.system.resize(n);
    for (Offset i = 0; i < n; ++i) {
      double* row = nearby.system.row(i);
      nearby.products_from(i, row + i);
      row[i] += ridge / w[i];
    }
    nearby.system.factor();
    std::fill_n(w, n, 1);
    nearby.system.solve(w);
    detail::normalize(nearby.weights);
  }

  double ridge_;
};

}  // namespace lapgraph
