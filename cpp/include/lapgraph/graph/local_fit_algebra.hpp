// Dense algebra on the few dozen neighbours of one point.
#pragma once

#include <cmath>

#include "lapgraph/core/buffer.hpp"
#include "lapgraph/core/cpu.hpp"
#include "lapgraph/core/errors.hpp"
#include "lapgraph/core/parallel.hpp"

namespace lapgraph::detail {

inline double sum(Span<const double> x) {
  return sum_over(0, x.size(), [&](Offset i) { return x[i]; });
}

inline double dot(const double* x, const double* y, Offset n) {
  return sum_over(0, n, [&](Offset i) { return x[i] * y[i]; });
}

/// x -= factor * y.
inline void subtract(double* x, double factor, const double* y, Offset n) {
  for (Offset i = 0; i < n; ++i) x[i] -= factor * y[i];
}

/// Scales x to sum to one.
inline void normalize(Span<double> x) {
  const double factor = 1 / sum(x);
  for (double& entry : x) entry *= factor;
}

/// A positive definite matrix, given by its upper triangle and factored in place as U'U.
class SmallCholesky {
 public:
  void resize(Offset size) {
    size_ = size;
    stride_ = size + lanes;
    entries_.resize(size * stride_);
    for (Offset i = 0; i < size; ++i) std::fill_n(row(i) + size, lanes, 0);
  }

  double* row(Offset i) { return entries_.data() + i * stride_; }

  /// The diagonal is left holding the inverses of the pivots.
  void factor() {
    vectorized([u = entries_.data(), n = size_, stride = stride_]() LAPGRAPH_INLINE {
      for (Offset i = 0; i < n; ++i) {
        double* target = u + i * stride;
        const double diagonal = target[i];
        // A strip of the row stays in registers while every row above is subtracted from it.
        for (Offset j = i; j < n; j += lanes) {
          double strip[lanes];
          for (int lane = 0; lane < lanes; ++lane) strip[lane] = target[j + lane];
          for (const double* above = u; above != target; above += stride) {
            const double factor = above[i];
            LAPGRAPH_LANES
            for (int lane = 0; lane < lanes; ++lane) strip[lane] -= factor * above[j + lane];
          }
          for (int lane = 0; lane < lanes; ++lane) target[j + lane] = strip[lane];
        }
        // Rounding must not turn a nearly singular matrix into NaN.
        const double inverse = 1 / std::sqrt(std::max(target[i], 1e-14 * diagonal));
        for (Offset j = i + 1; j < n; ++j) target[j] *= inverse;
        target[i] = inverse;
      }
    });
  }

  void solve(double* x) {
    for (Offset i = 0; i < size_; ++i) {
      x[i] *= row(i)[i];
      subtract(x + i + 1, x[i], row(i) + i + 1, size_ - i - 1);
    }
    for (Offset i = size_ - 1; i >= 0; --i) {
      x[i] = (x[i] - dot(row(i) + i + 1, x + i + 1, size_ - i - 1)) * row(i)[i];
    }
  }

 private:
  static constexpr int lanes = 16;  // Rows are padded with this many zeros.
  Offset size_ = 0, stride_ = 0;
  Buffer<double> entries_;
};

}  // namespace lapgraph::detail
