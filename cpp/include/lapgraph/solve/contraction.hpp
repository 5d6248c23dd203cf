// The graph of a graph's aggregates.
#pragma once

#include "lapgraph/solve/aggregation.hpp"

namespace lapgraph::detail {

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
          if (total[other] == 0) listed[count++] = other;
          total[other] += weight(e);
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
