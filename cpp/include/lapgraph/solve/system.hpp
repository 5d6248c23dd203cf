// The matrix M + rho L with its preconditioner, on vectors in node order.
#pragma once

#include <tuple>

#include "lapgraph/solve/deflation.hpp"
#include "lapgraph/solve/multigrid.hpp"

namespace lapgraph {

enum class Preconditioner { automatic, jacobi, multigrid };

/// The scratch space of a solve, for one caller at a time. Once it has served a solver, further
/// solves like the first allocate nothing.
struct SolveWorkspace {
  /// What the iteration keeps in its working precision.
  template <class Real>
  struct Working {
    Buffer<Real> direction;
    typename detail::Multigrid<Real>::Workspace cycle;
  };
  template <class Real>
  Working<Real>& in() {
    return std::get<Working<Real>>(working);
  }

  Buffer<double> b, x, residual, product;  ///< Padded, in node order.
  Buffer<double> constants, shifts, sums;  ///< One for each component.
  std::tuple<Working<float>, Working<double>> working;
};

namespace detail {

class System {
 public:
  /// `mass` is in row order; empty means ones. The matrix is scaled so that its entries are at most
  /// about 1, whatever the units of the weights, the masses and rho.
  System(const Laplacian& laplacian, Span<const double> mass, double rho, Preconditioner choice,
         const Execution& execution)
      : graph_(&laplacian.graph()), mass_(masses_by_node(*graph_, mass, execution)) {
    require(rho >= 0, "rho must not be negative");
    rho = bounded(rho, execution);
    const bool cycling = choice == Preconditioner::automatic ? is_stiff(rho, execution)
                                                             : choice == Preconditioner::multigrid;
    deflation_ =
        Deflation(cycling ? laplacian.components(execution) : graph_->components(execution),
                  {mass_.data(), n_nodes()}, execution);
    rho_ = scale_ * rho;
    for_each_index(execution, n_nodes(), [&](Offset i) { mass_[i] *= scale_; });
    if (cycling) set_up_multigrid(laplacian.levels(execution), execution);
  }

  const Graph& graph() const { return *graph_; }
  Offset n_nodes() const { return graph_->n_nodes(); }
  /// The length of its vectors, whose entries past n_nodes() are zero.
  Offset size() const { return padded(n_nodes()); }
  /// The factor between this matrix and the one that was asked for.
  double scale() const { return scale_; }
  Span<const double> mass() const { return mass_; }
  double rho() const { return rho_; }
  /// Whether the largest degree times rho is below the largest mass.
  bool masses_lead() const { return masses_lead_; }
  bool mass_leads(Offset node) const { return rho_ * graph_->degrees()[node] < mass_[node]; }
  const Deflation& deflation() const { return deflation_; }

  /// Whether no mass is far below the others, so that a small residual means a small error.
  bool masses_even() const { return masses_even_; }
  /// Whether floats are precise enough for the preconditioner and the search directions.
  bool suits_floats() const { return !single_cycle_.empty(); }

  /// Adding this to floats of at most `size`, and subtracting it again, rounds them as multiply()
  /// needs: to a grid on which the sums of a row are exact.
  float rounder(double size) const {
    if (exact_slices_ == nullptr) return 0;
    return static_cast<float>(3 / unit_scale(size * std::max(largest_degree_, 2.0)));
  }

  /// out = A v, where v is x less the constant of its component. Returns v . A v.
  template <class Real>
  double multiply(const Real* x, Span<const double> constants, double* out,
                  const Execution& execution) const {
    const auto finish = [&](const auto* edges, Offset first, Offset last) {
      return deflation_.sum_with(constants, first, last,
                                 [=, mass = mass_.data(), rho = rho_](Offset i, double constant)
                                     LAPGRAPH_INLINE {
                                       const double v = x[i] - constant;
                                       return v * (out[i] = mass[i] * v + rho * edges[i - first]);
                                     });
    };
    const auto one_chunk = [&](Offset first, Offset last) {
      if constexpr (std::is_same_v<Real, float>) {
        if (exact_slices_ != nullptr) {
          float edges[chunk];
          exact_slices_->product(x, first, std::min(first + chunk, size()), edges);
          return finish(edges, first, last);
        }
      }
      double edges[chunk];
      rows_product(graph_->adjacency(), x, first, last, edges);
      return finish(edges, first, last);
    };
    const Offset block = product_block(n_nodes(), 2 * graph_->n_edges());
    return parallel_sum(execution, n_nodes(), block, [&](Offset begin, Offset end) {
      double sum = 0;
      for (; begin < end; begin += chunk) sum += one_chunk(begin, std::min(begin + chunk, end));
      return sum;
    });
  }

