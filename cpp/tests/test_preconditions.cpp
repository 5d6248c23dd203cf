// The core refuses bad arguments itself, with no Python in front of it.
#include "samples.hpp"

TEST(bad_points_are_refused) {
  CHECK_REFUSED("points", tree_of({}, 2));
  CHECK_REFUSED("finite", tree_of({0, std::nan("")}, 2));
  CHECK_REFUSED("finite", tree_of({0, infinity}, 1));
  CHECK_REFUSED("each axis", tree_of({0, 0}, 2, {{1.0}}));
  CHECK_REFUSED("positive", tree_of({0, 0}, 1, {{-1.0}}));
}

TEST(bad_neighbourhoods_are_refused) {
  const KdTree tree = tree_of(uniform(400), 2);
  CHECK_REFUSED("radius", radius_graph(tree, -1));
  CHECK_REFUSED("radius", radius_graph(tree, std::nan("")));
  CHECK_REFUSED("k must", knn_graph(tree, 0));
  CHECK_REFUSED("k must", knn_graph(tree, 200));
  CHECK_THROWS(TooManyEdges, "edges", radius_graph(tree, 2, {Kernel::boxcar, 1000}));
  CHECK_THROWS(TooManyEdges, "edges", knn_graph(tree, 50, {Kernel::boxcar, 1, 1000}));
}

TEST(bad_matrices_are_refused) {
  const auto build = [](std::vector<Offset> offsets, std::vector<Node> columns, Vector values) {
    return graph_from_csr<Node>(offsets, columns, values);
  };
  CHECK(build({0, 1, 2}, {1, 0}, {2, 2}).volume() == 4);
  CHECK_REFUSED("", build({}, {}, {}));
  CHECK_REFUSED("", build({0, 1, 3}, {1, 0}, {}));
  CHECK_REFUSED("", build({0, 5, 2}, {1, 0}, {}));
  CHECK_REFUSED("", build({-1, 1, 2}, {1, 0}, {}));
  CHECK_REFUSED("", build({0, 1, 2}, {2, 0}, {}));
  CHECK_REFUSED("", build({0, 1, 2}, {1, -1}, {}));
  CHECK_REFUSED("", build({0, 1, 2}, {1, 0}, {2}));
  CHECK_REFUSED("", build({0, 1, 2}, {1, 0}, {-2, -2}));
  CHECK_REFUSED("symmetric", build({0, 1, 1}, {1}, {}));
  CHECK_REFUSED("symmetric", build({0, 1, 2}, {1, 0}, {2, 3}));
}

TEST(bad_systems_are_refused) {
  const Graph graph = plane_graph(20);
  const Laplacian laplacian(graph);
  SolveWorkspace workspace;
  Vector y(20, 1), f(20), shorter(19, 1);
  CHECK_REFUSED("rho", smooth(graph, y, -1, f));
  CHECK_REFUSED("rho", smooth(graph, y, std::nan(""), f));
  CHECK_REFUSED("each node", smooth(graph, shorter, 1, f));
  CHECK_REFUSED("each node", smooth(graph, y, 1, shorter));
  CHECK_REFUSED("finite", smooth(graph, Vector(20, infinity), 1, f));
  CHECK_REFUSED("rtol", smooth(graph, y, 1, f, {0}));
  CHECK_REFUSED("each node", Solver(laplacian, 1, shorter));
  CHECK_REFUSED("masses", Solver(laplacian, 1, Vector(20, -1)));
  CHECK_REFUSED("singular", Solver(laplacian, 1, Vector(20, 0)).solve(y, f, workspace));
}

TEST(bad_queries_are_refused) {
  const Graph graph = plane_graph(20);
  LocalWorkspace workspace;
  const std::vector<Node> outside{20};
  const Vector one{1};
  CHECK_REFUSED("out of range", pagerank(graph, 20, {}, workspace));
  CHECK_REFUSED("out of range", local_cluster(graph, -1, {}, workspace));
  CHECK_REFUSED("out of range", sweep_cut(graph, {outside, one}, {}, workspace));
  CHECK_REFUSED("out of range", measure_set(graph, outside, workspace));
  CHECK_REFUSED("alpha", pagerank(graph, 0, {0}, workspace));
  CHECK_REFUSED("eps", pagerank(graph, 0, {0.1, -1}, workspace));
  CHECK_REFUSED("seed", Seeds(Span<const Node>{}));
}
