// Solving (M + rho L) x = b, and Laplacian smoothing.
#pragma once

#include "lapgraph/solve/cg.hpp"

namespace lapgraph {

/// A solver for M + rho L, where M is diagonal. All its vectors are in the caller's row order.
/// Immutable: threads may share it, each with a workspace of its own. The Laplacian must outlive
/// it.
class Solver {
 public:
  /// Empty `mass` means ones.
  Solver(const Laplacian& laplacian, double rho, Span<const double> mass = {},
         Preconditioner preconditioner = Preconditioner::automatic, const Execution& execution = {})
      : system_(laplacian, mass, rho, preconditioner, execution) {}

  Offset size() const { return system_.n_nodes(); }

  /// On a component with no mass the matrix is singular: b must sum to zero there, and x will.
  SolveReport solve(Span<const double> b, Span<double> x, SolveWorkspace& workspace,
                    SolveOptions options = {}, const Execution& execution = {}) const {
    const double unit = load(b, x, workspace.b, execution, [](Offset) { return true; });
    const double norm = norm_of(workspace.b, execution);
    const double unsolvable = split_constants(workspace, execution);
    require(unsolvable <= std::max(options.rtol, 1e-14) * norm,
            "the system is singular and has no solution: b must sum to zero on each component "
            "where the matrix is a Laplacian");
    const Buffer<double>& constants = workspace.constants;
    const double base =
        max_over(0, constants.size(), [&](Offset c) { return std::abs(constants[c]); });
    const SolveReport report = detail::ConjugateGradients(system_, {norm, base / system_.scale()},
                                                          options, workspace, execution)
                                   .run();
    store(x, execution, [&](Offset i) { return unscaled(workspace.x[i], i, unit, workspace); });
    return report;
  }

  /// x = B b for a fixed symmetric B close to the (pseudo)inverse: one step of the preconditioner.
  /// It may round as floats do.
  void precondition(Span<const double> b, Span<double> x, SolveWorkspace& workspace,
                    const Execution& execution = {}) const {
    const double unit = load(b, x, workspace.b, execution, [](Offset) { return true; });
    split_constants(workspace, execution);
    const auto finish = [&](const auto* z) {
      deflation().means([z](Offset i) { return z[i]; }, workspace.sums, execution);
      store(x, execution, [&](Offset i) {
        return unscaled(z[i] - workspace.sums[deflation().label(i)], i, unit, workspace);
      });
    };
    const double* r = workspace.b.data();
    if (system_.suits_floats()) return finish(system_.precondition<float>(r, workspace, execution));
    finish(system_.precondition<double>(r, workspace, execution));
  }

  /// Laplacian smoothing: f minimises sum(mass (y - f)^2) + rho f.Lf. y is not read where the mass
  /// is zero, and a component with no mass at all gets the overall weighted mean of y. The
  /// tolerance is relative to the variation of y, so an offset costs no accuracy.
  SolveReport smooth(Span<const double> y, Span<double> f, SolveWorkspace& workspace,
                     SolveOptions options = {}, const Execution& execution = {}) const {
    const Span<const double> mass = system_.mass();
    Buffer<double>& b = workspace.b;
    const double unit = load(y, f, workspace.x, execution, [&](Offset i) { return mass[i] > 0; });
    centre(workspace, execution);
    const bool from_labels = choose_start(workspace, execution);
    const double b_unit =
        detail::unit_scale(max_over(execution, size(), [&](Offset i) { return std::abs(b[i]); }));
    for_each_index(execution, size(), [&](Offset i) { b[i] *= b_unit; });
    const double norm = norm_of(b, execution);  // Balancing may leave nothing but rounding error.
    Buffer<double>& shifts = workspace.shifts;
    deflation().balance(b.data(), shifts, execution);
    for (Offset c = 0; c < shifts.size(); ++c) {
      const double total = deflation().mass()[c] * system_.scale();
      shifts[c] = from_labels && total > 0 ? shifts[c] / total : 0;
    }

    const SolveReport report =
        detail::ConjugateGradients(system_, {norm, b_unit, system_.masses_even()}, options,
                                   workspace, execution)
            .run();
    store(f, execution, [&](Offset i) {
      const Node c = deflation().label(i);
      const double step = (shifts[c] + workspace.x[i]) / b_unit;
      if (from_labels && system_.mass_leads(i)) return y[system_.graph().order()[i]] + step / unit;
      return (workspace.constants[c] + step) / unit;
    });
    return report;
  }

 private:
  const detail::Deflation& deflation() const { return system_.deflation(); }

