// A graph's Laplacian, with all that solves need and that depends on neither rho nor the masses.
#pragma once

#include "lapgraph/core/graph.hpp"
#include "lapgraph/solve/aggregation.hpp"
#include "lapgraph/solve/slices.hpp"

namespace lapgraph {

/// One graph of the multigrid hierarchy.
struct Level {
  Level(const Rows<>& rows, const Execution& execution)
      : size(rows.size()),
        entries(rows.columns.size()),
        slices(rows, execution),
        stiffness(detail::padded(size)) {
    std::fill(stiffness.begin() + size, stiffness.end(), 0);
    for_each_index(execution, size, [&](Offset i) {
      auto degree = static_cast<double>(rows.length(i));
      double heaviest = std::min(degree, 1.0);
      if (!rows.values.empty()) {
        degree = heaviest = 0;
        for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1]; ++e) {
          const double weight = detail::lengthen(detail::shorten(rows.values[e]));
          degree += weight;
          heaviest = std::max(heaviest, weight);
        }
      }
      stiffness[i] = degree + heaviest;
    });
    aggregates = detail::aggregate(rows, execution);
  }

  Offset size;
  Offset entries;
  detail::Slices slices;
  /// What Jacobi relaxation takes for the diagonal of L: a node's degree plus its heaviest weight.
  /// That always converges, and is the best damping for a pair, a path and a grid alike.
  Buffer<double> stiffness;
  /// The nodes of the next level.
  detail::Aggregates aggregates;
};

/// Build once, solve many. The graph must outlive it. Threads may share it.
class Laplacian {
 public:
  explicit Laplacian(const Graph& graph) : graph_(&graph) {}
  explicit Laplacian(Graph&&) = delete;

  const Graph& graph() const { return *graph_; }

  /// The graph itself and ever coarser ones, until each component is about to become one node.
  /// Built on first use.
  const std::vector<Level>& levels(const Execution& execution = {}) const {
    return levels_.get([&] {
      std::vector<Level> built;
      Rows<> coarse;
      for (const Rows<>* rows = &graph_->adjacency(); built.empty() || !rows->columns.empty();
           rows = &coarse) {
        built.emplace_back(*rows, execution);
        coarse = detail::contract(*rows, built.back().aggregates, execution);
      }
      return built;
    });
  }

 private:
  const Graph* graph_;
  Lazy<std::vector<Level>> levels_;
};

}  // namespace lapgraph
