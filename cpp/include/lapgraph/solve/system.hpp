// The matrix M + rho L^s, on padded vectors in node order.
#pragma once

#include "lapgraph/solve/deflation.hpp"
#include "lapgraph/solve/laplacian.hpp"

namespace lapgraph::detail {

class System {
 public:
  /// `mass` is in node order. The matrix is scaled so that its entries are at most about 1,
  /// whatever the units of the weights, the masses and rho. deflate() completes it.
  System(const Graph& graph, Buffer<double> mass, double rho, int order, const Execution& execution)
      : graph_(&graph), mass_(std::move(mass)), order_(order) {
    require(rho >= 0, "rho must not be negative");
    const Offset n = n_nodes();
    mass_.resize(size());
    std::fill(mass_.begin() + n, mass_.end(), 0);
    const double heaviest = max_over(execution, n, [&](Offset i) {
      require(mass_[i] >= 0 && mass_[i] <= 1e290, "masses must be from 0 to 1e290");
      return mass_[i];
    });
    masses_even_ =
        max_over(execution, n, [&](Offset i) { return heaviest - mass_[i]; }) < 0.95 * heaviest;
    largest_degree_ = largest_sizes<1>(graph.degrees().data(), n, execution)[0];
    if (order > 1) unit_ = unit_scale(largest_degree_);
    const double degree = power(largest_degree_);
    for (int s = 0; s < order; ++s) rho /= unit_;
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
    rho_ = scale_ * rho;
    for_each_index(execution, n, [&](Offset i) { mass_[i] *= scale_; });
  }

  void deflate(const Components& components, const Execution& execution) {
    deflation_ = Deflation(components, {mass_.data(), n_nodes()}, execution);
  }

  const Graph& graph() const { return *graph_; }
  Offset n_nodes() const { return graph_->n_nodes(); }
  /// The length of its vectors, whose entries past n_nodes() are zero.
  Offset size() const { return padded(n_nodes()); }
  int order() const { return order_; }
  /// The factor between this matrix and the one that was asked for.
  double scale() const { return scale_; }
  Span<const double> mass() const { return mass_; }
  /// The matrix is M + (root() L)^s.
  double root() const { return unit_ * std::pow(rho_, 1.0 / order_); }
  /// About what the edges add to a node's diagonal.
  double stiffness(Offset node) const { return rho_ * power(graph_->degrees()[node]); }
  double largest_degree() const { return largest_degree_; }
  /// Whether the largest stiffness is below the largest mass.
  bool masses_lead() const { return masses_lead_; }
  bool mass_leads(Offset node) const { return stiffness(node) < mass_[node]; }
  /// Whether no mass is far below the others, so that a small residual means a small error.
  bool masses_even() const { return masses_even_; }
  const Deflation& deflation() const { return deflation_; }

  /// out = (loads M + rho L^s) v, where v is x less the `constants` of its component. Returns the
  /// products of v and out. Slices may stand in for L where their product is exact.
  template <int W, class Real>
  Each<W> multiply(const Real* x, Span<const double> constants, Each<W> loads, double* out,
                   Buffer<double>& spare, const Slices* exact, const Execution& execution) const {
    const Rows<>& rows = graph_->adjacency();
    const auto pass = [&](const auto* in, auto finish) {
      const Offset block = product_block(n_nodes(), rows.columns.size());
      return parallel_sum(execution, n_nodes(), block, [&](Offset begin, Offset end) {
        Each<W> sum{};
        for (; begin < end; begin += chunk) {
          const Offset last = std::min(begin + chunk, end);
          if constexpr (W == 1 && std::is_same_v<decltype(in), const float*>) {
            if (exact != nullptr) {
              float edges[chunk];
              exact->product(in, begin, std::min(begin + chunk, size()), edges);
              sum += finish(edges, begin, last);
              continue;
            }
          }
          double edges[chunk * W];
          block_product<W>(rows, rows.values.data(), in, begin, last, edges);
          sum += finish(edges, begin, last);
        }
        return sum;
      });
    };
    const auto add_masses = [&](const auto* edges, Offset first, Offset last) {
      const auto term = [=, mass = mass_.data(), rho = rho_ * unit_](
                            Offset i, int c, double constant) LAPGRAPH_INLINE {
        const double v = x[i * W + c] - constant;
        return v * (out[i * W + c] = loads[c] * mass[i] * v + rho * edges[(i - first) * W + c]);
      };
      return deflation_.sum_with<W>(constants, first, last, term);
    };
    if constexpr (std::is_same_v<Real, double>) {
      spare.resize((order_ - 1) * size() * W);
      const double* in = x;
      for (double* to = spare.begin(); to < spare.end(); in = to, to += size() * W) {
        pass(in, [to, unit = unit_](const double* edges, Offset first, Offset last) {
          each_entry<1>(first * W, last * W,
                        [=](Offset e, int) { to[e] = unit * edges[e - first * W]; });
          return Each<W>{};
        });
      }
      return pass(in, add_masses);
    } else {
      return pass(x, add_masses);
    }
  }

 private:
  double power(double degree) const {
    double result = unit_ * degree;
    for (int s = 1; s < order_; ++s) result *= unit_ * degree;
    return result;
  }

  const Graph* graph_;
  Buffer<double> mass_;
  int order_;
  Deflation deflation_;
  double scale_ = 1, rho_ = 0, largest_degree_ = 0;
  double unit_ = 1;  ///< Multiplies L, so that its powers stay in range.
  bool masses_lead_ = false, masses_even_ = false;
};

}  // namespace lapgraph::detail
