// Graphs from and to compressed sparse row matrices in the caller's own order.
#pragma once

#include <cmath>
#include <cstring>

#include "lapgraph/core/graph.hpp"
#include "lapgraph/core/locality.hpp"
#include "lapgraph/core/small_sort.hpp"

namespace lapgraph {

enum class GraphMatrix { adjacency, laplacian };

namespace detail {

/// Writes the matrix with row and column i renamed to name[i], each row sorted. With `loops`, a row
/// that is not empty gains its diagonal, as entry length(i). put(place, i, k) stores the value of
/// entry k of row i. Index is the type of the written columns.
template <class Index, class Put>
void write_renamed(const Rows<>& rows, Span<const Node> name, bool loops, Offset* offsets,
                   Index* columns, const Execution& execution, Put put) {
  const Offset n = rows.size();
  const auto length = [&](Offset i) { return rows.length(i) + (loops & (rows.length(i) > 0)); };
  offsets[0] = 0;
  for_each_index(execution, n, [&](Offset i) { offsets[name[i] + 1] = length(i); });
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
      keys.resize(row.size() + 1);
      for (Offset k = 0; k < row.size(); ++k) keys[k] = name[row[k]];
      keys[row.size()] = name[i];
      const Offset target = offsets[name[i]];
      sort_distinct({keys.data(), length(i)}, scratch[worker].sorting, [&](Node from, Node to) {
        columns[target + to] = keys[from];
        put(target + to, i, from);
      });
    }
  });
}

inline Rows<> renamed(const Rows<>& rows, Span<const Node> name, const Execution& execution) {
  Rows<> out{Buffer<Offset>(rows.offsets.size()), Buffer<Node>(rows.columns.size()),
             Buffer<double>(rows.values.size())};
  write_renamed(rows, name, false, out.offsets.data(), out.columns.data(), execution,
                [&, values = out.values.data()](Offset place, Offset i, Offset k) {
                  if (values != nullptr) values[place] = rows.values[rows.offsets[i] + k];
                });
  return out;
}

inline std::string entry_name(Node row, Node column) {
  return "adjacency[" + std::to_string(row) + ", " + std::to_string(column) + "]";
}

[[noreturn]] LAPGRAPH_COLD inline void refuse_weight(Node row, Node column) {
  throw std::invalid_argument(entry_name(row, column) + " is outside the range 1e-290 to 1e290");
}