  /// Copies the wanted entries into node order, scaled to about 1. Returns the factor.
  template <class Wanted>
  double load(Span<const double> in, Span<double> result, Buffer<double>& out,
              const Execution& execution, Wanted&& wanted) const {
    require(in.size() == size() && result.size() == size(), "vectors need one entry for each node");
    const Node* order = system_.graph().order().data();
    out.resize(system_.size());
    std::fill(out.begin() + size(), out.end(), 0);
    const double unit = detail::unit_scale(max_over(execution, size(), [&](Offset i) {
      prefetch(&in[order[std::min(i + 32, size() - 1)]]);
      out[i] = wanted(i) ? in[order[i]] : 0;
      require(std::isfinite(out[i]), "the right-hand side must be finite");
      return std::abs(out[i]);
    }));
    for_each_index(execution, size(), [&](Offset i) { out[i] *= unit; });
    return unit;
  }

  template <class Value>
  void store(Span<double> out, const Execution& execution, Value&& value) const {
    const Node* order = system_.graph().order().data();
    for_each_index(execution, size(), [&](Offset i) { out[order[i]] = value(i); });
  }

  /// Never zero, since residuals are divided by it.
  static double norm_of(Span<const double> v, const Execution& execution) {
    return std::max(std::sqrt(sum_over(execution, v.size(), [&](Offset i) { return v[i] * v[i]; })),
                    1e-300);
  }

  /// Balances workspace.b, and leaves each component's mean of the solution in workspace.constants.
  /// Returns the norm of the part of b that no x can match.
  double split_constants(SolveWorkspace& workspace, const Execution& execution) const {
    Buffer<double>& constants = workspace.constants;
    deflation().balance(workspace.b.data(), constants, execution);
    double squared = 0;
    for (Offset c = 0; c < constants.size(); ++c) {
      const double mass = deflation().mass()[c];
      if (mass == 0) squared += constants[c] * constants[c] / deflation().components().size[c];
      constants[c] = mass == 0 ? 0 : constants[c] / mass;
    }
    return std::sqrt(squared);
  }

  double unscaled(double x, Offset i, double unit, const SolveWorkspace& workspace) const {
    return (workspace.constants[deflation().label(i)] + x * system_.scale()) / unit;
  }

  /// Moves each component's mean from workspace.x to workspace.constants.
  void centre(SolveWorkspace& workspace, const Execution& execution) const {
    Buffer<double>&y = workspace.x, &means = workspace.constants;
    const Span<const double> totals = deflation().mass();
    const double total = std::accumulate(totals.begin(), totals.end(), 0.0);
    require(total > 0, "at least one node must have a label and a positive weight");
    deflation().means([&y](Offset i) { return y[i]; }, means, execution);
    double overall = 0;
    for (Offset c = 0; c < means.size(); ++c) overall += totals[c] / total * means[c];
    for (Offset c = 0; c < means.size(); ++c) means[c] = totals[c] > 0 ? means[c] : overall;
    for_each_index(execution, size(), [&](Offset i) {
      y[i] = system_.mass()[i] > 0 ? y[i] - means[deflation().label(i)] : 0;
    });
  }

  /// Smoothing starts from the means, or if that leaves the smaller residual, from the labels of
  /// the nodes whose mass leads. Elsewhere a label across a heavy edge would add its rounding
  /// error. Takes the centred labels from workspace.x, and leaves the residual in workspace.b.
  bool choose_start(SolveWorkspace& workspace, const Execution& execution) const {
    const Span<const double> mass = system_.mass();
    Buffer<double>&b = workspace.b, &start = workspace.x, &other = workspace.residual;
    b.assign(system_.size(), 0);
    const double from_means =
        max_over(execution, size(), [&](Offset i) { return std::abs(b[i] = mass[i] * start[i]); });
    if (!system_.masses_lead()) return false;

    for_each_index(execution, size(), [&](Offset i) { start[i] *= system_.mass_leads(i); });
    other.assign(system_.size(), 0);
    const Graph& graph = system_.graph();
    parallel_for(execution, size(), detail::product_block(size(), 2 * graph.n_edges()),
                 [&](Offset begin, Offset end, int) {
                   laplacian_product(graph, start.data(), begin, end, &other[begin]);
                 });
    const double from_labels = max_over(execution, size(), [&](Offset i) {
      return std::abs(other[i] = (system_.mass_leads(i) ? 0 : b[i]) - system_.rho() * other[i]);
    });
    if (from_labels < from_means) b.swap(other);
    return from_labels < from_means;
  }

  detail::System system_;
};

/// Laplacian smoothing in one call: the f that minimises |y - f|^2 + rho f.Lf.
inline SolveReport smooth(const Graph& graph, Span<const double> y, double rho, Span<double> f,
                          SolveOptions options = {}, const Execution& execution = {}) {
  const Laplacian laplacian(graph);
  SolveWorkspace workspace;
  return Solver(laplacian, rho, {}, Preconditioner::automatic, execution)
      .smooth(y, f, workspace, options, execution);
}

}  // namespace lapgraph
