// Kriging and the terms of its likelihood, at the sizes where lanes and cells are part filled.
#include "lapgraph/kriging/earlier.hpp"
#include "lapgraph/kriging/kriging.hpp"
#include "lapgraph/kriging/likelihood.hpp"
#include "lapgraph/kriging/pools.hpp"
#include "samples.hpp"

namespace {

Variogram power_law() {
  Vector ranges(Variogram::terms);
  for (int k = 0; k < Variogram::terms; ++k) ranges[k] = std::ldexp(8.0, -k);
  return {ranges, ranges};
}

/// Noisy sites in the unit cube. They have one output, and then the column that is only averaged.
struct Soundings {
  Soundings(Offset n, int dims)
      : points(uniform(n * dims)),
        precision(n, 50),
        zeros(n, 0),
        values(uniform(2 * n, 1)),
        tree(tree_of(points, dims)) {}

  Sites sites() const { return {precision, zeros, zeros, values, 2}; }

  Vector points, precision, zeros, values;
  KdTree tree;
};

std::vector<Node> first_rows(Offset n) {
  std::vector<Node> rows(n);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace

TEST(a_prediction_is_its_weights_times_the_values) {
  for (const int dims : {1, 2, 5}) {
    for (const Offset n : {1, 2, 13, 300}) {
      Soundings data(n, dims);
      data.values[0] = 1000;  // It contradicts the model, so its neighbours are solved twice.
      Vector detail(n, 0), out(2 * 7), variance(7), weights(7 * n);
      detail.back() = 1;
      const Sites sites{data.precision, data.zeros, detail, data.values, 2};
      const Kriging kriging(data.tree, sites, power_law(), 12, 6);
      const KdTree queries = tree_of(uniform(7 * dims, 2), dims);
      kriging.predict(queries, {}, out, variance);
      kriging.weigh(queries, weights);
      for (Offset q = 0; q < 7; ++q) {
        double total = 0, sum = 0;
        for (Offset i = 0; i < n; ++i) {
          total += weights[q * n + i];
          sum += weights[q * n + i] * data.values[2 * i];
        }
        CHECK(std::abs(total - 1) < 1e-9 && std::abs(sum - out[2 * q]) < 1e-6 && variance[q] > 0);
      }
    }
  }
}

TEST(a_held_out_value_has_no_say_in_its_prediction) {
  constexpr Offset n = 150;
  Soundings data(n, 2);
  const auto held_out = [&](const Execution& execution) {
    Vector own(n), out(2 * n), variance(n);
    for (Offset i = 0; i < n; ++i) own[i] = data.values[2 * i];
    const std::vector<Node> rows = first_rows(n);
    Kriging(data.tree, data.sites(), power_law(), 12, 6)
        .predict(data.tree, {rows, data.precision, own}, out, variance, execution);
    return out;
  };
  const Vector before = held_out({1});
  CHECK(before == held_out({3}));
  data.values[0] += 100;
  const Vector after = held_out({1});
  CHECK(std::abs(after[0] - before[0]) < 1e-9 && after != before);
}

TEST(a_term_with_all_earlier_sites_is_their_kriging) {
  for (const Offset n : {2, 5, 8, 15}) {
    const Soundings data(n, 2), before(n - 1, 2);
    const Vector keys = [&] {
      const std::vector<Node> rows = first_rows(n);
      return Vector(rows.begin(), rows.end());
    }();
    std::vector<Node> rows = first_rows(n);
    rows.erase(rows.begin());
    const Buffer<Node> members = earlier_neighbors(data.tree, keys, rows, 16);

    const Vector factor{1, 1}, noise(n, 1 / data.precision[0]);
    const std::vector<Node> axis{0, 1};
    Vector errors(2 * (n - 1)), variance(n - 1), by_mean((n - 1) * (LikelihoodTerms::fixed + 2));
    Vector by_variance(by_mean.size());
    likelihood_terms({data.points, factor, axis, data.zeros, noise, data.values, 2}, power_law(),
                     members, 16, {2, errors, variance, by_mean, by_variance});

    Vector out(2), surface(1);
    Kriging(before.tree, before.sites(), power_law(), 16, 0)
        .predict(tree_of({data.points.end() - 2, data.points.end()}, 2), {}, out, surface);
    CHECK(std::abs(data.values[2 * (n - 1)] - out[0] - errors[2 * (n - 2)]) < 1e-9);
    CHECK(std::abs(surface[0] + noise[0] - variance.back()) < 1e-9);
  }
}

TEST(noise_pools_sites_and_precision_keeps_them_apart) {
  Soundings data(200, 2);
  for (const auto& [precision, count] : {std::pair(1e-9, 1), std::pair(1e9, 200)}) {
    data.precision.assign(200, precision);
    const Buffer<Node> pool = pool_sites(Means(data.tree, data.sites()), power_law(), {3, 200, 0});
    CHECK(*std::max_element(pool.begin(), pool.end()) == count - 1);
  }
}
