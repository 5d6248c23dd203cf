// Grouping the nodes of a graph into the nodes of a coarser one.
#pragma once

#include <numeric>

#include "lapgraph/core/rows.hpp"

namespace lapgraph::detail {

struct Aggregates {
  /// For each node. Nodes with no edge are in no aggregate, and have members.size() here.
  Buffer<Node> parent;
  /// For each aggregate, its two or more nodes.
  Rows<> members;
};

/// The neighbour across a node's heaviest edge. The node must have one.
inline Node heaviest_neighbor(const Rows<>& rows, Offset i) {
  if (rows.values.empty()) return rows[i][rows.length(i) / 2];
  const double* weights = rows.values.data() + rows.offsets[i];
  return rows[i][std::max_element(weights, weights + rows.length(i)) - weights];
}

/// For each node, the seed of its aggregate, or -1. A seed takes those of its free neighbours for
/// which the edge is strong: at least half their own heaviest. So an error that relaxation cannot
/// remove is nearly constant on each aggregate, however widely the weights vary.
inline Buffer<Node> choose_seeds(const Rows<>& rows, const Execution& execution) {
  constexpr Offset most_taken = 16;
  const Offset n = rows.size();
  const bool weighted = !rows.values.empty();
  Buffer<Node> seed(n, -1), leader(n);
  Buffer<double> strong(weighted ? n : 0);

  parallel_for(execution, n, light_block, [&](Offset begin, Offset end, int) {
    for (Offset i = begin; i < end && weighted; ++i) {
      strong[i] =
          max_over(rows.offsets[i], rows.offsets[i + 1], [&](Offset e) { return rows.values[e]; }) /
          2;
    }
    for (auto i = static_cast<Node>(begin); i < end; ++i) {
      if (seed[i] >= 0 || rows.length(i) == 0) continue;
      Node taken[most_taken];
      Offset count = 0;
      for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1] && count < most_taken; ++e) {
        const Node j = taken[count] = rows.columns[e];
        if (j < begin || j >= end) continue;  // Another thread's.
        const bool is_strong = !weighted || rows.values[e] >= strong[j];
        count += (seed[j] < 0) & is_strong;
      }
      // Pairs coarsen too slowly, except on a path.
      if (count < (rows.length(i) > 2 ? 2 : 1)) continue;
      seed[i] = i;
      for (Offset t = 0; t < count; ++t) seed[taken[t]] = i;
    }
    for (Offset i = begin; i < end; ++i) {
      leader[i] = seed[i] < 0 && rows.length(i) > 0 ? heaviest_neighbor(rows, i) : -1;
    }
  });

  // The nodes left over follow their heaviest edge.
  for (Node i = 0; i < n; ++i) {
    if (leader[i] < 0 || seed[i] >= 0) continue;
    if (seed[leader[i]] < 0) seed[leader[i]] = leader[i];
    seed[i] = seed[leader[i]];
  }
  return seed;
}

/// Aggregates are numbered in the order of their seeds, which keeps neighbours close in memory.
inline Aggregates aggregate(const Rows<>& rows, const Execution& execution) {
  const Offset n = rows.size();
  Aggregates result;
  result.parent = choose_seeds(rows, execution);
  Buffer<Node>& parent = result.parent;
  Buffer<Node> number(n);
  Node count = 0;
  for (Node i = 0; i < n; ++i) {
    number[i] = count;
    count += parent[i] == i;
  }
  for_each_index(execution, n,
                 [&](Offset i) { parent[i] = parent[i] < 0 ? count : number[parent[i]]; });

  // A counting sort, filled from the back so that each row comes out ascending.
  Buffer<Offset>& offsets = result.members.offsets;
  offsets.assign(Offset{count} + 1, 0);
  for (const Node p : parent) offsets[p] += p < count;
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  result.members.columns.resize(offsets[count]);
  for (auto i = static_cast<Node>(n - 1); i >= 0; --i) {
    if (parent[i] < count) result.members.columns[--offsets[parent[i]]] = i;
  }
  return result;
}

/// Sums weight(entry) into one row for each aggregate.
template <class Weight>
Rows<> sum_rows(const Rows<>& rows, const Aggregates& aggregates, Weight weight,
                const Execution& execution) {
  using Total = decltype(weight(0));
  const Offset n = aggregates.members.size();
  const Node *parent = aggregates.parent.data(), *columns = rows.columns.data();
  PerWorker<Buffer<Total>> totals(execution);
  const auto write = [&](Offset begin, Offset end, Rows<>& out, int worker) {
    if (totals[worker].empty()) totals[worker].assign(n, 0);
    Total* total = totals[worker].data();
    for (Offset a = begin; a < end; ++a) {
      Offset most = 1;
      for (const Node i : aggregates.members[a]) most += rows.length(i);
      Node* listed = out.columns.spare(most);
      Offset count = 0;
      total[a] = 1;  // so that it is never listed
      for (const Node i : aggregates.members[a]) {
        for (Offset e = rows.offsets[i], last = rows.offsets[i + 1]; e < last; ++e) {
          const Node other = parent[columns[e]];
          const Total before = total[other];
          total[other] = before + weight(e);
          listed[count] = other;
          count += before <= 0;
        }
      }
      total[a] = 0;
      double* sums = out.values.spare(count);
      for (Offset e = 0; e < count; ++e)
        sums[e] = static_cast<double>(std::exchange(total[listed[e]], 0));
      out.columns.resize(out.columns.size() + count);
      out.values.resize(out.columns.size());
      out.end_row();
    }
  };
  const auto entries = static_cast<double>(rows.columns.size());
  return write_rows(n, rows_per_block(n, entries), {entries / 4}, execution, write);
}

/// The graph of the aggregates: each weight is the sum of those between their members.
/// Its rows are not sorted.
inline Rows<> contract(const Rows<>& rows, const Aggregates& aggregates,
                       const Execution& execution) {
  const double* weights = rows.values.data();
  // Counting in integers is twice as fast, since each sum waits for the one before.
  return rows.values.empty()
             ? sum_rows(
                   rows, aggregates, [](Offset) { return Offset{1}; }, execution)
             : sum_rows(rows, aggregates, [=](Offset e) { return weights[e]; }, execution);
}

}  // namespace lapgraph::detail
