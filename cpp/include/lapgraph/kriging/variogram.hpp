// How much a surface changes with distance.
#pragma once

#include <algorithm>
#include <cmath>

#include "lapgraph/core/cpu.hpp"
#include "lapgraph/core/errors.hpp"
#include "lapgraph/core/lanes.hpp"
#include "lapgraph/core/types.hpp"

namespace lapgraph {

/// Half the expected squared difference of a surface at two points. It is a spectrum: the sum, over
/// a ladder of ranges, of a weight times d^2 / (d^2 + range^2). That takes in rough and smooth
/// surfaces, power laws, trends and what a site has of its own, and is valid in any dimension.
class Variogram {
 public:
  static constexpr int terms = 12;

  /// The ranges must be within a factor of 1e16 of each other.
  Variogram(Span<const double> weights, Span<const double> ranges) {
    require(weights.size() == terms && ranges.size() == terms, "a variogram has twelve terms");
    const auto [shortest, longest] = std::minmax_element(ranges.begin(), ranges.end());
    require(*shortest > 0 && *longest < 1e16 * *shortest, "the ranges must be positive and alike");
    unit_ = 1 / (*longest * *longest);
    // As one fraction, the sum costs a single division. No coefficient is negative.
    for (int k = 0; k < terms; ++k) {
      weight_[k] = weights[k];
      rate_[k] = 1 / (ranges[k] * ranges[k]);
      const double rate = rate_[k] / unit_;
      for (int power = k + 1; power > 0; --power) {
        above_[power] += rate * (above_[power - 1] + weight_[k] * below_[power - 1]);
        below_[power] += rate * below_[power - 1];
      }
    }
  }

  double weight(int k) const { return weight_[k]; }
  /// The inverse square of a range.
  double rate(int k) const { return rate_[k]; }

  /// The values at several squared distances, whose chains of arithmetic then overlap.
  template <int Count>
  LAPGRAPH_INLINE void evaluate(const double* squared, double* out) const {
    using Pack = Lanes<double, Count>;
    for (int i = 0; i < Count; ++i) out[i] = std::min(unit_ * squared[i], double{level});
    const Pack x = Pack::load(out);
    Pack above = Pack::all(above_[terms]), below = Pack::all(below_[terms]);
    for (int power = terms - 1; power >= 0; --power) {
      above = above * x + Pack::all(above_[power]);
      below = below * x + Pack::all(below_[power]);
    }
    (above / below).store(out);
  }

  /// The value at a squared distance.
  double operator()(double squared) const {
    double x[4] = {squared};
    evaluate<4>(x, x);
    return x[0];
  }

  /// The variance that a plane leaves unexplained among points whose mean squared distance from
  /// their centre is `spread`.
  double within(double spread) const { return 2 * (*this)(spread) - (*this)(2 * spread); }

  /// The part of that which lives at the scale of the points' spread, and so does not average out.
  double at_scale(double spread) const { return within(spread) - within(spread / 2); }

 private:
  static constexpr double level = 1e6;  // Far beyond the longest range, powers would overflow.

  double weight_[terms], rate_[terms], unit_;
  double above_[terms + 1] = {}, below_[terms + 1] = {1};
};

}  // namespace lapgraph