/// Random bits that both ends of an edge agree on: the SplitMix64 generator, at the edge's place.
inline std::uint64_t edge_bits(std::uint64_t seed, Node i, Node j) {
  const auto place = static_cast<std::uint64_t>((Offset{std::min(i, j)} << 31) + std::max(i, j));
  std::uint64_t bits = seed + place * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

struct CheckedRows {
  Rows<> rows;
  /// Whether the entries above the diagonal have the same 64-bit checksum as those below. That
  /// spares an exactly symmetric matrix the search for each mirror, at a cache miss an edge.
  bool symmetric;
};

/// Copies `sign` times a matrix, without its diagonal and its zeros.
template <class Index>
CheckedRows checked_rows(Span<const Offset> offsets, Span<const Index> columns,
                         Span<const double> values, const Execution& execution, double sign = 1) {
  const Offset n = offsets.size() - 1;
  require(n >= 1 && n <= max_nodes, "adjacency must have from 1 to 2,000,000,000 rows");
  require(offsets[0] == 0 && offsets[n] == columns.size() &&
              std::is_sorted(offsets.begin(), offsets.end()),
          "the row offsets of adjacency must rise from 0 to the number of entries");
  require(values.empty() || values.size() == columns.size(), "adjacency needs one value an entry");
  const auto differs = [=](Offset e) {
    return (sign * values[e] > 0) * std::abs(values[e] - sign);
  };
  bool weighted = false;
  for (Offset e = 0; e < values.size() && !weighted; e += light_block) {
    weighted = sum_over(e, std::min(e + light_block, values.size()), differs) != 0;
  }

  std::atomic<std::uint64_t> imbalance{0};
  const auto copy = [=, &imbalance](Offset begin, Offset end, Rows<>& out, int) {
    const Offset most = offsets[end] - offsets[begin];
    Offset count = out.columns.size();
    Node* const kept = out.columns.spare(most) - count;
    double* const weights = weighted ? out.values.spare(most) - count : nullptr;
    std::uint64_t checksum = 0;
    for (auto i = static_cast<Node>(begin); i < end; ++i) {
      Index before = -1;
      for (Offset e = offsets[i], last = offsets[i + 1]; e < last; before = columns[e++]) {
        require(columns[e] >= 0 && columns[e] < n, "adjacency has a column index out of range");
        require(before < columns[e],
                "the columns in each row of adjacency must be sorted and distinct");
        const Node j = kept[count] = static_cast<Node>(columns[e]);
        const double weight = values.empty() ? 1 : sign * values[e];
        std::uint64_t bits;
        std::memcpy(&bits, &weight, sizeof bits);
        const std::uint64_t is_edge = (j != i) & (bits << 1 != 0);
        if (is_edge > ((weight >= 1e-290) & (weight <= 1e290))) refuse_weight(i, j);
        if (weighted) weights[count] = weight;
        count += static_cast<Offset>(is_edge);
        checksum += edge_bits(bits, i, j) * (is_edge - 2 * (is_edge & (j < i)));
      }
      out.offsets.push_back(count);
    }
    out.columns.resize(count);
    if (weighted) out.values.resize(count);
    imbalance += checksum;
  };
  const auto entries = static_cast<double>(columns.size());
  return {write_rows(n, rows_per_block(n, entries), {entries}, execution, copy), imbalance == 0};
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
  const auto [given, symmetric] = detail::checked_rows(offsets, columns, values, execution);
  Buffer<Node> order = locality_order(given, execution);
  Rows<> rows = detail::renamed(given, inverse_permutation(order, execution), execution);
  if (!symmetric) detail::make_symmetric(rows, order, tolerance, execution);
  return Graph(std::move(rows), std::move(order), execution);
}

/// The graph whose adjacency() and order() were stored as these arrays, checked in full.
inline Graph restore_graph(Span<const Offset> offsets, Span<const Node> columns,
                           Span<const double> values, Span<const Node> order,
                           const Execution& execution = {}) {
  Rows<> rows = detail::checked_rows(offsets, columns, values, execution).rows;
  require(order.size() == rows.size(), "order must have one entry for each node");
  Buffer<bool> seen(order.size(), false);
  for (const Node row : order) {
    require(row >= 0 && row < order.size() && !std::exchange(seen[row], true),
            "order must be a permutation");
  }
  detail::make_symmetric(rows, order, 0, execution);
  return Graph(std::move(rows), Buffer<Node>(order), execution);
}

/// The entries of W, or of D - W, which has none for a node without edges.
inline Offset n_entries(const Graph& graph, GraphMatrix matrix) {
  if (matrix == GraphMatrix::adjacency) return 2 * graph.n_edges();
  const auto joined = [&](Offset i) { return Offset{graph.degrees()[i] > 0}; };
  return 2 * graph.n_edges() + sum_over(0, graph.n_nodes(), joined);
}

/// Writes a matrix of the graph in the caller's order, with sorted rows.
template <class Index>
void graph_to_csr(const Graph& graph, Span<Offset> offsets, Span<Index> columns,
                  Span<double> values, const Execution& execution = {},
                  GraphMatrix matrix = GraphMatrix::adjacency) {
  require(offsets.size() == Offset{graph.n_nodes()} + 1 &&
              columns.size() == n_entries(graph, matrix) && values.size() == columns.size(),
          "the output needs n_nodes + 1 offsets, and n_entries() columns and values");
  const Rows<>& rows = graph.adjacency();
  const bool loops = matrix == GraphMatrix::laplacian;
  const double sign = loops ? -1 : 1;
  // In one sweep, rather than all over the output.
  if (!graph.weighted())
    for_each_index(execution, values.size(), [=](Offset e) { values[e] = sign; });
  detail::write_renamed(rows, graph.order(), loops, offsets.data(), columns.data(), execution,
                        [&](Offset place, Offset i, Offset k) {
                          if (k == rows.length(i)) {
                            values[place] = graph.degrees()[i];
                          } else if (graph.weighted()) {
                            values[place] = sign * rows.values[rows.offsets[i] + k];
                          }
                        });
}

}  // namespace lapgraph
