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
        stiffness(detail::padded(size)),
        aggregates(detail::aggregate(rows, execution)) {
    std::fill(stiffness.begin() + size, stiffness.end(), 0);
    for_each_index(execution, size, [&](Offset i) {
      const auto length = static_cast<double>(rows.length(i));
      SumAndLargest row{length, {std::min(length, 1.0)}};
      if (!rows.values.empty()) {
        row = sum_over(rows.offsets[i], rows.offsets[i + 1], [&](Offset e) {
          const double weight = detail::lengthen(detail::shorten(rows.values[e]));
          return SumAndLargest{weight, {weight}};
        });
      }
      stiffness[i] = row.sum + row.largest.value / 2;
    });
  }

  Offset size;
  Offset entries;
  detail::Slices slices;
  /// What Jacobi relaxation takes for the diagonal of L: a node's degree plus half its heaviest
  /// weight. That always converges, and damps only where a few edges carry most of the degree.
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

  /// The graph's components, numbered in some other order. Reading them off the levels is ten times
  /// faster than finding them in the graph.
  const Components& components(const Execution& execution = {}) const {
    return components_.get([&] {
      const std::vector<Level>& all = levels(execution);
      Buffer<Node> label(all.back().aggregates.members.size());
      std::iota(label.begin(), label.end(), 0);
      auto count = static_cast<Node>(label.size());
      for (auto level = all.rbegin(); level != all.rend(); ++level) {
        Buffer<Node> finer{Span<const Node>(level->aggregates.parent)};
        for (Node& parent : finer) parent = parent < label.size() ? label[parent] : count++;
        label = std::move(finer);
      }
      Buffer<Node> size(count, 0);
      for (const Node component : label) ++size[component];
      return Components{std::move(label), std::move(size)};
    });
  }

 private:
  const Graph* graph_;
  Lazy<std::vector<Level>> levels_;
  Lazy<Components> components_;
};

}  // namespace lapgraph
