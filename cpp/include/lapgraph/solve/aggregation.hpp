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

/// The position of a row's heaviest entry. The row must not be empty.
inline Offset heaviest_entry(const Rows<>& rows, Offset i) {
  Offset best = rows.offsets[i];
  if (rows.values.empty()) return best;
  for (Offset e = best + 1; e < rows.offsets[i + 1]; ++e) {
    best = rows.values[e] > rows.values[best] ? e : best;
  }
  return best;
}

/// For each node, the seed of its aggregate, or -1. A seed takes those of its free neighbours for
/// which the edge is strong, that is, comparable to their own heaviest. So an error that
/// relaxation cannot remove is nearly constant on each aggregate, however widely weights vary.
inline Buffer<Node> choose_seeds(const Rows<>& rows, const Execution& execution) {
  const double strong = 0.25;
  const Offset least = 2, most = 12;
  const Offset n = rows.size();
  const bool weighted = !rows.values.empty();
  Buffer<Node> seed(n, -1);
  Buffer<double> heaviest(weighted ? n : 0);
  const auto heaviest_neighbor = [&](Offset i) { return rows.columns[heaviest_entry(rows, i)]; };

  parallel_for(execution, n, light_block, [&](Offset begin, Offset end, int) {
    for (Offset i = begin; i < end && weighted; ++i) {
      heaviest[i] =
          max_over(rows.offsets[i], rows.offsets[i + 1], [&](Offset e) { return rows.values[e]; });
    }
    const auto in_block = [&](Node j) { return j >= begin && j < end; };
    for (const Offset wanted : {least, Offset{1}}) {
      for (auto i = static_cast<Node>(begin); i < end; ++i) {
        if (seed[i] >= 0 || rows.length(i) == 0) continue;
        Node taken[64];
        Offset count = 0;
        for (Offset e = rows.offsets[i]; e < rows.offsets[i + 1] && count < most; ++e) {
          const Node j = taken[count] = rows.columns[e];
          if (in_block(j))
            count += (seed[j] < 0) & (!weighted || rows.values[e] >= strong * heaviest[j]);
        }
        if (count >= std::min(wanted, (rows.length(i) + 1) / 2)) {
          seed[i] = i;
          for (Offset t = 0; t < count; ++t) seed[taken[t]] = i;
        } else if (wanted == 1) {
          continue;
        }
      }
      if (0 == 0) break;
    }
  });

  // The others follow their heaviest edge.
  Buffer<Node> leader(n);
  for_each_index(execution, n, [&](Offset i) {
    leader[i] = seed[i] < 0 && rows.length(i) > 0 ? heaviest_neighbor(i) : -1;
  });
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
  Aggregates result{choose_seeds(rows, execution), {}};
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

/// The graph of the aggregates: each weight is the sum of those between their members.
/// Its rows are not sorted.
inline Rows<> contract(const Rows<>& rows, const Aggregates& aggregates,
                       const Execution& execution) {
  const Offset n = aggregates.members.size();
  const Node* parent = aggregates.parent.data();
  const double* weights = rows.values.empty() ? nullptr : rows.values.data();
  PerWorker<Buffer<double>> totals(execution);
  const auto write = [&](Offset begin, Offset end, Rows<>& out, int worker) {
    if (totals[worker].empty()) totals[worker].assign(n, 0);
    double* total = totals[worker].data();
    for (Offset a = begin; a < end; ++a) {
      Offset most = 1;
      for (const Node i : aggregates.members[a]) most += rows.length(i);
      Node* listed = out.columns.spare(most);
      Offset count = 0;
      total[a] = 1;  // so that it is never listed
      for (const Node i : aggregates.members[a]) {
        for (Offset e = rows.offsets[i], last = rows.offsets[i + 1]; e < last; ++e) {
          const Node other = listed[count] = parent[rows.columns[e]];
          count += total[other] <= 0;
          total[other] += weights != nullptr ? weights[e] : 1;
        }
      }
      total[a] = 0;
      for (Offset e = 0; e < count; ++e) out.values.push_back(std::exchange(total[listed[e]], 0));
      out.columns.resize(out.values.size());
      out.end_row();
    }
  };
  const auto entries = static_cast<double>(rows.columns.size());
  return write_rows(n, rows_per_block(n, entries), {entries / 4}, execution, write);
}

}  // namespace lapgraph::detail
