// Neighbours among sparse rows, by Euclidean distance, without making them dense.
#pragma once

#include "lapgraph/core/rows.hpp"
#include "lapgraph/core/small_sort.hpp"
#include "lapgraph/spatial/space.hpp"

namespace lapgraph {

/// A matrix in the caller's memory, in compressed rows whose columns ascend.
struct SparseRows {
  Span<const Offset> offsets;
  Span<const Node> columns;
  Span<const double> values;

  Offset size() const { return offsets.size() - 1; }

  void check(Offset n_columns) const {
    require(size() >= 0 && size() <= max_nodes && offsets[0] == 0 &&
                offsets[size()] == columns.size() && values.size() == columns.size() &&
                std::is_sorted(offsets.begin(), offsets.end()),
            "the offsets of sparse rows must rise from 0 to the number of entries");
    for (const Node j : columns) require(j >= 0 && j < n_columns, "a column is out of range");
    for (const double x : values) require(std::abs(x) <= 1e140, "values must be below 1e140");
  }

  double squared_norm(Offset row) const {
    return sum_over(offsets[row], offsets[row + 1],
                    [&](Offset e) { return values[e] * values[e]; });
  }

  /// Term by term, so that it is symmetric, and 0 between equal rows.
  double squared_distance(Offset row, const SparseRows& other, Offset other_row) const {
    Offset a = offsets[row], b = other.offsets[other_row];
    const Offset a_end = offsets[row + 1], b_end = other.offsets[other_row + 1];
    double sum = 0;
    while (a < a_end && b < b_end) {
      const bool ours = columns[a] <= other.columns[b], theirs = other.columns[b] <= columns[a];
      const double step = values[a] * ours - other.values[b] * theirs;
      sum += step * step;
      a += ours;
      b += theirs;
    }
    for (; a < a_end; ++a) sum += values[a] * values[a];
    for (; b < b_end; ++b) sum += other.values[b] * other.values[b];
    return sum;
  }
};

struct SparseQuery {
  Offset k;                  ///< The nearest so many, with all that tie with the last,
  double radius = infinity;  ///< but none farther than this.
  bool overlapping = false;  ///< Leave out the rows whose dot product with the query is 0.
  double most = infinity;    ///< More entries are refused with TooManyEdges.
};

/// For each query, its neighbours among `rows`, ascending, and their distances. `by_column` is the
/// transpose of `rows`: through it a query meets only the entries that share a column with it.
/// The dot products screen, and distances taken term by term decide.
inline Rows<> sparse_neighbors(const SparseRows& rows, const SparseRows& by_column,
                               const SparseRows& queries, SparseQuery wanted,
                               const Execution& execution = {}) {
  const Offset n = rows.size();
  rows.check(by_column.size());
  queries.check(by_column.size());
  by_column.check(n);
  require(wanted.k >= 1 && wanted.k <= n, "k must be from 1 to the number of rows");
  constexpr double tie = 1 + 1e-13, cancellation = 1e-11;
  Buffer<double> norms(n);
  for (Offset j = 0; j < n; ++j) norms[j] = rows.squared_norm(j);

  const auto write = [&](Offset begin, Offset end, Rows<>& out, int) {
    Buffer<double> dots(n, 0), bounds, scratch;
    Buffer<Node> close;
    for (Offset i = begin; i < end; ++i) {
      for (Offset e = queries.offsets[i]; e < queries.offsets[i + 1]; ++e) {
        const Node column = queries.columns[e];
        const double value = queries.values[e];
        for (Offset f = by_column.offsets[column]; f < by_column.offsets[column + 1]; ++f) {
          dots[by_column.columns[f]] += value * by_column.values[f];
        }
      }
      const double norm = queries.squared_norm(i);
      const auto estimate = [&](Offset j, double error) {
        return (norm + norms[j]) * (1 + error) - 2 * dots[j];
      };
      double reach = wanted.radius * wanted.radius * tie;
      const auto tighten = [&] {
        if (bounds.size() < wanted.k) return;
        reach = std::min(reach, kth_smallest(bounds, wanted.k, scratch) * tie);
      };
      close.clear();
      bounds.clear();
      for (Offset j = 0, tighten_at = 2 * wanted.k; j < n; ++j) {
        if (estimate(j, -cancellation) > reach || (wanted.overlapping && dots[j] == 0)) continue;
        close.push_back(static_cast<Node>(j));
        bounds.push_back(estimate(j, cancellation));
        if (bounds.size() < tighten_at) continue;
        tighten();
        tighten_at += tighten_at / 2;
      }
      tighten();
      bounds.clear();
      for (const Node j : close) {
        if (estimate(j, -cancellation) > reach) continue;
        close[bounds.size()] = j;
        bounds.push_back(queries.squared_distance(i, rows, j));
      }
      tighten();
      for (Offset c = 0; c < bounds.size(); ++c) {
        if (bounds[c] > reach) continue;
        out.columns.push_back(close[c]);
        out.values.push_back(std::sqrt(bounds[c]));
      }
      out.end_row();
      std::fill(dots.begin(), dots.end(), 0);
    }
  };
  const Offset block = std::clamp<Offset>(1'000'000 / n, 4, 64);
  return write_rows(queries.size(), block, {0, wanted.most}, execution, write);
}

}  // namespace lapgraph
