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
    double above[terms + 1] = {}, below[terms + 1] = {1};
    for (int k = 0; k < terms; ++k) {
      weight_[k] = weights[k];
      rate_[k] = 1 / (ranges[k] * ranges[k]);
      const double rate = rate_[k] / unit_;
      for (int power = k + 1; power > 0; --power) {
        above[power] += rate * (above[power - 1] + weight_[k] * below[power - 1]);
        below[power] += rate * below[power - 1];
      }
    }
    for (int power = 0; power <= terms; ++power) {
      std::fill_n(above_[power], widest, above[power]);
      std::fill_n(below_[power], widest, below[power]);
    }
  }

  double weight(int k) const { return weight_[k]; }
  /// The inverse square of a range.
  double rate(int k) const { return rate_[k]; }

  /// The values at `Count` vectors of squared distances, whose chains of arithmetic then overlap.
  template <class Pack, int Count>
  LAPGRAPH_INLINE void evaluate(const double* squared, double* out) const {
    LAPGRAPH_LANES
    for (int i = 0; i < Count * Pack::width; ++i) {
      const double scaled = unit_ * squared[i];
      out[i] = scaled < level ? scaled : level;
    }
    Pack above[Count], below[Count];
    for (int c = 0; c < Count; ++c)
      above[c] = Pack::load(above_[terms]), below[c] = Pack::load(below_[terms]);
    for (int power = terms - 1; power >= 0; --power) {
      for (int c = 0; c < Count; ++c) {
        const Pack x = Pack::load(out + c * Pack::width);
        above[c] = above[c] * x + Pack::load(above_[power]);
        below[c] = below[c] * x + Pack::load(below_[power]);
      }
    }
    for (int c = 0; c < Count; ++c) (above[c] / below[c]).store(out + c * Pack::width);
  }

  /// The value at a squared distance.
  double operator()(double squared) const {
    double x[4] = {squared};
    evaluate<Lanes<double, 4>, 1>(x, x);
    return x[0];
  }

  /// The variance that a plane leaves unexplained among points whose mean squared distance from
  /// their centre is `spread`.
  double within(double spread) const { return 2 * (*this)(spread) - (*this)(2 * spread); }

  /// The part of that which lives at the scale of the points' spread, and so does not average out.
  double at_scale(double spread) const { return within(spread) - within(spread / 2); }

 private:
  static constexpr double level = 1e6;  // Far beyond the longest range, powers would overflow.
  static constexpr int widest = 8;

  double weight_[terms], rate_[terms], unit_;
  // Each coefficient fills a vector, since GCC broadcasts to the widest ones lane by lane.
  double above_[terms + 1][widest], below_[terms + 1][widest];
};

}  // namespace lapgraph
