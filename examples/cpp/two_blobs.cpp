// Two blobs of points, with noisy values around 0 in one and 1 in the other.
#include <cstdio>
#include <lapgraph/lapgraph.hpp>
#include <random>
#include <vector>

int main() {
  const int n = 2000;
  std::vector<double> xy, y, f(n);
  std::mt19937 engine(0);
  std::normal_distribution<double> normal;
  for (int i = 0; i < n; ++i) {
    xy.insert(xy.end(), {7 * (i % 2) + normal(engine), normal(engine)});
    y.push_back(i % 2 + normal(engine));
  }

  const lapgraph::KdTree tree(lapgraph::Points(xy.data(), n, 2));
  const lapgraph::Graph graph = lapgraph::knn_graph(tree, 15);
  lapgraph::smooth(graph, y, /*rho=*/30, f);

  lapgraph::LocalWorkspace workspace;
  const lapgraph::Cluster cluster = lapgraph::local_cluster(graph, /*seed=*/0, {}, workspace);
  std::printf("fit: %.2f %.2f\ncluster: %d\n", f[0], f[1], static_cast<int>(cluster.rows.size()));
}
