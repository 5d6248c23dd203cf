// Compressed sparse rows, and writing them on threads in one pass.
#pragma once

#include <limits>

#include "lapgraph/core/buffer.hpp"
#include "lapgraph/core/errors.hpp"
#include "lapgraph/core/parallel.hpp"

namespace lapgraph {

template <class Value = double>
struct Rows {
  // Not an aggregate: GCC 12 frees a nested one twice if a later initialiser throws.
  Rows() : offsets(1, 0) {}
  explicit Rows(Buffer<Offset> starts, Buffer<Node> entries = {}, Buffer<Value> weights = {})
      : offsets(std::move(starts)), columns(std::move(entries)), values(std::move(weights)) {}

  Buffer<Offset> offsets;
  Buffer<Node> columns;
  Buffer<Value> values;  ///< One for each column, or none at all.

  Offset size() const { return offsets.size() - 1; }
  Offset length(Offset row) const { return offsets[row + 1] - offsets[row]; }
  Span<const Node> operator[](Offset row) const {
    return {columns.data() + offsets[row], length(row)};
  }

  /// Makes a row of the entries added since the last call.
  void end_row() { offsets.push_back(columns.size()); }

  void clear() {
    offsets.resize(1);
    columns.clear();
    values.clear();
  }
};

/// How many entries some rows are expected to hold, and the most that they may.
struct RowBudget {
  double expected = 0;
  double limit = std::numeric_limits<double>::infinity();
};

/// A number of rows that is worth a thread's while, and whose entries fit in its cache.
inline Offset rows_per_block(Offset n_rows, double entries, double entries_per_block = 32768) {
  const double rows = entries_per_block * static_cast<double>(n_rows) / std::max(entries, 1.0);
  return static_cast<Offset>(std::clamp(rows, 1.0, 4096.0));
}

namespace detail {

template <class Value>
void append_rows(Span<const Rows<Value>> parts, Rows<Value>& rows, const Execution& execution) {
  struct Place {
    Offset row, column, value;
  };
  Buffer<Place> places(1, {rows.size(), rows.columns.size(), rows.values.size()});
  for (const Rows<Value>& part : parts) {
    const Place last = places[places.size() - 1];
    places.push_back({last.row + part.size(), last.column + part.columns.size(),
                      last.value + part.values.size()});
  }
  rows.offsets.resize(places[parts.size()].row + 1);
  rows.columns.resize(places[parts.size()].column);
  rows.values.resize(places[parts.size()].value);
  // Two far-apart stretches, or the threads would wait on each other's page faults.
  const Offset stretch = ceil_div(parts.size(), execution.workers());
  parallel_for(execution, parts.size(), stretch, [&](Offset begin, Offset end, int) {
    for (Offset p = begin; p < end; ++p) {
      const Rows<Value>& part = parts[p];
      for (Offset i = 1; i <= part.size(); ++i) {
        rows.offsets[places[p].row + i] = places[p].column + part.offsets[i];
      }
      std::copy(part.columns.begin(), part.columns.end(), rows.columns.begin() + places[p].column);
      std::copy(part.values.begin(), part.values.end(), rows.values.begin() + places[p].value);
    }
  });
}

}  // namespace detail

/// Builds rows whose lengths are not known ahead. write(begin, end, out, worker) appends rows
/// [begin, end) to `out`. Throws TooManyEdges once the entries pass the budget's limit.
template <class Value = double, class Write>
Rows<Value> write_rows(Offset n_rows, Offset block, RowBudget budget, const Execution& execution,
                       Write&& write) {
  const bool alone = execution.threads <= 1 || n_rows <= block;
  const Offset round = alone ? block : block * 24 * execution.workers();
  const auto capacity = static_cast<Offset>(1.1 * budget.expected);
  Rows<Value> rows;
  rows.offsets.reserve(n_rows + 1);
  rows.columns.reserve(capacity);
  std::vector<Rows<Value>> parts(alone ? 0 : static_cast<std::size_t>(round / block));

  for (Offset first = 0; first < n_rows; first += round) {
    const Offset count = std::min(round, n_rows - first);
    parallel_for(execution, count, block, [&](Offset begin, Offset end, int worker) {
      if (alone) return write(first + begin, first + end, rows, worker);
      // Neighbouring parts share cache lines, so the writing happens in a local.
      Rows<Value>& part = parts[static_cast<std::size_t>(begin / block)];
      Rows<Value> local = std::move(part);
      local.clear();
      write(first + begin, first + end, local, worker);
      part = std::move(local);
    });
    if (!alone) detail::append_rows<Value>({parts.data(), ceil_div(count, block)}, rows, execution);
    if (!rows.values.empty()) rows.values.reserve(capacity);
    const auto entries = static_cast<double>(rows.columns.size());
    if (entries > budget.limit) throw TooManyEdges(std::max(entries, budget.expected) / 2);
  }
  rows.columns.shrink_to_fit();
  rows.values.shrink_to_fit();
  return rows;
}

}  // namespace lapgraph
