// Neighbours among sparse rows, by Euclidean distance, without making them dense.
#pragma once

#include "lapgraph/core/rows.hpp"
#include "lapgraph/core/small_sort.hpp"
#include "lapgraph/spatial/scan.hpp"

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

namespace detail {

/// The dot products of a query with all the rows. Through the transpose, it meets only the entries
/// that share a column with it. The few columns that many rows share take most of that time, so
/// they are also kept dense, for vector instructions.
class SparseProducts {
 public:
  SparseProducts(const SparseRows& by_column, Offset n)
      : by_column_(by_column), n_(n), dense_start_(by_column.size(), -1) {
    for (Offset column = 0; column < by_column.size(); ++column) {
      const Offset first = by_column.offsets[column], last = by_column.offsets[column + 1];
      if (5 * (last - first) < n) continue;
      dense_start_[column] = dense_.size();
      double* values = dense_.spare(n);
      std::fill_n(values, n, 0);
      for (Offset e = first; e < last; ++e) values[by_column.columns[e]] = by_column.values[e];
      dense_.resize(dense_.size() + n);
    }
  }

  void multiply(const SparseRows& queries, Offset i, double* dots) const {
    std::fill_n(dots, n_, 0);
    const Node* rows = by_column_.columns.data();
    const double* values = by_column_.values.data();
    for (Offset e = queries.offsets[i]; e < queries.offsets[i + 1]; ++e) {
      const Node column = queries.columns[e];
      const double factor = queries.values[e];
      if (dense_start_[column] < 0) {
        const Offset last = by_column_.offsets[column + 1];
        for (Offset f = by_column_.offsets[column]; f < last; ++f)
          dots[rows[f]] += factor * values[f];
        continue;
      }
      vectorized([=, n = n_, dense = dense_.data() + dense_start_[column]]() LAPGRAPH_INLINE {
        for (Offset j = 0; j < n; ++j) dots[j] += factor * dense[j];
      });
    }
  }

 private:
  SparseRows by_column_;
  Offset n_;
  Buffer<Offset> dense_start_;
  Buffer<double> dense_;
};

/// At least the k-th smallest of the values, and not much more: that of the minima of many lanes.
inline double kth_bound(Span<const double> values, Offset k, Buffer<double>& minima,
                        Buffer<double>& scratch) {
  const Offset lanes = std::min(round_up(4 * k, 32), values.size());
  minima.resize(lanes);
  std::fill(minima.begin(), minima.end(), infinity);
  vectorized([=, least = minima.data()]() LAPGRAPH_INLINE {
    for (Offset first = 0; first < values.size(); first += lanes) {
      const double* next = values.data() + first;
      const Offset count = std::min(lanes, values.size() - first);
      for (Offset j = 0; j < count; ++j) least[j] = least[j] < next[j] ? least[j] : next[j];
    }
  });
  return kth_smallest(minima, k, scratch);
}

}  // namespace detail

/// For each query, its neighbours among `rows`, ascending, and their distances. `by_column` is the
/// transpose of `rows`. Distances come from dot products, unless those cancel.
inline Rows<> sparse_neighbors(const SparseRows& rows, const SparseRows& by_column,
                               const SparseRows& queries, SparseQuery wanted,
                               const Execution& execution = {}) {
  const Offset n = rows.size();
  rows.check(by_column.size());
  queries.check(by_column.size());
  by_column.check(n);
  require(wanted.k >= 1 && wanted.k <= n, "k must be from 1 to the number of rows");
  constexpr double tie = 1 + 1e-13, rounding = 1e-11;
  const double widest = std::min(wanted.radius * wanted.radius * tie, 1e300);
  const detail::SparseProducts products(by_column, n);
  Buffer<double> norms(n);
  for (Offset j = 0; j < n; ++j) norms[j] = rows.squared_norm(j);

  const auto write = [&](Offset begin, Offset end, Rows<>& out, int) {
    Buffer<double> squared(n + scan_width, 0), exact, minima, scratch;
    Buffer<Node> close(n + scan_width);
    for (Offset i = begin; i < end; ++i) {
      products.multiply(queries, i, squared.data());
      const double norm = queries.squared_norm(i), apart = wanted.overlapping ? infinity : 0;
      vectorized([=, dots = squared.data(), others = norms.data()]() LAPGRAPH_INLINE {
        for (Offset j = 0; j < n; ++j)
          dots[j] = norm + others[j] - 2 * dots[j] + (dots[j] == 0 ? apart : 0);
      });
      double reach = widest;
      if (wanted.k < n)
        reach = std::min(reach, detail::kth_bound({squared.data(), n}, wanted.k, minima, scratch));
      exact.resize(
          select(squared.data(), n, reach + rounding * (norm + reach), Node{0}, close.data()));
      for (Offset c = 0; c < exact.size(); ++c) {
        const Node j = close[c];
        exact[c] =
            8 * squared[j] > norm + norms[j] ? squared[j] : queries.squared_distance(i, rows, j);
      }
      reach = exact.size() > wanted.k
                  ? std::min(widest, kth_smallest(exact, wanted.k, scratch) * tie)
                  : widest;
      for (Offset c = 0; c < exact.size(); ++c) {
        if (exact[c] > reach) continue;
        out.columns.push_back(close[c]);
        out.values.push_back(std::sqrt(exact[c]));
      }
      out.end_row();
    }
  };
  const Offset block = std::clamp<Offset>(1'000'000 / n, 8, 64);
  return write_rows(queries.size(), block, {0, wanted.most}, execution, write);
}

}  // namespace lapgraph