  /// An approximate solution of A z = r, before deflation. It lives in the workspace. Real may be
  /// float only if suits_floats().
  template <class Real>
  Real* precondition(const double* r, SolveWorkspace& workspace, const Execution& execution) const {
    if constexpr (std::is_same_v<Real, float>) {
      return single_cycle_.apply(r, workspace.in<float>().cycle, execution);
    } else {
      if (!cycle_.empty()) return cycle_.apply(r, workspace.in<double>().cycle, execution);
      workspace.product.resize(size());
      double* z = workspace.product.data();
      for_each_index(execution, n_nodes(), [&](Offset i) {
        z[i] = r[i] / std::max(mass_[i] + rho_ * graph_->degrees()[i], 1e-300);
      });
      return z;
    }
  }

 private:
  static Buffer<double> masses_by_node(const Graph& graph, Span<const double> mass,
                                       const Execution& execution) {
    require(mass.empty() || mass.size() == graph.n_nodes(), "mass needs one entry for each node");
    Buffer<double> by_node(padded(graph.n_nodes()));
    std::fill(by_node.begin() + graph.n_nodes(), by_node.end(), 0);
    for_each_index(execution, graph.n_nodes(), [&](Offset i) {
      by_node[i] = mass.empty() ? 1 : mass[graph.order()[i]];
      require(by_node[i] >= 0 && by_node[i] <= 1e290, "masses must be from 0 to 1e290");
    });
    return by_node;
  }

  /// Returns the rho to use, and chooses scale_ for it.
  double bounded(double rho, const Execution& execution) {
    const double heaviest = max_over(execution, n_nodes(), [&](Offset i) { return mass_[i]; });
    const double degree = largest_degree_ =
        max_over(execution, n_nodes(), [&](Offset i) { return graph_->degrees()[i]; });
    masses_even_ = max_over(execution, n_nodes(), [&](Offset i) { return heaviest - mass_[i]; }) <
                   0.95 * heaviest;
    if (degree == 0) {
      rho = 0;
    } else if (heaviest > 0) {
      // Beyond these ratios of edges to masses, the solution is at its limit. So rho = 0
      // interpolates the nodes that have no mass, and rho = infinity gives means.
      const double balanced = std::clamp(heaviest / degree, 1e-200, 1e200);
      rho = std::clamp(rho, 1e-100 * balanced, 1e100 * balanced);
    }
    scale_ = unit_scale(std::max(heaviest, rho * degree));
    masses_lead_ = rho * degree < heaviest;
    return rho;
  }

  /// Jacobi needs about 10 sqrt(1 + rho degree / mass) iterations. Up to about 25 of those cost
  /// less than building the hierarchy and cycling through it, or 14 where slices save the most.
  bool is_stiff(double rho, const Execution& execution) const {
    const double limit = !graph_->weighted() && graph_->n_edges() > 8 * n_nodes() ? 1 : 5;
    const double stiff_nodes = sum_over(execution, n_nodes(), [&](Offset i) {
      const double edges = rho * graph_->degrees()[i];
      return edges > 50 * mass_[i] ? 1e9 : edges > limit * mass_[i] ? 1.0 : 0.0;
    });
    return stiff_nodes > 0.1 * static_cast<double>(n_nodes());
  }

  void set_up_multigrid(const std::vector<Level>& levels, const Execution& execution) {
    Stages<double> stages = make_stages(levels, mass_, rho_, execution);
    const double bearable = bearable_rounding(stages, execution);
    if (bearable > 0x1p-25) {
      single_cycle_ = Multigrid<float>(in_single_precision(stages, execution));
      if (!graph_->weighted() && bearable > 0x1p-22 * largest_degree_) {
        exact_slices_ = levels[0].slices.get();
      }
    }
    cycle_ = Multigrid<double>(std::move(stages));
  }

  const Graph* graph_;
  Buffer<double> mass_;
  Deflation deflation_;
  double scale_ = 1;
  double rho_ = 0;
  double largest_degree_ = 0;
  bool masses_lead_ = false, masses_even_ = false;
  Multigrid<double> cycle_;  ///< Empty for Jacobi.
  Multigrid<float> single_cycle_;
  const Slices* exact_slices_ = nullptr;  ///< The faster product, if rounder() can make it exact.
};

}  // namespace detail
}  // namespace lapgraph
