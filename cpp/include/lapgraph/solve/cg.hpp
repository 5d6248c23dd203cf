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
  double norm;                     ///< Of the right-hand side, before it was balanced.
  double base;                     ///< Of the largest value that x will be added to.
  bool residual_suffices = false;  ///< Whether a small residual is known to mean a small error.
};

/// Solves for workspace.x, with mean zero on each component, from workspace.b, which is balanced
/// and of about unit size. x and the residual are doubles, and every product is exact to their
/// precision. So the search directions may be floats: rounding only makes them a little worse.
class ConjugateGradients {
 public:
  ConjugateGradients(const System& system, Yardsticks sizes, SolveOptions options,
                     SolveWorkspace& workspace, const Execution& execution)
      : system_(system),
        deflation_(system.deflation()),
        workspace_(workspace),
        execution_(execution),
        sizes_(sizes),
        rtol_(std::max(options.rtol, 1e-15)),
        max_iterations_(options.max_iterations),
        n_(system.n_nodes()) {
    require(options.rtol > 0 && options.rtol < 1, "rtol must lie between 0 and 1");
  }

  SolveReport run() {
    workspace_.x.assign(system_.size(), 0);
    workspace_.product.resize(system_.size());
    workspace_.residual.clear();
    workspace_.residual.append(workspace_.b);
    // The recurrence drifts from the true residual, so start again from that while it helps.
    for (double before = std::numeric_limits<double>::infinity();; before = report_.residual) {
      if (!(system_.suits_floats() && iterate<float>()) && !iterate<double>()) {
        throw NotConverged("the iteration broke down");
      }
      refresh_residual();
      if (report_.residual <= rtol_) return report_;
      if (report_.residual > before / 2) {
        const double* x = workspace_.x.data();
        const double size =
            std::sqrt(sum_over(execution_, n_, [=](Offset i) { return x[i] * x[i]; }));
        if (report_.residual * sizes_.norm <= 1e-13 * (size + sizes_.norm))
          return report_;  // rounding
        throw NotConverged("the iteration has stalled");
      }
      deflation_.balance(workspace_.residual.data(), workspace_.sums, execution_);
    }
  }

 private:
  /// If floats have not finished by now, rounding may be the cause.
  static constexpr Offset most_in_floats = 100;

  /// Goes on until the recurrence claims convergence or has nothing left to do. Returns false if
  /// it cannot in this precision.
  template <class Real>
  bool iterate() {
    constexpr bool single = std::is_same_v<Real, float>;
    workspace_.in<Real>().direction.assign(system_.size(), 0);
    Real* const p = workspace_.in<Real>().direction.data();
    double *const r = workspace_.residual.data(), *const q = workspace_.product.data();
    double previous_rz = 0, p_size = 0, peak = 1;
    while (!single || report_.iterations < most_in_floats) {
      Real* const z = system_.precondition<Real>(r, workspace_, execution_);
      // Where floats do not suit, the rounding error in the sum of r can give z a huge constant.
      if constexpr (!single) deflation_.centre(z, workspace_.sums, execution_);
      const SumAndLargest rz =
          parallel_sum(execution_, n_, light_block, [=](Offset begin, Offset end) {
            return SumAndLargest{sum_lanes(begin, end, [=](Offset i) { return r[i] * z[i]; }),
                                 {largest_size(z, begin, end)}};
          });
      if (rz.sum <= 1e-290) return !single;
      count_iteration();

      // The direction is p less its means, which stay in workspace.sums.
      const auto beta = static_cast<Real>(previous_rz > 0 ? rz.sum / previous_rz : 0);
      p_size = rz.largest.value + beta * p_size;
      const Real rounder = single ? system_.rounder(p_size) : 0;
      deflation_.means(
          [=](Offset i) LAPGRAPH_INLINE { return p[i] = z[i] + beta * p[i] + rounder - rounder; },
          workspace_.sums, execution_);
      const double alpha = rz.sum / system_.multiply(p, workspace_.sums, q, execution_);
      if (!std::isfinite(alpha)) return false;
      step(alpha, p);
      previous_rz = rz.sum;
      const bool small = report_.residual <= rtol_;
      if (small && (sizes_.residual_suffices || is_negligible(rz.largest.value))) return true;
      // The sum of r keeps the rounding errors from when r was large, which the preconditioner
      // would magnify beyond the error that is left.
      peak = std::max(peak, report_.residual);
      if (small || report_.residual < 1e-4 * peak) {
        deflation_.balance(r, workspace_.sums, execution_);
        peak = report_.residual;
      }
    }
    return false;
  }

  void count_iteration() {
    if (report_.iterations++ < max_iterations_) return;
    char message[100];
    std::snprintf(message, sizeof message, "the relative residual is %.1e after %lld iterations",
                  report_.residual, static_cast<long long>(max_iterations_));
    throw NotConverged(message);
  }

  template <class Real>
  void step(double alpha, const Real* p) {
    double *x = workspace_.x.data(), *r = workspace_.residual.data();
    const double* q = workspace_.product.data();
    const double squared = parallel_sum(execution_, n_, light_block, [&](Offset begin, Offset end) {
      return deflation_.sum_with(workspace_.sums, begin, end,
                                 [=](Offset i, double mean) LAPGRAPH_INLINE {
                                   x[i] += alpha * (p[i] - mean);
                                   const double rest = r[i] -= alpha * q[i];
                                   return rest * rest;
                                 });
    });
    report_.residual = std::sqrt(squared) / sizes_.norm;
  }

  /// A light or loosely tied node hardly shows in the residual. It does in the preconditioned one,
  /// whose largest entry estimates the error before the last step.
  bool is_negligible(double error) const {
    const double* x = workspace_.x.data();
    const double size = max_over(execution_, n_, [=](Offset i) { return std::abs(x[i]); });
    return error <= std::max(5 * rtol_, 1e-11) * size + 1e-15 * sizes_.base;
  }

  void refresh_residual() {
    double *r = workspace_.residual.data(), *q = workspace_.product.data();
    const double* b = workspace_.b.data();
    workspace_.sums.assign(deflation_.mass().size(), 0);
    system_.multiply(workspace_.x.data(), workspace_.sums, q, execution_);
    const double squared = sum_over(execution_, n_, [=](Offset i) {
      r[i] = b[i] - q[i];
      return r[i] * r[i];
    });
    report_.residual = std::sqrt(squared) / sizes_.norm;
  }

  const System& system_;
  const Deflation& deflation_;
  SolveWorkspace& workspace_;
  const Execution& execution_;
  Yardsticks sizes_;
  double rtol_;
  Offset max_iterations_, n_;
  SolveReport report_;
};

}  // namespace detail
}  // namespace lapgraph
