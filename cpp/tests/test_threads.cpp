// Threads change no bit, may share what is built, and stop when the caller cancels.
#include <thread>

#include "soundings.hpp"

namespace {

/// Above the largest block of any loop, so that every loop really runs on threads.
constexpr Offset many_points = 2 * light_block + 100;

Vector smoothed(const Laplacian& laplacian, const Execution& execution) {
  const Vector y = uniform(laplacian.graph().n_nodes(), 1);
  Vector f(y.size());
  SolveWorkspace workspace;
  Solver(laplacian, 100, {}, Preconditioner::multigrid, execution)
      .smooth(y, f, workspace, {1e-2}, execution);
  return f;
}

}  // namespace

TEST(any_thread_count_gives_the_same_bits) {
  const auto run = [](const Execution& execution) {
    const KdTree tree = tree_of(uniform(2 * many_points), 2, {}, execution);
    const Graph nearest = knn_graph(tree, 4, {Kernel::inverse_square}, execution);
    return std::tuple(Matrix(radius_graph(tree, 0.006, {}, execution), execution),
                      Matrix(nearest, execution), smoothed(Laplacian(nearest), execution));
  };
  CHECK(run({1}) == run({3}));
}

TEST(threads_may_share_a_graph_whose_parts_are_not_built_yet) {
  const auto query = [](const Laplacian& laplacian) {
    LocalWorkspace workspace;
    return std::pair(smoothed(laplacian, {2}),
                     copy_of(pagerank(laplacian.graph(), 0, {}, workspace).values));
  };
  const Graph alone = plane_graph(1500), shared = plane_graph(1500);
  const Laplacian laplacian(shared);
  std::vector<std::pair<Vector, Vector>> results(3);
  std::vector<std::thread> threads;
  for (auto& result : results) threads.emplace_back([&] { result = query(laplacian); });
  for (std::thread& thread : threads) thread.join();
  for (const auto& result : results) CHECK(result == query(Laplacian(alone)));
}

TEST(a_batch_of_queries_equals_one_at_a_time) {
  const Graph graph = plane_graph(1000);
  const std::vector<Seeds> seeds{0, 1, 2, 3, 4, 5, 6, 7};
  std::vector<std::vector<Node>> found(seeds.size());
  local_clusters(graph, seeds, {0.1}, {3},
                 [&](Offset i, const Cluster& cluster) { found[i] = copy_of(cluster.rows); });
  LocalWorkspace workspace;
  for (Node seed = 0; seed < 8; ++seed) {
    CHECK(found[seed] == copy_of(local_cluster(graph, seed, {0.1}, workspace).rows));
  }
}

TEST(a_cancelled_call_leaves_its_objects_usable) {
  struct Cancelled {};
  const Graph graph = plane_graph(1500);
  const Vector expected = smoothed(Laplacian(graph), {});
  const Laplacian laplacian(graph);
  int cancelled = 0;
  for (int patience = 0;; patience = 2 * patience + 1) {
    const Execution execution{2, [polls = 0, patience]() mutable {
                                if (polls++ == patience) throw Cancelled{};
                              }};
    try {
      plane_graph(1500, execution);
      CHECK(smoothed(laplacian, execution) == expected);
      break;
    } catch (const Cancelled&) {
      ++cancelled;
    }
  }
  CHECK(cancelled >= 3);
}

TEST(threads_may_share_a_kriging_whose_patches_are_not_solved_yet) {
  const Soundings data(uniform(2 * 60), 2);
  const Vector queries = uniform(2 * 150, 3);
  const Kriging shared = data.kriging({8, 24, 16, 16, 16}, 1);
  std::optional<Answers> other;
  std::thread thread([&] { other.emplace(shared, queries); });
  const Answers found(shared, queries, {3});
  thread.join();
  CHECK(found == *other && found == Answers(data.kriging({8, 24, 16, 16, 16}, 1), queries, {1}));
}

TEST(a_cancelled_prediction_leaves_the_kriging_usable) {
  struct Cancelled {};
  const Soundings data(uniform(2 * 60), 2);
  const Vector queries = uniform(2 * 3, 3);
  const Kriging model = data.kriging();
  try {
    Answers(model, queries, {1, [polls = 0]() mutable {
                               if (++polls == 3) throw Cancelled{};
                             }});
    CHECK(false);
  } catch (const Cancelled&) {
    CHECK(Answers(model, queries) == Answers(data.kriging(), queries));
  }
}
