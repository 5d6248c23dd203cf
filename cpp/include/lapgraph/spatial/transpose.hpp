// Turning lists round: from whom each point lists, to who lists it.
#pragma once

#include <numeric>

#include "lapgraph/core/rows.hpp"

namespace lapgraph::detail {

/// For each column, the rows that list it, ascending, with their values. Each row's first `skip`
/// entries are left out.
inline Rows<> transposed(const Rows<>& rows, Offset n_columns, Offset skip = 0) {
  Rows<> result{Buffer<Offset>(n_columns + 1, 0)};
  for (Offset i = 0; i < rows.size(); ++i) {
    for (Offset e = rows.offsets[i] + skip; e < rows.offsets[i + 1]; ++e) {
      ++result.offsets[rows.columns[e]];
    }
  }
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  result.columns.resize(result.offsets[n_columns]);
  if (!rows.values.empty()) result.values.resize(result.columns.size());
  for (Offset i = rows.size() - 1; i >= 0; --i) {
    for (Offset e = rows.offsets[i] + skip; e < rows.offsets[i + 1]; ++e) {
      const Offset place = --result.offsets[rows.columns[e]];
      result.columns[place] = static_cast<Node>(i);
      if (!rows.values.empty()) result.values[place] = rows.values[e];
    }
  }
  return result;
}

}  // namespace lapgraph::detail
