// The loops of the call-cost benchmark, in plain C++. Each returns a total of its results.
#pragma once

#include <lapgraph/lapgraph.hpp>

namespace calls {

using namespace lapgraph;

inline double push(const Graph& graph, PushOptions options, int count) {
  LocalWorkspace workspace;
  double total = 0;
  for (Node seed = 0; seed < count; ++seed) {
    total += static_cast<double>(pagerank(graph, seed, options, workspace).rows.size());
  }
  return total;
}

inline double cluster(const Graph& graph, const ClusterOptions& options, int count) {
  LocalWorkspace workspace;
  double total = 0;
  for (Node seed = 0; seed < count; ++seed) {
    total += local_cluster(graph, seed, options, workspace).normalized_cut;
  }
  return total;
}

inline double smooth(const Laplacian& laplacian, Span<const double> y, double rho, Span<double> f,
                     int count) {
  SolveWorkspace workspace;
  double total = 0;
  for (int i = 0; i < count; ++i) {
    Solver(laplacian, rho).smooth(y, f, workspace);
    total += f[i];
  }
  return total;
}

}  // namespace calls
