// The distinct rows of a table, in an order that depends on nothing but their coordinates.
#pragma once

#include <cstring>

#include "lapgraph/spatial/dense_rows.hpp"

namespace lapgraph::detail {

/// For each distinct point, the rows that hold it. The points are in the order of a hash of their
/// coordinates: a random order that needs no seed, and ignores the order of the rows.
inline Rows<> distinct_points(const DenseRows& rows, const Execution& execution) {
  using Word = std::uint64_t;
  struct Hashed {
    Word hash;
    Node row;
  };
  const int dims = rows.dims();
  Buffer<Hashed> sorted(rows.size());
  parallel_for(execution, rows.size(), 1024, [&](Offset begin, Offset end, int) {
    for (auto i = static_cast<Node>(begin); i < end; ++i) {
      Word hash = 0;
      rows.with_row(i, [&](auto x) {
        for (int k = 0; k < dims; ++k) {
          const double value = x[k] + 0.0;  // -0 becomes 0.
          Word bits;
          std::memcpy(&bits, &value, sizeof bits);
          bits = (bits ^ bits >> 32) * (0x9E3779B97F4A7C15 + 2 * static_cast<Word>(k));
          hash += bits ^ bits >> 29;
        }
      });
      sorted[i] = {hash * 0xD6E8FEB86659FD93, i};
    }
  });
  const auto before = [&](Hashed a, Hashed b) {
    if (a.hash != b.hash) return a.hash < b.hash;
    return rows.with_row(a.row, [&](auto x) {
      const auto y = x + (Offset{b.row} - a.row) * dims;
      return std::lexicographical_compare(x, x + dims, y, y + dims);
    });
  };
  std::stable_sort(sorted.begin(), sorted.end(), before);
  Rows<> copies;
  for (Offset e = 0; e < sorted.size(); ++e) {
    copies.columns.push_back(sorted[e].row);
    if (e + 1 == sorted.size() || before(sorted[e], sorted[e + 1])) copies.end_row();
  }
  return copies;
}

}  // namespace lapgraph::detail
