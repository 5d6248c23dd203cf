// The approximate search against the exact one.
#include "samples.hpp"

namespace {

/// Points that fill 3 of their dimensions. The last 20 repeat the first.
Vector thin_cloud(Offset n, int dims) {
  const Vector latent = uniform(3 * n), axes = uniform(3 * dims, 1);
  Vector points(n * dims);
  for (Offset i = 0; i < n; ++i) {
    const Offset from = i < n - 20 ? i : 0;
    for (int k = 0; k < 3 * dims; ++k)
      points[i * dims + k / 3] += latent[3 * from + k % 3] * axes[k];
  }
  return points;
}

}  // namespace

TEST(approximate_graph_meets_its_recall_with_any_threads) {
  constexpr int n = 1500, dims = 19, k = 7;
  const Vector points = thin_cloud(n, dims);
  const auto build = [&](const Execution& execution) {
    const ApproximateIndex index(DenseRows(Points(points.data(), n, dims)), execution);
    return Matrix(knn_graph(index.own_lists(k, {0.95, true, 100}, execution).value(), k,
                            {Kernel::gaussian}, execution));
  };
  const Matrix found = build({}), exact(knn_graph(tree_of(points, dims), k));
  CHECK(found == build({3}));
  double shared = 0;
  exact.for_each([&](Offset i, Node j, double) {
    const std::vector<Node> row = found.row(i);
    shared += std::binary_search(row.begin(), row.end(), j);
  });
  CHECK(shared >= 0.95 * static_cast<double>(exact.columns.size()));
}

TEST(approximate_queries_find_their_own_rows) {
  constexpr int n = 400, dims = 12;
  const Vector points = thin_cloud(n, dims);
  const ApproximateIndex index(DenseRows(Points(points.data(), n, dims), true));
  CHECK(!index.own_lists(5));  // So few points are searched exactly.
  const Rows<> found = index.nearest(DenseRows(Points(points.data() + dims, 50, dims), true), 3,
                                     index.reach_for(3, 0.9));
  for (Node q = 0; q < 50; ++q) CHECK(found[q][0] == q + 1 && found.values[3 * q] == 0);
}
