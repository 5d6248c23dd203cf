// Queries, sparse rows and clumps against brute force.
#include "lapgraph/spatial/clumps.hpp"
#include "lapgraph/spatial/nearest_rows.hpp"
#include "lapgraph/spatial/sparse_search.hpp"
#include "lapgraph/spatial/within_rows.hpp"
#include "samples.hpp"

namespace {

/// Small whole numbers, so that distances tie and many entries are 0.
Vector counts(Offset size, unsigned seed) {
  Vector values = uniform(size, seed);
  for (double& value : values) value = std::floor(9 * value * value * value);
  return values;
}

/// Every row of `points` with its distance from one query, nearest first.
std::vector<std::pair<double, Node>> ranked(const Vector& points, const double* query, int dims) {
  std::vector<std::pair<double, Node>> all;
  for (std::size_t j = 0; j < points.size() / dims; ++j) {
    double squared = 0;
    for (int k = 0; k < dims; ++k) squared += std::pow(points[j * dims + k] - query[k], 2);
    all.emplace_back(std::sqrt(squared), static_cast<Node>(j));
  }
  std::sort(all.begin(), all.end());
  return all;
}

Rows<> compressed(const Vector& dense, Offset rows, Offset columns, bool transposed) {
  Rows<> out;
  for (Offset i = 0; i < rows; ++i) {
    for (Node j = 0; j < columns; ++j) {
      if (const double value = dense[transposed ? j * rows + i : i * columns + j]; value != 0) {
        out.columns.push_back(j);
        out.values.push_back(value);
      }
    }
    out.end_row();
  }
  return out;
}

void check_searches(Offset n, int dims, Offset k) {
  constexpr Offset q = 70;
  const Vector points = counts(n * dims, 0), asked = counts(q * dims, 1), radii(q, 3);
  const KdTree tree = tree_of(points, dims), queries = tree_of(asked, dims);
  Vector distances(q * k);
  std::vector<Node> rows(q * k);
  nearest_rows<Node>(tree, queries, k, distances, rows);
  const Rows<> within = rows_within(tree, queries, radii);
  const Rows<> held[] = {compressed(points, n, dims, false), compressed(points, dims, n, true),
                         compressed(asked, q, dims, false)};
  const auto view = [&](int i) {
    return SparseRows{held[i].offsets, held[i].columns, held[i].values};
  };
  const Rows<> sparse = sparse_neighbors(view(0), view(1), view(2), {k});
  for (Offset i = 0; i < q; ++i) {
    const auto truth = ranked(points, &asked[i * dims], dims);
    for (Offset j = 0; j < k; ++j)
      CHECK(truth[j] == std::pair(distances[i * k + j], rows[i * k + j]));
    const auto lists = [&](Span<const Node> found, double reach) {
      std::vector<Node> expected;
      for (const auto& [distance, row] : truth) {
        if (distance <= reach) expected.push_back(row);
      }
      std::sort(expected.begin(), expected.end());
      return std::equal(found.begin(), found.end(), expected.begin(), expected.end());
    };
    CHECK(lists(within[queries.rank()[i]], 3));
    CHECK(lists(sparse[i], truth[k - 1].first));
  }
}

}  // namespace

TEST(searches_match_brute_force) {
  for (const int dims : {1, 3, 9}) {
    for (const Offset n : {1, 33, 300}) {
      for (const Offset k : {Offset{1}, (n + 4) / 5, n}) check_searches(n, dims, k);
    }
  }
}

TEST(clumps_are_the_jittered_copies_of_a_site) {
  for (const Offset copies : {2, 45}) {
    Vector points = uniform(2 * 49 * copies);
    for (Offset i = 0; i < 49 * copies; ++i) {
      points[2 * i] = 1e-7 * points[2 * i] + static_cast<double>(i % 7);
      points[2 * i + 1] = 1e-7 * points[2 * i + 1] + static_cast<double>(i % 49 / 7);
    }
    const KdTree tree = tree_of(points, 2);
    const Clumps clumps = find_clumps(tree, {10, 100, infinity, 50});
    const auto centre = [&](Offset row) { return clumps.centre[tree.rank()[row]]; };
    for (Offset i = 0; i < 49 * copies; ++i) {
      CHECK(centre(i) == centre(i % 49) && tree.order()[centre(i)] % 49 == i % 49);
    }
  }
}
