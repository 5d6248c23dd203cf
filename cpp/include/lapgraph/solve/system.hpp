// The matrix M + rho L with its preconditioner, on vectors in node order.
#pragma once

#include <cmath>
#include <optional>

#include "lapgraph/core/product.hpp"
#include "lapgraph/solve/deflation.hpp"
#include "lapgraph/solve/multigrid.hpp"

namespace lapgraph {

enum class Preconditioner { automatic, jacobi, multigrid };

/// The scratch space of a solve, for one caller at a time. Once it has served a solver, further
/// solves with it allocate nothing.
struct SolveWorkspace {
  Buffer<double> start, b, x, residual, direction, product;  ///< Padded, in node order.
  Buffer<double> constants, sums;                            ///< One for each component.
  detail::Multigrid::Workspace cycle;
};

namespace detail {

/// The power of two that brings a positive number to about 1, and so scales without rounding.
inline double unit_scale(double magnitude) {
  return magnitude > 0 ? std::ldexp(1.0, -std::clamp(std::ilogb(magnitude), -1022, 1022)) : 1;
}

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
    if (!cycling) return;
    const std::vector<Level>& levels = laplacian.levels(execution);
    multigrid_.emplace(levels, mass_, rho_, execution);
    if (levels[0].slices.exact()) slices_ = &levels[0].slices;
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
  const Deflation& deflation() const { return deflation_; }

  /// Calls use(first, last) as soon as `out` holds L x on those nodes, and sums what it returns.
  template <class Use>
  double laplacian_times(const double* x, double* out, const Execution& execution,
                         Use&& use) const {
    const Offset block = product_block(n_nodes(), 2 * graph_->n_edges());
    std::fill(out + n_nodes(), out + size(), 0);
    return parallel_sum(execution, size(), block, [&](Offset begin, Offset end) {
      double sum = 0;
      for (Offset first = begin; first < end; first += product_chunk) {
        const Offset last = std::min(first + product_chunk, end);
        if (slices_ != nullptr) {
          slices_->product(x, first, last, out + first);
        } else {
          laplacian_product(*graph_, x, first, std::min(last, n_nodes()), out + first);
        }
        sum += use(first, last);
      }
      return sum;
    });
  }

  /// out = A x. Returns x . A x.
  double multiply(const double* x, double* out, const Execution& execution) const {
    return laplacian_times(x, out, execution, [&](Offset first, Offset last) {
      return sum_over(first, last, [x, out, mass = mass_.data(), rho = rho_](Offset i) {
        return x[i] * (out[i] = mass[i] * x[i] + rho * out[i]);
      });
    });
  }

  /// An approximate solution of A z = r, before deflation. It lives in the workspace.
  double* precondition(const double* r, SolveWorkspace& workspace,
                       const Execution& execution) const {
    if (multigrid_) return multigrid_->apply(r, workspace.cycle, execution);
    workspace.product.resize(size());
    double* z = workspace.product.data();
    for_each_index(execution, n_nodes(), [&](Offset i) {
      z[i] = r[i] / std::max(mass_[i] + rho_ * graph_->degrees()[i], 1e-300);
    });
    return z;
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
    const double degree =
        max_over(execution, n_nodes(), [&](Offset i) { return graph_->degrees()[i]; });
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
  /// less than building the hierarchy and cycling through it.
  bool is_stiff(double rho, const Execution& execution) const {
    const double stiff_nodes = sum_over(execution, n_nodes(), [&](Offset i) {
      const double edges = rho * graph_->degrees()[i];
      return edges > 50 * mass_[i] ? 1e9 : edges > 5 * mass_[i] ? 1.0 : 0.0;
    });
    return stiff_nodes > 0.1 * static_cast<double>(n_nodes());
  }

  const Graph* graph_;
  Buffer<double> mass_;
  Deflation deflation_;
  double scale_ = 1;
  double rho_ = 0;
  bool masses_lead_ = false;
  std::optional<Multigrid> multigrid_;
  const Slices* slices_ = nullptr;  ///< The faster product, where it is exact.
};

}  // namespace detail
}  // namespace lapgraph
