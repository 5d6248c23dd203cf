// A polynomial of the matrix that keeps the bottom of its spectrum and damps the rest.
#pragma once

#include "lapgraph/spectrum/stencil.hpp"

namespace lapgraph {

/// The part of the spectrum to damp. No eigenvalue may lie above it.
struct Damped {
  double from, to;
};

namespace detail {

struct FilterScratch {
  Panel<float> source, current, previous;
};

template <int Width>
void filter_panel(const Stencil& matrix, Block<double> x, Block<const float> residuals,
                  const double* values, Damped damped, int degree, FilterScratch& scratch,
                  const Execution& execution) {
  using Row = Lanes<float, Width>;
  const double centre = (damped.to + damped.from) / 2, radius = (damped.to - damped.from) / 2;
  float* const source = scratch.source.data();
  float *current = scratch.current.data(), *previous = scratch.previous.data();

  // With t(S) = (centre - S) / radius, T_d(t(S)) x = gain_d x + z_d for gain_d = T_d(t(value)).
  // Without residuals, z_d is all of it.
  const Offset n = matrix.size();
  const bool driven = residuals.data != nullptr;
  matrix.for_each_node(execution, [=](Offset i) {
    const Offset ahead = std::min(i + 32, n - 1);
    if (driven) {
      prefetch_row<Width>(residuals[ahead]);
      std::copy_n(residuals[i], Width, source + i * Width);
      std::fill_n(current + i * Width, Width, 0.0f);
    } else {
      prefetch_row<Width>(x[ahead]);
      for (int k = 0; k < Width; ++k) current[i * Width + k] = static_cast<float>(x[i][k]);
    }
    std::fill_n(previous + i * Width, Width, 0.0f);
  });

  double gain[Width], previous_gain[Width] = {};
  std::fill_n(gain, Width, 1.0);
  for (int step = 0; step < degree; ++step) {
    const double slope = (step == 0 ? 1 : 2) / radius;
    float drive[Width];
    for (int k = 0; k < Width; ++k) {
      drive[k] = static_cast<float>(slope * gain[k]);
      const double next = slope * (centre - values[k]) * gain[k] - previous_gain[k];
      previous_gain[k] = std::exchange(gain[k], next);
    }
    const auto keep = static_cast<float>(slope * centre), drop = static_cast<float>(slope);
    const auto advance = [=, &drive](Offset i, const Row& z, const Row& product) LAPGRAPH_INLINE {
      const Offset at = i * Width, later = at + rows_ahead * Width;
      prefetch_row<Width>(previous + later);
      const Row next = keep * z - drop * product - Row::load(previous + at);
      if (!driven) return next.store(previous + at);
      prefetch_row<Width>(source + later);
      (next - Row::load(drive) * Row::load(source + at)).store(previous + at);
    };
    matrix.for_each_stretch(execution, [&](Offset begin, Offset end) {
      matrix.apply<Width>(current, packed<Width>, begin, end, advance);
    });
    std::swap(current, previous);
  }

  double of_x[Width], of_z[Width];
  for (int k = 0; k < Width; ++k) {
    of_z[k] = 1 / std::max(std::abs(gain[k]), 1.0);
    of_x[k] = driven ? gain[k] * of_z[k] : 0;
  }
  matrix.for_each_node(execution, [&](Offset i) {
    prefetch_row<Width>(x[std::min(i + 32, n - 1)]);
    for (int k = 0; k < Width; ++k) x[i][k] = of_x[k] * x[i][k] + of_z[k] * current[i * Width + k];
  });
}

}  // namespace detail

/// Multiplies column j of x by a Chebyshev polynomial of S, of degree at least degrees[j] and
/// scaled so that a nearly converged column keeps its length.
///
/// It works in single precision, at twice the speed. Given the `residuals` S x - x diag(values),
/// the recurrence runs on the change to x, whose rounding shrinks with them: so it still leads to
/// eigenvectors in double precision. With a null block it is a little faster, and rounds x itself.
inline void chebyshev_filter(const Stencil& matrix, Block<double> x, Block<const float> residuals,
                             const double* values, const int* degrees, Damped damped,
                             const Execution& execution = {}) {
  const Offset n = matrix.size();
  detail::FilterScratch scratch{{n, x.columns}, {n, x.columns}, {n, x.columns}};
  const Offset needed =
      std::find_if(degrees, degrees + x.columns, [](int d) { return d > 0; }) - degrees;
  const auto filter = [&](Offset first, auto width) {
    const int degree = *std::max_element(degrees + first, degrees + first + width);
    if (degree < 1) return;
    detail::filter_panel<decltype(width)::value>(
        matrix, x.from(first), residuals.data ? residuals.from(first) : residuals, values + first,
        damped, degree, scratch, execution);
  };
  for_each_panel<float>(x.columns, filter, needed - needed % block_step);
}

}  // namespace lapgraph
