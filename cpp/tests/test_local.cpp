// PageRank against power iteration, and clusters where the answer is plain.
#include "samples.hpp"

namespace {

Vector degrees_of(const Matrix& matrix) {
  Vector degree(matrix.size());
  matrix.for_each([&](Offset i, Node, double weight) { degree[i] += weight; });
  return degree;
}

/// The fixed point of the lazy walk (2.1), to rounding error if alpha is at least 0.1.
Vector iterated_pagerank(const Matrix& matrix, Node seed, double alpha) {
  const Vector degree = degrees_of(matrix);
  Vector p(matrix.size());
  for (int step = 0; step < 300; ++step) {
    Vector next = p;
    matrix.for_each([&](Offset i, Node j, double w) { next[i] += w * p[j] / degree[j]; });
    for (Offset i = 0; i < matrix.size(); ++i) p[i] = (1 - alpha) * next[i] / 2;
    p[seed] += alpha;
  }
  return p;
}

/// Two lattices of 12 x 12 points, which touch at one corner.
KdTree two_squares() {
  Vector points;
  for (int i = 0; i < 288; ++i) {
    points.insert(points.end(), {1.0 * (i / 12), i % 12 + 12.0 * (i / 144)});
  }
  return tree_of(points, 2);
}

bool is_first_square(const Cluster& cluster) {
  return cluster.rows.size() == 144 && cluster.cut == 1 &&
         *std::max_element(cluster.rows.begin(), cluster.rows.end()) == 143;
}

}  // namespace

TEST(pagerank_keeps_its_guarantee) {
  const Graph graph = plane_graph(300);
  const Matrix matrix(graph);
  const Vector degree = degrees_of(matrix), exact = iterated_pagerank(matrix, 5, 0.1);
  LocalWorkspace workspace;
  for (const double eps : {1e-4, 1e-9}) {
    const SparseVector p = pagerank(graph, 5, {0.1, eps}, workspace);
    Vector shortfall = exact;
    for (Offset k = 0; k < p.rows.size(); ++k) shortfall[p.rows[k]] -= p.values[k];
    for (Offset i = 0; i < 300; ++i) {
      CHECK(shortfall[i] > -1e-13 && shortfall[i] < eps * degree[i] + 1e-13);
    }
  }
}

TEST(every_route_finds_the_square) {
  const KdTree tree = two_squares();
  const Graph graph = radius_graph(tree, 1.5);
  LocalWorkspace workspace, other;
  CHECK(is_first_square(local_cluster(graph, 40, {}, workspace)));
  CHECK(is_first_square(local_cluster(graph, 40, {0.01, 1e-7}, workspace)));
  CHECK(is_first_square(local_cluster(ImplicitRadiusGraph(tree, 1.5), 40, {}, workspace)));
  const Cluster swept = sweep_cut(graph, pagerank(graph, 40, {0.01, 1e-7}, workspace), {}, other);
  CHECK(is_first_square(swept));
  CHECK(measure_set(graph, swept.rows, workspace).normalized_cut == 1 / swept.volume);
}

TEST(a_result_may_be_passed_back_with_its_own_workspace) {
  const Graph graph = radius_graph(two_squares(), 1.5);
  LocalWorkspace workspace;
  const SparseVector p = pagerank(graph, 40, {0.01, 1e-7}, workspace);
  const Cluster swept = sweep_cut(graph, p, {}, workspace);
  CHECK(is_first_square(swept));
  CHECK(is_first_square(local_cluster(graph, Seeds(swept.rows), {0.01, 1e-7}, workspace)));
}

TEST(a_query_that_cannot_keep_its_edges_searches_again) {
  const KdTree tree = two_squares();
  const ImplicitRadiusGraph graph(tree, 1.5, Kernel::gaussian);
  LocalWorkspace roomy, cramped;
  cramped.region.max_kept_edges = 200;
  CHECK(copy_of(pagerank(graph, 40, {0.01, 1e-7}, cramped).values) ==
        copy_of(pagerank(graph, 40, {0.01, 1e-7}, roomy).values));
  CHECK(copy_of(local_cluster(graph, 40, {}, cramped).rows) ==
        copy_of(local_cluster(graph, 40, {}, roomy).rows));
}

TEST(the_merge_tree_stops_at_the_corner_between_the_squares) {
  const Graph graph = radius_graph(two_squares(), 1.5);
  const Buffer<Merge> merges = merge_tree(graph, {1.9, 2.2});
  CHECK(merges.size() == 286);
  const auto is_square = [](Merge merge) { return merge.size >= 143 && merge.size <= 145; };
  CHECK(std::count_if(merges.begin(), merges.end(), is_square) == 2);
}

TEST(refining_fills_in_labels_and_moves_a_stray_row_back) {
  const Graph graph = radius_graph(two_squares(), 1.5);
  std::vector<Node> expected(288, 0);
  std::fill(expected.begin() + 144, expected.end(), 1);
  std::vector<Node> labels = expected;
  std::fill_n(labels.begin(), 36, -1);
  labels[200] = 0;
  refine_partition(graph, labels, 5);
  CHECK(labels == expected);
}

TEST(a_lone_seed_is_its_own_cluster) {
  const Graph graph = radius_graph(tree_of({0, 1, 2, 9}, 1), 1);
  LocalWorkspace workspace;
  CHECK(copy_of(local_cluster(graph, 3, {}, workspace).rows) == std::vector<Node>{3});
  CHECK(copy_of(pagerank(graph, 3, {}, workspace).values) == Vector{1});
}
