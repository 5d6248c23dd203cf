// Graphs from and to compressed sparse row matrices in the caller's own order.
#pragma once

#include <cmath>

#include "lapgraph/core/graph.hpp"
#include "lapgraph/core/locality.hpp"
#include "lapgraph/core/small_sort.hpp"

namespace lapgraph {

namespace detail {

/// Writes the matrix with row and column i renamed to name[i], each row sorted. Weights are
/// skipped when `values` is null. Index is the type of the written columns.
template <class Index>
void write_renamed(const Rows<>& rows, Span<const Node> name, Offset* offsets, Index* columns,
                   double* values, const Execution& execution) {
  const Offset n = rows.size();
  offsets[0] = 0;
  for_each_index(execution, n, [&](Offset i) { offsets[name[i] + 1] = rows.length(i); });
  std::partial_sum(offsets, offsets + n + 1, offsets);

  struct Scratch {
    Buffer<Node> keys, sorting;
  };
  PerWorker<Scratch> scratch(execution);
  const Offset block = rows_per_block(n, static_cast<double>(rows.columns.size()));
  parallel_for(execution, n, block, [&](Offset begin, Offset end, int worker) {
    Buffer<Node>& keys = scratch[worker].keys;
    for (Offset i = begin; i < end; ++i) {
      // The rows land all over the output, so fetch their places ahead.
      if (i + 8 < end) prefetch(offsets + name[i + 8]);
      if (i + 4 < end) {
        const Offset* ahead = offsets + name[i + 4];
        prefetch(columns + ahead[0]);
        prefetch(columns + (ahead[0] + ahead[1]) / 2);
        prefetch(columns + ahead[1]);
      }
      const Span<const Node> row = rows[i];
      keys.resize(row.size());
      for (Offset k = 0; k < row.size(); ++k) keys[k] = name[row[k]];
      const Offset source = rows.offsets[i], target = offsets[name[i]];
      sort_distinct(keys, scratch[worker].sorting, [&](Node from, Node to) {
        columns[target + to] = keys[from];
        if (values != nullptr) values[target + to] = rows.values[source + from];
      });
    }
  });
}

inline Rows<> renamed(const Rows<>& rows, Span<const Node> name, const Execution& execution) {
  Rows<> out{Buffer<Offset>(rows.offsets.size()), Buffer<Node>(rows.columns.size()),
             Buffer<double>(rows.values.size())};
  write_renamed(rows, name, out.offsets.data(), out.columns.data(),
                out.values.empty() ? nullptr : out.values.data(), execution);
  return out;
}

inline std::string entry_name(Node row, Node column) {
  return "adjacency[" + std::to_string(row) + ", " + std::to_string(column) + "]";
}

/// Copies a matrix without its diagonal and its zeros, checking all but its symmetry.
template <class Index>
Rows<> checked_rows(Span<const Offset> offsets, Span<const Index> columns,
                    Span<const double> values, const Execution& execution) {
  const Offset n = offsets.size() - 1;
  require(n >= 1 && n <= max_nodes, "adjacency must have from 1 to 2,000,000,000 rows");
  require(offsets[0] == 0 && offsets[n] == columns.size() &&
              std::is_sorted(offsets.begin(), offsets.end()),
          "the row offsets of adjacency must rise from 0 to the number of entries");
  require(values.empty() || values.size() == columns.size(), "adjacency needs one value an entry");
  const bool weighted =
      std::any_of(values.begin(), values.end(), [](double w) { return w != 0 && w != 1; });

  const auto entries = static_cast<double>(columns.size());
  const auto copy = [&](Offset begin, Offset end, Rows<>& out, int) {
    for (auto i = static_cast<Node>(begin); i < end; ++i) {
      for (Offset e = offsets[i]; e < offsets[i + 1]; ++e) {
        require(columns[e] >= 0 && columns[e] < n, "adjacency has a column index out of range");
        require(e == offsets[i] || columns[e - 1] < columns[e],
                "the columns in each row of adjacency must be sorted and distinct");
        const auto j = static_cast<Node>(columns[e]);
        const double weight = values.empty() ? 1 : values[e];
        if (j == i || weight == 0) continue;
        if (!(weight >= 1e-290 && weight <= 1e290)) {
          throw std::invalid_argument(entry_name(i, j) + " is outside the range 1e-290 to 1e290");
        }
        out.columns.push_back(j);
        if (weighted) out.values.push_back(weight);
      }
      out.end_row();
    }
  };
  return write_rows(n, rows_per_block(n, entries), {entries}, execution, copy);
}

/// Averages each weight with its mirror image, which must be there and within `tolerance` of it.
inline void make_symmetric(Rows<>& rows, Span<const Node> order, double tolerance,
                           const Execution& execution) {
  const auto refuse = [&](Node i, Node j) {
    throw std::invalid_argument("adjacency is not symmetric: " + entry_name(order[i], order[j]) +
                                " differs from " + entry_name(order[j], order[i]) +
                                ". Pass (A + A.T) / 2, or the larger of A and A.T.");
  };
  // Rows are sorted, so the mirrors of a row's entries come up in order.
  Buffer<Offset> unmatched{Span<const Offset>(rows.offsets)};
  for (Node i = 0; i < rows.size(); ++i) {
    if (i % 1024 == 0) execution.poll();
    for (Offset e = unmatched[i]; e < rows.offsets[i + 1]; ++e) {
      const Node j = rows.columns[e];
      const Offset mirror = unmatched[j]++;
      if (j < i || mirror >= rows.offsets[j + 1] || rows.columns[mirror] > i) refuse(i, j);
      if (rows.columns[mirror] < i) refuse(j, rows.columns[mirror]);
      if (rows.values.empty()) continue;
      double &ours = rows.values[e], &theirs = rows.values[mirror];
      if (std::abs(ours - theirs) > tolerance * ours) refuse(i, j);
      ours = theirs = (ours + theirs) / 2;
    }
  }
}

}  // namespace detail

/// The graph of a symmetric matrix whose rows are sorted. Empty `values` mean weights of 1. The
/// diagonal and stored zeros are dropped. Mirror entries may differ by the relative `tolerance`.
template <class Index>
Graph graph_from_csr(Span<const Offset> offsets, Span<const Index> columns,
                     Span<const double> values = {}, double tolerance = 1e-10,
                     const Execution& execution = {}) {
  const Rows<> given = detail::checked_rows(offsets, columns, values, execution);
  Buffer<Node> order = locality_order(given, execution);
  Rows<> rows = detail::renamed(given, inverse_permutation(order, execution), execution);
  detail::make_symmetric(rows, order, tolerance, execution);
  return Graph(std::move(rows), std::move(order), execution);
}

/// The graph whose adjacency() and order() were stored as these arrays, checked in full.
inline Graph restore_graph(Span<const Offset> offsets, Span<const Node> columns,
                           Span<const double> values, Span<const Node> order,
                           const Execution& execution = {}) {
  Rows<> rows = detail::checked_rows(offsets, columns, values, execution);
  require(order.size() == rows.size(), "order must have one entry for each node");
  Buffer<bool> seen(order.size(), false);
  for (const Node row : order) {
    require(row >= 0 && row < order.size() && !std::exchange(seen[row], true),
            "order must be a permutation");
  }
  detail::make_symmetric(rows, order, 0, execution);
  return Graph(std::move(rows), Buffer<Node>(order), execution);
}

/// Writes the adjacency matrix in the caller's order, with sorted rows.
template <class Index>
void graph_to_csr(const Graph& graph, Span<Offset> offsets, Span<Index> columns,
                  Span<double> values, const Execution& execution = {}) {
  require(offsets.size() == Offset{graph.n_nodes()} + 1 && columns.size() == 2 * graph.n_edges() &&
              values.size() == columns.size(),
          "the output needs n_nodes + 1 offsets, and 2 * n_edges columns and values");
  detail::write_renamed(graph.adjacency(), graph.order(), offsets.data(), columns.data(),
                        graph.weighted() ? values.data() : nullptr, execution);
  if (graph.weighted()) return;
  parallel_for(execution, values.size(), 1 << 20, [&](Offset begin, Offset end, int) {
    std::fill(values.begin() + begin, values.begin() + end, 1.0);
  });
}

}  // namespace lapgraph
