// Deflated, preconditioned conjugate gradients.
#pragma once

#include <cstdio>

#include "lapgraph/solve/system.hpp"

namespace lapgraph {

struct SolveOptions {
  /// The goal for |b - A x| / |b|.
  double rtol = 1e-8;
  /// NotConverged is thrown after this many.
  Offset max_iterations = 1000;
};

struct SolveReport {
  Offset iterations = 0;
  /// |b - A x| / |b|, from a fresh product. It exceeds rtol only if rounding x to doubles does.
  double residual = 0;
};

namespace detail {

/// The sizes against which the iteration judges its progress.
struct Yardsticks {
  double norm;  ///< Of the right-hand side, before it was balanced.
  double base;  ///< Of the largest value that x will be added to.
};

/// Solves for workspace.x, with mean zero on each component, from workspace.b, which is balanced
/// and of about unit size.
inline SolveReport conjugate_gradients(const System& system, Yardsticks sizes, SolveOptions options,
                                       SolveWorkspace& workspace, const Execution& execution) {
  require(options.rtol > 0 && options.rtol < 1, "rtol must lie between 0 and 1");
  const Deflation& deflation = system.deflation();
  const Offset n = system.n_nodes();
  const double rtol = std::max(options.rtol, 1e-15), norm = sizes.norm;
  workspace.x.assign(system.size(), 0);
  workspace.direction.assign(system.size(), 0);
  workspace.product.resize(system.size());
  workspace.residual.clear();
  workspace.residual.append(workspace.b);
  double *const x = workspace.x.data(), *const r = workspace.residual.data();
  double *const p = workspace.direction.data(), *const q = workspace.product.data();

  SolveReport report;
  // Iterates until the recurrence claims convergence, or has nothing left to do.
  const auto iterate = [&] {
    double previous_rz = 0;
    while (true) {
      const double* z = system.precondition(r, workspace, execution);
      deflation.means(z, workspace.sums, execution);
      const auto deflated = [&, mean = workspace.sums.data()](Offset i) {
        return z[i] - mean[deflation.label(i)];
      };
      const SumAndLargest rz = sum_over(execution, n, [&](Offset i) {
        return SumAndLargest{r[i] * deflated(i), {std::abs(deflated(i))}};
      });
      if (rz.sum <= 1e-290) return;
      if (report.iterations++ == options.max_iterations) {
        char message[100];
        std::snprintf(message, sizeof message,
                      "the relative residual is %.1e after %lld iterations", report.residual,
                      static_cast<long long>(options.max_iterations));
        throw NotConverged(message);
      }
      const double beta = previous_rz > 0 ? rz.sum / previous_rz : 0;
      for_each_index(execution, n, [&](Offset i) { p[i] = deflated(i) + beta * p[i]; });
      const double alpha = rz.sum / system.multiply(p, q, execution);
      if (!std::isfinite(alpha)) throw NotConverged("the iteration broke down");
      const SumAndLargest state = sum_over(execution, n, [=](Offset i) {
        const double rest = r[i] -= alpha * q[i];
        return SumAndLargest{rest * rest, {std::abs(x[i] += alpha * p[i])}};
      });
      previous_rz = rz.sum;
      report.residual = std::sqrt(state.sum) / norm;
      if (report.residual > rtol) continue;
      // A light or loosely tied node hardly shows in the residual. It does in z, which estimates
      // the error before this step.
      const double negligible =
          std::max(5 * rtol, 1e-11) * state.largest.value + 1e-15 * sizes.base;
      if (rz.largest.value <= negligible) return;
      deflation.balance(r, workspace.sums,
                        execution);  // or its rounding errors would hide that node
    }
  };

  // The recurrence drifts from the true residual, so start again from that while it helps.
  for (double before = std::numeric_limits<double>::infinity();; before = report.residual) {
    iterate();
    system.multiply(x, q, execution);
    report.residual = std::sqrt(sum_over(execution, n,
                                         [&](Offset i) {
                                           r[i] = workspace.b[i] - q[i];
                                           return r[i] * r[i];
                                         })) /
                      norm;
    if (report.residual <= rtol) return report;
    if (report.residual > before / 2) {
      const double size = std::sqrt(sum_over(execution, n, [=](Offset i) { return x[i] * x[i]; }));
      if (report.residual * norm <= 1e-13 * (size + norm)) return report;  // all of it rounding
      throw NotConverged("the iteration has stalled");
    }
    deflation.balance(r, workspace.sums, execution);
  }
}

}  // namespace detail
}  // namespace lapgraph
