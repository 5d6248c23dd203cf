// Short stretches of a solve's vectors: scaling, and reductions at full vector speed.
#pragma once

#include <cmath>

#include "lapgraph/core/rows.hpp"

namespace lapgraph::detail {

/// Vectors are worked on this many nodes at a time, and reused while in the fastest cache.
inline constexpr Offset chunk = 256;

/// A number of nodes that is worth a thread's while in a product; a multiple of chunk.
inline Offset product_block(Offset n, Offset entries) {
  return round_up(rows_per_block(n, static_cast<double>(entries), 65536), chunk);
}

/// The power of two that brings a positive number to about 1, and so scales without rounding.
inline double unit_scale(double magnitude) {
  return magnitude > 0 ? std::ldexp(1.0, -std::clamp(std::ilogb(magnitude), -1022, 1022)) : 1;
}

/// Folds term(i) over [begin, end) from zero, in eight lanes.
template <class Term, class Combine>
auto fold_lanes(Offset begin, Offset end, Term term, Combine combine) {
  return vectorized([=]() LAPGRAPH_INLINE {
    decltype(term(begin)) lanes[8] = {}, total = 0;
    Offset i = begin;
    for (; i + 8 <= end; i += 8) {
      LAPGRAPH_LANES
      for (int lane = 0; lane < 8; ++lane) lanes[lane] = combine(lanes[lane], term(i + lane));
    }
    for (; i < end; ++i) total = combine(total, term(i));
    for (const auto lane : lanes) total = combine(total, lane);
    return total;
  });
}

/// The sum of term(i), which may write entry i of any vector but read only entries i.
template <class Term>
double sum_lanes(Offset begin, Offset end, Term term) {
  return fold_lanes(begin, end, term, [](double a, double b) { return a + b; });
}

template <class Real>
double largest_size(const Real* x, Offset begin, Offset end) {
  return fold_lanes(
      begin, end, [=](Offset i) { return std::abs(x[i]); },
      [](Real a, Real b) { return a > b ? a : b; });
}

}  // namespace lapgraph::detail
