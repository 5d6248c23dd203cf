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

/// A smoothing spline through the neighbours: ordinary kriging with the covariance
/// 1 / (1 + r) + smoothness * r / (1 + r)^2, a mixture of Matern covariances of every range and so
/// valid in any dimension. At short range it is the linear spline for smoothness 0 and the cubic
/// one for smoothness 1. It decays, so far away the prediction returns to the local mean.
class LocalSpline {
 public:
  /// The cost is cubic in the number of neighbours.
  static constexpr Offset max_neighbors = 512;

  /// r is in units of `reach` times the spread of the neighbours. `nugget` is the noise variance
  /// of a neighbour of average mass, relative to the variogram at a distance of one spread.
  LocalSpline(double smoothness, double reach, double nugget)
      : smoothness_(smoothness), reach_(reach), nugget_(nugget) {
    require(smoothness >= 0 && smoothness <= 1, "smoothness must be from 0 to 1");
    require(reach >= 0.01 && reach <= 100, "reach must be from 0.01 to 100");
    require(nugget >= 0 && nugget <= 1e9, "nugget must be from 0 to 1e9");
  }

  static bool affords(Offset size, int) { return size <= 256; }

  void operator()(Neighborhood& nearby) const {
    const double spread = squared_spread(nearby);
    if (spread < 1e-20 || nearby.size > max_neighbors) return LocalMean{}(nearby);
    const Offset n = nearby.size;
    const double unit = 1 / (spread * reach_ * reach_);
    // Outside the neighbours, noise would be extrapolated as a trend, so it is feared more.
    const double outside = detail::sum(nearby.squared) / (static_cast<double>(n) * spread) - 1;
    const double noise = std::max(outside, 1.0) * nugget_ *
                         (1 - covariance(1 / reach_, smoothness_)) * detail::sum(nearby.mass) /
                         static_cast<double>(n);
    nearby.system.resize(n);
    for (Offset i = 0; i < n; ++i) {
      double* row = nearby.system.row(i) + i;
      measure_from(nearby, i, row);
      to_covariances(row, n - i, unit);
      row[0] += noise / nearby.mass[i] + 1e-12;
    }
    nearby.system.factor();

    double* w = nearby.weights.data();
    std::copy_n(nearby.squared.data(), n, w);
    to_covariances(w, n, unit);
    nearby.system.solve(w);
    // What the covariances leave unexplained goes to the generalised least squares mean.
    nearby.solution.resize(n);
    std::fill_n(nearby.solution.data(), n, 1);
    nearby.system.solve(nearby.solution.data());
    detail::subtract(w, (detail::sum(nearby.weights) - 1) / detail::sum(nearby.solution),
                     nearby.solution.data(), n);
  }

 private:
  static double covariance(double r, double smoothness) {
    const double decay = 1 / (1 + r);
    return decay * (1 + smoothness * r * decay);
  }

  void to_covariances(double* squared, Offset n, double unit) const {
    vectorized([=, smoothness = smoothness_]() LAPGRAPH_INLINE {
      for (Offset i = 0; i < n; ++i)
        squared[i] = covariance(std::sqrt(squared[i] * unit), smoothness);
    });
  }

  /// The squared distances from neighbour `first` to itself and to those after it.
  static void measure_from(Neighborhood& nearby, Offset first, double* squared) {
    if (nearby.sparse) {
      nearby.products_from(first, squared);
      const double* length = nearby.squared.data() + first;
      for (Offset i = 1; i < nearby.size - first; ++i)
        squared[i] = std::max(length[0] + length[i] - 2 * squared[i], 0.0);
      squared[0] = 0;
      return;
    }
    vectorized([=, z = nearby.offsets.data(), n = nearby.size, d = nearby.dims]() LAPGRAPH_INLINE {
      std::fill_n(squared, n - first, 0);
      for (int a = 0; a < d; ++a) {
        const double *along = z + a * n + first, origin = along[0];
        for (Offset i = 0; i < n - first; ++i)
          squared[i] += (along[i] - origin) * (along[i] - origin);
      }
    });
  }

  /// The mean squared distance of the neighbours from their centre.
  static double squared_spread(Neighborhood& nearby) {
    const auto n = static_cast<double>(nearby.size);
    double total = 0;
    for (int a = 0; a < nearby.dims; ++a) {
      const double* z = nearby.along(a);
      const double centre = detail::sum({z, nearby.size}) / n;
      total +=
          sum_over(0, nearby.size, [&](Offset i) { return (z[i] - centre) * (z[i] - centre); });
    }
    return total / n;
  }

  double smoothness_, reach_, nugget_;
};

}  // namespace lapgraph
