// Loops over a solve's vectors at full vector speed. A solve takes W columns at once, 1 or `wide`,
// and keeps column c of node i at [i * W + c].
#pragma once

#include <cmath>

#include "lapgraph/core/rows.hpp"

namespace lapgraph::detail {

/// The columns that share one pass over the graph.
inline constexpr int wide = 8;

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

/// A number for each column.
template <int W, class Combine = std::plus<>>
struct Each : std::array<double, W> {
  void operator+=(const Each& other) {
    for (int c = 0; c < W; ++c) (*this)[c] = Combine{}((*this)[c], other[c]);
  }
};

struct Larger {
  template <class Real>
  Real operator()(Real a, Real b) const {
    return a > b ? a : b;
  }
};

/// Folds term(i, c) over the nodes [begin, end) from zero, in eight lanes. A term may write its own
/// entry of any vector, and must read no entry that another writes.
template <int W, class Combine = std::plus<>, class Term>
Each<W, Combine> fold(Offset begin, Offset end, Term term) {
  return vectorized([=]() LAPGRAPH_INLINE {
    decltype(term(begin, 0)) lanes[wide] = {};
    Offset i = begin;
    for (; i + wide / W <= end; i += wide / W) {
      LAPGRAPH_LANES
      for (int k = 0; k < wide; ++k) {
        lanes[k] = Combine{}(lanes[k], W == 1 ? term(i + k, 0) : term(i, k));
      }
    }
    for (; W == 1 && i < end; ++i) lanes[0] = Combine{}(lanes[0], term(i, 0));
    Each<W, Combine> total{};
    for (int k = 0; k < wide; ++k) total[k % W] = Combine{}(total[k % W], double{lanes[k]});
    return total;
  });
}

template <int W, class Combine = std::plus<>, class Term>
Each<W, Combine> fold(const Execution& execution, Offset n, Term term) {
  return parallel_sum(execution, n, light_block,
                      [&](Offset begin, Offset end) { return fold<W, Combine>(begin, end, term); });
}

template <int W, class Real>
Each<W> dots(const double* a, const Real* b, Offset n, const Execution& execution) {
  return fold<W>(execution, n, [=](Offset i, int c) { return a[i * W + c] * b[i * W + c]; });
}

template <int W, class Real>
Each<W, Larger> largest_sizes(const Real* x, Offset n, const Execution& execution) {
  return fold<W, Larger>(execution, n, [=](Offset i, int c) { return std::abs(x[i * W + c]); });
}

/// Calls body(i, c), under the rules for a term of fold().
template <int W, class Body>
void each_entry(Offset begin, Offset end, Body body) {
  vectorized([=]() LAPGRAPH_INLINE {
    LAPGRAPH_LANES
    for (Offset i = begin; i < end; ++i) {
      LAPGRAPH_LANES
      for (int c = 0; c < W; ++c) body(i, c);
    }
  });
}

template <int W, class Body>
void each_entry(const Execution& execution, Offset n, Body body) {
  parallel_for(execution, n, light_block,
               [&](Offset begin, Offset end, int) { each_entry<W>(begin, end, body); });
}

/// Scales each column to about 1, and returns the factors.
template <int W>
Each<W> normalise(double* x, Offset n, const Execution& execution) {
  const auto sizes = largest_sizes<W>(x, n, execution);
  Each<W> unit;
  std::transform(sizes.begin(), sizes.end(), unit.begin(), unit_scale);
  each_entry<W>(execution, n, [=](Offset i, int c) { x[i * W + c] *= unit[c]; });
  return unit;
}

}  // namespace lapgraph::detail
