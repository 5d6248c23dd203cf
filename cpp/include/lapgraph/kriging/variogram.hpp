// How much a surface changes with distance.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "lapgraph/core/errors.hpp"
#include "lapgraph/core/lanes.hpp"
#include "lapgraph/core/types.hpp"

namespace lapgraph {

/// Half the expected squared difference of a surface at two points a distance d apart. It is a sum
/// of rational quadratic components, sill * d^2 / (d^2 + range^2). Such a sum can be rough or
/// smooth, and is valid in any dimension.
class Variogram {
 public:
  static constexpr int components = 8;
  using Numbers = std::array<double, components>;

  /// The ranges must be within a factor of 1e16 of each other. A sill may be 0.
  Variogram(const Numbers& sills, const Numbers& ranges) : sills_(sills), ranges_(ranges) {
    const auto [shortest, longest] = std::minmax_element(ranges.begin(), ranges.end());
    require(*shortest > 0 && *longest < 1e16 * *shortest, "the ranges must be positive and alike");
    // As one fraction, the sum costs a single division. No coefficient is negative.
    const double unit = 1 / (*longest * *longest);
    double above[components + 1] = {}, below[components + 1] = {1};
    for (int k = 0; k < components; ++k) {
      require(sills[k] >= 0 && ranges[k] > 0, "sills and ranges must not be negative");
      const double rate = 1 / (ranges[k] * ranges[k] * unit);
      for (int power = k + 1; power > 0; --power) {
        above[power] += rate * (above[power - 1] + sills[k] * below[power - 1]);
        below[power] += rate * below[power - 1];
      }
    }
    std::fill_n(unit_, widest, unit);
    std::fill_n(flat_, widest, 1e8);
    for (int power = 0; power <= components; ++power) {
      std::fill_n(above_[power], widest, above[power]);
      std::fill_n(below_[power], widest, below[power]);
    }
  }

  const Numbers& sills() const { return sills_; }
  const Numbers& ranges() const { return ranges_; }

  /// Turns squared distances into semivariances. With several vectors at once, their chains of
  /// arithmetic overlap.
  template <class Pack, int Count>
  LAPGRAPH_INLINE void evaluate(Pack (&x)[Count]) const {
    Pack above[Count], below[Count];
    for (int c = 0; c < Count; ++c) {
      x[c] = lesser(Pack::load(unit_) * x[c], Pack::load(flat_));
      above[c] = Pack::load(above_[components]) * x[c];
      below[c] = Pack::load(below_[components]) * x[c];
    }
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC unroll 1  // Unrolled, GCC finishes each chain before it starts the next.
#endif
    for (int power = components - 1; power > 0; --power) {
      for (int c = 0; c < Count; ++c) {
        above[c] = (above[c] + Pack::load(above_[power])) * x[c];
        below[c] = (below[c] + Pack::load(below_[power])) * x[c];
      }
    }
    for (int c = 0; c < Count; ++c) x[c] = above[c] / (below[c] + Pack::load(below_[0]));
  }

  /// The value at a squared distance.
  double operator()(double squared) const {
    Lanes<double, 4> x[] = {Lanes<double, 4>::all(squared)};
    double values[4];
    evaluate(x);
    x[0].store(values);
    return values[0];
  }

  /// The variance that a plane leaves unexplained among points whose mean squared distance from
  /// their centre is `spread`.
  double within(double spread) const { return 2 * (*this)(spread) - (*this)(2 * spread); }

  /// The part of that which lives at the scale of the spread, and so does not average out of the
  /// points' mean.
  double at_scale(double spread) const {
    return spread > 0 ? std::max(within(spread) - within(spread / 2), 0.0) : 0;
  }

 private:
  static constexpr int widest = 8;

  Numbers sills_, ranges_;
  // Each number fills a vector, since GCC broadcasts to the widest ones lane by lane. Beyond
  // `flat_` the variogram has reached its sill, and the powers would overflow.
  double unit_[widest], flat_[widest];
  double above_[components + 1][widest], below_[components + 1][widest];
};

}  // namespace lapgraph
