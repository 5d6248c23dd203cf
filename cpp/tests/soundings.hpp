// Sites to krige from, and ordinary kriging by plain elimination to judge the results by.
#pragma once

#include "lapgraph/kriging/kriging.hpp"
#include "samples.hpp"

namespace testing {

/// Small enough that a few hundred sites make many patches.
inline constexpr PatchSizes small_patches{16, 16, 32, 40, 24};

/// Nearly linear in the distance, within the unit cube.
inline Variogram power_law() {
  Variogram::Numbers ranges;
  for (int k = 0; k < Variogram::components; ++k) ranges[k] = 8 * std::pow(0.4, k);
  return {ranges, ranges};
}

inline bool within(double tolerance, const Vector& found, const Vector& expected) {
  return std::equal(found.begin(), found.end(), expected.begin(), expected.end(),
                    [&](double a, double b) { return std::abs(a - b) <= tolerance; });
}

/// Sites of unequal weight, with some columns of values that suit the variogram.
struct Soundings {
  static constexpr double noise = 0.02;

  Soundings(Vector places, int axes, Offset outputs = 1)
      : points(std::move(places)),
        dims(axes),
        size(points.size() / axes),
        columns(outputs),
        weight(uniform(size, 1)),
        spread(size, 0),
        values(uniform(size * columns, 2)) {
    for (double& each : weight) each += 0.5;
    for (Offset e = 0; e < size * columns; ++e) {
      values[e] = 0.1 * values[e] + std::sin(2 * points[e / columns * dims] + e % columns);
    }
  }

  std::shared_ptr<Cells> cells(const Execution& execution = {}) const {
    return std::make_shared<Cells>(tree_of(points, dims), weight, spread, execution);
  }
  Kriging kriging(const PatchSizes& sizes = small_patches, Offset adapted = 0) const {
    return {cells(), values, columns, adapted, power_law(), noise, sizes};
  }

  /// The values, combined by each row of `weights`.
  Vector combined(const Vector& weights) const {
    Vector sums(weights.size() / size * columns, 0);
    for (Offset e = 0; e < static_cast<Offset>(weights.size()); ++e) {
      for (Offset c = 0; c < columns; ++c) {
        sums[e / size * columns + c] += weights[e] * values[e % size * columns + c];
      }
    }
    return sums;
  }

  double semivariance(const double* x, const double* y) const {
    static const Variogram model = power_law();
    double squared = 0, sum = 0;
    for (int k = 0; k < dims; ++k) squared += (x[k] - y[k]) * (x[k] - y[k]);
    for (int k = 0; k < Variogram::components; ++k) {
      sum += model.sills()[k] * squared / (squared + model.ranges()[k] * model.ranges()[k]);
    }
    return sum;
  }

  /// For each query, the weights of the first n sites; and the variances of the errors.
  std::pair<Vector, Vector> dense(const Vector& queries, Offset n) const {
    const Offset count = queries.size() / dims;
    std::vector<Vector> rows(n + 1, Vector(n + 1 + count, 1));
    rows[n][n] = 0;
    for (Offset i = 0; i < n; ++i) {
      const double* x = &points[i * dims];
      for (Offset j = 0; j < n; ++j) rows[i][j] = semivariance(x, &points[j * dims]);
      for (Offset q = 0; q < count; ++q) rows[i][n + 1 + q] = semivariance(x, &queries[q * dims]);
      rows[i][i] = -noise / weight[i];
    }
    const std::vector<Vector> given = rows;
    for (Offset j = 0; j <= n; ++j) {
      const auto smaller = [&](auto& a, auto& b) { return std::abs(a[j]) < std::abs(b[j]); };
      std::swap(rows[j], *std::max_element(rows.begin() + j, rows.end(), smaller));
      for (Offset i = 0; i <= n; ++i) {
        double *row = rows[i].data(), *pivots = rows[j].data(), factor = row[j] / pivots[j];
        for (Offset k = j; i != j && k <= n + count; ++k) row[k] -= factor * pivots[k];
      }
    }
    Vector weights, variances(count, 0);
    for (Offset q = 0; q < count; ++q) {
      for (Offset i = 0; i <= n; ++i) {
        const double solved = rows[i][n + 1 + q] / rows[i][i];
        if (i < n) weights.push_back(solved);
        variances[q] += solved * given[i][n + 1 + q];
      }
    }
    return {weights, variances};
  }

  Vector points;
  int dims;
  Offset size, columns;
  Vector weight, spread, values;
};

/// All that a model says at some queries.
struct Answers {
  Answers(const Kriging& model, const Vector& queries, const Execution& execution = {})
      : variances(queries.size() / model.cells().dims()),
        predictions(variances.size() * model.columns()),
        weights(variances.size() * model.cells().size()) {
    model.predict(queries, predictions, execution);
    model.variances(queries, variances, execution);
    model.weights(queries, weights, execution);
  }

  bool operator==(const Answers& other) const {
    return variances == other.variances && predictions == other.predictions &&
           weights == other.weights;
  }

  Vector variances, predictions, weights;
};

}  // namespace testing
