// A graph's Laplacian, with all that solves need and that depends on neither rho nor the masses.
#pragma once

#include <memory>

#include "lapgraph/core/product.hpp"
#include "lapgraph/solve/contraction.hpp"
#include "lapgraph/solve/unweighted_slices.hpp"
#include "lapgraph/solve/vectors.hpp"
#include "lapgraph/solve/weighted_slices.hpp"

namespace lapgraph {

/// One graph of the multigrid hierarchy.
struct Level {
  Level(const Rows<>& graph, const Execution& execution)
      : rows(&graph), size(graph.size()), stiffness(detail::padded(size)) {
    std::fill(stiffness.begin() + size, stiffness.end(), 0);
    Buffer<double> heaviest(size);
    detail::weigh_rows(graph, execution, [&](Offset i, double degree, double weight) {
      heaviest[i] = weight;
      stiffness[i] = degree + weight / 2;
    });
    aggregates = detail::aggregate(graph, heaviest, execution);
    if (graph.values.empty()) {
      slices = std::make_unique<detail::UnweightedSlices>(graph, execution);
    } else {
      const double largest = max_over(execution, size, [&](Offset i) { return heaviest[i]; });
      slices = std::make_unique<detail::WeightedSlices>(graph, largest, execution);
    }
  }

  /// out[i - begin] = (L x)[i], on padded vectors. In floats, it is times slices->unit().
  void product(const float* x, Offset begin, Offset end, float* out) const {
    slices->product(x, begin, end, out);
  }
  void product(const double* x, Offset begin, Offset end, double* out) const {
    const Offset last = std::clamp(size, begin, end);
    detail::rows_product(*rows, x, begin, last, out);
    std::fill(out + (last - begin), out + (end - begin), 0);
  }

  const Rows<>* rows;
  std::unique_ptr<const Rows<>> own_rows;  ///< On every level but the first.
  Offset size;
  std::unique_ptr<const detail::Slices> slices;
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

  /// The graph itself and ever coarser ones, until each component has become one node.
  /// Built on first use.
  const std::vector<Level>& levels(const Execution& execution = {}) const {
    return levels_.get([&] {
      std::vector<Level> built;
      built.emplace_back(graph_->adjacency(), execution);
      while (!built.back().rows->columns.empty()) {
        auto coarse = std::make_unique<const Rows<>>(
            detail::contract(*built.back().rows, built.back().aggregates, execution));
        built.emplace_back(*coarse, execution);
        built.back().own_rows = std::move(coarse);
      }
      return built;
    });
  }

  /// The graph's components, numbered in some other order. Reading them off the levels is ten times
  /// faster than finding them in the graph.
  const Components& components(const Execution& execution = {}) const {
    return components_.get([&] {
      const std::vector<Level>& all = levels(execution);
      Buffer<Node> label;
      Node count = 0;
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
